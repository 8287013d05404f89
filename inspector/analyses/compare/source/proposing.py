"""Proposes links from one free run of both models, by value and by name together.

Equal values need no name. Where values differ, the name says which tensor should have been equal.
A proposal may still be wrong, since converters fold one module into the next: see `confirming`.
"""

from collections import defaultdict
from collections.abc import Container, Mapping, Sequence

from opscope.engine.model import Array, Subgraph, TensorId
from opscope.engine.model.graph import RESHAPE_OPS

from .files import SourceTensor
from .links import ROUNDING, Link
from .names import SourceNames
from .search import LinkProposal, TensorSearch, error_of, is_tied

_FAR = 0.05  # Quantization alone seldom gives a larger relative error.
_CLEARLY_BETTER = 5


def propose_links(
    graph: Subgraph,
    actual: Mapping[TensorId, Array],
    tensors: Sequence[SourceTensor],
    expected: Mapping[str, Array],
    names: SourceNames,
) -> dict[TensorId, list[Link]]:
    """`actual` holds real values in execution order. Several source tensors may be one value."""
    search = TensorSearch(actual, expected)
    claims: dict[TensorId, list[LinkProposal]] = defaultdict(list)
    for source in tensors:
        named = [id for path in source.results_of for id in names.results_of(path)]
        if source.is_output:
            named += graph.outputs
        originals = [_before_copies(graph, id, actual) for id in named]
        measured = [search.rescaled(graph, found) for found in search.measure(source, originals)]
        by_name = min(measured, key=error_of, default=None)
        chosen = _choose(by_name, search.nearest(source), names)
        # A converter may fold a module's last ops into one reader, and keep them for another.
        if measured[1:] and all(p.error > _FAR and p.link != measured[-1].link for p in chosen):
            chosen.append(measured[-1])
        chosen += _at_outputs(graph, source, chosen, search, actual)
        for proposal in chosen:
            claims[proposal.link.tensor].append(proposal)
    best = {id: _best_claims(claims[id]) for id in actual if id in claims}
    # If the model lacks the source's last op, its output equals an earlier tensor of the source.
    paired = {link.source for links in best.values() for link in links}
    for id in (_before_copies(graph, id, actual) for id in graph.outputs):
        lost = [
            p.link for p in claims[id] if p.link.source.is_output and p.link.source not in paired
        ]
        if lost and not any(link.source.is_output for link in best[id]):
            best[id] = [lost[0], *best[id]]
    return best


def _at_outputs(
    graph: Subgraph,
    source: SourceTensor,
    chosen: Sequence[LinkProposal],
    search: TensorSearch,
    known: Container[TensorId],
) -> list[LinkProposal]:
    """An output needs a link of its own, even if an earlier tensor has the source's value."""
    ids = [_before_copies(graph, id, known) for id in graph.outputs]
    found = min(search.measure(source, ids), key=error_of, default=None)
    if not found or any(proposal.link.tensor in ids for proposal in chosen):
        return []
    is_copy = any(is_tied(found.error, proposal.error) for proposal in chosen)
    return [found] if is_copy or source.is_output else []


def _before_copies(graph: Subgraph, id: TensorId, known: Container[TensorId]) -> TensorId:
    """The tensor that this one is a reshaped copy of, so that a row names the op that computes."""
    while (
        (op := graph.producers.get(id)) and op.code in RESHAPE_OPS and op.present_inputs[0] in known
    ):
        id = op.present_inputs[0]
    return id


def _choose(
    by_name: LinkProposal | None, by_value: LinkProposal | None, names: SourceNames
) -> list[LinkProposal]:
    if not (by_name and by_value):
        return list(filter(None, [by_name, by_value]))
    if is_tied(by_value.error, by_name.error):
        return [by_value._replace(link=by_value.link._replace(is_named=True))]
    if _CLEARLY_BETTER * by_value.error >= by_name.error:
        return [by_name]
    if not names.writes(by_value.link.source.results_of, by_value.link.tensor):
        return [by_value]
    # The module's last ops differ, being either faulty or fused with what follows.
    return [by_value, by_name] if by_value.error <= ROUNDING else [by_name]


def _best_claims(proposals: list[LinkProposal]) -> list[Link]:
    """A fused op is claimed by each of its modules. Its value is that of the last one."""
    best = min(proposals, key=error_of)
    if best.error > ROUNDING:
        close = [p for p in proposals if p.link.is_named and p.error <= 1.5 * best.error]
        best = close[-1] if close else best
    # The nearest value comes first. Of equal ones, that is the innermost module.
    same = sorted(
        (p for p in proposals if p.error == best.error or max(p.error, best.error) <= ROUNDING),
        key=error_of,
    )
    is_named = any(p.link.is_named for p in same)
    return [p.link._replace(is_named=is_named) for p in same]
