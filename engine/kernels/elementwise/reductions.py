"""MEAN, SUM, REDUCE_PROD, REDUCE_MAX, REDUCE_MIN, REDUCE_ANY and REDUCE_ALL."""

from collections.abc import Callable
from functools import partial
from math import prod
from typing import Any

import numpy as np

from opscope.engine.errors import KernelError
from opscope.engine.kernels.fixed_point import Rescale, Rounding
from opscope.engine.kernels.kernel import Kernel, Plan, element_types
from opscope.engine.kernels.requantize import Requantizer, Stages
from opscope.engine.kernels.view import OpView, expect_same_type
from opscope.engine.model import Array

from .divide import divide_towards_zero
from .staged import centred, rescale_by, rescale_from, staged_plan


class Reduction:
    def __init__(self, op: OpView) -> None:
        self.x, axes = op.expect_inputs(2)
        axes.expect_type("int32")
        expect_same_type(self.x, op.output)
        named = axes.value.ravel().tolist() if self.x.rank else []  # a scalar ignores its axes
        self.axes = tuple(sorted({self.x.axis(axis) for axis in named}))
        self.count = prod(self.x.shape[axis] for axis in self.axes)
        self.shape = tuple(
            1 if axis in self.axes else size
            for axis, size in enumerate(self.x.shape)
            if op.options["keep_dims"] or axis not in self.axes
        )

    def apply(self, combine: np.ufunc, x: Array, **settings: Any) -> Array:
        return np.asarray(combine.reduce(x, self.axes, **settings)).reshape(self.shape)

    def plan(self, function: Callable[[Array], Array]) -> Plan:
        return Plan((self.shape,), lambda x, _: function(x))

    def unquantized_plan(self, combine: np.ufunc) -> Plan:
        return self.plan(partial(self.apply, combine, dtype=self.x.dtype))

    @property
    def is_quantized(self) -> bool:
        return self.x.is_quantized and self.x.type.bits <= 16


def _prepare_logical(combine: np.ufunc, op: OpView) -> Plan:
    return Reduction(op).unquantized_plan(combine)


def _prepare_sum(op: OpView) -> Plan:
    reduction = Reduction(op)
    if not reduction.is_quantized:
        return reduction.unquantized_plan(np.add)
    return _quantized_sum_plan(op, reduction, rescale_by(op, reduction.x.scale / op.output.scale))


def _prepare_mean(op: OpView) -> Plan:
    reduction = Reduction(op)
    x, count = reduction.x, max(reduction.count, 1)
    if x.type.is_float:
        return reduction.plan(lambda x: reduction.apply(np.add, x) / reduction.count)
    if not reduction.is_quantized:
        total = partial(reduction.apply, np.add, dtype=np.int64)
        return reduction.plan(
            lambda x: divide_towards_zero(total(x), np.asarray(count)).astype(x.dtype)
        )
    # The division by the count goes into the multiplier, rounded down.
    ratio = rescale_by(op, x.scale / op.output.scale)
    bits = min(count.bit_length() - 1, 32, 31 + int(ratio.shift))
    rescale = rescale_from(op, (ratio.multiplier << bits) // count, ratio.shift - bits)
    return _quantized_sum_plan(op, reduction, rescale)


def _quantized_sum_plan(op: OpView, reduction: Reduction, rescale: Rescale) -> Plan:
    if not reduction.count:
        return _zeros_plan(reduction)
    offset = reduction.x.zero_point * reduction.count
    requantize = Requantizer.of(rescale, op.output)

    def stages(x: Array, _: Array) -> Stages:
        return requantize.stages(reduction.apply(np.add, x, dtype=np.int64) - offset)

    return staged_plan(reduction.shape, op.output, stages)


def _zeros_plan(reduction: Reduction) -> Plan:
    """The reference reduces an empty quantized tensor to a stored 0, whatever the zero point."""
    return reduction.plan(lambda x: np.zeros(reduction.shape, x.dtype))


def _prepare_product(op: OpView) -> Plan:
    reduction = Reduction(op)
    if not reduction.is_quantized:
        return reduction.unquantized_plan(np.multiply)
    if not reduction.count:
        return _zeros_plan(reduction)
    # Each factor takes its share of the rescaling, so that the product stays within 32 bits.
    share = reduction.x.scale / op.output.scale ** (1 / reduction.count)
    rescale = Rescale.of(share, Rounding.WIDE)
    centre, requantize = centred(reduction.x), Requantizer.of(rescale, op.output)

    def stages(x: Array, _: Array) -> Stages:
        leading = np.moveaxis(centre(x), reduction.axes, range(len(reduction.axes)))
        product, *factors = leading.reshape(reduction.count, *reduction.shape)
        for factor in factors:
            product = rescale(product * factor).astype(np.int32)
        return requantize.stages(product)

    return staged_plan(reduction.shape, op.output, stages)


def _prepare_extreme(combine: np.ufunc, op: OpView) -> Plan:
    reduction = Reduction(op)
    x = reduction.x
    if reduction.is_quantized and x.quantization != op.output.quantization:
        raise KernelError(f"{x} and {op.output.tensor.label} must have the same quantization")
    if x.type == "bool":
        return reduction.unquantized_plan(np.logical_or if combine is np.fmax else np.logical_and)
    if len(reduction.axes) == x.rank and x.size:
        # Over a whole tensor the reference starts from the first value, and keeps it if it is NaN.
        return reduction.plan(
            lambda x: np.where(np.isnan(x.flat[0]), x.flat[0], reduction.apply(combine, x))
        )
    info = np.iinfo(x.dtype) if x.type.is_integer else np.finfo(x.dtype)
    start = info.min if combine is np.fmax else info.max
    return reduction.plan(partial(reduction.apply, combine, initial=start))


_NUMBERS = element_types("float32 uint8 int8 int16 int32 int64")
_BOOL = element_types("bool")

KERNELS = (
    Kernel("MEAN", _prepare_mean, _NUMBERS),
    Kernel("SUM", _prepare_sum, _NUMBERS + _BOOL),
    Kernel("REDUCE_PROD", _prepare_product, _NUMBERS + _BOOL),
    Kernel("REDUCE_MAX", partial(_prepare_extreme, np.fmax), _NUMBERS + _BOOL),
    Kernel("REDUCE_MIN", partial(_prepare_extreme, np.fmin), _NUMBERS + _BOOL),
    Kernel("REDUCE_ANY", partial(_prepare_logical, np.logical_or), _BOOL),
    Kernel("REDUCE_ALL", partial(_prepare_logical, np.logical_and), _BOOL),
)
