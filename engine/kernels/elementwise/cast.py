"""CAST. Quantization is ignored."""

from functools import partial

import numpy as np

from opscope.engine.kernels.kernel import Kernel, Plan, element_types
from opscope.engine.kernels.view import OpView
from opscope.engine.model import Array, ElementType

from .plans import conversion_plan

_TYPES = element_types(
    "float32 float16 bfloat16 float64 bool int2 int4 uint4 int8 uint8 int16 uint16 int32 uint32 "
    "int64 complex64"
)


def _cast(source: ElementType, target: ElementType, x: Array) -> Array:
    if source == "complex64" != target:
        x = x.real
    if not target.is_integer or source.is_integer or source == "bool":
        return x.astype(target.dtype)
    # Floats saturate, and NaN gives the highest value.
    x, (lowest, highest) = x.astype(np.float64), target.bounds
    fits = x < highest
    return np.where(fits, np.where(fits, x, 0).clip(min=lowest).astype(target.dtype), highest)


def _prepare_cast(op: OpView) -> Plan:
    (x,) = op.expect_inputs(1)
    return conversion_plan(op, Plan((x.shape,), partial(_cast, x.type, op.output.type)))


def _declines(op: OpView) -> str | None:
    unknown = [output.type for output in op.outputs if output.type not in _TYPES]
    return f"the numpy kernel does not give {unknown[0]}" if unknown else None


KERNELS = (Kernel("CAST", _prepare_cast, _TYPES, declines=_declines),)
