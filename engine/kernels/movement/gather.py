"""Ops that read at indices. An index out of range is an error, as in LiteRT."""

from math import prod

import numpy as np

from opscope.engine.errors import KernelError
from opscope.engine.kernels.kernel import Kernel, Plan
from opscope.engine.kernels.view import Operand, OpView, expect_same_type
from opscope.engine.model import Array
from opscope.engine.words import plural

from .operands import INDEX_TYPES, in_range, moved_inputs, possible_shape, resized


def _prepare_gather(op: OpView) -> Plan:
    x, indices = op.expect_inputs(2)
    if (x.type, op.output.type) != ("int4", "int8"):
        expect_same_type(x, op.output)
    indices.expect_type("int16", *INDEX_TYPES)
    axis, given = x.axis(op.options["axis"]), op.options["batch_dims"]
    shared = given + indices.rank if given < 0 else given
    if not 0 <= shared <= axis or indices.shape[:shared] != x.shape[:shared]:
        raise KernelError(f"{x} and {indices} do not share {given} batch axes before axis {axis}")
    shape = resized(x.shape, axis, *indices.shape[shared:])
    batches, size = prod(x.shape[:shared]), x.shape[axis]
    grouped = (batches, prod(x.shape[shared:axis]), size, prod(x.shape[axis + 1 :]))

    def compute(x: Array, indices: Array) -> Array:
        if not shared:
            return x.take(in_range(indices, size), axis)
        rows = in_range(indices, size).reshape(batches, 1, prod(indices.shape[shared:]), 1)
        return np.take_along_axis(x.reshape(grouped), rows, 2).reshape(shape)

    return Plan((shape,), compute)


def index_depth(indices: Operand, rank: int) -> int:
    """How many leading axes each row of `indices` addresses."""
    indices.expect_type("int16", *INDEX_TYPES)
    indices.expect_min_rank(1)
    if indices.shape[-1] > rank:
        raise KernelError(f"the rows of {indices} are too long for {plural(rank, 'dimension')}")
    return indices.shape[-1]


def flat_positions(indices: Array, sizes: tuple[int, ...]) -> Array:
    """Each row of `indices` as one index into axes of these sizes."""
    positions = np.zeros(indices.shape[:-1], np.int64)
    for axis, size in enumerate(sizes):
        positions = positions * size + in_range(indices[..., axis], size)
    return positions


def _prepare_gather_nd(op: OpView) -> Plan:
    x, indices = moved_inputs(op, 2)
    depth = index_depth(indices, x.rank)
    addressed, item = x.shape[:depth], x.shape[depth:]

    def compute(x: Array, indices: Array) -> Array:
        return x.reshape(prod(addressed), *item).take(flat_positions(indices, addressed), 0)

    return Plan((possible_shape(indices.shape[:-1] + item),), compute)


KERNELS = (Kernel("GATHER", _prepare_gather), Kernel("GATHER_ND", _prepare_gather_nd))
