"""Reading and checking the operands that hold shapes, axes and indices."""

from collections.abc import Sequence
from math import prod

from opscope.engine.errors import KernelError
from opscope.engine.kernels.view import Operand, OpView, expect_same_type
from opscope.engine.limits import MAX_RANK
from opscope.engine.model import Array, Shape

INDEX_TYPES = ("int32", "int64")


def moved_inputs(op: OpView, count: int, *, optional: int = 0) -> tuple[Operand, ...]:
    """The inputs of an op whose one output is made of values of its first input."""
    inputs = op.expect_inputs(count, optional=optional)
    expect_same_type(inputs[0], op.output)
    return inputs


def expect_same_quantization(first: Operand, *others: Operand) -> None:
    for other in others:
        if first.is_quantized and other.is_quantized and first.quantization != other.quantization:
            raise KernelError(f"{first} and {other} must have the same scale and zero point")


def integers(operand: Operand, count: int | None = None) -> tuple[int, ...]:
    operand.expect_type("int8", "int16", *INDEX_TYPES)
    if count is not None:
        operand.expect_size(count)
    return tuple(operand.value.ravel().tolist())


def integer(operand: Operand) -> int:
    return integers(operand, 1)[0]


def pairs(operand: Operand, count: int) -> list[tuple[int, int]]:
    """Amounts before and after each of `count` axes."""
    amounts = integers(operand, 2 * count)
    if min(amounts, default=0) < 0:
        raise KernelError(f"{operand} holds the negative amount {min(amounts)}")
    return list(zip(amounts[::2], amounts[1::2], strict=True))


def possible_shape(sizes: Sequence[int]) -> Shape:
    """A shape that an array can have. Even an empty one cannot have just any."""
    if len(sizes) > MAX_RANK:
        raise KernelError(f"its output would have {len(sizes)} dimensions, more than {MAX_RANK}")
    if min(sizes, default=0) < 0 or prod(filter(None, sizes)) >= 2**58:
        raise KernelError(f"its output cannot have the shape {list(sizes)}")
    return tuple(sizes)


def shape_in(operand: Operand) -> Shape:
    operand.expect_rank(1)
    return possible_shape(integers(operand))


def resized(shape: Shape, axis: int, *sizes: int) -> Shape:
    """`shape` with `sizes`, which may be none, in place of one axis."""
    return possible_shape((*shape[:axis], *sizes, *shape[axis + 1 :]))


def in_range(indices: Array, size: int) -> Array:
    if indices.size:
        for index in (indices.min(), indices.max()):
            if not 0 <= index < size:
                raise KernelError(f"the index {index} is out of range for an axis of size {size}")
    return indices
