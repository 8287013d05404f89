"""Plans for quantized kernels, which are written once, as their stages."""

from collections.abc import Callable, Sequence
from functools import cache
from math import log2, prod

import numpy as np

from opscope.engine.errors import KernelError
from opscope.engine.kernels.fixed_point import Rescale, Rounding
from opscope.engine.kernels.kernel import Plan
from opscope.engine.kernels.requantize import Alignment, Clamp, Stages
from opscope.engine.kernels.view import Operand, OpView, broadcast_shape
from opscope.engine.model import Array, Shape

_WORTH_A_LARGE_TABLE = 4096  # elements a call; building one costs as much as 65,536 of them


def centred(operand: Operand) -> Callable[[Array], Array]:
    """From stored values to int64 steps from the zero point."""
    return Alignment(operand.zero_point)


def rescale_by(op: OpView, real: float) -> Rescale:
    return Rescale.of(real, Rounding.of(op.arithmetic))


def rescale_from(op: OpView, multiplier: Array, shift: Array) -> Rescale:
    """A rescale from a multiplier and shift that were computed in integers."""
    real = multiplier * 2.0 ** (shift - 31)
    return Rescale(real, multiplier, shift, Rounding.of(op.arithmetic))


def power_of_two(scale: float) -> int | None:
    """The exponent, if the scale is as near to a power of two as LiteRT asks."""
    exponent = round(log2(scale))
    return exponent if abs(log2(scale) - exponent) < 1e-3 else None


def expect_quantization(output: Operand, steps: int, zero_point: int | None = None) -> None:
    """Check an output whose quantization is fixed by its op. `steps` steps equal 1.0."""
    if abs(output.scale * steps - 1) > 1e-3:
        raise KernelError(f"{output.tensor.label} must have the scale 1/{steps}")
    if zero_point is not None and output.zero_point != zero_point:
        raise KernelError(f"{output.tensor.label} must have the zero point {zero_point}")


def staged_plan(shape: Shape, output: Operand, stages: Callable[..., Stages]) -> Plan:
    if not prod(shape):
        return Plan((shape,), lambda *_: np.zeros(shape, output.dtype))
    return Plan((shape,), lambda *inputs: _finish(stages(*inputs)), stages)


def pointwise_plan(op: OpView, stages: Callable[..., Stages]) -> Plan:
    """An elementwise plan. It uses a lookup table if the inputs total 16 bits or fewer."""
    inputs = op.all_inputs()
    shape, widths = broadcast_shape(*inputs), [operand.dtype.itemsize for operand in inputs]
    if sum(widths) > 2 or prod(shape) < (_WORTH_A_LARGE_TABLE if sum(widths) == 2 else 1):
        return staged_plan(shape, op.output, stages)

    @cache
    def table() -> Array:  # on first use: a plan may be wanted for its shapes alone
        return _finish(stages(*np.ix_(*_every_value(inputs)))).ravel()

    def look_up_pair(a: Array, b: Array) -> Array:
        return table().take(np.multiply(a.view(np.uint8), 256, dtype=np.uint16) + b.view(np.uint8))

    def look_up(x: Array) -> Array:
        return table().take(x.view(f"u{x.itemsize}"))

    def translate(x: Array) -> Array:  # several times as fast as `take`
        return np.frombuffer(x.tobytes().translate(table().data), op.output.dtype).reshape(shape)

    if len(inputs) == 2:
        return Plan((shape,), look_up_pair, stages)
    is_byte_to_byte = widths[0] == op.output.dtype.itemsize == 1
    return Plan((shape,), translate if is_byte_to_byte else look_up, stages)


def mapping_plan(op: OpView, function: Callable[[Array], Array]) -> Plan:
    """A unary op. `function` takes and gives steps from the zero point."""
    centre, zero_point = centred(op.input(0)), op.output.zero_point
    clamp = Clamp.of(op.output)

    def stages(x: Array) -> Stages:
        steps = centre(x)
        return Stages(steps, np.asarray(function(steps) + zero_point), clamp)

    return pointwise_plan(op, stages)


def _every_value(inputs: Sequence[Operand]) -> list[Array]:
    """Every value of the type, in the order of their bit patterns."""
    return [np.arange(256**x.dtype.itemsize).astype(x.dtype) for x in inputs]


def _finish(stages: Stages) -> Array:
    return stages.clamp(stages.unclamped)
