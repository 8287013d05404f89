"""Channel equalization: rescales channels so that they share a range well, in the same function.

Each class of tied channels is divided by sqrt(its largest value / the largest weight that reads
it). The values and the weights then lose about as much as each other to rounding.
"""

from typing import NamedTuple

import numpy as np

from opscope.engine.execution.backends import Runtime
from opscope.engine.model import Array, Model, OpId, TensorId
from opscope.engine.rewrite import patched
from opscope.engine.rewrite.channel_ties import PINNED, SCALED_OPS, ChannelTies, Factor
from opscope.inspector.analyses.calibration.calibration import Calibration
from opscope.inspector.analyses.calibration.float_model import with_float32_constants

_SWEEPS = 16  # a layer's weights depend on the scales of its result, so the scales are iterated
_QUIETEST = 0.05  # of a tensor's usual channel; one that is quieter on the samples may wake up
_NEAR_SIX = 5.9
_NOTICEABLE = 1.05


class Equalized(NamedTuple):
    model: Model
    source: Model  # before the rescaling, but with its weights decoded to float32 likewise
    ops: tuple[OpId, ...]  # those whose results were rescaled, the most uneven first
    spread: float  # the greatest ratio between two scales of one tensor


def equalized(
    calibration: Calibration, subgraph: int, runtime: Runtime, *, crosses_relu6: bool
) -> Equalized | None:
    """None if no channel would change.

    RELU6 does not commute with a scale. With `crosses_relu6`, the channels that stay below 6 on
    the samples are rescaled all the same, and they stay below 6.
    """
    scaled = {op.id for op in calibration.activations.values() if op and op.code in SCALED_OPS}
    model = with_float32_constants(calibration.model, scaled, runtime)
    graph = model.subgraphs[subgraph]
    ties = ChannelTies(graph, crosses_relu6=crosses_relu6)
    if crosses_relu6 and not ties.capped:
        return None
    peaks = _peaks(calibration, ties)
    classes = ties.classes()
    scales = _balanced(classes, peaks, ties)
    by_tensor = {id: scales[own] for id, own in classes.items()}
    spreads = {id: float(s.max() / s.min()) for id, s in by_tensor.items() if s.size}
    changed = sorted((id for id in spreads if spreads[id] > _NOTICEABLE), key=lambda i: -spreads[i])
    if not changed:
        return None
    ops = tuple(dict.fromkeys(graph.producers[id].id for id in changed))
    return Equalized(patched(model, ties.rescaling(by_tensor)), model, ops, spreads[changed[0]])


def _peaks(calibration: Calibration, ties: ChannelTies) -> dict[TensorId, Array]:
    """Each channel's largest magnitude. Pins the channels that are unknown or that RELU6 cuts."""
    peaks = {}
    for id, channels in ties.classes().items():
        values = calibration.values_of(id)
        ends = values.channels if values else None
        if ends is not None and ends.shape[1] == len(channels) and np.isfinite(ends).all():
            peaks[id] = np.abs(ends).max(0).astype(np.float64)
        if id in ties.capped:
            ties.pin(id, peaks[id] > _NEAR_SIX if id in peaks else slice(None))
    return peaks


def _balanced(
    classes: dict[TensorId, Array], peaks: dict[TensorId, Array], ties: ChannelTies
) -> Array:
    """The number that each class is divided by."""
    count = max((int(own.max(initial=0)) for own in classes.values()), default=0) + 1
    scales = np.ones(count)
    magnitudes = list(map(_magnitudes, ties.factors))
    for _ in range(_SWEEPS):
        weights, values, least = np.zeros((3, count))
        for factor, sizes in zip(ties.factors, magnitudes, strict=True):
            source, result = classes[factor.source], classes[factor.result]
            sizes = sizes / scales[result][factor.writes.reshape(len(sizes), -1)]
            largest = np.zeros(len(source))
            np.maximum.at(largest, factor.reads, sizes.max(0))
            np.maximum.at(weights, source, _shares(largest * scales[source]))
        for id, peak in peaks.items():
            own = classes[id]
            shares = _shares(peak / scales[own])
            np.maximum.at(values, own, shares)
            if (effects := shares * weights[own]).any():
                np.maximum.at(least, own, _QUIETEST * np.median(effects[effects > 0]))
        values, weights = _raised(values, weights, least), _raised(weights, values, least)
        is_free = (values > 0) & (weights > 0)
        is_free[PINNED] = False
        scales[is_free] *= np.sqrt(values[is_free] / weights[is_free])
        for id in ties.capped & peaks.keys():
            np.maximum.at(scales, classes[id], np.minimum(peaks[id] / _NEAR_SIX, scales.max()))
        scales[PINNED] = 1
    return scales


def _magnitudes(factor: Factor) -> Array:
    """The largest weight from each input (a column) to each output (a row, or one for all)."""
    value = np.abs(factor.constant.value)
    if factor.mixes_channels:
        return np.asarray(value.reshape(len(value), -1, value.shape[-1]).max(1))
    value = value * np.ones(len(factor.reads), np.float32)
    return np.asarray(value.reshape(-1, len(factor.reads)).max(0, keepdims=True))


def _shares(sizes: Array) -> Array:
    largest = sizes.max(initial=0)
    return sizes / largest if 0 < largest < np.inf else np.zeros_like(sizes)


def _raised(sizes: Array, partners: Array, least: Array) -> Array:
    """For a channel whose value × weight is under `least`, such as one that is dead on the samples.

    It is then rescaled only until neither its values nor its weights stand out.
    """
    floor = np.divide(least, partners, out=np.zeros_like(sizes), where=partners > 0)
    return np.asarray(np.maximum(sizes, np.minimum(floor, partners)))
