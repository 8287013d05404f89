"""Whether a tensor can be changed, and the moment of the run at which the change belongs."""

from opscope.engine.errors import InputError
from opscope.engine.execution.interpreter import read_only
from opscope.engine.model import Array, ElementType, TensorId, describe_shape

from .run import Edit, Run


def edit_at(run: Run, cursor: int, id: TensorId, value: Array) -> Edit:
    """An edit of the value that the tensor has at the cursor."""
    tensor, current = run.model.tensor(id), run.value(id, cursor)
    refusal = f"Cannot change {tensor.label}: it"
    if tensor.type is ElementType.RESOURCE:
        raise InputError(f"{refusal} is only a handle; change what is read from it or assigned.")
    if current is None:
        raise InputError(f"{refusal} has not been computed yet.")
    if value.shape != current.shape or not tensor.type.matches(value):
        raise InputError(
            f"{refusal} is {tensor.type} {describe_shape(current.shape)}, "
            f"not {value.dtype} {describe_shape(value.shape)}."
        )
    return Edit(_moment(run, cursor, id), id, read_only(value))


def _moment(run: Run, cursor: int, id: TensorId) -> int:
    """The latest event that the edit can follow, so that every reader still sees the change."""
    write = run.trace.last_write(id, cursor)
    if run.is_given(id):
        return _before_first_read(run, cursor, id)
    if write and (write.by_op or not run.model.tensor(id).is_variable):
        return write.event - 1 if run.is_argument(id) else write.event
    return cursor


def _before_first_read(run: Run, cursor: int, id: TensorId) -> int:
    graph = run.model.subgraphs[id.subgraph]
    readers = {op.id for op in graph.readers.get(id, ())}
    if id in graph.outputs:
        readers.update(op.id for op in run.model.all_ops() if graph.index in op.called_subgraphs)
    for event in run.events[: cursor + 1]:
        if event.op.id in readers or any(site.op in readers for site in event.stack):
            return event.number - 1
    return cursor
