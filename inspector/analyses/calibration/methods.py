"""Ways to choose a range from a tensor's statistics. None wins on every model."""

from dataclasses import dataclass

import numpy as np

from opscope.engine.errors import InputError
from opscope.engine.model import Array, ElementType
from opscope.inspector.text.numbers import Span

from .distribution import Distribution
from .encoding import TYPES, Encoding, hull
from .statistics import FiniteStatistics

METHODS = {
    "minmax": "Min/max",
    "percentile": "Percentile",
    "mse": "MSE",
    "kl": "KL",
    "moving-average": "Moving average",
}
MANUAL = "manual"  # a range that the user typed, dragged or read from a file
PERCENTILE = 99.99
_KL_BINS = 2048
_KL_STRIDE = 16
# Shares of the observed end: fine near the top, and far enough down to leave any outlier behind.
_SHARES = np.unique(np.concatenate([np.linspace(0.2, 1, 101), np.geomspace(1e-4, 0.2, 40)]))


@dataclass(frozen=True)
class RangeOptions:
    method: str = "minmax"
    percentile: float = PERCENTILE
    type: ElementType = ElementType.INT8
    symmetric: bool = False

    def __post_init__(self) -> None:
        if self.method not in (*METHODS, MANUAL):
            raise InputError(f"There is no method '{self.method}'; use {', '.join(METHODS)}.")
        if self.type not in TYPES:
            raise InputError(f"Cannot quantize to {self.type}; use {', '.join(TYPES)}.")
        if not 50 < self.percentile <= 100:
            raise InputError(f"A percentile lies above 50 and up to 100, not {self.percentile}.")
        object.__setattr__(self, "type", ElementType(self.type))

    @property
    def title(self) -> str:
        if self.method == "percentile":
            return f"Percentile {self.percentile:g}"
        return METHODS.get(self.method, "Manual")

    @property
    def is_symmetric(self) -> bool:
        return self.symmetric or self.type is ElementType.INT16

    def encode(self, span: Span) -> Encoding:
        return Encoding.of(span, self.type, self.symmetric)


def choose_span(values: FiniteStatistics, settings: RangeOptions) -> Span:
    match settings.method:
        case "percentile":
            return values.band(settings.percentile)
        case "moving-average":
            low, high = np.clip(values.average.span, *values.span).tolist()
            return min(low, high), high
        case "mse":
            return _least_squares(values.distribution(), settings)
        case "kl":
            return _least_divergence(values.distribution(), settings)
    return values.span


def _least_squares(distribution: Distribution, settings: RangeOptions) -> Span:
    """Rounding is taken as even noise, so that every pair of ends can be tried at once."""
    low, high = hull(distribution.span, (0.0, 0.0))
    lows, highs = low * _SHARES[:, None], high * _SHARES[None, :]
    if settings.is_symmetric:
        highs = max(-low, high) * _SHARES
        lows = -highs
    middles, counts = distribution.middles, distribution.counts
    counts = np.where(middles == 0, 0, counts)  # zero is always exact
    above, over = _beyond(middles, counts, highs)
    below, under = _beyond(-middles[::-1], counts[::-1], -lows)
    steps = (highs - lows) / (2**settings.type.bits - 1)
    noise = over + under + (counts.sum() - above - below) * steps**2 / 12
    best = [np.broadcast_to(ends, noise.shape).flat[noise.argmin()] for ends in (lows, highs)]
    low, high = np.clip(best, *distribution.span).tolist()
    # Values on a grid, such as pixels, fit the whole span better than even noise predicts.
    return min(distribution.span, (low, high), key=lambda s: distribution.noise(settings.encode(s)))


def _beyond(values: Array, counts: Array, limits: Array) -> tuple[Array, Array]:
    """How many of the rising values exceed each limit, and their squared excess."""
    at = np.searchsorted(values, limits, "right")
    number, first, second = (
        np.append(np.cumsum((counts * values**power)[::-1])[::-1], 0)[at] for power in range(3)
    )
    return number, second - 2 * limits * first + limits**2 * number


def _least_divergence(distribution: Distribution, settings: RangeOptions) -> Span:
    """The limit on magnitudes whose levels best keep the shape of the histogram."""
    low, high = distribution.span
    reach = max(-low, high)
    levels = settings.encode(distribution.span).levels
    if not reach or levels > _KL_BINS:
        return distribution.span
    edges = np.linspace(-reach, reach, 2 * _KL_BINS + 1)
    counts = np.diff(distribution.count_up_to(edges[1:-1]), prepend=0, append=distribution.total)
    # Zeros lose nothing, but their spike would decide the result.
    counts[_KL_BINS - 1] -= distribution.counts[distribution.middles == 0].sum()
    counts[counts < 1e-6] = 0
    middles = (edges[:-1] + edges[1:]) / 2

    def span_of(kept: int) -> Span:
        limit = reach * kept / _KL_BINS
        return min(max(low, -limit), limit), max(min(high, limit), -limit)

    def divergence(kept: int) -> float:
        start, end = _KL_BINS - kept, _KL_BINS + kept
        inside, reference = counts[start:end], counts[start:end].copy()
        reference[0] += counts[:start].sum()
        reference[-1] += counts[end:].sum()
        if inside.sum() <= reference.sum() / 2:  # a lone bin would match its own level exactly
            return np.inf
        used = reference > 0
        scale = settings.encode(span_of(kept)).scale
        level = np.rint(middles[start:end][used] / scale).astype(np.intp)
        level -= level[0]
        spread = np.bincount(level, inside[used])[level] / np.bincount(level)[level]
        p, q = reference[used] / reference.sum(), np.maximum(spread / inside.sum(), 1e-12)
        return float(p @ np.log(p / q))

    return span_of(min(range(_KL_BINS, levels // 2 - 1, -_KL_STRIDE), key=divergence))
