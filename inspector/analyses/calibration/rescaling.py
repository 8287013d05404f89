"""New ranges for the activations of a model that is quantized already."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np

from opscope.engine.errors import InputError
from opscope.engine.model import Array, Model, Op, OpId, Quantization, Tensor, TensorId
from opscope.engine.model.layers import INT8_LAYERS, LAYERS
from opscope.engine.rewrite import Patch, UseIndex
from opscope.inspector.measures.clipping import implied_activation
from opscope.inspector.text.numbers import Span

from .activations import activations
from .encoding import TYPES, Encoding, checked_span

# What an op's kernel asks of the scales of its tensors. Any other op keeps them as they are.
_TAKES_ANY = INT8_LAYERS | {
    "ABS", "ADD", "ARG_MAX", "ARG_MIN", "DEQUANTIZE", "DIV", "ELU", "EXP", "GELU", "HARD_SWISH",
    "LEAKY_RELU", "MEAN", "MUL", "PRELU", "QUANTIZE", "RELU", "RELU6", "RELU_0_TO_1",
    "RELU_N1_TO_1", "RSQRT", "SHAPE", "SQRT", "SQUARED_DIFFERENCE", "SUB", "SUM",
    "TFLite_Detection_PostProcess",
}  # fmt: skip
_FIXES_OUTPUT = frozenset({"L2_NORMALIZATION", "LOGISTIC", "LOG_SOFTMAX", "SOFTMAX", "TANH"})
_NEEDS_ONE = frozenset({
    "AVERAGE_POOL_2D", "BATCH_TO_SPACE_ND", "BROADCAST_TO", "CONCATENATION", "DEPTH_TO_SPACE",
    "EXPAND_DIMS", "GATHER", "GATHER_ND", "MAXIMUM", "MAX_POOL_2D", "MINIMUM", "MIRROR_PAD", "PACK",
    "PAD", "PADV2", "REDUCE_MAX", "REDUCE_MIN", "RESHAPE", "RESIZE_BILINEAR",
    "RESIZE_NEAREST_NEIGHBOR", "SELECT", "SELECT_V2", "SLICE", "SPACE_TO_BATCH_ND",
    "SPACE_TO_DEPTH", "SPLIT", "SPLIT_V", "SQUEEZE", "STRIDED_SLICE", "TILE", "TRANSPOSE", "UNPACK",
})  # fmt: skip
KNOWN_OPS = _TAKES_ANY | _FIXES_OUTPUT | _NEEDS_ONE
_FUSES_ACTIVATION = INT8_LAYERS - {"TRANSPOSE_CONV"} | {"ADD", "MUL", "SUB"}


class StoredScales:
    """Which of a quantized model's ranges can change, which change together, and the edit."""

    def __init__(self, model: Model) -> None:
        self.model = model
        tensors = map(model.tensor, activations(model))
        self._groups = {t.id: [t.id] for t in tensors if t.is_quantized}
        self._fixers: dict[TensorId, str] = {}
        for id in self._groups:
            tensor, graph = model.tensor(id), model.subgraphs[id.subgraph]
            if tensor.type not in TYPES or (tensor.quantization and tensor.quantization.per_axis):
                self._fixers[id] = "its type"
            elif graph.index in model.called_subgraphs and id in graph.inputs + graph.outputs:
                self._fixers[id] = "the op that calls its subgraph"
        for op in model.all_ops():
            self._constrain(op)

    def group(self, id: TensorId) -> tuple[TensorId, ...]:
        return tuple(self._groups.get(id, (id,)))

    def fixed_by(self, id: TensorId) -> str | None:
        """What keeps this range as it is, such as `op 15 (SOFTMAX)`."""
        if id not in self._groups:
            return "its type"
        return next((self._fixers[one] for one in self.group(id) if one in self._fixers), None)

    def free_groups(self) -> list[tuple[TensorId, ...]]:
        """Those that can change. The samples are stored in the inputs' ranges, so those stay."""
        inputs = {id for graph in self.model.subgraphs.values() for id in graph.inputs}
        groups = dict.fromkeys(self.group(id) for id in self._groups if not self.fixed_by(id))
        return [group for group in groups if inputs.isdisjoint(group)]

    def encoding(self, id: TensorId) -> Encoding:
        return Encoding.stored_in(self.model.tensor(id))

    def patch(self, spans: Mapping[TensorId, Span]) -> Patch:
        """Gives each tensor and its group the range, and restates the constants that follow it."""
        model, tensors = self.model, dict[TensorId, Tensor]()
        for id, span in spans.items():
            tensor = model.tensor(id)
            if fixer := self.fixed_by(id):
                raise InputError(f"The range of {tensor.label} is fixed by {fixer}.")
            new = Encoding.of(checked_span(*span, tensor.label), tensor.type)
            quantization = Quantization(new.scale, new.zero_point)
            for member in map(model.tensor, self.group(id)):
                tensors[member.id] = replace(member, quantization=quantization, stored_range=None)
        ops: dict[OpId, list[Op]] = {}
        for op in model.all_ops():
            edited = op
            if op.outputs and op.outputs[0] in tensors and (implied := dropped_relu(model, op)):
                options = {**op.options, "fused_activation_function": implied}
                edited = replace(edited, options=options)
            for at, constant in self._restated(op, tensors):
                if self._uses.uses[constant.id] > 1:
                    index = self._uses.fresh_index(op.id.subgraph)
                    constant = replace(constant, id=TensorId(op.id.subgraph, index))
                    inputs = (*edited.inputs[:at], constant.id, *edited.inputs[at + 1 :])
                    edited = replace(edited, inputs=inputs)
                tensors[constant.id] = constant
            if edited is not op:
                ops[op.id] = [edited]
        return Patch(tensors=list(tensors.values()), ops=ops)

    @cached_property
    def _uses(self) -> UseIndex:
        return UseIndex(self.model)

    def _constrain(self, op: Op) -> None:
        inputs = [id for id in op.present_inputs if id in self._groups]
        outputs = [id for id in op.outputs if id in self._groups]
        operands = list(map(self.model.tensor, op.present_inputs))
        if op.name not in KNOWN_OPS:
            self._fixers |= dict.fromkeys(inputs + outputs, op.label)
        elif op.code in _FIXES_OUTPUT:
            self._fixers |= dict.fromkeys(outputs, op.label)
        elif op.code in _NEEDS_ONE:
            for id in inputs + outputs:
                # A uint8 CONCATENATION rescales the inputs that differ.
                if outputs and self.encoding(id) == self.encoding(outputs[0]):
                    self._join(id, outputs[0])
            if any(t.is_quantized and not t.is_constant and t.id not in inputs for t in operands):
                self._fixers |= dict.fromkeys(outputs, op.label)
        elif op.code in INT8_LAYERS:
            bias = _operand(self.model, op, LAYERS[op.code].bias)
            if (len(inputs) > 1 and op.code != "BATCH_MATMUL") or (bias and not bias.is_constant):
                self._fixers |= dict.fromkeys(inputs, op.label)

    def _join(self, a: TensorId, b: TensorId) -> None:
        if self._groups[a] is not self._groups[b]:
            group = self._groups[a] + self._groups[b]
            self._groups |= dict.fromkeys(group, group)

    def _restated(self, op: Op, changed: Mapping[TensorId, Tensor]) -> Iterator[tuple[int, Tensor]]:
        """The op's constants that must follow, by their place among its inputs."""
        model = self.model
        if op.code in _NEEDS_ONE and op.outputs and (result := changed.get(op.outputs[0])):
            assert result.quantization
            for at, id in enumerate(op.inputs):
                if id and (old := model.tensor(id)).is_constant and old.type is result.type:
                    stored = result.quantization.quantize(model.dequantize(id, old.value), old.type)
                    yield at, replace(old, quantization=result.quantization).holding(stored)
        if op.code in INT8_LAYERS and (place := LAYERS[op.code].bias) is not None:
            source, bias = op.inputs[LAYERS[op.code].input], _operand(model, op, place)
            if source in changed and bias and (real := real_bias(model, op)) is not None:
                assert source
                scales = _bias_scales(model, op, changed[source])
                stored = np.rint(real.reshape(-1) / scales).reshape(bias.shape)
                if np.abs(stored).max(initial=0) >= bias.type.bounds[1]:
                    raise InputError(f"With so narrow a range, the bias of {op.label} overflows.")
                restated = replace(bias, quantization=Quantization(scales, 0))
                yield place, restated.holding(stored.astype(bias.type.dtype))


def dropped_relu(model: Model, op: Op) -> str | None:
    """The RELU or RELU6 that the converter dropped from the op, because its range does the same."""
    output = model.tensor(op.outputs[0])
    is_candidate = op.code in _FUSES_ACTIVATION and output.is_quantized
    return implied_activation(op, output) if is_candidate else None


def real_bias(model: Model, op: Op) -> Array | None:
    """The real values of a layer's integer bias."""
    layout = LAYERS[op.code]
    source, weights, bias = (
        _operand(model, op, at) for at in (layout.input, layout.weights, layout.bias)
    )
    if not (source and source.is_quantized and weights and weights.quantization):
        return None
    if not (bias and bias.is_constant and bias.type.is_integer):
        return None
    scales = _bias_scales(model, op, source)
    # Kernels ignore the bias's own scales. If those differ by one factor, though, then the input's
    # scale was edited without the bias, and they still tell what the bias was meant to be.
    if bias.quantization and bias.quantization.scales.size == scales.size and scales.all():
        ratios = bias.quantization.scales / scales
        if scales.size > 1 and ratios.min() > 0 and ratios.max() < 1.001 * ratios.min():
            scales = scales * np.median(ratios)
    return np.asarray((bias.value.reshape(-1) * scales).reshape(bias.shape))


def _bias_scales(model: Model, op: Op, source: Tensor) -> Array:
    weights = _operand(model, op, LAYERS[op.code].weights)
    assert weights and weights.quantization and source.quantization
    return weights.quantization.scales.astype(np.float64) * source.quantization.scale


def _operand(model: Model, op: Op, position: int | None) -> Tensor | None:
    id = op.inputs[position] if position is not None and position < len(op.inputs) else None
    return model.tensor(id) if id else None
