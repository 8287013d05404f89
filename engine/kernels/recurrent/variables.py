"""Resource variables. The interpreter swaps a handle for what it holds, None at first."""

import numpy as np

from opscope.engine.errors import KernelError
from opscope.engine.kernels.kernel import Kernel, Plan, element_types
from opscope.engine.kernels.view import OpView
from opscope.engine.model import Array

RESOURCE = element_types("resource")


def handle_plan(op: OpView, name: bytes) -> Plan:
    op.expect_inputs(0)
    op.output.expect_type("resource")
    return Plan(((),), lambda: np.array(name))


def _prepare_handle(op: OpView) -> Plan:
    container, name = op.options["container"] or b"", op.options["shared_name"] or b""
    return handle_plan(op, container + b"/" + name)


def _prepare_read(op: OpView) -> Plan:
    op.expect_inputs(1)
    output = op.output

    def compute(held: Array | None) -> Array:
        if held is None:
            raise KernelError("its variable is read before anything has been assigned to it")
        if not output.type.matches(held):
            raise KernelError(f"its variable holds {held.dtype}, but it writes {output}")
        return held

    return Plan((None,), compute)


def _prepare_assign(op: OpView) -> Plan:
    op.expect_inputs(2)
    return Plan((), lambda _, value: value, updates=(0,))


KERNELS = (
    Kernel("VAR_HANDLE", _prepare_handle),
    Kernel("READ_VARIABLE", _prepare_read, RESOURCE),
    Kernel("ASSIGN_VARIABLE", _prepare_assign, RESOURCE),
)
