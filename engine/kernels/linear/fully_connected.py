"""FULLY_CONNECTED."""

from collections.abc import Iterator
from dataclasses import replace
from math import prod

import numpy as np

from opscope.engine.arithmetic import Arithmetic
from opscope.engine.errors import KernelError
from opscope.engine.kernels.elementwise.plans import remembering
from opscope.engine.kernels.fixed_point import Rescale, Rounding
from opscope.engine.kernels.hybrid import quantize_rows
from opscope.engine.kernels.kernel import FLOAT, QUANTIZED, Kernel, Plan, Results
from opscope.engine.kernels.view import OpView
from opscope.engine.model import Array

from .floats import float_plan, hybrid_plan
from .integers import fixed_rescale, integer_plan, scale_ratios
from .layer import BLOCK, FloatType, Layer, Sums, centred, pieces

# Float copies of larger weights would multiply a model's memory. Converting integers a piece at a
# time is also the faster way, since a quarter of the bytes are read from memory.
_MOST_KEPT = 2**16
_MOST_KEPT_HALVES = 2**22  # NumPy is slow to convert float16


def _products(weights: Array, dtype: FloatType) -> Sums:
    outputs, depth = weights.shape
    if weights.size <= (_MOST_KEPT_HALVES if weights.dtype == np.float16 else _MOST_KEPT):
        weights = weights.astype(dtype, copy=False)
    parts = [(cut, weights[cut]) for (cut,) in pieces((outputs,), 3 * BLOCK // depth)]

    def multiply(rows: Array) -> Array:
        if weights.dtype == dtype:
            return np.asarray(rows @ weights.T)
        totals, room = np.empty((len(rows), outputs), dtype), np.empty(parts[0][1].shape, dtype)
        for cut, part in parts:
            converted = room[: len(part)]
            converted[...] = part
            np.matmul(rows, converted.T, out=totals[:, cut])
        return totals

    def sums(x: Array, zero_point: int) -> Iterator[Array]:
        rows = x.reshape(-1, depth)
        for cut in pieces((len(rows),), max(BLOCK, weights.size) // outputs):
            yield multiply(centred(rows[cut], zero_point, dtype))

    return sums


def _layer(op: OpView) -> Layer:
    x, weights = op.expect_inputs(2, optional=1)
    weights.expect_rank(2)
    outputs, depth = weights.shape
    rows, keeps = x.size // depth if depth else prod(x.shape[:-1]), op.options["keep_num_dims"]
    if rows * depth != x.size or (keeps and x.shape[-1:] != (depth,)):
        raise KernelError(f"{x} does not divide into rows that fit its weights, {weights}")
    shape = (*x.shape[:-1], outputs) if keeps else (rows, outputs)
    return Layer(op, shape, 0, x.size * outputs, _products)


def _quantized_plan(layer: Layer) -> Plan:
    op, weights = layer.op, layer.weights
    op.output.expect_type(layer.x.type, *(("int16",) if layer.x.type == "uint8" else ()))
    # LiteRT's reference rescales in double, except with sparse or 16-bit weights.
    fixed = op.arithmetic == Arithmetic.TFLM or weights.tensor.sparsity or weights.type == "int16"
    zero_point = 0 if weights.quantization.per_axis else weights.zero_point
    rescale = fixed_rescale(layer) if fixed else Rescale.of(scale_ratios(layer), Rounding.REAL)
    return integer_plan(layer, rescale, zero_point)


def _hybrid_plan(layer: Layer) -> Plan:
    op, weights = layer.op, layer.weights
    blocks = weights.tensor.blocks  # LiteRT's kernel for runs is asymmetric, whatever the option
    asymmetric = op.options["asymmetric_quantize_inputs"] or bool(blocks and not blocks.block_shape)

    def quantize(x: Array) -> tuple[Array, Array]:
        steps, scales = quantize_rows(x.reshape(-1, weights.shape[1]), asymmetric)
        return steps, scales.reshape(*layer.shape[:-1], 1)

    return hybrid_plan(layer, quantize, clamps=False)


def _shuffled_plan(op: OpView) -> Plan:
    """An old form for ARM: signed weights in tiles of 4×16, and a second output as scratch."""
    output, _ = op.expect_outputs(2)
    alone = OpView(op.model, replace(op.op, outputs=op.op.outputs[:1]), op.inputs, op.arithmetic)
    layer = _layer(alone)
    x, (outputs, depth) = layer.x, layer.weights.shape
    x.expect_type("uint8")
    output.expect_type("int16")
    if outputs % 4 or depth % 16 or not layer.weights.size:
        raise KernelError(f"its shuffled weights, {layer.weights}, must be whole tiles of 4×16")
    if x.zero_point != 128:
        raise KernelError(f"with shuffled weights, {x} must have the zero point 128")
    plan = integer_plan(layer, fixed_rescale(layer), 128)

    @remembering
    def in_order(weights: Array) -> Array:
        tiles = weights.reshape(-1, depth // 16, 4, 16)
        return np.asarray(tiles.swapaxes(1, 2).reshape(outputs, depth) ^ 0x80)

    def compute(x: Array, weights: Array, *bias: Array | None) -> Results:
        scratch = x.reshape(-1, depth // 16, 16).swapaxes(0, 1).reshape(x.shape) ^ 0x80
        return np.asarray(plan.compute(x, in_order(weights), *bias)), scratch

    stages = plan.stages
    return Plan(
        (layer.shape, x.shape),
        compute,
        stages and (lambda x, weights, *bias: stages(x, in_order(weights), *bias)),
        macs=layer.macs,
    )


def _prepare_fully_connected(op: OpView) -> Plan:
    if op.options["weights_format"] == "SHUFFLED4x16INT8":
        return _shuffled_plan(op)
    layer = _layer(op)
    if layer.x.type != "float32":
        return _quantized_plan(layer)
    return float_plan(layer) if layer.weights.type.is_float else _hybrid_plan(layer)


KERNELS = (
    Kernel(
        "FULLY_CONNECTED",
        _prepare_fully_connected,
        FLOAT + QUANTIZED,
        remark="Dynamic-range, int4, int2, int16, blockwise, tiled, sparse and shuffled weights",
    ),
)
