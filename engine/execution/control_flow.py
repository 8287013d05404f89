"""Which subgraph a control-flow op runs next. The interpreter does the running."""

from dataclasses import dataclass

from opscope.engine.errors import KernelError
from opscope.engine.kernels.fields import unimplemented_option
from opscope.engine.kernels.kernel import Kernel, Plan, Results
from opscope.engine.kernels.view import OpView
from opscope.engine.model import Array, Op
from opscope.engine.model.graph import LOOP_OPS

from .resolvers import KernelTable
from .state import CallSite, Frame, LoopMark, State

CONTROL_FLOW_OPS = LOOP_OPS | {"IF", "CALL_ONCE", "STABLEHLO_CASE", "STABLEHLO_COMPOSITE"}


@dataclass(slots=True)
class CallRequest:
    site: CallSite
    arguments: Results


def enter(op: Op, inputs: Results, state: State) -> CallRequest | Results:
    """The op's first call, or its results if it makes none."""
    if option := unimplemented_option(op):
        raise KernelError(f"the interpreter does not implement {option}")
    if op.code in LOOP_OPS:
        return _call(op, op.options["cond_subgraph_index"], "condition", inputs)
    if op.code == "CALL_ONCE":
        subgraph = op.options["init_subgraph_index"]
        return () if subgraph in state.initialized else _call(op, subgraph, "initializer", ())
    if op.code == "IF":
        role = "then" if _first_scalar(inputs, "its condition") else "else"
        return _call(op, op.options[f"{role}_subgraph_index"], role, inputs[1:])
    if op.code == "STABLEHLO_CASE":
        branches, chosen = op.called_subgraphs, int(_first_scalar(inputs, "its index"))
        if not branches:
            raise KernelError("it has no branch")
        branch = branches[chosen if 0 <= chosen < len(branches) else -1]
        return _call(op, branch, "branch", inputs[1:])
    return _call(op, op.options["decomposition_subgraph_index"], "decomposition", inputs)


def resume(op: Op, finished: Frame, results: Results, state: State) -> CallRequest | Results:
    """The op's next call, or its results if the finished call was its last."""
    site = finished.stack[-1]
    if site.role == "condition":
        if not _first_scalar(results, "the result of its condition"):
            state.loop_marks.pop((finished.stack[:-1], op.id), None)
            return finished.arguments
        body = op.options["body_subgraph_index"]
        return _call(op, body, "body", finished.arguments, site.iteration)
    if site.role == "body":
        condition = op.options["cond_subgraph_index"]
        return _call(op, condition, "condition", results, site.iteration + 1)
    if site.role == "initializer":
        state.initialized.add(site.subgraph)
    return results


def refuse_if_repeating(body: Frame, state: State) -> None:
    """A loop that is back at an earlier iteration's values never ends, unless it has randomness.

    Marking the iterations 0, 1, 2, 4, 8… finds a cycle of any length with one mark.
    """
    site = body.stack[-1]
    key, values = (body.stack[:-1], site.op), (*body.arguments, *state.variables.values())
    mark = state.loop_marks.get(key) if site.iteration else None
    if mark and mark.iteration < site.iteration and _are_equal(mark.values, values):
        raise KernelError(
            f"it would never end: iteration {site.iteration:,} starts from the same values as "
            f"iteration {mark.iteration:,}"
        )
    if not site.iteration & (site.iteration - 1):
        state.loop_marks[key] = LoopMark(site.iteration, values)


def _are_equal(first: Results, second: Results) -> bool:
    if [value.shape for value in first] != [value.shape for value in second]:
        return False
    smallest_first = sorted(zip(first, second, strict=True), key=lambda pair: pair[0].size)
    return all(a is b or a.tobytes() == b.tobytes() for a, b in smallest_first)


def _call(op: Op, subgraph: int, role: str, arguments: Results, iteration: int = 0) -> CallRequest:
    return CallRequest(CallSite(op.id, subgraph, role, iteration), arguments)


def _first_scalar(values: Results, what: str) -> Array:
    if not values or values[0].size != 1:
        raise KernelError(f"{what} must be a single value")
    return values[0].reshape(())


def returning(results: Results) -> Plan:
    """A plan that returns finished results, so that they are logged like any op's."""
    pending = [results]  # released on use, so that the trace can spill them to disk
    return Plan(tuple(result.shape for result in results), lambda *_: pending.pop())


def _refuse_to_prepare(op: OpView) -> Plan:
    raise KernelError("only the interpreter can run its subgraphs")


CONTROL_FLOW = KernelTable(
    Kernel(name, _refuse_to_prepare, backend="interpreter") for name in sorted(CONTROL_FLOW_OPS)
)
