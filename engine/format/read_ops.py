"""Reading an op. One that makes no sense is marked, so that the rest of the model opens."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from opscope.engine.model import Op, OpId, Options, TensorId

from .content import Content
from .later_fields import later_field, too_new
from .options import (
    FIRST_UNION,
    SECOND_UNION,
    TABLE_OF_OP,
    unknown_choice,
    unpack_options,
    zero_options,
)
from .quick_table import table_at
from .schema import OPCODE_NAMES, schema

_TABLES_OF_OPS = frozenset(TABLE_OF_OP.values())


class _Opcode(NamedTuple):
    code: str
    custom_name: str | None = None
    version: int = 1
    invalid_reason: str | None = None


def _read_opcode(table: Any, content: Content) -> _Opcode:
    # Old files fill only the one-byte field; newer ones cap it at 127.
    number = max(table.DeprecatedBuiltinCode(), table.BuiltinCode())
    if number not in OPCODE_NAMES:
        reason = f"builtin code {number} is damaged, or newer than the installed LiteRT"
        return _Opcode(f"BUILTIN_{number}", invalid_reason=reason)
    code, later = OPCODE_NAMES[number], later_field(table)
    custom_name = content.text(table.CustomCode()) if code == "CUSTOM" else None
    return _Opcode(code, custom_name, table.Version(), later and too_new(later))


class OpReader:
    def __init__(self, content: Content, root: Any) -> None:
        self._content = content
        self._subgraph_count = root.SubgraphsLength()
        tables = content.tables(root.OperatorCodes, root.OperatorCodesLength())
        self._opcodes = [_read_opcode(table, content) for table in tables]
        self._seen_options: dict[str, tuple[Options, str | None]] = {}

    def read(self, table: Any, id: OpId, tensors: Sequence[TensorId]) -> Op:
        opcode = self._opcode(table.OpcodeIndex())
        inputs = self._content.numbers(table.InputsAsNumpy())
        outputs = self._content.numbers(table.OutputsAsNumpy())
        intermediates = self._content.numbers(table.IntermediatesAsNumpy())
        known = range(len(tensors))
        strays = [i for i in (*inputs, *outputs, *intermediates) if i not in known and i != -1]
        options_table, options, unknown = self._options(table, opcode.code)
        unknown = unknown or later_field(table)
        op = Op(
            id,
            opcode.code,
            inputs=tuple(tensors[i] if i in known else None for i in inputs),
            outputs=tuple(tensors[i] for i in outputs if i in known),
            options=options,
            options_table=options_table,
            version=opcode.version,
            custom_name=opcode.custom_name,
            custom_options=self._custom_options(table) if opcode.code == "CUSTOM" else b"",
            intermediates=tuple(tensors[i] for i in intermediates if i in known),
            invalid_reason=opcode.invalid_reason or (unknown and too_new(unknown)),
        )
        vectors = [value for value in options.values() if isinstance(value, bytes | tuple)]
        self._content.count_copy(len(op.custom_options) + sum(map(len, vectors)))
        if strays:
            reason = f"it uses tensor {strays[0]}, but there are {len(tensors)}"
            return replace(op, invalid_reason=reason)
        for called in op.called_subgraphs:
            if not 0 <= called < self._subgraph_count:
                reason = f"it calls subgraph {called}, but there are {self._subgraph_count}"
                return replace(op, invalid_reason=reason)
        return op

    def _opcode(self, index: int) -> _Opcode:
        if index < len(self._opcodes):
            return self._opcodes[index]
        reason = f"it uses opcode {index}, but there are {len(self._opcodes)}"
        return _Opcode("UNKNOWN", invalid_reason=reason)

    def _options(self, table: Any, code: str) -> tuple[str | None, Options, str | None]:
        """The table's name, the options, and any part of them that is not understood."""
        found: tuple[str | None, Options, str | None] = None, zero_options(code), None
        for union, names, number, member in (
            ("builtin_options", FIRST_UNION, table.BuiltinOptionsType(), table.BuiltinOptions),
            ("builtin_options_2", SECOND_UNION, table.BuiltinOptions2Type(), table.BuiltinOptions2),
        ):
            if not number or (stored := member()) is None:
                continue
            if (name := names.get(number)) not in _TABLES_OF_OPS:
                return None, zero_options(code), f"member {name or number} of {union}"
            if name and name == TABLE_OF_OP.get(code):  # LiteRT skips another op's table
                accessor = table_at(getattr(schema, name), self._content.data, stored.Pos)
                options, unknown = self._shared(name, unpack_options(accessor))
                found = name, options, later_field(accessor) or unknown
        return found

    def _shared(self, table: str, options: Options) -> tuple[Options, str | None]:
        """Ops with equal options share one mapping, whose choices are checked once."""
        key = repr([table, *options.values()])  # As text, -0.0 differs from 0.0.
        if key not in self._seen_options:
            self._seen_options[key] = options, unknown_choice(options)
        return self._seen_options[key]

    def _custom_options(self, table: Any) -> bytes:
        if table.CustomOptionsLength():
            return bytes(table.CustomOptionsAsNumpy())
        if (offset := table.LargeCustomOptionsOffset()) > 1:
            return bytes(self._content.span(offset, table.LargeCustomOptionsSize()))
        return b""
