"""Building a model in Python."""

from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from typing import Any

from numpy.typing import ArrayLike

from opscope.engine.errors import ModelError
from opscope.engine.format.custom_options import encode_custom_options
from opscope.engine.format.options import TABLE_OF_OP, complete_options
from opscope.engine.format.schema import OPCODE_NUMBERS
from opscope.engine.model import (
    Model,
    Op,
    OpId,
    Quantization,
    Signature,
    Subgraph,
    Tensor,
    TensorId,
)

from .operands import checked_shape, element_type, stored_values

# LiteRT accepts version 1 of every other op, whatever the types.
_FIRST_VERSIONS = {"BROADCAST_TO": 2}


class GraphBuilder:
    """One subgraph. Ops run in the order that they are added."""

    def __init__(self, index: int, name: str) -> None:
        self.index = index
        self._name = name
        self._tensors: dict[TensorId, Tensor] = {}
        self._ops: list[Op] = []
        self._inputs: list[TensorId] = []
        self._outputs: list[TensorId] = []

    def tensor(
        self,
        name: str,
        type: str,
        shape: Sequence[int] = (),
        quantization: Quantization | None = None,
        *,
        variable: bool = False,
    ) -> TensorId:
        """A tensor for an op to write. A size of -1 is dynamic, and 1 until it is resized."""
        signature = checked_shape(shape)
        tensor = Tensor(
            TensorId(self.index, len(self._tensors)),
            name,
            element_type(type),
            tuple(1 if size < 0 else size for size in signature),
            shape_signature=signature if -1 in signature else None,
            quantization=quantization,
            is_variable=variable,
        )
        self._tensors[tensor.id] = tensor
        return tensor.id

    def input(
        self, name: str, type: str, shape: Sequence[int], quantization: Quantization | None = None
    ) -> TensorId:
        self._inputs.append(self.tensor(name, type, shape, quantization))
        return self._inputs[-1]

    def constant(
        self,
        name: str,
        type: str,
        values: ArrayLike,
        quantization: Quantization | None = None,
    ) -> TensorId:
        """`values` are the stored ones: for a quantized tensor, integers."""
        stored = stored_values(values, element_type(type))
        id = self.tensor(name, type, stored.shape, quantization)
        self._tensors[id] = self._tensors[id].holding(stored)
        return id

    def op(
        self,
        code: str,
        inputs: Sequence[TensorId | None],
        outputs: Sequence[TensorId],
        options: Mapping[str, Any] | None = None,
        *,
        version: int | None = None,
        intermediates: Sequence[TensorId] = (),
    ) -> OpId:
        """A builtin op. Options go by the schema's names; None is an input that is left out."""
        check_builtin(code)
        return self._add_op(
            code,
            inputs,
            outputs,
            options=complete_options(code, options or {}),
            options_table=TABLE_OF_OP.get(code),
            version=version or _FIRST_VERSIONS.get(code, 1),
            intermediates=tuple(intermediates),
        )

    def custom_op(
        self,
        name: str,
        inputs: Sequence[TensorId | None],
        outputs: Sequence[TensorId],
        options: bytes | Mapping[str, Any] = b"",
    ) -> OpId:
        """A custom op. A mapping is encoded as that op expects; bytes are stored as they are."""
        if isinstance(options, Mapping):
            options = encode_custom_options(name, options)
        return self._add_op("CUSTOM", inputs, outputs, custom_name=name, custom_options=options)

    def output(self, *tensors: TensorId) -> None:
        self._check_own(tensors)
        self._outputs.extend(tensors)

    def _add_op(
        self, code: str, inputs: Sequence[TensorId | None], outputs: Sequence[TensorId], **rest: Any
    ) -> OpId:
        self._check_own([*inputs, *outputs])
        id = OpId(self.index, len(self._ops))
        self._ops.append(Op(id, code, tuple(inputs), tuple(outputs), **rest))
        return id

    def _check_own(self, tensors: Sequence[TensorId | None]) -> None:
        for tensor in tensors:
            if tensor is not None and tensor not in self._tensors:
                raise ModelError(f"{tensor!r} is not a tensor of subgraph '{self._name}'.")

    def _subgraph(self) -> Subgraph:
        return Subgraph(
            self.index,
            self._name,
            dict(self._tensors),
            tuple(self._ops),
            tuple(self._inputs),
            tuple(self._outputs),
        )


class ModelBuilder(GraphBuilder):
    """A model, and its first subgraph."""

    def __init__(self, description: str = "") -> None:
        super().__init__(0, "main")
        self._description = description
        self._graphs: list[GraphBuilder] = [self]
        self._signatures: list[Signature] = []

    def subgraph(self, name: str) -> GraphBuilder:
        """Another subgraph. Control-flow options name it by its `index`."""
        self._graphs.append(GraphBuilder(len(self._graphs), name))
        return self._graphs[-1]

    def signature(
        self, key: str, inputs: Mapping[str, TensorId], outputs: Mapping[str, TensorId]
    ) -> None:
        subgraphs = {tensor.subgraph for tensor in (*inputs.values(), *outputs.values())}
        if len(subgraphs) != 1:
            raise ModelError(f"Signature '{key}' must name tensors of exactly one subgraph.")
        self._signatures.append(Signature(key, subgraphs.pop(), dict(inputs), dict(outputs)))

    def build(self) -> Model:
        subgraphs = {graph.index: graph._subgraph() for graph in self._graphs}
        return Model(subgraphs, tuple(self._signatures), self._description)


def check_builtin(code: str) -> None:
    if code not in OPCODE_NUMBERS or code == "CUSTOM":
        close = get_close_matches(code.upper(), OPCODE_NUMBERS.keys() - {"CUSTOM"}, 1)
        hint = f"; did you mean {close[0]}?" if close else "."
        raise ModelError(f"{code!r} is not a builtin op{hint}")
