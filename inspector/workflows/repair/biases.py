"""Bias correction: rounding shifts the mean of each channel, and the bias can take that back."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from opscope.engine.execution.backends import Runtime
from opscope.engine.execution.logging_resolver import KernelCall
from opscope.engine.model import Array, ElementType, Model, Op, OpId, Tensor, TensorId
from opscope.engine.model.layers import LAYERS
from opscope.engine.rewrite import ModelEditor, Patch, UseIndex
from opscope.engine.rewrite.excerpt import cut_out
from opscope.inspector.analyses.calibration.float_model import with_float32_constants
from opscope.inspector.analyses.calibration.plan import QuantizationPlan
from opscope.inspector.analyses.calibration.weights import WeightedOp, layers
from opscope.inspector.running.experiment import Experiment, SampleLoop
from opscope.inspector.running.progress import Progress


def bias_shifts(
    plan: QuantizationPlan, experiment: Experiment, progress: Progress
) -> dict[OpId, Array]:
    """For each layer, the mean of its float result less that with rounded inputs and weights.

    A layer is linear, so its mean result is its result on the mean input, padding and all.
    """
    runtime = experiment.runtime
    model = with_float32_constants(plan.model, plan.op_types, runtime)
    found = {layer.op.id: layer for layer in layers(model, plan.op_types) if _takes_shift(layer)}
    means = _InputMeans(plan, found)
    interpreter = runtime.interpreter(model, means)
    for run in SampleLoop(replace(experiment, model=model), progress):
        run.outputs(interpreter)
    shifts = {}
    for id, (exact, rounded) in means.results().items():
        layer = found[id]
        wanted = _mean_result(model, layer, layer.weights.value, exact, runtime)
        weights = layer.rounded(plan.weight_limits(layer))
        shift = wanted - _mean_result(model, layer, weights, rounded, runtime)
        if np.isfinite(shift).all():
            shifts[id] = shift
    return shifts


def with_shifted_biases(model: Model, shifts: Mapping[OpId, Array], runtime: Runtime) -> Model:
    """A layer that had no bias gets one."""
    model = with_float32_constants(model, shifts, runtime)
    editor = ModelEditor(UseIndex(model))
    for layer in layers(model, shifts):
        op, shift = layer.op, shifts[layer.op.id].astype(np.float32)
        if layer.bias:
            shifted = layer.bias.value + shift.reshape(layer.bias.shape)
            editor.apply(Patch(tensors=[layer.bias.holding(shifted)]))
            continue
        id, name = editor.new_tensor_id(op.id.subgraph), f"{layer.weights.name}/bias"
        bias = Tensor(id, name, ElementType.FLOAT32, shift.shape).holding(shift)
        inputs = (*op.inputs[: LAYERS[op.code].bias], id)
        editor.apply(Patch(tensors=[bias], ops={op.id: [replace(op, inputs=inputs)]}))
    return editor.build()


def _takes_shift(layer: WeightedOp) -> bool:
    at = LAYERS[layer.op.code].bias
    if layer.bias:
        return layer.bias.size == layer.weights.shape[layer.axis]
    return at is not None and not any(layer.op.inputs[at:])


class _InputMeans:
    """A sink that sums each layer's input, as it is and as it would be rounded."""

    def __init__(self, plan: QuantizationPlan, wanted: Mapping[OpId, WeightedOp]) -> None:
        self._encodings = {
            id: plan.encoding(_source(layer.op), plan.op_types[id]) for id, layer in wanted.items()
        }
        self._sums: dict[OpId, Array] = {}
        self._counts = dict.fromkeys(wanted, 0)

    def __call__(self, call: KernelCall) -> None:
        if not (encoding := self._encodings.get(id := call.op.id)):
            return
        value = call.inputs[LAYERS[call.op.code].input]
        assert value is not None
        sums = self._sums.setdefault(id, np.zeros((2, *value.shape), np.float32))
        if sums.shape[1:] != value.shape:  # inputs of several sizes have no mean
            del self._encodings[id], self._sums[id]
            return
        sums[0] += value
        sums[1] += np.clip(np.rint(value / encoding.scale), *encoding.steps) * encoding.scale
        self._counts[id] += 1

    def results(self) -> dict[OpId, Array]:
        return {id: sums / self._counts[id] for id, sums in self._sums.items()}


def _mean_result(
    model: Model, layer: WeightedOp, weights: Array, value: Array, runtime: Runtime
) -> Array:
    """By channel, before the activation."""
    op, source = layer.op, _source(layer.op)
    linear = replace(op, options={**op.options, "fused_activation_function": "NONE"})
    tensors = {id: model.tensor(id) for id in (*op.present_inputs, *op.outputs)}
    tensors[layer.weights.id] = layer.weights.holding(weights)
    tensors[source] = replace(tensors[source], shape=value.shape)
    if sum(not tensors[id].is_constant for id in op.present_inputs) > 1:  # a computed output size
        return np.array(np.nan)
    alone = cut_out(model, [linear], tensors, (source,), op.outputs)
    result = runtime.interpreter(alone).run((value,), op.id.subgraph)[0]
    return np.asarray(result.reshape(-1, result.shape[-1]).mean(0, np.float64))


def _source(op: Op) -> TensorId:
    source = op.inputs[LAYERS[op.code].input]
    assert source
    return source
