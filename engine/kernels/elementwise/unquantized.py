"""Element-wise ops with no quantized form. On integers they work on the stored values."""

from collections.abc import Callable
from functools import partial, reduce

import numpy as np

from opscope.engine.kernels.kernel import Kernel, Plan, element_types
from opscope.engine.kernels.requantize import float_limits
from opscope.engine.kernels.view import OpView, broadcast_shape, expect_same_shape, expect_same_type
from opscope.engine.model import Array

from .plans import alike_inputs, refusing
from .tables import in_double


def _prepare_elementwise(count: int, function: Callable[..., Array], op: OpView) -> Plan:
    return Plan((broadcast_shape(*alike_inputs(op, count)),), function)


def _kernel(name: str, count: int, function: Callable[..., Array], types: str) -> Kernel:
    return Kernel(name, partial(_prepare_elementwise, count, function), element_types(types))


def _right_shift(x: Array, count: Array) -> Array:
    return np.asarray(x >> count.clip(0, 8 * x.itemsize - 1))


def _prepare_pow(op: OpView) -> Plan:
    if op.input(0).type.is_float:
        return _prepare_elementwise(2, partial(in_double, np.power), op)
    plan = _prepare_elementwise(2, np.power, op)
    return refusing(plan, lambda b: b < 0, f"{op.input(1).tensor.label} holds a negative power")


def _prepare_add_n(op: OpView) -> Plan:
    first, *others = op.all_inputs()
    expect_same_type(first, *others, op.output)
    expect_same_shape(first, *others)

    def add(a: Array, b: Array) -> Array:
        total = np.asarray(a + b)
        return total.clip(*float_limits("NONE")) if first.type.is_float else total

    return Plan((first.shape,), lambda *terms: reduce(add, terms))


_BITS = "uint8 int8 uint16 int16 uint32 int32"

KERNELS = (
    _kernel("NEG", 1, np.negative, "float32 float16 int8 int16 int32 int64"),
    _kernel("SIGN", 1, np.sign, "float32 float64 int32"),
    _kernel("SQUARE", 1, np.square, "float32"),
    _kernel("SIN", 1, partial(in_double, np.sin), "float32 float16"),
    _kernel("COS", 1, partial(in_double, np.cos), "float32 float16"),
    _kernel("FLOOR", 1, np.floor, "float32 float16"),
    _kernel("CEIL", 1, np.ceil, "float32"),
    _kernel("ROUND", 1, np.rint, "float32 float16"),
    _kernel("LOGICAL_NOT", 1, np.logical_not, "bool"),
    _kernel("LOGICAL_AND", 2, np.logical_and, "bool"),
    _kernel("LOGICAL_OR", 2, np.logical_or, "bool"),
    _kernel("ATAN2", 2, partial(in_double, np.arctan2), "float32 float16 float64"),
    _kernel("BITWISE_XOR", 2, np.bitwise_xor, _BITS),
    _kernel("RIGHT_SHIFT", 2, _right_shift, _BITS),
    Kernel("POW", _prepare_pow, element_types("float32 int32")),
    Kernel("ADD_N", _prepare_add_n, element_types("float32 int32")),
)
