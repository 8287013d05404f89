"""Ops that choose by a condition. Stored values are copied; quantization is ignored."""

import numpy as np

from opscope.engine.errors import KernelError
from opscope.engine.kernels.kernel import Kernel, Plan
from opscope.engine.kernels.view import OpView, broadcast_shape, expect_same_shape, expect_same_type
from opscope.engine.model import Array


def _prepare_select(op: OpView) -> Plan:
    condition, a, b = operands = op.expect_inputs(3)
    condition.expect_type("bool")
    expect_same_type(a, b, op.output)
    if all(operand.size == 1 for operand in (*operands, op.output)):
        shape = op.output.shape  # LiteRT lets ranks mix here, and keeps the file's
        return Plan((shape,), lambda *values: np.where(*values).reshape(shape))
    if op.op.name == "SELECT_V2":
        return Plan((broadcast_shape(*operands),), np.where)
    expect_same_shape(a, b)
    if condition.shape not in ((), a.shape[:1], a.shape):
        raise KernelError(f"{condition} must be a scalar, or match {a} or its first axis")
    leading = condition.shape + (1,) * (a.rank - condition.rank)
    return Plan((a.shape,), lambda condition, a, b: np.where(condition.reshape(leading), a, b))


def _prepare_where(op: OpView) -> Plan:
    op.expect_inputs(1)
    op.output.expect_type("int64")

    def compute(condition: Array) -> Array:
        return np.argwhere(condition).astype(np.int64, order="C")

    return Plan((None,), compute)


KERNELS = (
    Kernel("SELECT", _prepare_select, typed_by=1),
    Kernel("SELECT_V2", _prepare_select, typed_by=1),
    Kernel("WHERE", _prepare_where),
)
