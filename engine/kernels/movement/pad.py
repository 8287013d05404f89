"""Ops that put a filler around, or between, the elements."""

from collections.abc import Sequence

import numpy as np

from opscope.engine.errors import KernelError
from opscope.engine.kernels.kernel import Kernel, Plan
from opscope.engine.kernels.view import Operand, OpView, expect_same_type
from opscope.engine.model import Array, Shape
from opscope.engine.words import plural

from .operands import expect_same_quantization, integers, moved_inputs, pairs, possible_shape


def real_zero(output: Operand) -> Array:
    """The stored value that stands for 0."""
    if not output.is_quantized:
        return np.zeros((), output.dtype)
    lowest, highest = output.type.bounds
    if not lowest <= output.zero_point <= highest:
        raise KernelError(f"{output} cannot hold its zero point, {output.zero_point}")
    return np.array(output.zero_point, output.dtype)


def padded_shape(shape: Shape, amounts: Sequence[tuple[int, int]]) -> Shape:
    return possible_shape([size + sum(pair) for size, pair in zip(shape, amounts, strict=True)])


def interior(shape: Shape, amounts: Sequence[tuple[int, int]]) -> tuple[slice, ...]:
    """Where a tensor of this shape lies once it is padded."""
    return tuple(slice(a, a + size) for size, (a, _) in zip(shape, amounts, strict=True))


def placed(x: Array, box: tuple[slice, ...], shape: Shape, filler: Array) -> Array:
    result = np.full(shape, filler.reshape(()), np.result_type(x, filler))
    result[box] = x
    return result


def _prepare_pad(op: OpView) -> Plan:
    x, paddings = moved_inputs(op, 2, optional=1)
    if given := op.optional_input(2):
        expect_same_type(x, given)
        given.expect_size(1)
        expect_same_quantization(op.output, given)
    amounts, zero = pairs(paddings, x.rank), real_zero(op.output)
    shape, box = padded_shape(x.shape, amounts), interior(x.shape, amounts)

    def compute(x: Array, _: Array, filler: Array | None = None) -> Array:
        return placed(x, box, shape, zero if filler is None else filler)

    return Plan((shape,), compute)


def _prepare_mirror_pad(op: OpView) -> Plan:
    x, paddings = moved_inputs(op, 2)
    amounts, reflects = pairs(paddings, x.rank), op.options["mode"] == "REFLECT"
    for axis, (size, pair) in enumerate(zip(x.shape, amounts, strict=True)):
        if max(pair) > max(size - reflects, 0):
            raise KernelError(
                f"axis {axis} of {x} is too short to mirror {plural(max(pair), 'element')}"
            )

    def compute(x: Array, _: Array) -> Array:
        return np.pad(x, amounts, "reflect" if reflects else "symmetric") if x.ndim else x

    return Plan((padded_shape(x.shape, amounts),), compute)


def _prepare_dilate(op: OpView) -> Plan:
    x, dilations, filler = moved_inputs(op, 3)
    expect_same_type(x, filler)
    filler.expect_size(1)
    steps = integers(dilations, x.rank)
    if min(steps, default=1) < 1:
        raise KernelError(f"its dilations {list(steps)} must be positive")
    shape = possible_shape([max((n - 1) * s + 1, 0) for n, s in zip(x.shape, steps, strict=True)])
    box = tuple(slice(None, None, step) for step in steps)
    return Plan((shape,), lambda x, _, filler: placed(x, box, shape, filler))


KERNELS = (
    Kernel("PAD", _prepare_pad),
    Kernel("PADV2", _prepare_pad),
    Kernel("MIRROR_PAD", _prepare_mirror_pad),
    Kernel("DILATE", _prepare_dilate),
)
