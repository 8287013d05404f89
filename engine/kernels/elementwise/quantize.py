"""QUANTIZE, DEQUANTIZE, DENSIFY and FAKE_QUANT."""

from functools import partial

import numpy as np

from opscope.engine.errors import KernelError
from opscope.engine.kernels.fixed_point import round_away
from opscope.engine.kernels.kernel import FLOAT, Kernel, Plan, element_types
from opscope.engine.kernels.requantize import Clamp, Requantizer, Stages
from opscope.engine.kernels.view import Operand, OpView
from opscope.engine.model import Array, Quantization

from .plans import alike_inputs, conversion_plan
from .staged import centred, pointwise_plan, rescale_by
from .tables import truncate

_ALMOST_HALF = np.nextafter(np.float32(0.5), np.float32(0))  # adding 0.5 would round this one up


def _fitting_quantization(quantized: Operand, x: Operand) -> Quantization:
    quantization = quantized.quantization
    count, axis = quantization.scales.size, quantization.axis
    if quantization.per_axis and x.shape[axis : axis + 1] != (count,):
        raise KernelError(f"the {count} scales of {quantized.tensor.label} do not fit {x}")
    return quantization


def _prepare_quantize(op: OpView) -> Plan:
    (x,), output = op.expect_inputs(1), op.output
    output.expect_type("int4", "uint4", "int8", "uint8", "int16", "uint16", "int32")
    if x.type.is_float:
        return conversion_plan(op, _from_float_plan(x, output))
    centre, requantize = centred(x), Requantizer.of(rescale_by(op, x.scale / output.scale), output)
    return conversion_plan(op, pointwise_plan(op, lambda x: requantize.stages(centre(x))))


def _from_float_plan(x: Operand, output: Operand) -> Plan:
    scales, zero_points = _fitting_quantization(output, x).broadcast(x.rank)
    zero_points, clamp = zero_points.astype(np.int32), Clamp.of(output)
    lowest, highest = map(np.int32, output.type.bounds)

    def unclamped(x: Array) -> Array:
        steps = x / scales
        steps += np.copysign(_ALMOST_HALF, steps)
        stored = truncate(steps)
        stored += zero_points  # wraps after an overflow, as in the reference
        return stored

    def compute(x: Array) -> Array:
        stored = unclamped(x)
        return stored.clip(lowest, highest, out=stored).astype(output.dtype)

    def stages(x: Array) -> Stages:
        stored = unclamped(x).astype(np.int64)
        return Stages(np.asarray(stored - zero_points), stored, clamp)

    return Plan((x.shape,), compute, stages)


def _prepare_dequantize(op: OpView) -> Plan:
    (x,) = op.expect_inputs(1)
    op.output.expect_type("float32")
    if x.type.is_float:
        return conversion_plan(op, Plan((x.shape,), lambda x: x.astype(np.float32)))
    if not x.tensor.blocks:
        _fitting_quantization(x, x)
    return conversion_plan(op, Plan((x.shape,), partial(op.model.dequantize, x.tensor.id)))


def _prepare_densify(op: OpView) -> Plan:
    (x,) = alike_inputs(op, 1)
    return Plan((x.shape,), lambda x: x)  # a sparse constant is made dense when it is read


def _prepare_fake_quant(op: OpView) -> Plan:
    (x,) = alike_inputs(op, 1)
    low, high = np.float32(op.options["min"]), np.float32(op.options["max"])
    bits = op.options["num_bits"]
    if op.options["narrow_range"]:
        raise KernelError("narrow_range is for weights, and cannot be used at run time")
    if not (low <= 0 <= high and low < high and 0 < bits < 32):
        raise KernelError(f"it cannot spread {bits} bits from {low:g} through 0 to {high:g}")
    levels = np.float32(2**bits - 1)
    scale = (high - low) / levels
    zero_point = round_away(-low / scale).clip(0, levels)  # the range moves to hold 0 exactly
    first, last = -zero_point * scale, (levels - zero_point) * scale

    def compute(x: Array) -> Array:
        inside = np.minimum(np.fmax(x, first), last)
        return np.asarray(round_away((inside - first) * (1 / scale)) * scale + first)

    return Plan((x.shape,), compute)


_PACKED = "int2 int4 uint4 int8 uint8 int16 uint16 float16 bfloat16 float8_e4m3fn float8_e5m2"

KERNELS = (
    Kernel("QUANTIZE", _prepare_quantize, element_types("float32 uint8 int8 int16 int32")),
    Kernel("DEQUANTIZE", _prepare_dequantize, element_types(_PACKED)),
    Kernel("DENSIFY", _prepare_densify, element_types("float32 float16 int8")),
    Kernel("FAKE_QUANT", _prepare_fake_quant, FLOAT),
)
