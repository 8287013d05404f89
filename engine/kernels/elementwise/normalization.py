"""L2_NORMALIZATION and LOCAL_RESPONSE_NORMALIZATION, over the last axis."""

import numpy as np

from opscope.engine.errors import KernelError
from opscope.engine.kernels.kernel import FLOAT, Kernel, Plan, element_types
from opscope.engine.kernels.requantize import Clamp, Stages
from opscope.engine.kernels.transcendental import inverse_root
from opscope.engine.kernels.view import OpView
from opscope.engine.model import Array

from .plans import alike_inputs
from .staged import centred, expect_quantization, rescale_from, staged_plan

_SMALLEST_NORM = 1e-6


def _float_l2(x: Array) -> Array:
    norm = np.sqrt(np.square(x).sum(-1, keepdims=True))
    return np.asarray(x / np.maximum(norm, _SMALLEST_NORM))


def _prepare_l2(op: OpView) -> Plan:
    (x,) = alike_inputs(op, 1)
    x.expect_min_rank(1)
    if op.op.activation != "NONE":
        raise KernelError(f"it cannot have the activation {op.op.activation}")
    if x.type.is_float:
        return Plan((x.shape,), _float_l2)
    # The factor 128 goes into the values for uint8 and into the shift for int8: they round apart.
    zero_point, early_bits = (128, 7) if x.type == "uint8" else (0, 0)
    expect_quantization(op.output, 128, zero_point)
    centre, clamp = centred(x), Clamp.of(op.output)

    def stages(x: Array) -> Stages:
        steps = centre(x)
        multiplier, shift = inverse_root(np.square(steps).sum(-1, keepdims=True))
        rescale = rescale_from(op, multiplier, shift + 7 - early_bits)
        return Stages(steps, rescale(steps << early_bits) + zero_point, clamp)

    return staged_plan(x.shape, op.output, stages)


def _prepare_local_response(op: OpView) -> Plan:
    (x,) = alike_inputs(op, 1)
    x.expect_rank(4)
    radius, bias, alpha, beta = (op.options[key] for key in ("radius", "bias", "alpha", "beta"))
    if radius < 0:
        raise KernelError(f"its radius is {radius}")
    depth = x.shape[-1]
    radius = min(radius, depth)

    def compute(x: Array) -> Array:
        squares = np.pad(np.square(x), [(0, 0)] * 3 + [(radius, radius)])
        total = np.zeros_like(x)
        for start in range(2 * radius):
            total += squares[..., start : start + depth]
        return np.asarray(x * (bias + alpha * total) ** -beta)

    note = "As in LiteRT's reference kernel, the window leaves out its last channel."
    return Plan((x.shape,), compute, note=note)


KERNELS = (
    Kernel("L2_NORMALIZATION", _prepare_l2, element_types("float32 uint8 int8")),
    Kernel("LOCAL_RESPONSE_NORMALIZATION", _prepare_local_response, FLOAT),
)
