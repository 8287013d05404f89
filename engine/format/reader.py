"""From a .tflite file to a model. Weights stay views of the file's bytes."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from opscope.engine.collector import seldom_collecting
from opscope.engine.errors import ModelError
from opscope.engine.files.c_array import model_declaration
from opscope.engine.files.marks import BUNDLE_MARK, IDENTIFIER
from opscope.engine.files.model_files import (
    HEAD_BYTES,
    model_kind,
    not_a_model,
    read_model_bytes,
    split_choice,
)
from opscope.engine.limits import DEFAULT_LIMITS, Limits
from opscope.engine.model import Model, ModelFile, OpId, Signature, Subgraph, TensorId

from .bundle import SectionKind, read_bundle
from .content import Content, DamageError, reporting_damage
from .external_weights import ExternalWeights
from .later_fields import later_field
from .quick_table import quickened, vector_start
from .read_ops import OpReader
from .read_tensors import TensorReader
from .schema import MEMORY_PLAN, schema


def load_model(path: str | os.PathLike[str], *, limits: Limits = DEFAULT_LIMITS) -> Model:
    """Read a .tflite file, a C array of one, or a .litertlm bundle.

    `chat.litertlm#embedder` chooses among a bundle's models. No file stays open.
    """
    file, choice = split_choice(Path(path))
    content = read_model_bytes(file)
    if content.startswith(BUNDLE_MARK):
        return parse_bundled_model(memoryview(content), choice, path=file, limits=limits)
    if choice:
        raise ModelError(f"{file.name} is no bundle, so it has no model '{choice}' to choose.")
    return _with_declaration(parse_model(content, path=file, limits=limits), file)


def _with_declaration(model: Model, file: Path) -> Model:
    """Note how a C array is declared, since a device needs it aligned."""
    with suppress(OSError):
        if model.source and not model_kind(file):
            with file.open("rb") as source:
                declaration = model_declaration(source.read(HEAD_BYTES))
            return replace(model, source=replace(model.source, c_declaration=declaration))
    return model


def parse_bundled_model(
    content: memoryview, choice: str, *, path: Path | None, limits: Limits
) -> Model:
    bundle = read_bundle(content, path.name if path else "The bundle")
    key = bundle.choose(choice)
    section = bundle.models[key]
    weights = bundle.find(SectionKind.WEIGHTS, section.role)
    model = _parse(section.content, f"The model '{key}' in {bundle.name}", path, weights, limits)
    assert model.source
    is_named = len(bundle.models) > 1
    source = replace(model.source, bundle=content, bundle_key=key if is_named else "")
    return replace(model, source=source)


def parse_model(
    content: bytes, *, path: Path | None = None, limits: Limits = DEFAULT_LIMITS
) -> Model:
    return _parse(memoryview(content), path.name if path else "The model", path, None, limits)


def _parse(
    content: memoryview, name: str, path: Path | None, weights: memoryview | None, limits: Limits
) -> Model:
    if content[4:8] != IDENTIFIER:
        raise not_a_model(name, bytes(content[:HEAD_BYTES]))
    with reporting_damage(name, content), seldom_collecting():
        return _ModelReader(content, path, weights, limits).read()


class _ModelReader:
    def __init__(
        self, data: memoryview, path: Path | None, weights: memoryview | None, limits: Limits
    ) -> None:
        self._path = path
        self._content = content = Content(data)
        self._root = root = quickened(schema.Model.GetRootAs(data, 0))
        buffer_tables = content.tables(root.Buffers, root.BuffersLength())
        self._buffers = list(map(self._buffer, buffer_tables))
        self._external = ExternalWeights(content, root, path, weights)
        self._tensors = TensorReader(content, buffer_tables, self._buffers, self._external, limits)
        self._ops = OpReader(content, root)

    def read(self) -> Model:
        content, root = self._content, self._root
        metadata = self._metadata()
        offsets = _arena_offsets(dict(metadata).get(MEMORY_PLAN))
        tables = content.tables(root.Subgraphs, root.SubgraphsLength())
        if not tables:
            raise DamageError("it has no subgraph")
        content.unwritable_parts.update(filter(None, map(later_field, (root, *tables))))
        subgraphs = {i: self._subgraph(table, i, offsets) for i, table in enumerate(tables)}
        signatures = content.tables(root.SignatureDefs, root.SignatureDefsLength())
        return Model(
            subgraphs,
            signatures=tuple(self._signature(table, subgraphs) for table in signatures),
            description=self._content.text(root.Description()),
            metadata=metadata,
            source=ModelFile(
                content.data,
                self._path,
                tuple(sorted(content.unwritable_parts)),
                external_data=tuple(self._external.spans.values()),
                external_files=tuple(self._external.files),
            ),
        )

    def _buffer(self, table: Any) -> memoryview | None:
        if size := table.DataLength():
            return self._content.span(vector_start(table, slot=0), size)
        if table.Offset() > 1 and table.Size():  # 0 and 1 are placeholders
            return self._content.span(table.Offset(), table.Size())
        return None

    def _metadata(self) -> tuple[tuple[str, memoryview], ...]:
        return tuple(
            (self._content.text(entry.Name()), self._buffers[entry.Buffer()] or memoryview(b""))
            for entry in self._content.tables(self._root.Metadata, self._root.MetadataLength())
            if entry.Buffer() < len(self._buffers)
        )

    def _subgraph(self, table: Any, index: int, offsets: Iterator[int | None]) -> Subgraph:
        tensor_tables = self._content.tables(table.Tensors, table.TensorsLength())
        ids = [TensorId(index, i) for i in range(len(tensor_tables))]
        tensors = {
            id: self._tensors.read(stored, id, len(ids), next(offsets, None))
            for id, stored in zip(ids, tensor_tables, strict=True)
        }
        op_tables = self._content.tables(table.Operators, table.OperatorsLength())
        ops = tuple(self._ops.read(op, OpId(index, i), ids) for i, op in enumerate(op_tables))
        numbers = self._content.numbers
        inputs = _pick(ids, numbers(table.InputsAsNumpy()), f"an input of subgraph {index}")
        outputs = _pick(ids, numbers(table.OutputsAsNumpy()), f"an output of subgraph {index}")
        # A constant with no elements has no buffer, so only its lack of a writer gives it away.
        for id in tensors.keys() - {t for op in ops for t in op.outputs} - set(inputs):
            if 0 in tensors[id].shape and not tensors[id].is_variable:
                tensors[id] = replace(tensors[id], data=memoryview(b""))
        # Some old files declare a quantized sum as a float with a scale. LiteRT retypes it.
        for op in ops:
            if op.code == "ADD" and op.present_inputs and op.outputs:
                term, total = tensors[op.present_inputs[-1]], tensors[op.outputs[0]]
                if term.is_quantized and total.quantization and total.type.is_float:
                    tensors[total.id] = replace(total, type=term.type)
        return Subgraph(index, self._content.text(table.Name()), tensors, ops, inputs, outputs)

    def _signature(self, table: Any, subgraphs: Mapping[int, Subgraph]) -> Signature:
        key, index = self._content.text(table.SignatureKey()), table.SubgraphIndex()
        if index not in subgraphs:
            raise DamageError(f"signature '{key}' runs subgraph {index}, which does not exist")
        ids = list(subgraphs[index].tensors)
        self._content.count_copy(len(ids))

        def aliases(entries: list[Any]) -> dict[str, TensorId]:
            indices = tuple(entry.TensorIndex() for entry in entries)
            tensors = _pick(ids, indices, f"an entry of signature '{key}'")
            return {self._content.text(e.Name()): t for e, t in zip(entries, tensors, strict=True)}

        return Signature(
            key,
            index,
            aliases(self._content.tables(table.Inputs, table.InputsLength())),
            aliases(self._content.tables(table.Outputs, table.OutputsLength())),
        )


def _pick(ids: list[TensorId], indices: tuple[int, ...], role: str) -> tuple[TensorId, ...]:
    for index in indices:
        if not 0 <= index < len(ids):
            raise DamageError(f"{role} is tensor {index}, but there are {len(ids)}")
    return tuple(ids[index] for index in indices)


def _arena_offsets(plan: memoryview | None) -> Iterator[int | None]:
    """One offset a tensor, subgraph after subgraph, behind a header of three words."""
    words = np.frombuffer(plan, "<i4", len(plan) // 4)[3:].tolist() if plan else []
    return (offset if offset >= 0 else None for offset in words)
