"""Ops that put the same elements in another order, or repeat them."""

import numpy as np

from opscope.engine.errors import KernelError
from opscope.engine.kernels.kernel import Kernel, Plan
from opscope.engine.kernels.view import OpView
from opscope.engine.model import Array

from .operands import INDEX_TYPES, integers, moved_inputs, possible_shape, shape_in


def _prepare_transpose(op: OpView) -> Plan:
    x, permutation = moved_inputs(op, 2)
    order = [x.axis(axis) for axis in integers(permutation, x.rank)]
    if len(set(order)) != x.rank:
        raise KernelError(f"its permutation {order} names an axis twice")
    return Plan((tuple(x.shape[axis] for axis in order),), lambda x, _: x.transpose(order).copy())


def _prepare_reverse(op: OpView) -> Plan:
    x, along = moved_inputs(op, 2)
    axes = tuple(x.axis(axis) for axis in integers(along))
    if len(set(axes)) != len(axes):
        raise KernelError(f"its axes {list(axes)} name one twice")
    return Plan((x.shape,), lambda x, _: np.flip(x, axes).copy())


def _prepare_reverse_sequence(op: OpView) -> Plan:
    x, lengths = moved_inputs(op, 2)
    axes = batch, time = x.axis(op.options["batch_dim"]), x.axis(op.options["seq_dim"])
    if batch == time:
        raise KernelError(f"its batch_dim and seq_dim are both {batch}")
    lengths.expect_type(*INDEX_TYPES)
    lengths.expect_size(x.shape[batch])

    def compute(x: Array, lengths: Array) -> Array:
        steps, ends = np.arange(x.shape[time]), lengths.reshape(-1, 1)
        if (wrong := ends[(ends < 0) | (ends > len(steps))]).size:
            raise KernelError(f"the length {wrong[0]} does not fit a sequence of {len(steps)}")
        sources = np.where(steps < ends, ends - 1 - steps, steps)
        picked = np.moveaxis(x, axes, (0, 1))[np.arange(len(ends))[:, None], sources]
        return np.moveaxis(picked, (0, 1), axes).copy()

    return Plan((x.shape,), compute)


def _prepare_tile(op: OpView) -> Plan:
    x, multiples = moved_inputs(op, 2)
    counts = integers(multiples, x.rank)
    if min(counts, default=0) < 0:
        raise KernelError(f"its multiples {list(counts)} must not be negative")
    shape = possible_shape([size * count for size, count in zip(x.shape, counts, strict=True)])
    return Plan(
        (shape,), lambda x, _: np.empty(shape, x.dtype) if 0 in shape else np.tile(x, counts)
    )


def _prepare_broadcast_to(op: OpView) -> Plan:
    x, target = moved_inputs(op, 2)
    shape = shape_in(target)
    aligned = zip(reversed(x.shape), reversed(shape), strict=False)
    if x.rank > len(shape) or any(size not in (1, wanted) for size, wanted in aligned):
        raise KernelError(f"{x} does not broadcast to {list(shape)}")
    return Plan((shape,), lambda x, _: np.broadcast_to(x, shape).copy())


KERNELS = (
    Kernel("TRANSPOSE", _prepare_transpose),
    Kernel("REVERSE_V2", _prepare_reverse),
    Kernel("REVERSE_SEQUENCE", _prepare_reverse_sequence),
    Kernel("TILE", _prepare_tile),
    Kernel("BROADCAST_TO", _prepare_broadcast_to),
)
