"""The checks and the shapes of plan that element-wise kernels share."""

from __future__ import annotations  # avoids building annotations for each op's closures

from collections.abc import Callable
from dataclasses import replace
from math import inf
from operator import is_
from typing import TypeVar

import numpy as np

from opscope.engine.errors import KernelError
from opscope.engine.kernels.kernel import Plan
from opscope.engine.kernels.requantize import ACTIVATION_BOUNDS, clip_floats
from opscope.engine.kernels.view import Operand, OpView, broadcast_shape, expect_same_type
from opscope.engine.model import Array

_Result = TypeVar("_Result")


def alike_inputs(op: OpView, count: int) -> tuple[Operand, ...]:
    """The inputs, which must all have the output's type."""
    inputs = op.expect_inputs(count)
    expect_same_type(*inputs, op.output)
    return inputs


def fused_plan(op: OpView, function: Callable[[Array, Array], Array]) -> Plan:
    """An unquantized binary op and its activation. Even NONE clamps to the finite range."""
    a, b = alike_inputs(op, 2)
    if op.op.activation not in ACTIVATION_BOUNDS and not a.type.is_float:
        return Plan((broadcast_shape(a, b),), function)
    if a.dtype.kind == "c":
        raise KernelError(f"{a} cannot have an activation")
    info = np.iinfo(a.dtype) if a.type.is_integer else np.finfo(a.dtype)
    low, high = ACTIVATION_BOUNDS.get(op.op.activation, (-inf, inf))
    limits = a.dtype.type(max(low, info.min)), a.dtype.type(min(high, info.max))

    def compute(a: Array, b: Array) -> Array:
        result = np.asarray(function(a, b))
        if result.dtype == np.float32:
            return clip_floats(result, *limits)
        return result.clip(*limits, out=result)

    return Plan((broadcast_shape(a, b),), compute)


def refusing(plan: Plan, is_invalid: Callable[[Array], Array], reason: str) -> Plan:
    """Stop, as LiteRT does, when the last input holds a value that the op is not defined for."""

    def compute(*inputs: Array) -> Array | tuple[Array, ...]:
        if is_invalid(inputs[-1]).any():
            raise KernelError(reason)
        return plan.compute(*inputs)

    return replace(plan, compute=compute)


def remembering(function: Callable[..., _Result]) -> Callable[..., _Result]:
    """Cache the result by the identity of the input arrays, which are read-only."""
    last: list[tuple[tuple[Array | None, ...], _Result]] = []

    def remembered(*values: Array | None) -> _Result:
        for known, result in last:
            if all(map(is_, known, values)):
                return result
        result = function(*values)
        last[:] = [(values, result)]
        return result

    return remembered


def conversion_plan(op: OpView, plan: Plan) -> Plan:
    """Weights are converted once, so that the op behind them is not prepared again."""
    return replace(plan, compute=remembering(plan.compute)) if op.is_static(op.input(0)) else plan
