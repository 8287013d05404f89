"""CONV_2D, CONV_3D and DEPTHWISE_CONV_2D."""

from collections.abc import Callable
from functools import partial
from math import prod

import numpy as np

from opscope.engine.errors import KernelError
from opscope.engine.kernels.hybrid import quantize_rows
from opscope.engine.kernels.kernel import FLOAT, QUANTIZED, Kernel, Plan
from opscope.engine.kernels.view import Operand, OpView, expect_same_type
from opscope.engine.kernels.windows import Windows
from opscope.engine.model import Array

from .floats import float_plan, hybrid_plan
from .integers import fixed_rescale, integer_plan
from .layer import FloatType, Layer, Sums
from .window_sums import dense_sums, depthwise_sums

_MOST_IN_A_ROW = 2**27  # values in the windows of one output row, which are copied together


def _operands(op: OpView, rank: int) -> tuple[Operand, ...]:
    operands = op.expect_inputs(2, optional=1)
    for operand in operands:
        operand.expect_rank(rank)
    return operands


def channel_mismatch(x: Operand, weights: Operand) -> KernelError:
    return KernelError(f"the channels of {x} do not fit its filters, {weights}")


def _layer(
    op: OpView, windows: Windows, channel_axis: int, bind: Callable[[Array, FloatType], Sums]
) -> Layer:
    weights = op.input(1)
    shape = windows.output_shape(weights.shape[channel_axis])
    if shape[-2] * prod(windows.filter) * windows.channels > _MOST_IN_A_ROW:
        raise KernelError(f"its filters, {weights}, are too large for {op.input(0)}")
    return Layer(op, shape, channel_axis, prod(shape[:-1]) * weights.size, bind, shape[-2])


def _quantize_images(x: Array, asymmetric: bool) -> tuple[Array, Array]:
    steps, scales = quantize_rows(x.reshape(len(x), prod(x.shape[1:])), asymmetric)
    return steps.reshape(x.shape), scales.reshape(-1, 1, 1, 1)


def convolution_plan(layer: Layer) -> Plan:
    """The integer, float or dynamic-range plan, as the operands' types ask."""
    x, weights = layer.x, layer.weights
    if x.type != "float32":
        expect_same_type(x, layer.op.output)
        zero_point = weights.zero_point if x.type == "uint8" else 0
        return integer_plan(layer, fixed_rescale(layer), zero_point)
    if weights.type.is_float:
        return float_plan(layer)
    if layer.op.op.code != "CONV_2D":
        return hybrid_plan(layer, partial(_quantize_images, asymmetric=True))
    per_channel = x.shape[3] > weights.shape[3] or len(set(layer.weight_scales())) > 1
    quantize = partial(_quantize_images, asymmetric=per_channel)
    return hybrid_plan(layer, quantize, weights_first=per_channel)


def _prepare_2d(op: OpView) -> Plan:
    x, weights = _operands(op, 4)
    outputs, *filter, inputs = weights.shape
    if not inputs or not x.shape[3] or x.shape[3] % inputs or outputs % (x.shape[3] // inputs):
        raise channel_mismatch(x, weights)
    windows = Windows.from_options(op.options, x.shape, filter)
    return convolution_plan(_layer(op, windows, 0, partial(dense_sums, windows)))


def _prepare_3d(op: OpView) -> Plan:
    x, weights = _operands(op, 5)
    if x.shape[4] != weights.shape[3] or not x.shape[4]:
        raise channel_mismatch(x, weights)
    windows = Windows.from_options(op.options, x.shape, weights.shape[:3])

    def bind(filters: Array, dtype: FloatType) -> Sums:
        return dense_sums(windows, np.moveaxis(filters, 4, 0), dtype)

    return float_plan(_layer(op, windows, 4, bind))


def _prepare_depthwise(op: OpView) -> Plan:
    x, weights = _operands(op, 4)
    # The shapes decide how many outputs a channel has: LiteRT ignores `depth_multiplier`.
    if weights.shape[0] != 1 or not x.shape[3] or weights.shape[3] % x.shape[3]:
        raise channel_mismatch(x, weights)
    windows = Windows.from_options(op.options, x.shape, weights.shape[1:3])
    return convolution_plan(_layer(op, windows, 3, partial(depthwise_sums, windows)))


KERNELS = (
    Kernel(
        "CONV_2D", _prepare_2d, FLOAT + QUANTIZED, remark="Groups; dynamic-range and int4 weights"
    ),
    Kernel("CONV_3D", _prepare_3d, FLOAT),
    Kernel(
        "DEPTHWISE_CONV_2D",
        _prepare_depthwise,
        FLOAT + QUANTIZED,
        remark="Dynamic-range and int4 weights",
    ),
)
