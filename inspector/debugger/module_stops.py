"""Where a run stops for a module: at its first op for a breakpoint, and its last for a step."""

from opscope.engine.errors import InputError
from opscope.engine.model import Model, OpId, Subgraph
from opscope.inspector.modules import module_tree
from opscope.inspector.modules.matching import find_module_ops


def starts_of_modules(model: Model, query: str) -> dict[OpId, str]:
    """The first op of each module that the query names, with that module's path."""
    try:
        modules = find_module_ops(model, query)
    except InputError:  # An edit has folded the module away.
        return {}
    return {
        _first_working_op(model.subgraphs[index], ops): path
        for path, ops in modules.items()
        for index in _outermost_subgraphs(model, ops)
    }


def end_of_module(model: Model, graph: Subgraph, position: int, path: str | None) -> OpId | None:
    """The last op of a module, for a run whose next op in `graph` is at `position`.

    Without a path, it is the module that the run is in, or else the one that it is about to enter.
    """
    if path is not None:
        modules = find_module_ops(model, path).values()
        ends = sorted(max(graph.positions.get(op, -1) for op in ops) for ops in modules)
        if ends[-1] < 0:
            raise InputError(f"The module '{path}' is not in subgraph {graph.index}.")
        return graph.ops[next((end for end in ends if end >= position), ends[-1])].id
    if position >= len(graph.ops):
        return None
    way = [g for g in module_tree(model, graph.index).way_to(graph.ops[position].id) if g.is_module]
    spans = [[graph.positions[op] for op in group.op_ids] for group in way]
    ahead = next((span for span in spans if min(span) == position), spans[-1] if spans else None)
    return graph.ops[max(ahead or [position])].id


def _outermost_subgraphs(model: Model, ops: frozenset[OpId]) -> set[int]:
    """The inside of a composite belongs to the same module, but does not begin it again."""
    return {op.subgraph for op in ops} - {i for op in ops for i in model.op(op).called_subgraphs}


def _first_working_op(graph: Subgraph, ops: frozenset[OpId]) -> OpId:
    """Ops that only prepare weights are passed over, since they may run much earlier."""
    held = [op for op in graph.ops if op.id in ops]
    working = [op for op in held if not graph.static_tensors.issuperset(op.outputs)]
    return (working or held)[0].id
