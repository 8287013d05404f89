"""Lookup tables. A table's state is an array of (key, value) records, sorted by key."""

import numpy as np

from opscope.engine.errors import KernelError
from opscope.engine.kernels.kernel import Kernel, Plan
from opscope.engine.kernels.view import Operand, OpView, expect_same_shape, expect_same_type
from opscope.engine.model import Array

from .variables import RESOURCE, handle_plan


def _prepare_table(op: OpView) -> Plan:
    return handle_plan(op, b"table %d" % op.options["table_id"])


def _check_types(keys: Operand, values: Operand) -> None:
    if {keys.type.value, values.type.value} != {"int64", "string"}:
        raise KernelError(f"one of {keys} and {values} must be int64, and the other string")


def _prepare_import(op: OpView) -> Plan:
    _, keys, values = op.expect_inputs(3)
    _check_types(keys, values)
    expect_same_shape(keys, values)

    def compute(table: Array | None, keys: Array, values: Array) -> Array:
        if table is not None:
            return table  # only the first import counts
        unique, first = np.unique(keys.reshape(-1), return_index=True)
        table = np.empty(len(unique), [("key", keys.dtype), ("value", values.dtype)])
        table["key"], table["value"] = unique, values.reshape(-1)[first]
        return table

    return Plan((), compute, updates=(0,))


def _prepare_find(op: OpView) -> Plan:
    _, wanted, default = op.expect_inputs(3)
    expect_same_type(default, op.output)
    _check_types(wanted, default)
    if not default.size:
        raise KernelError(f"its default, {default}, is empty")

    def compute(table: Array | None, keys: Array, default: Array) -> Array:
        if table is None:
            raise KernelError("its table is searched before anything has been imported into it")
        if table["key"].dtype.kind != keys.dtype.kind:
            raise KernelError(f"the keys of its table do not have the type of {wanted}")
        rows = np.searchsorted(table["key"], keys)
        rows = np.where(np.isin(keys, table["key"]), rows, len(table))
        return np.asarray(np.append(table["value"], default.flat[0])[rows])

    return Plan((wanted.shape,), compute)


def _prepare_size(op: OpView) -> Plan:
    op.expect_inputs(1)
    op.output.expect_type("int64")
    return Plan(((1,),), lambda table: np.array([0 if table is None else len(table)], np.int64))


KERNELS = (
    Kernel("HASHTABLE", _prepare_table),
    Kernel("HASHTABLE_IMPORT", _prepare_import, RESOURCE),
    Kernel("HASHTABLE_FIND", _prepare_find, RESOURCE),
    Kernel("HASHTABLE_SIZE", _prepare_size, RESOURCE),
)
