"""A link says that a tensor of the model stands for one of the source, and in which layout."""

from collections.abc import Iterator, Mapping
from itertools import permutations
from math import inf, sqrt
from typing import NamedTuple

import numpy as np

from opscope.engine.model import Array, Shape, TensorId
from opscope.inspector.analyses.compare.rows import ATTENTION_MASK, FLOAT_ROUNDING_DB, Pair
from opscope.inspector.measures.error_sums import ErrorSums

from .files import SourceTensor

ROUNDING = 10 ** (-FLOAT_ROUNDING_DB / 20)  # as a relative error
_MOST_PERMUTED_AXES = 4


class Link(NamedTuple):
    tensor: TensorId
    source: SourceTensor
    axes: tuple[int, ...]  # the order in which the model has the source's axes that are not 1
    is_named: bool = False  # the tensor's name mentions the source's module
    factor: float = 1.0  # The model's values are the source's times this.

    def expected(self, values: Mapping[str, Array], shape: Shape) -> Array | None:
        """The source's values in the model's layout. None if their sizes differ on this sample."""
        value = values.get(self.source.key)
        if value is None or value.size != np.prod(shape):
            return None
        value = value.squeeze() if self.factor == 1 else value.squeeze() * np.float32(self.factor)
        if value.ndim == len(self.axes):
            value = value.transpose(self.axes)
        return value.reshape(shape)


def axis_orders(rank: int) -> Iterator[tuple[int, ...]]:
    """The unchanged order comes first. With many axes, only one of them may move to the end."""
    axes = tuple(range(rank))
    if rank <= _MOST_PERMUTED_AXES:
        return permutations(axes)
    return ((*axes[:at], *axes[at + 1 :], at) for at in reversed(axes))


def unmasked(expected: Array, actual: Array) -> Pair:
    """A mask would count as signal, and hide any difference in the other values."""
    if actual.dtype.kind != "f":
        return Pair(expected, actual)
    expected = expected.astype(actual.dtype, copy=False)
    if not (masked := np.maximum(expected, actual) < ATTENTION_MASK).any():
        return Pair(expected, actual)
    return Pair(np.where(masked, 0, expected), np.where(masked, 0, actual))


def relative_error(expected: Array | None, actual: Array) -> float:
    if expected is None:
        return inf
    sums = ErrorSums().add(*unmasked(expected, actual))
    if sums.noise in (0, inf):
        return sums.noise
    return sqrt(sums.noise / max(sums.signal, sums.other))
