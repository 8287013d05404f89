"""EQUAL, NOT_EQUAL, LESS, LESS_EQUAL, GREATER and GREATER_EQUAL."""

from collections.abc import Callable
from functools import partial

import numpy as np

from opscope.engine.kernels.kernel import Kernel, Plan, element_types
from opscope.engine.kernels.view import Operand, OpView, broadcast_shape, expect_same_type
from opscope.engine.model import Array

from .staged import centred, rescale_by


def _prepare_comparison(compare: np.ufunc, op: OpView) -> Plan:
    a, b = op.expect_inputs(2)
    expect_same_type(a, b)
    op.output.expect_type("bool")
    shapes = (broadcast_shape(a, b),)
    # The reference orders int16 by its stored values, and rescales it only to test for equality.
    widest = 16 if compare in (np.equal, np.not_equal) else 8
    if not a.is_quantized or a.type.bits > widest:
        return Plan(shapes, compare)
    first, second = _in_256ths(op, a), _in_256ths(op, b)
    return Plan(shapes, lambda a, b: compare(first(a), second(b)))


def _in_256ths(op: OpView, x: Operand) -> Callable[[Array], Array]:
    """Quantized values are compared at this resolution, however fine their scale."""
    centre, rescale = centred(x), rescale_by(op, x.scale)
    return lambda stored: rescale(centre(stored) << 8)


_ORDERED = element_types("float32 float16 uint8 int8 int16 int32 int64")
_ALL = (*_ORDERED, *element_types("bool string"))

KERNELS = (
    Kernel("EQUAL", partial(_prepare_comparison, np.equal), _ALL),
    Kernel("NOT_EQUAL", partial(_prepare_comparison, np.not_equal), _ALL),
    Kernel("LESS", partial(_prepare_comparison, np.less), _ORDERED),
    Kernel("LESS_EQUAL", partial(_prepare_comparison, np.less_equal), _ORDERED),
    Kernel("GREATER", partial(_prepare_comparison, np.greater), _ORDERED),
    Kernel("GREATER_EQUAL", partial(_prepare_comparison, np.greater_equal), _ORDERED),
)
