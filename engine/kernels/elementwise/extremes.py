"""MAXIMUM and MINIMUM. Stored values are compared and copied; quantization is ignored."""

from functools import partial

import numpy as np

from opscope.engine.kernels.kernel import Kernel, Plan, element_types
from opscope.engine.kernels.view import OpView, broadcast_shape, expect_same_type
from opscope.engine.model import Array


def _prepare_extreme(first_wins: np.ufunc, op: OpView) -> Plan:
    a, b = op.expect_inputs(2)
    expect_same_type(a, b, op.output)

    def compute(a: Array, b: Array) -> Array:
        # Not np.maximum: the reference lets a NaN through from b only.
        return np.where(first_wins(a, b), a, b)

    return Plan((broadcast_shape(a, b),), compute)


_TYPES = element_types("float32 float16 uint8 int8 int16 int32 int64")

KERNELS = (
    Kernel("MAXIMUM", partial(_prepare_extreme, np.greater), _TYPES),
    Kernel("MINIMUM", partial(_prepare_extreme, np.less), _TYPES),
)
