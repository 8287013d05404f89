"""MUL."""

from dataclasses import replace

import numpy as np

from opscope.engine.kernels.fixed_point import high_multiply, rounding_shift
from opscope.engine.kernels.kernel import Kernel, Plan, element_types
from opscope.engine.kernels.requantize import Alignment, Clamp, Requantizer, Stages
from opscope.engine.kernels.view import OpView, expect_same_type
from opscope.engine.model import Array

from .plans import fused_plan
from .staged import pointwise_plan, rescale_by


def _prepare_mul(op: OpView) -> Plan:
    a, b = op.expect_inputs(2)
    if not op.output.is_quantized or a.type.bits > 16:
        return fused_plan(op, np.multiply)
    expect_same_type(a, b)
    if a.type == "int16" and op.output.type.bits == 8:
        return _narrowing_plan(op)
    expect_same_type(a, op.output)
    first, second = Alignment(a.zero_point), Alignment(b.zero_point)
    rescale = rescale_by(op, a.scale * b.scale / op.output.scale)
    requantize = Requantizer.of(rescale, op.output, op.op.activation)
    plan = pointwise_plan(op, lambda a, b: requantize.stages(first(a) * second(b)))
    return replace(plan, alignments=(first, second))


def _narrowing_plan(op: OpView) -> Plan:
    """The last product of an LSTM cell: both inputs are taken as Q0, whatever their scales."""
    clamp, zero_point = Clamp.of(op.output, op.op.activation), op.output.zero_point

    def stages(a: Array, b: Array) -> Stages:
        product = high_multiply(a.astype(np.int64), b.astype(np.int64), bits=16)
        return Stages(product, np.asarray(rounding_shift(product, 8) + zero_point), clamp)

    return pointwise_plan(op, stages)


_TYPES = element_types("float32 float16 uint8 int8 int16 int32 uint32 int64 complex64")

KERNELS = (Kernel("MUL", _prepare_mul, _TYPES),)
