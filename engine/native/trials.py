"""Files and inputs on which to try a runtime: a whole model, or a part of it as declared."""

from collections.abc import Iterator, Sequence

import numpy as np

from opscope.engine.format.writer import serialize_model
from opscope.engine.model import Array, Model, Op, Subgraph, Tensor
from opscope.engine.model.graph import LOOP_OPS
from opscope.engine.rewrite.excerpt import cut_out
from opscope.engine.rewrite.use_index import parameters_of


def file_content(model: Model) -> bytes:
    """The user's own bytes where the model is unedited, since those are what a device gets."""
    if model.source and not model.is_edited:
        return bytes(model.source.content)
    return serialize_model(model)


def alone(model: Model, ops: Sequence[Op]) -> Model:
    """The ops as a model of their own, with every tensor just as the file declares it."""
    graph = model.subgraphs[ops[0].id.subgraph]
    used = [id for op in ops for id in (*op.present_inputs, *op.outputs, *op.intermediates)]
    used += [parameter for id in used for parameter in parameters_of(graph.tensors[id])]
    tensors = {id: graph.tensors[id] for id in used}
    written = {id for op in ops for id in op.outputs}
    read = dict.fromkeys(id for op in ops for id in op.present_inputs if id not in written)
    inputs = tuple(id for id in read if not (tensors[id].is_constant or tensors[id].is_variable))
    return cut_out(model, ops, tensors, inputs, ops[-1].outputs)


def made_up_inputs(graph: Subgraph) -> Iterator[list[Array]]:
    """Several sets, since a kernel may fail on one: a divisor of 0, an index of 1, equal scores."""
    tensors = [graph.tensors[id] for id in graph.inputs]
    for steps in (1, 0):
        yield [_filled(tensor, steps) for tensor in tensors]
    if any(tensor.is_quantized for tensor in tensors):  # Otherwise this would repeat the first.
        yield [_peaked(tensor) for tensor in tensors]


def _filled(tensor: Tensor, steps: int) -> Array:
    """Every element is `steps` above zero. A tensor that holds no numbers is empty."""
    if tensor.type.dtype.kind not in "fiub" or tensor.type.bits < 8 or tensor.invalid_reason:
        return np.empty(0, np.int8)
    if tensor.is_quantized and tensor.quantization:
        steps = int(np.clip(tensor.quantization.zero_point + steps, *tensor.type.bounds))
    return np.full(tensor.shape, steps, tensor.type.dtype)


def _peaked(tensor: Tensor) -> Array:
    """If it is quantized, the first of each row is the highest value and the rest the lowest."""
    values = _filled(tensor, 1)
    if tensor.is_quantized and values.size > 1:
        values[..., 1:], values[..., :1] = tensor.type.bounds
    return values


def may_loop(model: Model) -> bool:
    """A loop may never end on inputs that are made up."""
    return any(op.code in LOOP_OPS for op in model.all_ops())


def describe_types(model: Model, op: Op) -> str:
    """`float32, int8 → float32`"""
    sides = (op.present_inputs, op.outputs)
    return " → ".join(
        ", ".join(model.tensor(id).type for id in side) or "nothing" for side in sides
    )
