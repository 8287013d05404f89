"""Histograms whose bins hold whole quantization steps, so that no bin is falsely empty."""

from dataclasses import dataclass
from math import ceil, isqrt

import numpy as np

from opscope.engine.model import Array
from opscope.inspector.text.numbers import drawable_span, finite_span, format_number, format_share

from .statistics import finite_blocks
from .value import TensorValue

BINS = 128
_FEWEST_BINS = 24


@dataclass(frozen=True, eq=False)
class Histogram:
    edges: Array  # The edges rise. There is one more edge than counts, or none without counts.
    counts: Array

    def describe(self, position: float) -> str:
        """Describes the bin at this position. Outside the bins, the text is empty."""
        at = int(np.searchsorted(self.edges, position, "right")) - 1
        if not 0 <= at < len(self.counts):
            return ""
        low, high = (format_number(float(edge), 4) for edge in self.edges[at : at + 2])
        count = int(self.counts[at])
        return f"{low} to {high}: {count:,} ({format_share(count, int(self.counts.sum()))})"


def histogram(value: TensorValue) -> Histogram:
    return histogram_of(*value.population, step=value.step)


def histogram_of(
    numbers: Array, counts: Array | None = None, *, step: float | None = None, bins: int = BINS
) -> Histogram:
    """Sorts the finite numbers into at most `bins` equal bins. `counts` weights each number."""
    numbers = numbers.reshape(-1)
    span = finite_span(numbers)
    if span is None:
        return Histogram(np.empty(0), np.empty(0, np.int64))
    if not step and counts is None:  # few values in many bins show only noise
        bins = min(bins, max(2 * isqrt(numbers.size), _FEWEST_BINS))
    edges = _edges(float(span[0]), float(span[1]), step, bins)
    totals = np.zeros(len(edges) - 1, np.int64)
    per_unit = len(totals) / (edges[-1] - edges[0])
    for block, weights in finite_blocks(numbers, counts):
        places = np.clip(block.astype(np.float64), edges[0], edges[-1])
        places -= edges[0]
        places *= per_unit
        found = np.minimum(places.astype(np.intp), len(totals) - 1)
        totals += np.bincount(found, weights, len(totals)).astype(np.int64)
    return Histogram(edges, totals)


def _edges(low: float, high: float, step: float | None, bins: int) -> Array:
    if step and step > max(abs(low), abs(high)) * 1e-9:
        levels = round((high - low) / step) + 1
        per_bin = ceil(levels / bins)
        # A single level gets empty neighbours, or it would look like an even spread.
        if levels == 1:
            return low + step * np.arange(-3.5, 4)
        return low + step * (np.arange(ceil(levels / per_bin) + 1) * per_bin - 0.5)
    start, end = drawable_span(low, high)
    odd = bins - 1 + bins % 2  # puts a lone value in the middle of a bin
    return np.linspace(start, end, (odd if start < low else bins) + 1)
