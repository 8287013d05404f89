"""Ops that trade blocks of space for channels or for batch entries."""

from itertools import chain
from math import prod

from opscope.engine.errors import KernelError
from opscope.engine.kernels.kernel import Kernel, Plan
from opscope.engine.kernels.view import Operand, OpView
from opscope.engine.model import Array, Shape

from .operands import integers, moved_inputs, pairs, possible_shape
from .pad import interior, padded_shape, placed, real_zero


def _image_and_block(op: OpView) -> tuple[Operand, int]:
    (x,) = moved_inputs(op, 1)
    x.expect_rank(4)
    if (block := op.options["block_size"]) < 1:
        raise KernelError(f"its block_size is {block}")
    return x, block


def _swapping_middle_axes(split: Shape, shape: Shape) -> Plan:
    possible_shape(split)
    return Plan((shape,), lambda x: x.reshape(split).swapaxes(2, 3).reshape(shape))


def _prepare_space_to_depth(op: OpView) -> Plan:
    x, block = _image_and_block(op)
    batch, height, width, depth = x.shape
    if height % block or width % block:
        raise KernelError(f"{x} does not divide into blocks of {block}×{block}")
    rows, columns = height // block, width // block
    return _swapping_middle_axes(
        (batch, rows, block, columns, block * depth), (batch, rows, columns, block**2 * depth)
    )


def _prepare_depth_to_space(op: OpView) -> Plan:
    x, block = _image_and_block(op)
    batch, height, width, depth = x.shape
    if depth % block**2:
        raise KernelError(f"the channels of {x} do not divide into blocks of {block}×{block}")
    return _swapping_middle_axes(
        (batch, height, width, block, depth // block),
        (batch, height * block, width * block, depth // block**2),
    )


def _blocks_and_margins(op: OpView) -> tuple[Operand, Shape, list[tuple[int, int]]]:
    """The input, the block's size along each spatial axis, and the margins of all axes."""
    x, block_shape, margins = moved_inputs(op, 3)
    block = integers(block_shape)
    x.expect_min_rank(len(block) + 1)
    if min(block, default=0) < 1:
        raise KernelError(f"its block shape {list(block)} must be positive")
    return x, block, [(0, 0), *pairs(margins, len(block)), *[(0, 0)] * (x.rank - len(block) - 1)]


def _prepare_space_to_batch(op: OpView) -> Plan:
    x, block, paddings = _blocks_and_margins(op)
    padded, count = padded_shape(x.shape, paddings), len(block)
    if any(size % side for size, side in zip(padded[1:], block, strict=False)):
        raise KernelError(f"{x}, once padded, does not divide into blocks of {list(block)}")
    grid = [size // side for size, side in zip(padded[1:], block, strict=False)]
    rest = x.shape[count + 1 :]
    split = possible_shape((x.shape[0], *chain(*zip(grid, block, strict=True)), prod(rest)))
    order = (*range(2, 2 * count + 1, 2), 0, *range(1, 2 * count + 2, 2))
    shape = (x.shape[0] * prod(block), *grid, *rest)
    box, zero = interior(x.shape, paddings), real_zero(op.output)

    def compute(x: Array, *_: Array) -> Array:
        return placed(x, box, padded, zero).reshape(split).transpose(order).reshape(shape)

    return Plan((shape,), compute)


def _prepare_batch_to_space(op: OpView) -> Plan:
    x, block, crops = _blocks_and_margins(op)
    (batch, spare), count = divmod(x.shape[0], prod(block)), len(block)
    if spare:
        raise KernelError(f"the batch of {x} does not divide into blocks of {list(block)}")
    grid, rest = x.shape[1 : count + 1], x.shape[count + 1 :]
    split = possible_shape((*block, batch, *grid, prod(rest)))
    order = (count, *chain(*((count + 1 + axis, axis) for axis in range(count))), 2 * count + 1)
    whole = (batch, *(size * side for size, side in zip(grid, block, strict=True)), *rest)
    shape = padded_shape(whole, [(-before, -after) for before, after in crops])
    box = interior(shape, crops)

    def compute(x: Array, *_: Array) -> Array:
        return x.reshape(split).transpose(order).reshape(whole)[box].copy()

    return Plan((shape,), compute)


KERNELS = (
    Kernel("SPACE_TO_DEPTH", _prepare_space_to_depth),
    Kernel("DEPTH_TO_SPACE", _prepare_depth_to_space),
    Kernel("SPACE_TO_BATCH_ND", _prepare_space_to_batch),
    Kernel("BATCH_TO_SPACE_ND", _prepare_batch_to_space),
)
