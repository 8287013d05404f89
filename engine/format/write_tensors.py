"""Tensors and buffers, as the schema's object classes."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from opscope.engine.model import Array, BlockQuantization, Sparsity, SparsityLevel, Tensor, TensorId

from .schema import ELEMENT_TYPES, schema

_ALIGNMENT = 16  # TFLite Micro and XNNPACK read weights in place


class _AlignedBuffer:
    """Replaces `BufferT`, whose data would only be aligned to four bytes."""

    def __init__(self, data: memoryview) -> None:
        self._data = data

    def Pack(self, builder: Any) -> Any:
        builder.Prep(_ALIGNMENT, len(self._data))
        vector = builder.CreateByteVector(bytes(self._data))
        schema.BufferStart(builder)
        schema.BufferAddData(builder, vector)
        return schema.BufferEnd(builder)


class Buffers:
    """The buffer list. Tensors that shared a buffer go on sharing it."""

    def __init__(self) -> None:
        self.tables: list[Any] = [schema.BufferT()]
        self._indices: dict[int, int] = {}

    def index(self, data: memoryview | None) -> int:
        if not data:
            return 0
        if id(data) not in self._indices:
            self._indices[id(data)] = len(self.tables)
            self.tables.append(_AlignedBuffer(data))
        return self._indices[id(data)]


def tensor_table(tensor: Tensor, buffers: Buffers, numbering: Mapping[TensorId, int]) -> Any:
    items = [schema.VariantSubTypeT(i.shape, i.type_number, i.has_rank) for i in tensor.list_items]
    return schema.TensorT(
        shape=tensor.shape,
        type=ELEMENT_TYPES.index(tensor.type),
        buffer=buffers.index(tensor.data),
        name=tensor.name or None,
        quantization=_quantization(tensor, numbering),
        isVariable=tensor.is_variable,
        sparsity=tensor.sparsity and _sparsity(tensor.sparsity),
        shapeSignature=tensor.shape_signature,
        hasRank=tensor.has_rank,
        variantTensors=items or None,
    )


def _quantization(tensor: Tensor, numbering: Mapping[TensorId, int]) -> Any:
    custom = tensor.custom_quantization
    if not (tensor.quantization or tensor.blocks or tensor.stored_range) and custom is None:
        return None
    table = schema.QuantizationParametersT()
    if tensor.quantization:
        table.scale, table.zeroPoint = tensor.quantization.scales, tensor.quantization.zero_points
        table.quantizedDimension = tensor.quantization.axis
    if tensor.stored_range:
        table.min, table.max = tensor.stored_range
    if tensor.blocks:
        table.detailsType, table.details = _blocks(tensor.blocks, numbering)
    elif custom is not None:
        table.detailsType = schema.QuantizationDetails.CustomQuantization
        table.details = schema.CustomQuantizationT(np.frombuffer(custom, np.uint8))
    return table


def _blocks(blocks: BlockQuantization, numbering: Mapping[TensorId, int]) -> tuple[int, Any]:
    kind = "BlockwiseQuantization" if blocks.axes is None else "MultiAxisQuantization"
    details = getattr(schema, f"{kind}T")()
    details.scales = numbering[blocks.scales]
    details.zeroPoints = numbering[blocks.zero_points] if blocks.zero_points else -1
    details.blockSize = blocks.block_size
    details.blockShape = blocks.block_shape or None
    details.quantizedDimensions = blocks.axes
    return getattr(schema.QuantizationDetails, kind), details


def _sparsity(sparsity: Sparsity) -> Any:
    levels = [_level(level) for level in sparsity.levels]
    return schema.SparsityParametersT(sparsity.traversal_order, sparsity.block_map, levels)


def _level(level: SparsityLevel) -> Any:
    table = schema.DimensionMetadataT(denseSize=level.dense_size)
    if level.segments is not None and level.indices is not None:
        table.format = schema.DimensionType.SPARSE_CSR
        table.arraySegmentsType, table.arraySegments = _index_vector(level.segments)
        table.arrayIndicesType, table.arrayIndices = _index_vector(level.indices)
    return table


def _index_vector(values: Array) -> tuple[int, Any]:
    if values.dtype not in (np.uint8, np.uint16):
        values = values.astype(np.int32)
    kind = f"{values.dtype.name.capitalize()}Vector"
    return getattr(schema.SparseIndexVector, kind), getattr(schema, f"{kind}T")(values)
