"""Ops that make a tensor from a description, or describe one."""

from math import ceil, isfinite

import numpy as np

from opscope.engine.errors import KernelError
from opscope.engine.kernels.kernel import Kernel, Plan, element_types
from opscope.engine.kernels.view import OpView, expect_same_type
from opscope.engine.model import Array

from .operands import INDEX_TYPES, integer, moved_inputs, possible_shape, shape_in


def _giving(op: OpView, numbers: int | tuple[int, ...]) -> Plan:
    op.output.expect_type(*INDEX_TYPES)
    result = np.array(numbers).astype(op.output.dtype)
    return Plan((result.shape,), lambda *_: result)


def _prepare_shape(op: OpView) -> Plan:
    return _giving(op, op.expect_inputs(1)[0].shape)


def _prepare_rank(op: OpView) -> Plan:
    return _giving(op, op.expect_inputs(1)[0].rank)


def _prepare_broadcast_args(op: OpView) -> Plan:
    a, b = map(shape_in, op.expect_inputs(2))
    try:
        return _giving(op, np.broadcast_shapes(a, b))
    except ValueError:
        raise KernelError(f"the shapes {list(a)} and {list(b)} do not broadcast") from None


def _prepare_fill(op: OpView) -> Plan:
    sizes, value = op.expect_inputs(2)
    expect_same_type(value, op.output)
    value.expect_size(1)
    shape = shape_in(sizes)
    return Plan((shape,), lambda _, value: np.full(shape, value.reshape(())))


def _prepare_zeros_like(op: OpView) -> Plan:
    (x,) = moved_inputs(op, 1)
    return Plan((x.shape,), lambda x: np.zeros(x.shape, x.dtype))


def _range_length(start: Array, limit: Array, delta: Array) -> int:
    if delta != 0 and (start <= limit if delta > 0 else start >= limit):
        if start.dtype.kind == "i":
            return -((int(start) - int(limit)) // int(delta))
        with np.errstate(all="ignore"):
            if isfinite(steps := (limit - start) / delta):
                return ceil(float(steps))
    raise KernelError(f"steps of {delta} never lead from {start} to {limit}")


def _prepare_range(op: OpView) -> Plan:
    operands = op.expect_inputs(3)
    expect_same_type(*operands, op.output)
    for operand in operands:
        operand.expect_size(1)
    start, limit, delta = (operand.value.reshape(()) for operand in operands)
    shape = possible_shape([_range_length(start, limit, delta)])

    def compute(*_: Array) -> Array:
        # A running sum, as in LiteRT: a multiple of a float step would round differently.
        terms = np.full(shape, delta)
        terms[:1] = start
        return terms.cumsum(dtype=terms.dtype)

    return Plan((shape,), compute)


def _prepare_one_hot(op: OpView) -> Plan:
    indices, classes, on, off = op.expect_inputs(4)
    indices.expect_type(*INDEX_TYPES)
    expect_same_type(on, off, op.output)
    on.expect_size(1)
    off.expect_size(1)
    axis, depth = indices.axis(op.options["axis"], extra=1), integer(classes)
    shape = possible_shape((*indices.shape[:axis], depth, *indices.shape[axis:]))

    def compute(indices: Array, _: Array, on: Array, off: Array) -> Array:
        if 0 in shape:
            return np.empty(shape, on.dtype)
        levels = np.arange(depth).reshape(-1, *[1] * (indices.ndim - axis))
        return np.where(np.expand_dims(indices, axis) == levels, on.reshape(()), off.reshape(()))

    return Plan((shape,), compute)


KERNELS = (
    Kernel("SHAPE", _prepare_shape),
    Kernel("RANK", _prepare_rank),
    Kernel("BROADCAST_ARGS", _prepare_broadcast_args, element_types("int32 int64")),
    Kernel("FILL", _prepare_fill, typed_by=1),
    Kernel("ZEROS_LIKE", _prepare_zeros_like),
    Kernel("RANGE", _prepare_range, element_types("float32 int32 int64")),
    Kernel("ONE_HOT", _prepare_one_hot, typed_by=2),
)
