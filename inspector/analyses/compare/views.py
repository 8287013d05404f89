"""A pair of tensors, reduced to what a histogram, a scatter plot and a difference map show."""

from dataclasses import dataclass
from math import isqrt

import numpy as np

from opscope.engine.model import Array, Shape
from opscope.inspector.measures.codec import TensorCodec
from opscope.inspector.measures.differences import distances
from opscope.inspector.running.progress import Progress, no_progress
from opscope.inspector.tensors.histogram import histogram_of
from opscope.inspector.tensors.slicing import plane_axes
from opscope.inspector.text.numbers import (
    Index,
    Span,
    as_numbers,
    drawable_span,
    finite_span,
    format_index,
)

from .comparison import Comparison
from .rows import ComparedTensor, Pair

_BINS = 64
_SPREAD_POINTS, _WORST_POINTS = 3000, 300
_LONGEST_LINE = 16  # of a vector that the map shows on one line


@dataclass(frozen=True, eq=False)
class Views:
    pair: Pair
    codec: TensorCodec
    span: Span  # of the finite values of both
    edges: Array
    counts: Pair
    points: Array  # flat indices: an even spread, and the farthest apart
    places: Array  # for each cell of the map, the flat index that differs most; -1 is no cell
    cells: Array  # subject minus reference there, in steps if there are any
    reach: float  # the largest finite magnitude among the cells

    @classmethod
    def of(cls, values: Pair, codec: TensorCodec) -> "Views":
        """`values` are not empty."""
        pair = Pair(*(as_numbers(values).astype(np.float64) for values in values))
        flat = [values.reshape(-1) for values in pair]
        both = np.concatenate(flat)
        span = drawable_span(*(finite_span(both) or ()))
        edges = _edges(both, span, codec.scale)
        counts = Pair(*(np.histogram(values[np.isfinite(values)], edges)[0] for values in flat))
        gaps = distances(*flat)
        spread = np.random.default_rng(0).integers(gaps.size, size=_SPREAD_POINTS)
        points = np.arange(gaps.size)
        if gaps.size > _SPREAD_POINTS:
            points = np.union1d(spread, np.argpartition(gaps, -_WORST_POINTS)[-_WORST_POINTS:])
        places = _places(gaps, pair.subject.shape)
        sign = np.where(flat[1][places] < flat[0][places], -1, 1)
        cells = np.where(places < 0, np.nan, sign * gaps[places] / (codec.scale or 1))
        reach = float(np.abs(cells).max(initial=0, where=np.isfinite(cells)))
        return cls(pair, codec, span, edges, counts, points, places, cells, reach)

    def index_at(self, row: int, column: int) -> Index | None:
        """The element that a cell of the map shows."""
        rows, columns = self.places.shape
        if not (0 <= row < rows and 0 <= column < columns) or self.places[row, column] < 0:
            return None
        return tuple(map(int, np.unravel_index(self.places[row, column], self.pair.subject.shape)))

    def cell_of(self, index: Index) -> tuple[int, int]:
        shape = self.pair.subject.shape
        axes = plane_axes(shape, len(shape) - 1)
        if len(axes) == 2:
            return index[axes[0]], index[axes[1]]
        return divmod(max(index, default=0), len(self.places[0]))

    def describe(self, index: Index) -> str:
        """`[0, 3]: 1.5 against 1.25, +2 steps`: the subject, then the reference."""
        reference, subject = (float(values[index]) for values in self.pair)
        difference, scale = subject - reference, self.codec.scale
        gap = f"{difference / scale:+.1f} steps" if scale else f"{difference:+.3g}"
        return f"{format_index(index)}: {subject:.6g} against {reference:.6g}, {gap}"


def views_of(
    comparison: Comparison,
    row: ComparedTensor,
    sample: int,
    cumulative: bool,
    progress: Progress = no_progress,
) -> Views | None:
    """None if the row has no such values on that sample."""
    seen = comparison.observe(row, sample, progress)
    pair = (seen.cumulative if cumulative else seen.local) if seen else None
    return Views.of(pair, row.codec) if pair and pair.subject.size else None


def _edges(both: Array, span: Span, step: float | None) -> Array:
    """Bins of whole steps, centred on them, so that quantized values leave no gaps."""
    if not step:
        edges = histogram_of(both, bins=_BINS).edges
        return edges if edges.size else np.array(span)
    ends = np.array([np.floor(span[0] / step), np.ceil(span[1] / step)]) * step
    return histogram_of(ends, step=step, bins=_BINS).edges


def _places(gaps: Array, shape: Shape) -> Array:
    axes = plane_axes(shape, len(shape) - 1)
    if len(axes) < 2:
        columns = gaps.size if gaps.size <= _LONGEST_LINE else isqrt(2 * gaps.size)
        padded = np.pad(np.arange(gaps.size), (0, -gaps.size % columns), constant_values=-1)
        return padded.reshape(-1, columns)
    indices = np.moveaxis(np.arange(gaps.size).reshape(shape), axes, (0, 1))
    stacks = indices.reshape(*indices.shape[:2], -1)
    return np.take_along_axis(stacks, gaps[stacks].argmax(axis=2)[..., None], axis=2)[..., 0]
