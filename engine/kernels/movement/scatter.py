"""Ops that write or accumulate at indices."""

from functools import partial
from math import prod

import numpy as np

from opscope.engine.errors import KernelError
from opscope.engine.kernels.kernel import Kernel, Plan, element_types
from opscope.engine.kernels.view import Operand, OpView, expect_same_type
from opscope.engine.model import Array, Shape

from .gather import flat_positions, index_depth
from .operands import INDEX_TYPES, in_range, integer, moved_inputs, possible_shape, shape_in


def _prepare_scatter_nd(op: OpView) -> Plan:
    indices, updates, sizes = op.expect_inputs(3)
    expect_same_type(updates, op.output)
    shape = shape_in(sizes)
    depth = index_depth(indices, len(shape))
    if updates.shape != indices.shape[:-1] + shape[depth:]:
        raise KernelError(f"{updates} does not fit {indices} and the shape {list(shape)}")

    def compute(indices: Array, updates: Array, _: Array) -> Array:
        result = np.zeros((prod(shape[:depth]), *shape[depth:]), updates.dtype)
        np.add.at(result, flat_positions(indices, shape[:depth]), updates)
        return result.reshape(shape)

    return Plan((shape,), compute)


def _prepare_sparse_to_dense(op: OpView) -> Plan:
    indices, sizes, values, default = op.expect_inputs(4)
    expect_same_type(values, default, op.output)
    indices.expect_type(*INDEX_TYPES)
    indices.expect_rank(0, 1, 2)
    default.expect_size(1)
    shape, (count, depth, *_) = shape_in(sizes), (*indices.shape, 1, 1)
    if depth != len(shape) or values.shape not in ((), (count,)):
        raise KernelError(f"{indices} does not fit {values} and the shape {list(shape)}")

    def compute(indices: Array, _: Array, values: Array, default: Array) -> Array:
        result = np.full(shape, default.reshape(()), np.result_type(values, default))
        result.put(flat_positions(indices.reshape(count, depth), shape), values)
        return result

    return Plan((shape,), compute)


def _start_value(combine: np.ufunc, dtype: np.dtype[np.generic]) -> float:
    if combine.identity is not None:
        return int(combine.identity)
    limits = np.finfo(dtype.name) if dtype.kind == "f" else np.iinfo(dtype.name)
    return float(limits.min if combine is np.fmax else limits.max)


def _segmenting(combine: np.ufunc, x: Operand, ids: Operand, count: int) -> Plan:
    """Combine the entries of `x` that have the same id. A negative id leaves its entry out."""
    ids.expect_type("int32")
    if x.shape[: ids.rank] != ids.shape:
        raise KernelError(f"{ids} must match the first axes of {x}")
    shape: Shape = possible_shape((count, *x.shape[ids.rank :]))

    def compute(x: Array, ids: Array, *_: Array) -> Array:
        result, kept = np.full(shape, _start_value(combine, x.dtype), x.dtype), ids >= 0
        combine.at(result, in_range(ids[kept], count), x[kept])
        return result

    return Plan((shape,), compute)


def _prepare_unsorted_segments(combine: np.ufunc, op: OpView) -> Plan:
    x, ids, count = moved_inputs(op, 3)
    return _segmenting(combine, x, ids, integer(count))


def _prepare_segment_sum(op: OpView) -> Plan:
    x, ids = moved_inputs(op, 2)
    ids.expect_type("int32")
    ids.expect_rank(1)
    if (np.diff(ids.value, prepend=0) < 0).any():
        raise KernelError(f"{ids} must be sorted, and not negative")
    return _segmenting(np.add, x, ids, int(ids.value.max(initial=-1)) + 1)


def _with_diagonal(matrices: Array, diagonal: Array) -> Array:
    steps = np.arange(diagonal.shape[-1])
    matrices[..., steps, steps] = diagonal
    return matrices


def _prepare_matrix_diag(op: OpView) -> Plan:
    (x,) = moved_inputs(op, 1)
    x.expect_min_rank(1)
    shape = possible_shape((*x.shape, x.shape[-1]))
    return Plan((shape,), lambda x: _with_diagonal(np.zeros(shape, x.dtype), x))


def _prepare_matrix_set_diag(op: OpView) -> Plan:
    x, diagonal = moved_inputs(op, 2)
    expect_same_type(x, diagonal)
    x.expect_min_rank(2)
    if diagonal.shape != (*x.shape[:-2], min(x.shape[-2:])):
        raise KernelError(f"{diagonal} is not the size of the diagonal of {x}")
    return Plan((x.shape,), lambda x, diagonal: _with_diagonal(x.copy(), diagonal))


_SEGMENTED = element_types("float32 int32")
_DIAGONAL = element_types("float32 uint8 int8 int16 int32 int64")
_COMBINERS = {"SUM": np.add, "PROD": np.multiply, "MAX": np.fmax, "MIN": np.fmin}

KERNELS = (
    Kernel(
        "SCATTER_ND",
        _prepare_scatter_nd,
        element_types("float32 uint8 int8 int32 int64 bool"),
        typed_by=1,
    ),
    Kernel("SPARSE_TO_DENSE", _prepare_sparse_to_dense, typed_by=2),
    Kernel("SEGMENT_SUM", _prepare_segment_sum, _SEGMENTED),
    *(
        Kernel(f"UNSORTED_SEGMENT_{name}", partial(_prepare_unsorted_segments, combine), _SEGMENTED)
        for name, combine in _COMBINERS.items()
    ),
    Kernel("MATRIX_DIAG", _prepare_matrix_diag, _DIAGONAL),
    Kernel("MATRIX_SET_DIAG", _prepare_matrix_set_diag, _DIAGONAL),
)
