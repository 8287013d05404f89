"""HARD_SWISH. Its quantized form works in 16 bits, with ratios formed in float32."""

import numpy as np

from opscope.engine.errors import KernelError
from opscope.engine.kernels.fixed_point import high_multiply, rounding_shift, saturating_shift
from opscope.engine.kernels.kernel import Kernel, Plan, element_types
from opscope.engine.kernels.view import OpView
from opscope.engine.model import Array

from .divide import divide_towards_zero
from .plans import alike_inputs
from .staged import mapping_plan, rescale_by


def _prepare_hard_swish(op: OpView) -> Plan:
    (x,) = alike_inputs(op, 1)
    if x.type.is_float:
        return Plan((x.shape,), lambda x: x * (x + 3).clip(0, 6) / 6)
    fine_scale = np.float32(x.scale) / 128
    to_output = rescale_by(op, float(fine_scale / np.float32(op.output.scale)))
    to_gate = rescale_by(op, float(fine_scale / np.float32(3 / 32768)))
    if to_output.shift > 0:
        raise KernelError(f"the scale of {op.output.tensor.label} is too fine for its input's")

    def gate(fine: Array) -> Array:
        """From 0 at -3 to 1 at 3, in Q0."""
        shift, multiplier = int(to_gate.shift), to_gate.short_multiplier
        if shift > 0:
            half = high_multiply(saturating_shift(fine, min(shift - 1, 16), 16), multiplier, 16)
            third = saturating_shift(half, 1, 16)
        else:
            third = rounding_shift(high_multiply(fine, multiplier, 16), -shift)
        return np.asarray((third + 32768) >> 1)

    def swish(steps: Array) -> Array:
        fine = steps * 128
        product = gate(fine) * high_multiply(fine, to_output.short_multiplier, 16)
        return rounding_shift(divide_towards_zero(product, np.asarray(32768)), -to_output.shift)

    return mapping_plan(op, swish)


KERNELS = (Kernel("HARD_SWISH", _prepare_hard_swish, element_types("float32 uint8 int8")),)
