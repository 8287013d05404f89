"""Ops that rest on sorting."""

import numpy as np

from opscope.engine.errors import KernelError
from opscope.engine.kernels.kernel import Kernel, Plan, Results, element_types
from opscope.engine.kernels.view import OpView, expect_same_type
from opscope.engine.model import Array

from .operands import INDEX_TYPES, integer, resized


def descending_order(values: Array) -> Array:
    """The descending order along the last axis. Ties keep their order, and NaN comes last."""
    return np.argsort(-values if values.dtype.kind == "f" else ~values, kind="stable")


def _prepare_top_k(op: OpView) -> Plan:
    (x, wanted), (values, indices) = op.expect_inputs(2), op.expect_outputs(2)
    expect_same_type(x, values)
    indices.expect_type("int16", *INDEX_TYPES)
    x.expect_min_rank(1)
    if not 0 <= (count := integer(wanted)) <= x.shape[-1]:
        raise KernelError(f"the rows of {x} have no top {count}")

    def compute(x: Array, _: Array) -> Results:
        order = descending_order(x)[..., :count]
        return np.take_along_axis(x, order, -1), order.astype(indices.dtype)

    return Plan((resized(x.shape, x.rank - 1, count),) * 2, compute)


def _prepare_unique(op: OpView) -> Plan:
    (x,), (values, indices) = op.expect_inputs(1), op.expect_outputs(2)
    x.expect_rank(1)
    expect_same_type(x, values)
    indices.expect_type(*INDEX_TYPES)

    def compute(x: Array) -> Results:
        _, firsts, groups = np.unique(x, return_index=True, return_inverse=True, equal_nan=False)
        return x[np.sort(firsts)], firsts.argsort().argsort()[groups].astype(indices.dtype)

    return Plan((None, x.shape), compute)


def _prepare_bucketize(op: OpView) -> Plan:
    (x,) = op.expect_inputs(1)
    op.output.expect_type("int32")
    boundaries = np.array(op.options["boundaries"] or (), np.float32)
    if (np.diff(boundaries) < 0).any():
        raise KernelError("its boundaries must be sorted")
    compared = np.float64 if x.type == "float64" else np.float32

    def compute(x: Array) -> Array:
        return np.asarray(boundaries.searchsorted(x.astype(compared), "right"), np.int32)

    return Plan((x.shape,), compute)


_ORDERED = element_types("float32 uint8 int8 int16 int32 int64")

KERNELS = (
    Kernel("TOPK_V2", _prepare_top_k, _ORDERED),
    Kernel("UNIQUE", _prepare_unique, _ORDERED),
    Kernel("BUCKETIZE", _prepare_bucketize, element_types("float32 float64 int32 int64")),
)
