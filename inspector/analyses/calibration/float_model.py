"""The model as the quantizer needs it, with its weights as dense float32 constants."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from opscope.engine.execution.backends import Runtime
from opscope.engine.model import Array, ElementType, Model, OpId, Subgraph, Tensor, TensorId
from opscope.engine.rewrite import ModelEditor, Patch, UseIndex
from opscope.engine.rewrite.excerpt import cut_out


def with_float32_constants(model: Model, ops: Collection[OpId], runtime: Runtime) -> Model:
    """Each of these ops gets constants of its own, decoded from float16, sparse or int8 form."""
    editor = ModelEditor(UseIndex(model))
    for graph in model.subgraphs.values():
        constants = _real_constants(model, graph, ops, runtime)
        editor.apply(_own_constants(editor, graph, ops, constants))
        editor.collect(graph.static_tensors)
    return editor.build()


def _real_constants(
    model: Model, graph: Subgraph, ops: Collection[OpId], runtime: Runtime
) -> dict[TensorId, Array]:
    reads = {id for op in graph.ops if op.id in ops for id in op.present_inputs}
    tensors = [graph.tensors[id] for id in sorted(reads & graph.static_tensors)]
    tensors = [t for t in tensors if t.type.is_float or t.is_quantized or t.blocks]
    stored = {t.id: t.value for t in tensors if t.is_constant}
    if computed := tuple(t.id for t in tensors if not t.is_constant):
        makers = [op for op in graph.ops if not graph.static_tensors.isdisjoint(op.outputs)]
        interpreter = runtime.interpreter(cut_out(model, makers, graph.tensors, (), computed))
        stored |= zip(computed, interpreter.run((), graph.index), strict=True)
    return {
        id: model.dequantize(id, value).astype(np.float32, copy=False)
        for id, value in stored.items()
    }


def _own_constants(
    editor: ModelEditor, graph: Subgraph, ops: Collection[OpId], constants: dict[TensorId, Array]
) -> Patch:
    tensors: list[Tensor] = []

    def own(id: TensorId | None) -> TensorId | None:
        if id is None or id not in constants:
            return id
        old = graph.tensors[id]
        is_unshared = old.is_constant and len(graph.readers[id]) == 1 and id not in graph.outputs
        new = id if is_unshared else editor.new_tensor_id(graph.index)
        as_float = replace(old, id=new, type=ElementType.FLOAT32, quantization=None, blocks=None)
        tensors.append(as_float.holding(constants[id]))
        return new

    readers = (op for op in graph.ops if op.id in ops)
    rewired = {op.id: [replace(op, inputs=tuple(map(own, op.inputs)))] for op in readers}
    return Patch(tensors=tensors, ops=rewired, preserves_values=True)
