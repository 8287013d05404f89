"""Leaves out of a comparison the values that no later op uses."""

import numpy as np

from opscope.engine.model import Array, Model, TensorId
from opscope.inspector.checks.readers import Readers, may_discard_clipping
from opscope.inspector.measures.codec import TensorCodec

from .rows import Pair

_NEAR_INFINITY = 1e30  # Float kernels clamp an infinity to the largest float32.
_HARMLESS_STEPS = 8  # Clipping by less than this is not worth following through the graph.


def without_discarded_non_finite(
    pair: Pair | None, readers: Readers, id: TensorId, value: Array | None
) -> Pair | None:
    """Zeroes the places of a guarded NaN or a mask. `value` is from the reference's whole run."""
    if not pair or value is None or value.dtype.kind != "f" or value.size != pair.reference.size:
        return pair
    if np.isfinite(np.vdot(value, value)) and value.itemsize <= 4:  # a quick test of every value
        return pair
    if not readers.discard_non_finite(id, value):
        return pair
    is_used = (np.abs(value) < np.float32(_NEAR_INFINITY)).reshape(pair.reference.shape)
    return Pair(*(np.where(is_used, values, 0) for values in pair))


def without_discarded_clipping(
    pair: Pair | None, readers: Readers, model: Model, codec: TensorCodec
) -> Pair | None:
    """Clips the reference wherever the subject's readers would ignore a value beyond the range."""
    if not (pair and codec.scale and may_discard_clipping(model, codec.tensor.id)):
        return pair
    low, high = (
        (end + sign * _HARMLESS_STEPS) * codec.scale
        for end, sign in zip(codec.step_bounds, (-1, 1), strict=True)
    )
    if low <= pair.reference.min(initial=0) and pair.reference.max(initial=0) <= high:
        return pair
    unclamped = pair.reference / np.float32(codec.scale) + codec.zero_point
    clamped = readers.clamp_discarded(codec.tensor.id, unclamped)
    if clamped is unclamped:
        return pair
    real = (clamped - codec.zero_point) * np.float32(codec.scale)
    return Pair(np.where(clamped == unclamped, pair.reference, real), pair.subject)
