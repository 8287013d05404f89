"""The selection is an op and one of its tensors. It follows the cursor, but is not the cursor."""

from opscope.engine.model import Model, OpId, TensorId

from .snapshot import Snapshot


def focus(
    model: Model, target: OpId | TensorId, near: OpId | None = None
) -> tuple[OpId | None, TensorId | None]:
    """The op and tensor to show. A tensor of the op `near` keeps that op."""
    if not model.has(target):
        return None, None
    graph = model.subgraphs[target.subgraph]
    if isinstance(target, OpId):
        op = model.op(target)
        return target, next(iter((*op.outputs, *op.present_inputs)), None)
    users = graph.producers.get(target), *graph.readers.get(target, ())
    ids = [op.id for op in users if op]
    return near if near in ids else next(iter(ids), None), target


def target_to_follow(before: Snapshot | None, now: Snapshot) -> OpId | TensorId | None:
    """What to select after a change; None leaves the user's choice alone."""
    if before and before.model is now.model:
        if now.edited and now.run_number != before.run_number:
            return now.edited[-1]
        if (before.run_number, before.cursor) == (now.run_number, now.cursor) and (
            now.stop is before.stop or now.stop.kind in ("end", "pause")
        ):
            return None
    if now.stop.kind == "error" and now.stop.op and not now.moving:
        return now.stop.op.id
    if now.event:
        return now.event.op.id
    return next(iter(now.graph.inputs), None) or next((op.id for op in now.graph.ops), None)
