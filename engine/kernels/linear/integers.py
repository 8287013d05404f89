"""Layers with a quantized input. Their sums are exact, so any order of adding gives LiteRT's."""

from dataclasses import replace

import numpy as np

from opscope.engine.arithmetic import Arithmetic
from opscope.engine.errors import KernelError
from opscope.engine.kernels.elementwise.plans import remembering
from opscope.engine.kernels.fixed_point import Rescale, Rounding
from opscope.engine.kernels.kernel import Plan
from opscope.engine.kernels.requantize import Alignment, Requantizer, Stages
from opscope.engine.model import Array

from .folded import folded_finisher
from .layer import Finish, Layer, Sums, exact_type

_WEIGHT_TYPES = {
    "uint8": ("uint8",),
    "int8": ("int8", "int4", "int2"),
    "int16": ("int8", "int4", "int2", "int16"),
}


def scale_ratios(layer: Layer) -> Array:
    """From a sum to output steps, in double: one, or one for each channel."""
    return layer.x.scale * layer.weight_scales().astype(np.float64) / layer.op.output.scale


def _has_wide_sums(layer: Layer) -> bool:
    """Whether the target adds in 64 bits."""
    op = layer.op
    if layer.x.type != "int16" or layer.weights.type == "int16":
        return layer.x.type == "int16"
    if layer.transposed and op.arithmetic == Arithmetic.TFLM:
        return True
    if layer.bias:
        return layer.bias.type == "int64"
    return bool(op.options.get("quantized_bias_type") != "int32")


def _bias_types(layer: Layer) -> tuple[str, ...]:
    if layer.x.type != "int16":
        return ("int32",)
    widens = layer.transposed and layer.op.arithmetic == Arithmetic.TFLM
    return ("int64", "int32", "int16") if widens else ("int64", "int32")


def fixed_rescale(layer: Layer) -> Rescale:
    rounding = Rounding.WIDE if _has_wide_sums(layer) else Rounding.of(layer.op.arithmetic)
    return Rescale.of(scale_ratios(layer), rounding)


def integer_plan(layer: Layer, rescale: Rescale, weight_zero_point: int) -> Plan:
    x, output, is_wide = layer.x, layer.op.output, _has_wide_sums(layer)
    layer.weights.expect_type(*_WEIGHT_TYPES[x.type])
    if layer.bias:
        layer.bias.expect_type(*_bias_types(layer))
    zero_point, (lowest, highest) = x.zero_point, x.type.bounds
    for operand, value in (x, zero_point), (layer.weights, weight_zero_point):
        if not operand.type.bounds[0] <= value <= operand.type.bounds[1]:
            raise KernelError(f"the zero point {value} is out of range for {operand}")
    requantize = Requantizer.of(rescale, output, layer.op.op.activation)

    def on_target(accumulators: Array) -> Array:
        """The sums as the target holds them: processors wrap on overflow."""
        return accumulators if is_wide else accumulators.astype(np.int32)

    @remembering
    def bound(weights: Array, bias: Array | None) -> tuple[Sums, Array, Finish]:
        if weight_zero_point or weights.dtype.kind == "u":
            weights = weights.astype(f"i{2 * weights.itemsize}") - weight_zero_point
        largest = layer.largest_sums(weights, lowest - zero_point, highest - zero_point)
        offsets = np.zeros_like(largest) if bias is None else bias.ravel().astype(np.int64)

        def finish_in_integers(sums: Array, out: Array) -> None:
            accumulators = sums.reshape(-1, layer.channels).astype(np.int64) + offsets
            out[...] = requantize(on_target(accumulators)).reshape(out.shape)

        finish = folded_finisher(layer, requantize, offsets, largest) or finish_in_integers
        return layer.bind(weights, exact_type(largest)), offsets, finish

    def compute(x: Array, weights: Array, bias: Array | None = None) -> Array:
        sums, _, finish = bound(weights, bias)
        return layer.collect(sums(x, zero_point), output.dtype, finish)

    def stages(x: Array, weights: Array, bias: Array | None = None) -> Stages:
        sums, offsets, _ = bound(weights, bias)
        exact = layer.whole(sums(x, zero_point), np.int64) + offsets
        return replace(requantize.stages(on_target(exact)), accumulator=exact)  # shows overflow

    alignments = Alignment(zero_point), Alignment(weight_zero_point)
    return replace(layer.plan(compute, stages), alignments=alignments)
