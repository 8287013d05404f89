"""RFFT2D, and the ops that take its complex results apart: REAL, IMAG and COMPLEX_ABS."""

from collections.abc import Callable
from functools import partial

import numpy as np

from opscope.engine.errors import KernelError
from opscope.engine.kernels.kernel import FLOAT, Kernel, Plan, element_types
from opscope.engine.kernels.view import OpView
from opscope.engine.model import Array


def _prepare_rfft2d(op: OpView) -> Plan:
    x, lengths = op.expect_inputs(2)
    lengths.expect_type("int32")
    op.output.expect_type("complex64")
    x.expect_min_rank(2)
    if lengths.shape != (2,) or any(n < 1 or n & n - 1 for n in lengths.value.tolist()):
        raise KernelError(f"{lengths.tensor.label} must hold two powers of two")
    height, width = lengths.value.tolist()

    def compute(x: Array, _: Array) -> Array:
        return np.fft.rfft2(x.astype(np.float64), (height, width)).astype(np.complex64)

    return Plan(((*x.shape[:-2], height, width // 2 + 1),), compute)


def _prepare_part(part: Callable[[Array], Array], op: OpView) -> Plan:
    (x,) = op.expect_inputs(1)
    op.output.expect_type("float32" if x.type == "complex64" else "float64")
    return Plan((x.shape,), part)


_COMPLEX = element_types("complex64 complex128")

KERNELS = (
    Kernel("RFFT2D", _prepare_rfft2d, FLOAT),
    Kernel("REAL", partial(_prepare_part, lambda x: x.real.copy()), _COMPLEX),
    Kernel("IMAG", partial(_prepare_part, lambda x: x.imag.copy()), _COMPLEX),
    Kernel("COMPLEX_ABS", partial(_prepare_part, lambda x: np.hypot(x.real, x.imag)), _COMPLEX),
)
