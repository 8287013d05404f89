"""Works out which module of a fused op is at fault: the layer, its norm or its activation."""

from collections.abc import Mapping, Sequence
from math import inf

import numpy as np

from opscope.engine.model import Array, Op

from .files import SourceTensor
from .links import ROUNDING, Link, relative_error

_LIMITS = {"RELU": (0, inf), "RELU6": (0, 6), "RELU_N1_TO_1": (-1, 1)}
_FEWEST_PER_CHANNEL = 4  # A line fits fewer values by chance.


def faulty_part(
    op: Op, actual: Array, link: Link, earlier: Sequence[SourceTensor], values: Mapping[str, Array]
) -> SourceTensor | None:
    """`earlier` are the source's tensors inside the op, in order, and `link` has the last one.

    The result is the first that the op's output cannot have come from. None stands for the layer.
    """
    if not earlier:
        return None
    low, high = _LIMITS.get(op.activation, (-inf, inf))
    stages = [link._replace(source=source).expected(values, actual.shape) for source in earlier]
    following = [*earlier[1:], link.source]
    for stage, next_source in reversed(list(zip(stages, following, strict=True))):
        if stage is not None and relative_error(stage.clip(low, high), actual) <= ROUNDING:
            return next_source
    has_norm = len(earlier) > (op.activation != "NONE")
    unclamped = (low < actual) & (actual < high)
    if has_norm and stages[0] is not None and _is_rescaled(stages[0], actual, unclamped):
        return following[0]
    return None


def _is_rescaled(source: Array, actual: Array, unclamped: Array) -> bool:
    """Whether each channel of `actual` is a linear function of the source's, as a norm makes it."""
    channels = [a.reshape(-1, actual.shape[-1]).T.astype(np.float64) for a in (source, actual)]
    fitted, found = [], []
    for x, y, used in zip(*channels, unclamped.reshape(-1, actual.shape[-1]).T, strict=True):
        if used.sum() >= _FEWEST_PER_CHANNEL and np.ptp(x[used]):
            fitted.append(np.polyval(np.polyfit(x[used], y[used], 1), x[used]))
            found.append(y[used])
    return bool(found) and relative_error(np.concatenate(fitted), np.concatenate(found)) <= ROUNDING
