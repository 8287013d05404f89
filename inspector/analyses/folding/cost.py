"""The savings and costs of a fold, read from the editor that applied it."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from math import prod
from typing import NamedTuple

from opscope.engine.model import Op, OpId, Tensor
from opscope.engine.rewrite import ModelEditor

from .context import Context


class Work(NamedTuple):
    macs: int  # multiply-accumulates
    values: int  # computed


_NO_WORK = Work(0, 0)


@dataclass(frozen=True)
class FoldCost:
    removed: frozenset[OpId] = frozenset()
    rewritten: frozenset[OpId] = frozenset()  # ops that stay, in another form
    fewer_ops: int = 0  # ops removed, less ops added
    types_dropped: tuple[str, ...] = ()  # op types that the model no longer uses
    types_added: tuple[str, ...] = ()
    data_bytes: int = 0  # the change in constants; negative is a smaller file
    table_bytes: int = 0  # the change in the entries of ops and tensors, estimated
    work: Work = _NO_WORK  # saved in each run, with dynamic sizes taken as 1

    @property
    def ops(self) -> frozenset[OpId]:
        return self.removed | self.rewritten

    @property
    def bytes(self) -> int:
        return self.data_bytes + self.table_bytes


def cost_of(editor: ModelEditor, before: Context) -> FoldCost:
    """The cost of the editor's changes. `before` is a context for the unedited model."""
    model, types = editor.model, editor.use_index.op_types
    ops = {id: op for id, op in editor.changed_ops.items() if id.subgraph not in editor.dropped}
    tensors = {
        id: t for id, t in editor.changed_tensors.items() if id.subgraph not in editor.dropped
    }
    dropped = [model.subgraphs[index] for index in editor.dropped]

    touched = list(filter(None, map(editor.original_op, ops)))
    removed_ops = [op for op in touched if ops[op.id] is None]
    unwritten = [id for op in removed_ops for id in op.outputs]
    uncalled = [op for graph in dropped for op in graph.ops]
    old_tensors = [model.tensor(id) for id in tensors if id in model.subgraphs[id.subgraph].tensors]
    old_tensors += [tensor for graph in dropped for tensor in graph.tensors.values()]
    new_tensors = list(filter(None, tensors.values()))
    pending_bytes = sum(tensor.nbytes for tensor in new_tensors if tensor.id in editor.pending)
    old_tables = sum(map(_op_bytes, touched + uncalled)) + sum(map(_tensor_bytes, old_tensors))
    new_ops = filter(None, ops.values())
    new_tables = sum(map(_op_bytes, new_ops)) + sum(map(_tensor_bytes, new_tensors))
    buffer_bytes = _buffer_change(editor.use_index.buffers, old_tensors, new_tensors)
    changes = sorted(editor.more_op_types.items())
    return FoldCost(
        removed=frozenset(op.id for op in removed_ops + uncalled),
        rewritten=frozenset(op.id for op in touched if ops[op.id]),
        fewer_ops=-editor.more_op_types.total(),
        types_dropped=tuple(name for name, more in changes if more and not types[name] + more),
        types_added=tuple(name for name, more in changes if more and not types[name]),
        data_bytes=pending_bytes + buffer_bytes,
        table_bytes=new_tables - old_tables,
        work=Work(
            sum(before.shapes.macs.get(op.id, 0) for op in removed_ops),
            sum(abs(prod(before.shapes.of(id) or model.tensor(id).shape)) for id in unwritten),
        ),
    )


def _buffer_change(users: Mapping[int, int], old: list[Tensor], new: list[Tensor]) -> int:
    """The change in bytes. A shared buffer is freed only when its last tensor is removed."""
    sizes = {id(tensor.data): len(tensor.data) for tensor in old + new if tensor.data}
    more = Counter(id(tensor.data) for tensor in new)
    more.subtract(id(tensor.data) for tensor in old)
    return sum(size * (bool(users[at] + more[at]) - bool(users[at])) for at, size in sizes.items())


def _op_bytes(op: Op) -> int:
    options = 12 + 2 * len(op.options) if op.options_table else 0
    return 28 + 4 * (len(op.inputs) + len(op.outputs)) + options


def _tensor_bytes(tensor: Tensor) -> int:
    sizes = 4 * (len(tensor.shape) + len(tensor.shape_signature or ()))
    scales = 24 + 12 * tensor.quantization.scales.size if tensor.quantization else 0
    return 32 + len(tensor.name.encode(errors="replace")) + sizes + scales + 20 * tensor.is_constant
