"""MaxUnpooling2D. Two ops have this name, and the type of the indices tells them apart."""

from math import prod

import numpy as np

from opscope.engine.kernels.kernel import FLOAT, Kernel, Plan
from opscope.engine.kernels.movement.operands import in_range, moved_inputs, possible_shape
from opscope.engine.kernels.view import Operand, OpView, expect_same_shape
from opscope.engine.model import Array

from .options import CustomOptions


def _at_flat_indices(x: Operand, options: CustomOptions) -> Plan:
    """LiteRT's unpooling, where each index is a position in one image of the output."""
    axes = zip(x.shape[1:3], options.filter, options.strides, strict=True)
    same = options.padding == "SAME"
    space = [size * stride if same else (size - 1) * stride + taps for size, taps, stride in axes]
    shape = possible_shape((x.shape[0], *space, x.shape[3]))
    per_image = prod(shape[1:])

    def compute(x: Array, indices: Array) -> Array:
        result = np.zeros(shape, np.float32)
        starts = np.arange(len(x)).reshape(-1, 1, 1, 1) * per_image
        result.put(starts + in_range(indices, per_image), x)  # the last write wins
        return result

    return Plan((shape,), compute)


def _at_window_indices(x: Operand, options: CustomOptions) -> Plan:
    """MediaPipe's unpooling, where each index is a position in the value's own window."""
    batch, rows, columns, depth = x.shape
    (tall, wide), (down, across) = options.filter, options.strides
    shape = _, height, width, _ = possible_shape((batch, rows * tall, columns * wide, depth))
    top = max((rows - 1) * (down - tall), 0) // 2
    left = max((columns - 1) * (across - wide), 0) // 2

    def compute(values: Array, indices: Array) -> Array:
        taps = in_range(np.trunc(indices), tall * wide).astype(np.int64)
        image, row, column, channel = np.ix_(*map(range, values.shape))
        y, x = row * down - top + taps // wide, column * across - left + taps % wide
        inside = (y >= 0) & (y < height) & (x >= 0) & (x < width)
        result = np.zeros(shape, np.float32)
        result.put((((image * height + y) * width + x) * depth + channel)[inside], values[inside])
        return result

    return Plan((shape,), compute)


def _prepare_unpool(op: OpView) -> Plan:
    x, indices = moved_inputs(op, 2)
    x.expect_rank(4)
    indices.expect_type("int32", "float32")
    expect_same_shape(x, indices)
    planner = _at_flat_indices if indices.type == "int32" else _at_window_indices
    return planner(x, CustomOptions(op))


_REMARK = "LiteRT's with int32 indices, MediaPipe's with float32 ones"

KERNELS = (Kernel("MaxUnpooling2D", _prepare_unpool, FLOAT, remark=_REMARK),)
