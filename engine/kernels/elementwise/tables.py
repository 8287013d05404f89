"""LiteRT's look-up tables: a float function, sampled at every 8-bit value or at 513 of int16's."""

import ctypes
import sys
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from opscope.engine.kernels.fixed_point import round_away
from opscope.engine.kernels.kernel import Plan
from opscope.engine.kernels.view import OpView
from opscope.engine.model import Array

from .plans import alike_inputs
from .staged import mapping_plan

Function: TypeAlias = Callable[[Array], Array]


def in_double(function: Callable[..., Array], *values: Array) -> Array:
    """Rounded once, like the C library's functions. NumPy's float32 ones are a few bits off."""
    return np.asarray(function(*(v.astype(np.float64) for v in values))).astype(values[0].dtype)


def from_c_library(name: str) -> Function:
    """A float function such as `tanhf`, with the same last bits as when LiteRT calls it. Slow."""
    library = ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None)
    function = ctypes.CFUNCTYPE(ctypes.c_float, ctypes.c_float)((name, library))
    return np.vectorize(function, [np.float32])


def truncate(values: Array) -> Array:
    """Floats to int32 as x86 does it: NaN, and all that does not fit, gives the lowest."""
    limit = 2.0**31
    if not (values.min(initial=0) > -limit and values.max(initial=0) < limit):
        values = np.where(np.abs(values) < limit, values, -limit)
    return np.asarray(values).astype(np.int32)


def function_plan(op: OpView, function: Function) -> Plan:
    """`function` itself for floats, and its table for quantized values."""
    (x,) = alike_inputs(op, 1)
    if x.type.is_float:
        return Plan((x.shape,), function)
    scale, inverse = np.float32(x.scale), 1 / np.float32(op.output.scale)

    def exact(steps: Array) -> Array:
        return round_away(function(scale * steps.astype(np.float32)) * inverse)

    if x.type.bits == 8:
        zero_point = op.output.zero_point
        return mapping_plan(
            op, lambda steps: truncate(exact(steps) + zero_point) - np.int64(zero_point)
        )

    table = knots(function, scale, x.zero_point, np.float32(op.output.scale))

    def interpolated(steps: Array) -> Array:
        result = interpolate(table, steps + x.zero_point)
        # The table is already clamped. Where that cut the result, give what was cut.
        wanted = np.nan_to_num(exact(steps)).clip(-(2**31), 2**31).astype(np.int64)
        return np.where(wanted.clip(-32768, 32767) == result, wanted, result) - op.output.zero_point

    return mapping_plan(op, interpolated)


def knots(
    function: Function, scale: np.floating[Any], zero_point: int, output_scale: np.floating[Any]
) -> Array:
    """The int16 table, worked out in the type of the scales."""
    first, last = scale * (-32768 - zero_point), scale * (32767 - zero_point)
    step, gain = (last - first) / 512, 65536 / (output_scale * 32767 + output_scale * 32768)
    places = first + np.arange(513, dtype=scale.dtype) * step
    with np.errstate(all="ignore"):
        values, midpoints = function(places) * gain, function(places[:-1] + step / 2) * gain
        starts = round_away(values[:-1])
        # Each knot takes half of the error that interpolation makes in the middle of its span.
        error = round_away((values[1:] + starts) / 2) - round_away(midpoints)
        end = round_away(function(np.asarray([last])) * gain)
        table = np.concatenate([starts - round_away(error / 2), end])
    return np.asarray(np.nan_to_num(table.clip(-32768, 32767)), np.int64)


def interpolate(table: Array, stored: Array) -> Array:
    index = 256 + (stored >> 7)
    slope = (table[index + 1] - table[index]).astype(np.int16)  # wraps, as in C
    between = np.asarray(table[index] + (slope * (stored & 127) + 64 >> 7))
    return between.astype(np.int16).astype(np.int64)
