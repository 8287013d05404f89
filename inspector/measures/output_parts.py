"""The tensors that an output joins, such as a detector's boxes and its scores.

A measure of the whole output sees only the part with the largest values.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from opscope.engine.model import Array, Op, Subgraph, Tensor, TensorId
from opscope.engine.model.graph import RESHAPE_OPS

from .codec import holds_reals

_RETYPES = frozenset({"CAST", "DEQUANTIZE", "QUANTIZE"})


class Part(NamedTuple):
    tensor: Tensor
    places: Array  # where each of its elements lies in the flattened output


class JoinedOutput(NamedTuple):
    tensor: Tensor
    parts: tuple[Part, ...]
    ops: tuple[Op, ...]  # those that make the output from its parts
    formula: str  # the same in NumPy, with `{}` for each part
    position: int = 0  # among the subgraph's outputs

    def parts_of(self, value: Array) -> list[Array]:
        return [value.reshape(-1)[part.places].reshape(part.tensor.shape) for part in self.parts]

    def joined(self, parts: list[Array]) -> Array:
        whole = np.empty(self.tensor.size, np.result_type(*parts))
        for part, value in zip(self.parts, parts, strict=True):
            whole[part.places] = value.reshape(-1)
        return whole.reshape(self.tensor.shape)


def joined_outputs(
    graph: Subgraph, is_wanted: Callable[[Op], bool] = lambda _: True
) -> list[JoinedOutput]:
    """The outputs that come from a CONCATENATION, taken apart back to each one that is wanted."""
    traced = (
        _trace(graph, tensor.id, np.arange(tensor.size), is_wanted)._replace(position=position)
        for position, tensor in enumerate(map(graph.tensors.__getitem__, graph.outputs))
        if tensor.size and holds_reals(tensor)
    )
    return [output for output in traced if output.ops]


def _trace(
    graph: Subgraph, id: TensorId, places: Array, is_wanted: Callable[[Op], bool]
) -> JoinedOutput:
    tensor, op = graph.tensors[id], graph.producers.get(id)
    whole = JoinedOutput(tensor, (Part(tensor, places.reshape(-1)),), (), "{}")
    undone = _undo(graph, op, places.reshape(tensor.shape)) if op else None
    if not (op and undone):
        return whole
    sources, formula = undone
    inner = [_trace(graph, source, where, is_wanted) for source, where in sources]
    ops = tuple(link for one in inner for link in one.ops)
    if not (ops or (len(inner) > 1 and is_wanted(op))):
        return whole
    parts = tuple(part for one in inner for part in one.parts)
    formula = formula.format(", ".join(one.formula for one in inner))
    return JoinedOutput(tensor, parts, (*ops, op), formula)


def _undo(
    graph: Subgraph, op: Op, places: Array
) -> tuple[list[tuple[TensorId, Array]], str] | None:
    """Where the elements of each input land, if the op only moves values and its shapes fit."""
    inputs = [graph.tensors[id] for id in op.present_inputs]
    if not inputs or op.invalid_reason:
        return None
    first = inputs[0]
    if op.code == "CONCATENATION" and places.ndim:
        axis = op.options["axis"] % places.ndim
        has_other_rank = any(len(t.shape) != places.ndim for t in inputs)
        if has_other_rank or sum(t.size for t in inputs) != places.size:
            return None
        pieces = np.split(places, np.cumsum([t.shape[axis] for t in inputs[:-1]]), axis)
        if any(piece.shape != t.shape for piece, t in zip(pieces, inputs, strict=True)):
            return None
        sources = list(zip(op.present_inputs, pieces, strict=True))
        return sources, f"np.concatenate([{{}}], axis={axis})"
    if first.size != places.size:
        return None
    if op.code in _RETYPES:
        return [(first.id, places)], "{}"
    if op.code in RESHAPE_OPS:
        return [(first.id, places)], f"{{}}.reshape({list(places.shape)})"
    if op.code == "TRANSPOSE" and inputs[-1].is_constant:
        order = [axis % places.ndim for axis in inputs[-1].value.reshape(-1).tolist()]
        if sorted(order) == list(range(places.ndim)):
            return [(first.id, places.transpose(np.argsort(order)))], f"{{}}.transpose({order})"
    return None
