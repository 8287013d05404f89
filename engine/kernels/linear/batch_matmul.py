"""BATCH_MATMUL. Its second input plays the part of the weights, constant or not."""

from collections.abc import Iterator
from dataclasses import replace
from math import prod

import numpy as np

from opscope.engine.errors import KernelError
from opscope.engine.kernels.hybrid import quantize_rows
from opscope.engine.kernels.kernel import Kernel, Plan, element_types
from opscope.engine.kernels.view import OpView, expect_same_type
from opscope.engine.model import Array

from .floats import float_plan, hybrid_plan
from .integers import fixed_rescale, integer_plan
from .layer import FloatType, Layer, Sums, centred

_FEW_ROWS = 8  # up to here, BLAS is twice as fast with the large operand on the left


def _oriented(matrices: Array, adjoint: bool) -> Array:
    return matrices.swapaxes(-1, -2) if adjoint else matrices


def _layer(op: OpView) -> Layer:
    a, b = op.expect_inputs(2)
    adjoint_a, adjoint_b = op.options["adj_x"], op.options["adj_y"]
    a.expect_min_rank(2)
    b.expect_min_rank(2)
    rows, depth = a.shape[-2:][:: -1 if adjoint_a else 1]
    other_depth, columns = b.shape[-2:][:: -1 if adjoint_b else 1]
    if depth != other_depth:
        raise KernelError(f"the rows of {a} do not fit the columns of {b}")
    try:
        shape = (*np.broadcast_shapes(a.shape[:-2], b.shape[:-2]), rows, columns)
    except ValueError:
        raise KernelError(f"the batches of {a} and {b} do not broadcast") from None

    def bind(weights: Array, dtype: FloatType) -> Sums:
        right = _oriented(weights.astype(dtype, copy=False), adjoint_b)

        def sums(x: Array, zero_point: int) -> Iterator[Array]:
            left = _oriented(centred(x, zero_point, dtype), adjoint_a)
            if adjoint_b and rows <= _FEW_ROWS:  # one token's queries against a cache of keys
                yield (right.mT @ np.ascontiguousarray(left.mT)).mT
            else:
                yield left @ right

        return sums

    return Layer(op, shape, b.rank - 1 - adjoint_b, prod(shape) * depth, bind, rows)


def _hybrid_plan(layer: Layer) -> Plan:
    options = layer.op.options

    def quantize(x: Array) -> tuple[Array, Array]:
        rows = _oriented(x, options["adj_x"])
        steps, scales = quantize_rows(rows, options["asymmetric_quantize_inputs"])
        return _oriented(steps, options["adj_x"]), scales

    plan = hybrid_plan(layer, quantize, clamps=False)
    if sum(size > 1 for size in layer.shape[:-2]) < 2:
        return plan
    return replace(plan, note="With several batch axes, LiteRT can take another row's input scale.")


def _prepare_batch_matmul(op: OpView) -> Plan:
    layer = _layer(op)
    a, b = layer.x, layer.weights
    if a.type == "float32":
        return float_plan(layer, clamps=False) if b.type.is_float else _hybrid_plan(layer)
    if a.type == "int8" and op.output.type == "int32":  # the raw sums: no zero point, no scale
        expect_same_type(a, b)
        return layer.plan(
            lambda a, b: layer.whole(layer.bind(b, np.float64)(a, 0), np.int64).astype(np.int32)
        )
    expect_same_type(a, op.output)
    if not b.size:  # each sum is empty, so a real 0
        zero_point = np.asarray(op.output.zero_point).astype(a.dtype)
        return Plan((layer.shape,), lambda *_: np.full(layer.shape, zero_point))
    rescale = fixed_rescale(layer)
    if not b.quantization.per_axis:
        return integer_plan(layer, rescale, b.zero_point)
    note = "LiteRT ignores per-channel scales here, so its results differ."
    return replace(integer_plan(layer, rescale, 0), note=note)


KERNELS = (
    Kernel(
        "BATCH_MATMUL",
        _prepare_batch_matmul,
        element_types("float32 int8 int16"),
        remark="Dynamic-range weights",
    ),
)
