"""Tensors, subgraphs, buffers and opcodes that the file holds, and nothing uses."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

from opscope.engine.errors import ModelError
from opscope.engine.format.attachments import unnamed_metadata
from opscope.engine.format.schema import schema
from opscope.engine.model import Model, TensorId
from opscope.engine.rewrite import ModelEditor, UseIndex
from opscope.engine.words import plural

from .fold import Declined


@dataclass(frozen=True)
class Leftovers:
    tensors: tuple[TensorId, ...] = ()
    subgraphs: tuple[int, ...] = ()
    # These two exist only in the file, so saving the model always drops them.
    buffer_bytes: tuple[int, ...] = ()
    opcodes: int = 0

    @property
    def summary(self) -> str:
        """The leftovers in words, or an empty string if there are none."""
        counts = {
            "subgraph": len(self.subgraphs),
            "tensor": len(self.tensors),
            "buffer": len(self.buffer_bytes),
            "opcode": self.opcodes,
        }
        return ", ".join(plural(count, noun) for noun, count in counts.items() if count)

    def clear_from(self, editor: ModelEditor) -> None:
        editor.drop(self.subgraphs)
        editor.collect(self.tensors)


def find_leftovers(use_index: UseIndex) -> tuple[Leftovers, list[Declined]]:
    model, declined = use_index.model, []
    tensors = tuple(
        id
        for graph in map(model.subgraphs.__getitem__, use_index.live)
        for id in graph.tensors
        if not use_index.uses[id] and id not in graph.producers
    )
    subgraphs = tuple(index for index in model.subgraphs if index not in use_index.live)
    if subgraphs and (unknown := use_index.unknown_op):
        reason = (
            f"no builtin op calls {plural(len(subgraphs), 'subgraph')}, but {unknown.label} may"
        )
        subgraphs, declined = (), [Declined(None, reason)]
    return Leftovers(tensors, subgraphs, *_unused_in_file(model)), declined


def _unused_in_file(model: Model) -> tuple[tuple[int, ...], int]:
    """The sizes of the file's unused buffers, and the number of its unused opcodes."""
    tensors, ops = list(model.all_tensors()), list(model.all_ops())
    is_damaged = any(t.invalid_reason for t in tensors) or any(op.invalid_reason for op in ops)
    if model.source is None or model.is_edited or is_damaged:
        return (), 0
    root = schema.Model.GetRootAs(model.source.content, 0)
    buffers = map(root.Buffers, range(root.BuffersLength()))
    sizes = Counter(b.DataLength() or (b.Size() if b.Offset() > 1 else 0) for b in buffers)
    used = [*(tensor.data for tensor in tensors), *(data for _, data in model.metadata)]
    with suppress(ModelError):  # saving the model reports this error
        used += unnamed_metadata(model)
    sizes.subtract({id(data): len(data) for data in used if data}.values())
    opcodes = {(op.code, op.custom_name, op.version) for op in ops}
    return tuple(filter(None, sizes.elements())), root.OperatorCodesLength() - len(opcodes)
