"""Reading a tensor. One that makes no sense is marked, so that the rest of the model opens."""

from dataclasses import replace
from functools import cache
from math import prod
from typing import Any

import numpy as np

from opscope.engine.limits import MAX_RANK, Limits
from opscope.engine.model import (
    BlockQuantization,
    ElementType,
    ListItem,
    Quantization,
    Sparsity,
    SparsityLevel,
    Tensor,
    TensorId,
    describe_shape,
)

from .content import Content, UnusableError
from .external_weights import ExternalWeights
from .later_fields import KNOWN_FIELDS, expect_known, too_new
from .quick_table import quickened, table_at
from .schema import ELEMENT_TYPES, enum_names, schema

_LARGEST_EMPTY = 2**48  # NumPy refuses a shape whose other sizes overflow, even with no elements
_DETAILS = enum_names("QuantizationDetails")


class TensorReader:
    def __init__(
        self,
        content: Content,
        buffer_tables: list[Any],
        buffers: list[memoryview | None],
        external: ExternalWeights,
        limits: Limits,
    ) -> None:
        self._external = external
        self._content = content
        self._buffer_tables = buffer_tables
        self._buffers = buffers
        self._limits = limits
        self._checked_shape = cache(_checked_shape)  # Tensors of one shape share one tuple.

    def read(self, table: Any, id: TensorId, tensor_count: int, arena_offset: int | None) -> Tensor:
        name, number = self._content.text(table.Name()), table.Type()
        shape = self._content.numbers(table.ShapeAsNumpy())
        if not 0 <= number < len(ELEMENT_TYPES):
            reason = f"its type, number {number}, is unknown"
            return Tensor(id, name, ElementType.VARIANT, shape[:MAX_RANK], invalid_reason=reason)
        try:
            parameters = quickened(table.Quantization())
            expect_known(table, parameters)
            details = parameters and self._details(parameters)
            tensor = Tensor(
                id,
                name,
                ELEMENT_TYPES[number],
                self._checked_shape(shape),
                shape_signature=self._content.numbers(table.ShapeSignatureAsNumpy()) or None,
                quantization=parameters and _quantization(parameters, shape),
                blocks=self._blocks(details, id.subgraph, tensor_count),
                custom_quantization=self._custom_quantization(details),
                data=self._data(table),
                sparsity=self._sparsity(quickened(table.Sparsity())),
                is_variable=table.IsVariable(),
                has_rank=table.HasRank(),
                stored_range=parameters and _stored_range(parameters, self._content),
                arena_offset=arena_offset,
            )
        except UnusableError as error:
            return Tensor(
                id, name, ELEMENT_TYPES[number], shape[:MAX_RANK], invalid_reason=str(error)
            )
        if tensor.quantization:
            self._content.count_copy(tensor.quantization.scales.nbytes)
        if tensor.type is ElementType.VARIANT and table.VariantTensorsLength():
            tensor = replace(tensor, list_items=self._list_items(table))
        problem = self._size_problem(tensor)
        return replace(tensor, invalid_reason=problem) if problem else tensor

    def _list_items(self, table: Any) -> tuple[ListItem, ...]:
        if table.VariantTensorsLength() > 1:  # the schema reserves this for later
            self._content.unwritable_parts.add("the element types of nested tensor lists")
        item = table.VariantTensors(0)
        return (ListItem(self._content.numbers(item.ShapeAsNumpy()), item.Type(), item.HasRank()),)

    def _data(self, table: Any) -> memoryview | None:
        if external_id := table.ExternalBuffer():
            return self._external.data(external_id)
        index: int = table.Buffer()
        if index >= max(len(self._buffers), 1):
            raise UnusableError(f"it uses buffer {index}, but there are {len(self._buffers)}")
        if not index:
            return None
        expect_known(self._buffer_tables[index])
        return self._buffers[index]

    def _size_problem(self, tensor: Tensor) -> str | None:
        if tensor.data is not None and not tensor.sparsity:
            if len(tensor.data) >= tensor.nbytes:
                return None
            return (
                f"{tensor.summary} needs {tensor.nbytes:,} bytes, "
                f"but its buffer has {len(tensor.data):,}"
            )
        if max(tensor.nbytes, tensor.size) > self._limits.tensor_bytes:
            return f"{tensor.summary} is over the limit of {self._limits.tensor_bytes:,} bytes"
        return None

    def _details(self, parameters: Any) -> Any:
        """The member of the union of quantization details, or None."""
        if not (number := parameters.DetailsType()):
            return None
        name, stored = _DETAILS.get(number), parameters.Details()
        if name is None or name not in KNOWN_FIELDS:
            raise UnusableError(too_new(f"member {name or number} of QuantizationDetails"))
        if stored is None:
            raise UnusableError(f"its {name} is missing")
        details = table_at(getattr(schema, name), self._content.data, stored.Pos)
        expect_known(details)
        return details

    def _custom_quantization(self, details: Any) -> bytes | None:
        if not isinstance(details, schema.CustomQuantization):
            return None
        return bytes(self._content.numbers(details.CustomAsNumpy()))

    def _blocks(self, details: Any, subgraph: int, count: int) -> BlockQuantization | None:
        if details is None or isinstance(details, schema.CustomQuantization):
            return None
        scales, zero_points = details.Scales(), details.ZeroPoints()
        if not (0 <= scales < count and zero_points < count):
            raise UnusableError("its block scales are in a tensor that does not exist")
        blocks = BlockQuantization(
            scales=TensorId(subgraph, scales),
            zero_points=TensorId(subgraph, zero_points) if zero_points >= 0 else None,
            block_size=details.BlockSize(),
        )
        if not isinstance(details, schema.BlockwiseQuantization):
            return replace(blocks, axes=self._content.numbers(details.QuantizedDimensionsAsNumpy()))
        if not hasattr(details, "BlockShapeAsNumpy"):  # an older LiteRT is installed
            return blocks
        return replace(blocks, block_shape=self._content.numbers(details.BlockShapeAsNumpy()))

    def _sparsity(self, table: Any) -> Sparsity | None:
        if table is None:
            return None
        levels = self._content.tables(table.DimMetadata, table.DimMetadataLength())
        expect_known(table, *levels)
        return Sparsity(
            self._content.numbers(table.TraversalOrderAsNumpy()),
            self._content.numbers(table.BlockMapAsNumpy()),
            tuple(_level(schema.DimensionMetadataT.InitFromObj(level)) for level in levels),
        )


def _checked_shape(shape: tuple[int, ...]) -> tuple[int, ...]:
    if len(shape) > MAX_RANK:
        raise UnusableError(f"it has {len(shape):,} dimensions, and the limit is {MAX_RANK}")
    if shape and min(shape) < 0:
        raise UnusableError(f"its shape, {list(shape)}, has a negative size")
    if 0 in shape and prod(filter(None, shape)) > _LARGEST_EMPTY:
        raise UnusableError(f"its shape, {list(shape)}, is empty, but too large to index")
    return shape


def _quantization(parameters: Any, shape: tuple[int, ...]) -> Quantization | None:
    scales = parameters.ScaleAsNumpy()
    if not isinstance(scales, np.ndarray) or not scales.size:
        return None
    zero_points = parameters.ZeroPointAsNumpy()
    if np.size(zero_points) not in (0, 1, scales.size):
        raise UnusableError(f"it has {scales.size} scales but {zero_points.size} zero points")
    # Some TFLite Micro models give rank-1 biases the axis of their weights.
    axis = parameters.QuantizedDimension() if len(shape) > 1 else 0
    if scales.size > 1 and not (0 <= axis < len(shape) and shape[axis] == scales.size):
        raise UnusableError(
            f"its {scales.size} scales do not fit axis {axis} of {describe_shape(shape)}"
        )
    return Quantization(scales, zero_points if np.size(zero_points) else 0, axis)


def _stored_range(
    parameters: Any, content: Content
) -> tuple[tuple[float, ...], tuple[float, ...]] | None:
    lows = content.numbers(parameters.MinAsNumpy())
    return (lows, content.numbers(parameters.MaxAsNumpy())) if lows else None


def _level(level: Any) -> SparsityLevel:
    if level.format == schema.DimensionType.DENSE:
        return SparsityLevel(level.denseSize)
    if level.format != schema.DimensionType.SPARSE_CSR:
        raise UnusableError(too_new(f"sparse format {level.format}"))
    segments, indices = (
        getattr(v, "values", None) for v in (level.arraySegments, level.arrayIndices)
    )
    if segments is None or indices is None:
        raise UnusableError("a compressed dimension has no indices")
    return SparsityLevel(level.denseSize, segments, indices)
