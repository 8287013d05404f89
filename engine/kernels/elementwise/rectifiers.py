"""RELU and its bounded forms, LEAKY_RELU and PRELU."""

from collections.abc import Callable
from functools import partial

import numpy as np

from opscope.engine.arithmetic import Arithmetic
from opscope.engine.errors import KernelError
from opscope.engine.kernels.fixed_point import Rescale
from opscope.engine.kernels.kernel import FLOAT, QUANTIZED, Kernel, Plan
from opscope.engine.kernels.requantize import ACTIVATION_BOUNDS, Clamp, Requantizer, Stages
from opscope.engine.kernels.view import OpView, broadcast_shape, expect_same_type
from opscope.engine.model import Array, Shape

from .plans import alike_inputs, remembering
from .staged import centred, mapping_plan, pointwise_plan, rescale_by


def _to_output(op: OpView, slope: float = 1.0) -> Rescale:
    return rescale_by(op, op.input(0).scale * slope / op.output.scale)


def _prepare_relu(op: OpView) -> Plan:
    (x,), activation = alike_inputs(op, 1), op.op.code
    if x.type.is_float:
        low, high = map(np.float32, ACTIVATION_BOUNDS[activation])
        return Plan((x.shape,), lambda x: x.clip(low, high))
    if activation == "RELU6" and op.arithmetic == Arithmetic.TFLM:
        clamp = Clamp.of(x, activation)  # it does not rescale, and ignores the output's scale
        return pointwise_plan(op, lambda x: Stages(x.astype(np.int64), x.astype(np.int64), clamp))
    centre, requantize = centred(x), Requantizer.of(_to_output(op), op.output, activation)
    return pointwise_plan(op, lambda x: requantize.stages(centre(x)))


def _sloped(shape: Shape, slopes: Array) -> Callable[[Array], Array]:
    """x where it is not negative, and x times its slope elsewhere."""
    if not np.isfinite(slopes).all():
        return lambda x: np.where(x >= 0, x, x * slopes)
    # A slope of 0 would turn an infinite x into NaN.
    is_larger_of_two = ((slopes <= 1) & (slopes != 0)).all()
    if slopes.size > 1:  # NumPy is slow on short rows
        slopes = np.broadcast_to(slopes, np.broadcast_shapes(slopes.shape, shape[-2:])).copy()

    def larger_of_two(x: Array) -> Array:
        result = np.asarray(x * slopes)
        return np.asarray(np.maximum(x, result, out=result))

    def sum_of_halves(x: Array) -> Array:
        result = x.clip(np.float32(-np.inf), np.float32(0))
        result *= slopes
        result += x.clip(np.float32(0), np.float32(np.inf))
        return result

    return larger_of_two if is_larger_of_two else sum_of_halves


def _prepare_leaky_relu(op: OpView) -> Plan:
    (x,), slope = alike_inputs(op, 1), op.options["alpha"]
    if x.type.is_float:
        return Plan((x.shape,), _sloped(x.shape, np.asarray(slope, np.float32)))
    above, below, sign = _to_output(op), _to_output(op, abs(slope)), -1 if slope < 0 else 1
    return mapping_plan(op, lambda steps: np.where(steps >= 0, above(steps), sign * below(steps)))


def _prepare_prelu(op: OpView) -> Plan:
    x, slopes = op.expect_inputs(2)
    expect_same_type(x, op.output)
    slopes.expect_type(*(("int8", "int16") if x.type == "int16" else (x.type,)))
    if broadcast_shape(x, slopes) != x.shape:
        raise KernelError(f"{slopes} does not broadcast to {x}")
    if x.type.is_float:
        sloped = remembering(partial(_sloped, x.shape))
        return Plan((x.shape,), lambda x, slopes: sloped(slopes)(x))
    centre, centre_slopes = centred(x), centred(slopes)
    above, below = _to_output(op), _to_output(op, slopes.scale)
    clamp, zero_point = Clamp.of(op.output), op.output.zero_point

    def stages(x: Array, slopes: Array) -> Stages:
        steps = centre(x)
        product = np.where(steps >= 0, steps, steps * centre_slopes(slopes))
        rescaled = np.where(steps >= 0, above(steps), below(product))
        return Stages(product, np.asarray(rescaled + zero_point), clamp)

    return pointwise_plan(op, stages)


_TYPES = (*FLOAT, *QUANTIZED)

KERNELS = (
    *(Kernel(name, _prepare_relu, _TYPES) for name in ACTIVATION_BOUNDS),
    Kernel("LEAKY_RELU", _prepare_leaky_relu, _TYPES),
    Kernel("PRELU", _prepare_prelu, _TYPES),
)
