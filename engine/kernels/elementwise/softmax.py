"""SOFTMAX and LOG_SOFTMAX, over the last axis."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from opscope.engine.arithmetic import Arithmetic
from opscope.engine.errors import KernelError
from opscope.engine.kernels.fixed_point import high_multiply, rounding_shift
from opscope.engine.kernels.kernel import FLOAT, QUANTIZED, Kernel, Plan, element_types
from opscope.engine.kernels.requantize import Clamp, Stages
from opscope.engine.kernels.transcendental import (
    bit_length,
    fixed_exp,
    fixed_log,
    normalized_reciprocal,
)
from opscope.engine.kernels.view import OpView, expect_same_type
from opscope.engine.model import Array

from .plans import alike_inputs
from .staged import expect_quantization, rescale_by, staged_plan
from .tables import in_double, interpolate, knots


def _below_largest(x: Array) -> Array:
    return np.asarray(x - x.max(-1, keepdims=True, initial=-np.inf))


def _gaps(x: Array) -> Array:
    """How many steps each stored value is below the largest of its row."""
    return np.asarray(np.subtract(x.max(-1, keepdims=True), x, dtype=np.int64))


class _Exponentials:
    """For each gap that 8-bit values can have: the gap in Q5, and its exponential in Q0."""

    def __init__(self, op: OpView, beta: float) -> None:
        largest = 2**30 - 1 if op.arithmetic == Arithmetic.SINGLE_ROUNDING else 2**31 - 1
        self.rescale = rescale_by(op, min(beta * op.input(0).scale * 2**26, largest))
        self.radius = int(31 * 2.0 ** (26 - int(self.rescale.shift)))  # wider gaps count as zero
        gaps = np.arange(256)
        self.exponents = self.rescale(-gaps.clip(max=self.radius))
        self.powers = np.where(gaps <= self.radius, fixed_exp(self.exponents, 5), 0)
        self._terms = rounding_shift(self.powers, 12)

    def total(self, gaps: Array) -> Array:
        """The sum of each row's exponentials, in Q12."""
        return np.asarray(self._terms[gaps].sum(-1, keepdims=True))


def _prepare_softmax(op: OpView) -> Plan:
    (x,), output, beta = op.expect_inputs(1), op.output, op.options["beta"]
    x.expect_min_rank(1)
    if x.type.bits == 8:
        output.expect_type(x.type, "int16")
    else:
        expect_same_type(x, output)
    if x.type.is_float:

        def compute(x: Array) -> Array:
            powers = np.exp(_below_largest(x) * beta)
            return np.asarray(powers / powers.sum(-1, keepdims=True))

        return Plan((x.shape,), compute)
    if beta < 0:
        raise KernelError(f"its beta is {beta:g}, which quantized values do not allow")
    stages = _int16_stages(op, beta) if x.type == "int16" else _byte_stages(op, beta)
    return staged_plan(x.shape, output, stages)


def _byte_stages(op: OpView, beta: float) -> Callable[[Array], Stages]:
    output = op.output
    if output.type == "int8":
        expect_quantization(output, 256, zero_point=-128)
    exponentials, clamp = _Exponentials(op, beta), Clamp.of(output)

    def stages(x: Array) -> Stages:
        gaps = _gaps(x)
        reciprocal, exponent = normalized_reciprocal(exponentials.total(gaps))
        share = high_multiply(exponentials.powers[gaps], reciprocal)
        steps = rounding_shift(share, exponent + 12 - output.type.bits)
        return Stages(share, steps + output.type.bounds[0], clamp)

    return stages


@cache
def _int16_tables(real: type[np.floating[Any]]) -> tuple[Array, Array]:
    """exp on [-10, 0], and 1 / (1 + x) on [0, 1]."""
    return (
        knots(lambda x: in_double(np.exp, x), real(10) / 65535, 32767, real(2) / 65535),
        knots(lambda x: 1 / (1 + x), real(1) / 65535, -32768, real(2) / 65535),
    )


def _int16_stages(op: OpView, beta: float) -> Callable[[Array], Stages]:
    expect_quantization(op.output, 32768, zero_point=0)
    on_micro, clamp = op.arithmetic == Arithmetic.TFLM, Clamp.of(op.output)
    exp, reciprocal = _int16_tables(np.float32 if on_micro else np.float64)
    rescale = rescale_by(op, op.input(0).scale * beta / (10 / 65535))

    def stages(x: Array) -> Stages:
        powers = interpolate(exp, (rescale(-_gaps(x)) + 32767).clip(-32768, 32767))
        total = powers.sum(-1, keepdims=True)
        length = bit_length(total)
        fraction = ((total << 31 >> length) + 2**13 >> 14) - 98304
        share = powers * interpolate(reciprocal, fraction.clip(-32768, 32767))
        return Stages(share, rounding_shift(share, length - 1), clamp)

    return stages


def _float_log_softmax(x: Array) -> Array:
    below = _below_largest(x)
    return np.asarray(below - np.log(np.exp(below).sum(-1, keepdims=True)))


def _prepare_log_softmax(op: OpView) -> Plan:
    (x,) = alike_inputs(op, 1)
    x.expect_min_rank(1)
    if x.type.is_float:
        return Plan((x.shape,), _float_log_softmax)
    lowest, highest = x.type.bounds
    expect_quantization(op.output, 16, zero_point=highest)
    exponentials, clamp = _Exponentials(op, 1), Clamp.of(op.output)
    forward = exponentials.rescale
    to_gap = rescale_by(op, 2.0 ** (31 - int(forward.shift)) / max(int(forward.multiplier), 1))

    def stages(x: Array) -> Stages:
        gaps = _gaps(x)
        log_total = fixed_log(exponentials.total(gaps))
        logs = exponentials.exponents[gaps] - log_total
        steps = rounding_shift(logs, 22) + highest
        fits = (gaps <= exponentials.radius) & (-gaps > to_gap(log_total - 2**31))
        return Stages(logs, np.where(fits, steps, np.minimum(steps, lowest)), clamp)

    return staged_plan(x.shape, op.output, stages)


KERNELS = (
    Kernel("SOFTMAX", _prepare_softmax, (*FLOAT, *QUANTIZED)),
    Kernel("LOG_SOFTMAX", _prepare_log_softmax, element_types("float32 uint8 int8")),
)
