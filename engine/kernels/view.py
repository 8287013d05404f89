"""An op as `prepare` sees it: with the shapes, and on request the values, of this very call."""

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np

from opscope.engine.arithmetic import Arithmetic
from opscope.engine.errors import KernelError
from opscope.engine.model import (
    Array,
    ElementType,
    Model,
    Op,
    Quantization,
    Shape,
    Tensor,
    describe_shape,
)
from opscope.engine.words import plural


class UnknownValueError(KernelError):
    """`prepare` needs a value, and the op is being looked at without running it."""


class Operand:
    def __init__(self, tensor: Tensor, shape: Shape, value: Array | None = None) -> None:
        self.tensor = tensor
        self.type: ElementType = tensor.type
        self.shape = shape
        self.was_read = False
        self._value = value

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.type.dtype

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def value(self) -> Array:
        """Read weights, axes and shapes here: the op is prepared again when they change."""
        self.was_read = True
        if self._value is not None:
            return self._value
        if self.tensor.is_constant:
            return self.tensor.value
        raise UnknownValueError(f"{self.tensor.label} has no value yet")

    @property
    def is_quantized(self) -> bool:
        return self.tensor.is_quantized

    @property
    def quantization(self) -> Quantization:
        quantization = self.tensor.quantization
        if quantization is None:
            raise KernelError(f"{self.tensor.label} is {self.type} but has no scale")
        scales = quantization.scales
        unusable = scales[~np.isfinite(scales) | (scales < 0)]
        if unusable.size:
            raise KernelError(f"{self.tensor.label} has the scale {unusable[0]}")
        return quantization

    @property
    def scale(self) -> float:
        """The tensor's one scale, as a double."""
        if self.quantization.per_axis:
            raise KernelError(f"{self.tensor.label} must have one scale, not one a channel")
        if self.quantization.scale == 0:
            raise KernelError(f"{self.tensor.label} has the scale 0")
        return self.quantization.scale

    @property
    def zero_point(self) -> int:
        return self.quantization.zero_point

    def expect_type(self, *types: str) -> None:
        if self.type not in types:
            raise KernelError(f"{self.tensor.label} is {self.type}, not {' or '.join(types)}")

    def expect_rank(self, *ranks: int) -> None:
        if self.rank not in ranks:
            wanted = " or ".join(map(str, ranks))
            raise KernelError(f"{self} must have {wanted} dimensions")

    def expect_min_rank(self, rank: int) -> None:
        if self.rank < rank:
            raise KernelError(f"{self} must have at least {plural(rank, 'dimension')}")

    def expect_size(self, count: int) -> None:
        if self.size != count:
            raise KernelError(f"{self} must hold {plural(count, 'value')}")

    def axis(self, axis: int, *, extra: int = 0) -> int:
        """A checked, non-negative axis. `extra` counts the dimensions that the op adds."""
        rank = self.rank + extra
        if not -rank <= axis < rank:
            raise KernelError(f"axis {axis} is out of range for {self}")
        return int(axis) % rank

    def __str__(self) -> str:
        return f"{self.tensor.label} ({self.type} {describe_shape(self.shape)})"


class OpView:
    def __init__(
        self, model: Model, op: Op, inputs: Sequence[Operand | None], arithmetic: Arithmetic
    ) -> None:
        self.model = model
        self.op = op
        self.options = op.options
        self.arithmetic = arithmetic
        self.inputs = tuple(inputs)
        self.outputs = tuple(Operand(t, t.shape) for t in map(model.tensor, op.outputs))

    @classmethod
    def of_call(
        cls, model: Model, op: Op, values: Sequence[Array | None], arithmetic: Arithmetic
    ) -> "OpView":
        inputs = [
            Operand(model.tensor(id), () if value is None else value.shape, value) if id else None
            for id, value in zip(op.inputs, values, strict=True)
        ]
        return cls(model, op, inputs, arithmetic)

    @classmethod
    def as_declared(
        cls, model: Model, op: Op, arithmetic: Arithmetic = Arithmetic.LITERT
    ) -> "OpView":
        """A view of the op with the file's shapes, and with values for constants only."""
        inputs = [
            Operand(model.tensor(id), model.tensor(id).shape) if id else None for id in op.inputs
        ]
        return cls(model, op, inputs, arithmetic)

    def expect_inputs(self, count: int, *, optional: int = 0) -> tuple[Operand, ...]:
        """The first `count` inputs. Up to `optional` more may follow; see `optional_input`."""
        if not count <= len(self.inputs) <= count + optional:
            wanted = plural(count + optional, "input")
            least = f"{count} to " if optional else ""
            raise KernelError(f"it takes {least}{wanted}, but has {len(self.inputs)}")
        return tuple(self.input(position) for position in range(count))

    def all_inputs(self) -> tuple[Operand, ...]:
        """All inputs of an op that takes one or more."""
        return self.expect_inputs(max(len(self.inputs), 1))

    def input(self, position: int) -> Operand:
        if (operand := self.optional_input(position)) is None:
            raise KernelError(f"its input {position} is missing")
        return operand

    def optional_input(self, position: int) -> Operand | None:
        return self.inputs[position] if position < len(self.inputs) else None

    def expect_outputs(self, count: int) -> tuple[Operand, ...]:
        if len(self.outputs) != count:
            raise KernelError(f"it gives {plural(count, 'output')}, but has {len(self.outputs)}")
        return self.outputs

    @property
    def output(self) -> Operand:
        """The op's only output. Its shape is the file's hint: do not rely on it."""
        return self.expect_outputs(1)[0]

    def is_static(self, operand: Operand) -> bool:
        """Whether the input is computed from constants alone, so that `prepare` may use it."""
        return operand.tensor.id in self.model.subgraphs[self.op.id.subgraph].static_tensors


def expect_same_type(first: Operand, *others: Operand) -> None:
    for other in others:
        if other.type != first.type:
            raise KernelError(f"{first} and {other} must have the same type")


def expect_same_shape(first: Operand, *others: Operand) -> None:
    for other in others:
        if other.shape != first.shape:
            raise KernelError(f"{first} and {other} must have the same shape")


def broadcast_shape(*operands: Operand) -> Shape:
    try:
        return np.broadcast_shapes(*(operand.shape for operand in operands))
    except ValueError:
        raise KernelError(f"{' and '.join(map(str, operands))} do not broadcast") from None
