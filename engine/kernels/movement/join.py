"""CONCATENATION and PACK."""

from dataclasses import replace

import numpy as np

from opscope.engine.arithmetic import Arithmetic
from opscope.engine.errors import KernelError
from opscope.engine.kernels.fixed_point import round_away
from opscope.engine.kernels.kernel import Kernel, Plan
from opscope.engine.kernels.requantize import Clamp, Stages
from opscope.engine.kernels.view import Operand, OpView, expect_same_shape, expect_same_type
from opscope.engine.model import Array
from opscope.engine.words import plural

from .operands import expect_same_quantization, possible_shape, resized


def _prepare_concatenation(op: OpView) -> Plan:
    parts, output = op.all_inputs(), op.output
    first = parts[0]
    expect_same_type(*parts, output)
    if op.op.activation != "NONE":
        raise KernelError(f"it cannot have the activation {op.op.activation}")
    for part in parts:
        if part.rank != first.rank:
            raise KernelError(f"{first} and {part} must have the same number of dimensions")
    axis = first.axis(op.options["axis"])
    for part in parts:
        if resized(part.shape, axis) != resized(first.shape, axis):
            raise KernelError(f"{first} and {part} may differ only along axis {axis}")
    shape = resized(first.shape, axis, sum(part.shape[axis] for part in parts))
    plan = Plan((shape,), lambda *values: np.concatenate(values, axis))
    quantized = all(operand.is_quantized for operand in (*parts, output))
    if not quantized or all(part.quantization == output.quantization for part in parts):
        return plan
    if output.type == "int8":
        expect_same_quantization(output, *parts)
    if output.type == "uint8" and op.arithmetic is not Arithmetic.TFLM:
        return _rescaling(plan, parts, output, axis)
    return replace(plan, note="The inputs' scales differ, but stored values are copied unchanged.")


def _rescaling(plan: Plan, parts: tuple[Operand, ...], output: Operand, axis: int) -> Plan:
    tables, clamp = [_rescaled_levels(part, output) for part in parts], Clamp.of(output)
    clamped = [clamp(table) for table in tables]

    def looked_up(tables: list[Array], values: tuple[Array, ...]) -> Array:
        return np.concatenate([t[x] for t, x in zip(tables, values, strict=True)], axis)

    def stages(*values: Array) -> Stages:
        centred = [np.arange(256) - part.zero_point for part in parts]
        return Stages(looked_up(centred, values), looked_up(tables, values), clamp)

    return replace(plan, compute=lambda *values: looked_up(clamped, values), stages=stages)


def _rescaled_levels(part: Operand, output: Operand) -> Array:
    """What each of the 256 stored values becomes, before clamping. All in float32."""
    if part.quantization == output.quantization:
        return np.arange(256)
    ratio = np.float32(part.scale) * (np.float32(1) / np.float32(output.scale))
    steps = np.arange(256, dtype=np.float32) * ratio + np.float32(-part.zero_point) * ratio
    return round_away(steps).astype(np.int64) + output.zero_point


def _prepare_pack(op: OpView) -> Plan:
    parts = op.all_inputs()
    first = parts[0]
    if (count := op.options["values_count"]) != len(parts):
        raise KernelError(f"its values_count is {count}, but it has {plural(len(parts), 'input')}")
    expect_same_type(*parts, op.output)
    expect_same_quantization(op.output, *parts)
    expect_same_shape(*parts)
    axis = first.axis(op.options["axis"], extra=1)
    shape = possible_shape((*first.shape[:axis], count, *first.shape[axis:]))
    return Plan((shape,), lambda *values: np.stack(values, axis))


KERNELS = (Kernel("CONCATENATION", _prepare_concatenation), Kernel("PACK", _prepare_pack))
