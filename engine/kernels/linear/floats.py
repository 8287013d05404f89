"""Layers with a float input: float weights, or integer ones in a dynamic-range model."""

from __future__ import annotations  # avoids building annotations for each op's closures

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from opscope.engine.kernels.elementwise.plans import remembering
from opscope.engine.kernels.kernel import Plan
from opscope.engine.kernels.requantize import activation_of, clip_floats, float_limits
from opscope.engine.model import Array

from .layer import Finish, Layer, Sums, exact_type


def _finisher(layer: Layer, bias: Array | None, clamps: bool) -> Finish:
    """Adds the bias and applies the activation: as a clamp to finite limits, or as a function."""
    low, high = float_limits(layer.op.op.activation)
    offsets = np.float32(0) if bias is None else layer.along_line(bias.astype(np.float32))
    activate = activation_of(layer.op)

    def finish(sums: Array, out: Array) -> None:
        np.add(sums, offsets, out=out)
        if clamps:
            clip_floats(out, low, high)
        else:
            out[...] = activate(out)

    return finish


def _expect_floats(layer: Layer) -> None:
    layer.op.output.expect_type("float32")
    if layer.bias:
        layer.bias.expect_type("float32", "float16")


def float_plan(layer: Layer, *, clamps: bool = True) -> Plan:
    _expect_floats(layer)
    layer.weights.expect_type("float32", "float16")

    @remembering
    def bound(weights: Array, bias: Array | None) -> tuple[Sums, Finish]:
        return layer.bind(weights, np.float32), _finisher(layer, bias, clamps)

    def compute(x: Array, weights: Array, bias: Array | None = None) -> Array:
        sums, finish = bound(weights, bias)
        return layer.collect(sums(x, 0), np.float32, finish)

    return layer.plan(compute)


def hybrid_plan(
    layer: Layer,
    quantize: Callable[[Array], tuple[Array, Array]],
    *,
    clamps: bool = True,
    weights_first: bool = False,
) -> Plan:
    """`quantize` gives the input's steps, and scales that broadcast against the output.

    `weights_first` says which of the two scales a sum meets first; the last bit depends on it.
    """
    _expect_floats(layer)
    in_blocks = layer.weights.tensor.blocks is not None
    only_in_blocks = ("uint4", "int16") if in_blocks else ()
    layer.weights.expect_type("int8", "uint8", "int4", "int2", *only_in_blocks)
    weight_scales = np.float32(1) if in_blocks else layer.weight_scales()

    @remembering
    def bound(weights: Array, bias: Array | None) -> tuple[Sums, Finish]:
        if in_blocks:
            sums = layer.bind(
                layer.op.model.dequantize(layer.weights.tensor.id, weights), np.float32
            )
        else:
            steps = weights.view(np.int8)  # old converters label signed weights as uint8
            sums = layer.bind(steps, exact_type(layer.largest_sums(steps, -255, 255)))
        return sums, _finisher(layer, bias, clamps)

    def compute(x: Array, weights: Array, bias: Array | None = None) -> Array:
        sums, finish = bound(weights, bias)
        steps, scales = quantize(x)
        totals = layer.whole(sums(steps, 0), np.float32)
        if weights_first:
            totals *= weight_scales
        totals *= scales if weights_first else scales * weight_scales
        return layer.collect([totals], np.float32, finish)

    return replace(layer.plan(compute), quantize_input=quantize)
