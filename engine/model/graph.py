"""Ops, subgraphs and the model that holds them. An edit makes a new model and keeps every id."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from opscope.engine.errors import InputError, ModelError

from .tensor import Tensor
from .tensor_id import TensorId
from .types import Array, describe_shape

# The schema's field names, such as "stride_w". Enums are their names, such as "RELU6" and "SAME";
# types are ElementType; vectors are tuples; strings and byte vectors are bytes; absent ones None.
Options: TypeAlias = Mapping[str, Any]
Entry: TypeAlias = str | int | None  # a signature's key or a subgraph's index; None is subgraph 0

SUBGRAPH_LISTS = ("branch_subgraph_indices", "called_computations")
LOOP_OPS = frozenset({"STABLEHLO_WHILE", "WHILE"})
RESHAPE_OPS = frozenset({"EXPAND_DIMS", "RESHAPE", "SQUEEZE"})
CONVERSION_OPS = frozenset({"DEQUANTIZE", "QUANTIZE"})
RANDOM_OPS = frozenset({"MULTINOMIAL", "RANDOM_STANDARD_NORMAL", "RANDOM_UNIFORM"})
UNPREDICTABLE_OPS = RANDOM_OPS | {"CUSTOM", "STABLEHLO_CUSTOM_CALL"}
_EFFECTFUL = UNPREDICTABLE_OPS | {
    "ASSIGN_VARIABLE", "CALL_ONCE", "HASHTABLE", "HASHTABLE_FIND", "HASHTABLE_IMPORT",
    "HASHTABLE_SIZE", "READ_VARIABLE", "VAR_HANDLE",
}  # fmt: skip
# These ops of TFLite Micro keep state inside the runtime, where no tensor shows it.
HIDDEN_STATE_OPS = frozenset({
    "BasicClassifier", "CIRCULAR_BUFFER", "SignalDelay", "SignalFilterBankSpectralSubtraction",
    "SignalFramer", "SignalOverlapAdd", "SignalStacker",
})  # fmt: skip


@dataclass(frozen=True, slots=True, order=True)
class OpId:
    """An op's place in the file that it was read from. Edits do not change it."""

    subgraph: int
    index: int

    @property
    def number(self) -> str:
        """The op as users type it: `4`, or `1:4` for an op of subgraph 1."""
        return f"{self.subgraph}:{self.index}" if self.subgraph else str(self.index)


@dataclass(frozen=True, eq=False, slots=True, weakref_slot=True)
class Op:
    id: OpId
    code: str  # the schema's name, such as "CONV_2D", or "CUSTOM"
    inputs: tuple[TensorId | None, ...]  # None is an optional input that was left out
    outputs: tuple[TensorId, ...]
    options: Options = field(default_factory=dict)
    options_table: str | None = None  # None: the file has no table, which means all zeros
    version: int = 1
    custom_name: str | None = None
    custom_options: bytes = field(default=b"", repr=False)
    intermediates: tuple[TensorId, ...] = ()
    invalid_reason: str | None = None  # why the op cannot run, as a clause
    # As cached properties, these two would cost each op a dictionary larger than the op.
    present_inputs: tuple[TensorId, ...] = field(init=False, repr=False)
    called_subgraphs: tuple[int, ...] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        named = [value for key, value in self.options.items() if key.endswith("subgraph_index")]
        listed = [index for key in SUBGRAPH_LISTS for index in self.options.get(key) or ()]
        object.__setattr__(self, "called_subgraphs", (*named, *listed))
        object.__setattr__(self, "present_inputs", tuple(filter(None, self.inputs)))

    @property
    def name(self) -> str:
        """The builtin or custom name."""
        return self.custom_name or self.code

    @property
    def title(self) -> str:
        """The name that people see. A composite goes by its own, such as `odml.rms_norm`."""
        own = self.options.get("name") if self.code == "STABLEHLO_COMPOSITE" else None
        return own.decode(errors="replace") if own else self.name

    @property
    def label(self) -> str:
        """`op 4 (CONV_2D)`, with the subgraph where it is not the first."""
        place = f" of subgraph {self.id.subgraph}" if self.id.subgraph else ""
        return f"op {self.id.index} ({self.title}){place}"

    @property
    def activation(self) -> str:
        return str(self.options.get("fused_activation_function", "NONE"))

    def with_subgraphs(self, renumbering: Mapping[int, int]) -> "Op":
        """This op, calling the same subgraphs under new numbers."""
        options = dict(self.options)
        for key, value in self.options.items():
            if key.endswith("subgraph_index"):
                options[key] = renumbering[value]
            elif key in SUBGRAPH_LISTS and value:
                options[key] = tuple(renumbering[index] for index in value)
        return replace(self, options=options)

    @property
    def has_effects(self) -> bool:
        """Whether the op itself uses resources or randomness, or may: a custom op is unknown."""
        return self.code in _EFFECTFUL

    @property
    def has_hidden_state(self) -> bool:
        return self.custom_name in HIDDEN_STATE_OPS


@dataclass(frozen=True, eq=False)
class Subgraph:
    index: int
    name: str
    tensors: Mapping[TensorId, Tensor] = field(repr=False)
    ops: tuple[Op, ...] = field(repr=False)  # in execution order
    inputs: tuple[TensorId, ...]
    outputs: tuple[TensorId, ...]

    @cached_property
    def positions(self) -> Mapping[OpId, int]:
        return {op.id: position for position, op in enumerate(self.ops)}

    @cached_property
    def producers(self) -> Mapping[TensorId, Op]:
        return {tensor: op for op in self.ops for tensor in op.outputs}

    @cached_property
    def readers(self) -> Mapping[TensorId, tuple[Op, ...]]:
        readers: dict[TensorId, list[Op]] = {}
        for op in self.ops:
            for tensor in dict.fromkeys(op.present_inputs):
                readers.setdefault(tensor, []).append(op)
        return {tensor: tuple(ops) for tensor, ops in readers.items()}

    @cached_property
    def last_uses(self) -> tuple[tuple[TensorId, ...], ...]:
        """For each position, the tensors that nothing needs once that op has run."""
        last = {t: at for at, op in enumerate(self.ops) for t in (*op.present_inputs, *op.outputs)}
        dying: list[list[TensorId]] = [[] for _ in self.ops]
        for tensor in last.keys() - self.outputs:
            dying[last[tensor]].append(tensor)
        return tuple(map(tuple, dying))

    @cached_property
    def integer_ops(self) -> frozenset[Op]:
        """The ops that read and write nothing but integers."""
        integers = {id for id, tensor in self.tensors.items() if tensor.type.is_integer}
        return frozenset(
            op for op in self.ops if integers.issuperset((*op.present_inputs, *op.outputs))
        )

    @cached_property
    def static_tensors(self) -> frozenset[TensorId]:
        """Constants, and what is computed from constants alone, such as dequantized weights."""
        static = {t.id for t in self.tensors.values() if t.is_constant} - set(self.inputs)
        for op in self.ops:
            if not (op.has_effects or op.called_subgraphs) and static.issuperset(op.present_inputs):
                static.update(op.outputs)
        return frozenset(static)


@dataclass(frozen=True, eq=False)
class Signature:
    """A named entry point. Its aliases are not tensor names."""

    key: str
    subgraph: int
    inputs: Mapping[str, TensorId]
    outputs: Mapping[str, TensorId]


@dataclass(frozen=True, eq=False)
class ModelFile:
    """The file that a model, or the model that it was edited from, was read from."""

    content: memoryview = field(repr=False)
    path: Path | None = None
    unwritable_parts: tuple[str, ...] = ()  # what the file holds that the writer could not put back
    external_data: tuple[memoryview, ...] = field(default=(), repr=False)  # not in `content`
    external_files: tuple[Path, ...] = ()
    bundle: memoryview | None = field(default=None, repr=False)  # the .litertlm around `content`
    bundle_key: str = ""  # which of its models this is, if it has several
    c_declaration: str = ""  # of the array that held it, such as `const unsigned char model[]`

    @property
    def is_whole_file(self) -> bool:
        """Whether a copy of `content` is a copy of everything that the user opened."""
        return self.bundle is None and not self.external_data

    @property
    def size(self) -> int:
        return len(self.content) + sum(map(len, self.external_data))

    @cached_property
    def sha256(self) -> str:
        digest = hashlib.sha256(self.content)
        for data in self.external_data:
            digest.update(data)
        return digest.hexdigest()


@dataclass(frozen=True, eq=False)
class Model:
    subgraphs: Mapping[int, Subgraph] = field(repr=False)
    signatures: tuple[Signature, ...] = ()
    description: str = ""
    metadata: tuple[tuple[str, memoryview], ...] = field(default=(), repr=False)
    source: ModelFile | None = None
    is_edited: bool = False  # since it was read from `source`
    # The editor puts a new object here whenever an edit changes the values that tensors take.
    values_token: object = field(default=None, repr=False)

    @property
    def name(self) -> str:
        if not (self.source and self.source.path):
            return "model"
        key = self.source.bundle_key
        return f"{self.source.path.name}#{key}" if key else self.source.path.name

    @cached_property
    def has_state(self) -> bool:
        """Whether a run may leave something behind that changes the next."""
        has_effects = any(op.has_effects for op in self.all_ops())
        return has_effects or any(tensor.is_variable for tensor in self.all_tensors())

    @cached_property
    def called_subgraphs(self) -> frozenset[int]:
        return frozenset(index for op in self.all_ops() for index in op.called_subgraphs)

    def has(self, id: OpId | TensorId) -> bool:
        """An edit may have removed it."""
        graph = self.subgraphs.get(id.subgraph)
        return graph is not None and (id in graph.positions or id in graph.tensors)

    def op(self, id: OpId) -> Op:
        graph = self.subgraphs[id.subgraph]
        return graph.ops[graph.positions[id]]

    def tensor(self, id: TensorId) -> Tensor:
        return self.subgraphs[id.subgraph].tensors[id]

    def all_ops(self) -> Iterator[Op]:
        return (op for graph in self.subgraphs.values() for op in graph.ops)

    def all_tensors(self) -> Iterator[Tensor]:
        return (tensor for graph in self.subgraphs.values() for tensor in graph.tensors.values())

    @property
    def is_decoder(self) -> bool:
        """Whether it has the signature through which a language model makes a token."""
        return any(signature.key.endswith("decode") for signature in self.signatures)

    @property
    def has_memory_plan(self) -> bool:
        return any(tensor.arena_offset is not None for tensor in self.all_tensors())

    def computes_same_values(self, other: "Model") -> bool:
        """Whether both come from one file, and differ only by edits that preserve values."""
        is_same_file = self.source is not None and self.source is other.source
        return is_same_file and self.values_token is other.values_token

    def entry(self, signature: Entry = None) -> Subgraph:
        """The subgraph that a signature runs; the first one by default."""
        if not isinstance(signature, str):
            if signature and signature not in self.subgraphs:
                raise InputError(f"{self.name} has no subgraph {signature}.")
            return self.subgraphs[signature or 0]
        for candidate in self.signatures:
            if candidate.key == signature:
                return self.subgraphs[candidate.subgraph]
        known = ", ".join(f"'{candidate.key}'" for candidate in self.signatures) or "none"
        raise InputError(f"{self.name} has no signature '{signature}'; it has {known}.")

    def signature_keys(self, subgraph: int) -> list[str]:
        return [signature.key for signature in self.signatures if signature.subgraph == subgraph]

    def dequantize(self, id: TensorId, stored: Array) -> Array:
        """The real values that a tensor's stored ones stand for."""
        tensor = self.tensor(id)
        try:
            if blocks := tensor.blocks:
                zero_points = self.tensor(blocks.zero_points).value if blocks.zero_points else None
                with np.errstate(all="ignore"):
                    return blocks.dequantize(stored, self.tensor(blocks.scales).value, zero_points)
            if tensor.quantization and tensor.is_quantized:
                return tensor.quantization.dequantize(stored)
        except (TypeError, ValueError) as error:
            shape = describe_shape(stored.shape)
            raise ModelError(f"The scales of {tensor.label} do not fit {shape}.") from error
        return stored
