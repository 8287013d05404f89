"""A quantized model's own weights in a float model, which shows its values before any clamp."""

from dataclasses import replace

import numpy as np

from opscope.engine.model import Array, ElementType, Model, Op, Subgraph, Tensor, TensorId
from opscope.engine.model.graph import CONVERSION_OPS
from opscope.engine.model.layers import INT8_LAYERS, LAYERS
from opscope.engine.rewrite import ModelEditor, Patch, UseIndex
from opscope.inspector.analyses.calibration.rescaling import (
    KNOWN_OPS,
    dropped_relu,
    real_bias,
)
from opscope.inspector.inputs import Sample, convert_sample
from opscope.inspector.inputs.origin import PreparedInputs
from opscope.inspector.running.experiment import Experiment


def float_twin(model: Model, subgraph: int) -> Model:
    """Every activation keeps its id. An op whose scales we cannot judge stays quantized."""
    editor, graph = ModelEditor(UseIndex(model)), model.subgraphs[subgraph]
    freed = {
        id: _in_float(tensor)
        for id, tensor in graph.tensors.items()
        if tensor.is_quantized and tensor.type.bits <= 16
        if not (id in graph.static_tensors or tensor.is_variable)
    }
    twin = _Twin(editor, graph, freed)
    ops = {op.id: twin.ops_for(op) for op in graph.ops if twin.is_affected(op)}
    editor.apply(Patch(tensors=[*freed.values(), *twin.added], ops=ops))
    return editor.build()


def on_float_model(experiment: Experiment, model: Model) -> Experiment:
    """The same samples, as the real values that the quantized model gets."""
    old, subgraphs = experiment.dataset, (experiment.subgraph, experiment.subgraph)

    def load(index: int) -> PreparedInputs:
        fed = old.load(index)
        sample = convert_sample(Sample("", fed.values), experiment.model, model, subgraphs)
        return fed._replace(values=sample.values)

    return replace(experiment, model=model, dataset=replace(old, load=load))


def without_conversions(twin: Model, subgraph: int) -> Model:
    """The twin keeps a CAST for each conversion, which would stay in float if it were quantized."""
    editor = ModelEditor(UseIndex(twin))
    for op in editor.ops(subgraph):
        if op.code == "CAST":
            result, source = op.outputs[0], op.present_inputs[0]
            is_idle = editor.tensor(result).type is editor.tensor(source).type
            if is_idle and editor.can_merge(result, source):
                editor.apply(Patch(ops={op.id: []}, merges=[(result, source)]))
    return editor.build()


class _Twin:
    def __init__(self, editor: ModelEditor, graph: Subgraph, freed: dict[TensorId, Tensor]) -> None:
        self._editor, self._model, self._graph, self._freed = editor, editor.model, graph, freed
        self.added: list[Tensor] = []

    def is_affected(self, op: Op) -> bool:
        return not self._freed.keys().isdisjoint((*op.present_inputs, *op.outputs))

    def ops_for(self, op: Op) -> list[Op]:
        operands = map(self._model.tensor, (*op.present_inputs, *op.outputs))
        is_plain = all(t.is_constant or t.id in self._freed for t in operands if t.is_quantized)
        if op.name not in KNOWN_OPS or not is_plain:
            return self._between_conversions(op)
        if op.code in CONVERSION_OPS:
            return [Op(op.id, "CAST", op.inputs, op.outputs)]
        options = dict(op.options)
        if implied := dropped_relu(self._model, op):
            options["fused_activation_function"] = implied
        if "quantized_bias_type" in options:
            options["quantized_bias_type"] = ElementType.FLOAT32
        inputs = tuple(id and self._real_operand(op, at, id) for at, id in enumerate(op.inputs))
        return [replace(op, inputs=inputs, options=options)]

    def _real_operand(self, op: Op, position: int, id: TensorId) -> TensorId:
        tensor, real = self._model.tensor(id), None
        if op.code in INT8_LAYERS and position == LAYERS[op.code].bias:
            real = real_bias(self._model, op)
        elif tensor.is_constant and tensor.is_quantized and tensor.type.bits <= 16:
            real = self._model.dequantize(id, tensor.value)
        return id if real is None else self._add(_in_float(tensor), real)

    def _between_conversions(self, op: Op) -> list[Op]:
        ends = dict.fromkeys(id for id in (*op.present_inputs, *op.outputs) if id in self._freed)
        stored = {id: self._add(self._model.tensor(id)) for id in ends}

        def conversion(code: str, source: TensorId, result: TensorId) -> Op:
            return Op(self._editor.new_op_id(self._graph.index), code, (source,), (result,))

        inputs = tuple(id and stored.get(id, id) for id in op.inputs)
        outputs = tuple(stored.get(id, id) for id in op.outputs)
        return [
            *(conversion("QUANTIZE", id, stored[id]) for id in ends if id not in op.outputs),
            replace(op, inputs=inputs, outputs=outputs),
            *(conversion("DEQUANTIZE", stored[id], id) for id in ends if id in op.outputs),
        ]

    def _add(self, like: Tensor, value: Array | None = None) -> TensorId:
        tensor = replace(like, id=self._editor.new_tensor_id(self._graph.index))
        self.added.append(tensor if value is None else tensor.holding(value.astype(np.float32)))
        return tensor.id


def _in_float(tensor: Tensor) -> Tensor:
    return replace(tensor, type=ElementType.FLOAT32, quantization=None, stored_range=None)
