"""MediaPipe's Convolution2DTransposeBias: a TRANSPOSE_CONV that works out its own output size."""

from dataclasses import replace
from math import prod

import numpy as np

from opscope.engine.kernels.kernel import FLOAT, Kernel, Plan
from opscope.engine.kernels.linear.convolution import channel_mismatch
from opscope.engine.kernels.linear.floats import float_plan
from opscope.engine.kernels.linear.layer import FloatType, Layer, Sums
from opscope.engine.kernels.linear.transposed import scattered_sums
from opscope.engine.kernels.movement.operands import possible_shape
from opscope.engine.kernels.view import OpView
from opscope.engine.kernels.windows import Windows
from opscope.engine.model import Array, describe_shape

from .options import CustomOptions


def _output_size(size: int, taps: int, stride: int, padding: str) -> int:
    cropped = max(taps - (size - 1) % stride - 1, 0) if padding == "SAME" else 0
    return stride * (size - 1) + taps - cropped


def _prepare_transposed_bias(op: OpView) -> Plan:
    x, weights, _ = op.expect_inputs(3)
    x.expect_rank(4)
    weights.expect_rank(4)
    if x.shape[3] != weights.shape[3]:
        raise channel_mismatch(x, weights)
    options, filter = CustomOptions(op), weights.shape[1:3]
    axes = zip(x.shape[1:3], filter, options.strides, strict=True)
    space = [_output_size(*axis, options.padding) for axis in axes]
    shape = possible_shape((x.shape[0], *space, weights.shape[0]))
    windows = Windows.of(shape, filter, options.strides, options.padding)

    def bind(filters: Array, dtype: FloatType) -> Sums:
        return scattered_sums(windows, np.moveaxis(filters, 0, -2), dtype)

    macs = prod(x.shape[:3]) * weights.size
    plan = float_plan(Layer(op, shape, 0, macs, bind, shape[2]), clamps=False)
    declared = op.output.tensor.dynamic_shape
    if x.shape != x.tensor.dynamic_shape or len(declared) != 4 or declared == shape:
        return plan
    note = (
        f"MediaPipe's kernel gives {describe_shape(shape)}, but the file declares "
        f"{describe_shape(declared)}, which XNNPACK goes by."
    )
    return replace(plan, note=note)


KERNELS = (
    Kernel("Convolution2DTransposeBias", _prepare_transposed_bias, FLOAT, remark="MediaPipe's"),
)
