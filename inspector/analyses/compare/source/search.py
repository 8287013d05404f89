"""Finds the model's tensors whose values are nearest to one of the source, in any layout."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from opscope.engine.model import Array, Subgraph, TensorId
from opscope.inspector.analyses.compare.rows import ATTENTION_MASK

from .attention import fitted_factor, head_size
from .files import SourceTensor
from .links import ROUNDING, Link, axis_orders, relative_error

_SKETCH = 256  # values that stand for a tensor in the search
_SHORTLIST = 8
_NEAR = 0.6  # A larger relative error is no evidence of a pair. Unrelated tensors give 1 or more.
_FEWEST_TO_RESEMBLE = 16  # Smaller tensors come near each other by chance.
_TIE = 1.05


class LinkProposal(NamedTuple):
    link: Link
    error: float


def error_of(proposal: LinkProposal) -> float:
    return proposal.error


def is_tied(a: float, b: float) -> bool:
    return max(a, b) <= max(_TIE * min(a, b), ROUNDING / 10)


class TensorSearch:
    """Compares a few values of every tensor of one size in every layout, and the best in full."""

    def __init__(self, actual: Mapping[TensorId, Array], expected: Mapping[str, Array]) -> None:
        self._actual, self._expected = actual, expected
        self._order = {id: position for position, id in enumerate(actual)}
        self._by_size: dict[int, list[TensorId]] = defaultdict(list)
        for id, value in actual.items():
            if value.dtype.kind == "f" and value.size:
                self._by_size[value.size].append(id)
        self._sketches = {
            size: np.stack([_sketch(actual[id]) for id in ids])
            for size, ids in self._by_size.items()
        }

    def measure(self, source: SourceTensor, ids: Sequence[TensorId]) -> Iterator[LinkProposal]:
        """Each tensor in the best of the layouts that may give its shape."""
        value = self._expected[source.key].squeeze()
        for id in dict.fromkeys(ids):
            actual = self._actual.get(id)
            if actual is None or actual.size != value.size:
                continue
            if (actual.dtype.kind == "f") != (value.dtype.kind == "f"):
                continue
            unchanged, *others = axis_orders(value.ndim)
            # A reshape may have merged axes, so a layout only has to end in the same size.
            shape = actual.squeeze().shape
            fitting = [axes for axes in others if value.shape[axes[-1]] == shape[-1]]
            links = (Link(id, source, axes, is_named=True) for axes in (unchanged, *fitting))
            found = sorted(map(self._in_full, links), key=error_of)
            # Values that are far off in every layout say nothing, and then the shape decides.
            shaped = (p for p in found if value.transpose(p.link.axes).shape == shape)
            yield found[0] if found[0].error < _NEAR else next(shaped, found[0])

    def rescaled(self, graph: Subgraph, proposal: LinkProposal) -> LinkProposal:
        """A query or a key may hold attention's scale. A wrong scale then shows in the scores."""
        link, actual = proposal.link, self._actual[proposal.link.tensor]
        size = head_size(graph, link.tensor) if proposal.error > ROUNDING else None
        if not size or (expected := link.expected(self._expected, actual.shape)) is None:
            return proposal
        factor = fitted_factor(expected, actual)
        fitted = self._in_full(link._replace(factor=factor))
        if factor > 0 and fitted.error <= ROUNDING:
            return fitted
        usual = (self._in_full(link._replace(factor=size**power)) for power in (-0.25, -0.5))
        return min(proposal, *usual, key=error_of)

    def nearest(self, source: SourceTensor) -> LinkProposal | None:
        """Of tensors that are equally near, the first to be computed."""
        value = self._expected[source.key].squeeze()
        if value.dtype.kind != "f" or value.size not in self._sketches:
            return None
        if value.size > 1 and value.min() == value.max():  # Any tensor of zeros would do.
            return None
        orders, ids = list(axis_orders(value.ndim)), self._by_size[value.size]
        layouts = np.stack([_sketch(value.transpose(axes)) for axes in orders])
        sketches = self._sketches[value.size]
        energies = np.square(sketches).sum(1)[:, None] + np.square(layouts).sum(1)
        gaps = (energies - 2 * sketches @ layouts.T) / np.maximum(energies, 1e-300)
        # Rounding makes copies of one value tie, and the stable sort then keeps their order.
        ranked = np.argsort(np.round(gaps, 12), axis=None, kind="stable")[:_SHORTLIST]
        rows, columns = np.unravel_index(ranked, gaps.shape)
        found = [
            self._in_full(Link(ids[row], source, orders[column]))
            for row, column in zip(rows, columns, strict=True)
            if gaps[row, column] <= min(2 * gaps.min() + 1e-10, _NEAR)
        ]
        least = min(map(error_of, found), default=np.inf)
        if least > (_NEAR if value.size >= _FEWEST_TO_RESEMBLE else ROUNDING):
            return None
        tied = (proposal for proposal in found if is_tied(proposal.error, least))
        return min(tied, key=lambda proposal: self._order[proposal.link.tensor])

    def _in_full(self, link: Link) -> LinkProposal:
        actual = self._actual[link.tensor]
        expected = link.expected(self._expected, actual.shape)
        return LinkProposal(link, relative_error(expected, actual))


def _sketch(value: Array) -> Array:
    """The same places, in row-major order, of any tensor of this size."""
    picked = np.atleast_1d(value).flat[_places(value.size)].astype(np.float64)
    return np.where(np.isfinite(picked) & (picked > ATTENTION_MASK), picked, 0)


@lru_cache(maxsize=256)
def _places(size: int) -> Array:
    if size <= _SKETCH:
        return np.arange(size)
    return np.random.default_rng(0).integers(size, size=_SKETCH)
