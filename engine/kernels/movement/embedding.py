"""EMBEDDING_LOOKUP. A quantized table gives floats where the output is a float."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from opscope.engine.errors import KernelError
from opscope.engine.kernels.kernel import Kernel, Plan
from opscope.engine.kernels.view import Operand, OpView, expect_same_type
from opscope.engine.model import Array, BlockQuantization

from .operands import in_range, resized

_Dequantize: TypeAlias = Callable[[Array, Array], Array]  # from ids and the table to real rows


def _from_rows(table: Operand) -> _Dequantize:
    quantization, rows = table.quantization, table.shape[0]
    table.expect_type("int8", "uint8", "int4", "int2")
    if quantization.axis or quantization.scales.size not in (1, rows):
        raise KernelError(f"{table} must have one scale, or one for each row")
    scales = np.broadcast_to(quantization.scales, rows).reshape(rows, *[1] * (table.rank - 1))
    return lambda ids, table: table[ids].view(np.int8) * scales[ids]  # LiteRT reads uint8 as int8


def _from_blocks(op: OpView, table: Operand, blocks: BlockQuantization) -> tuple[_Dequantize, str]:
    scales, note = op.model.tensor(blocks.scales).value, ""
    zero_points = op.model.tensor(blocks.zero_points).value if blocks.zero_points else None
    in_packed_runs = blocks.field == "block_size" and table.type in ("int4", "int2")
    if in_packed_runs and zero_points is not None and zero_points.any():
        zero_points, note = None, "As in LiteRT, the zero points of the table's runs are ignored."

    def dequantize(ids: Array, stored: Array) -> Array:
        try:
            return blocks.dequantize(stored, scales, zero_points, ids)
        except ValueError as error:
            raise KernelError(f"the scales of {table} do not fit its blocks") from error

    return dequantize, note


def _prepare_lookup(op: OpView) -> Plan:
    ids, table = op.expect_inputs(2)
    ids.expect_type("int32")
    ids.expect_rank(1)
    table.expect_min_rank(2)
    shape = resized(table.shape, 0, ids.size)

    if not (table.type.is_integer and op.output.type == "float32"):
        expect_same_type(table, op.output)
        return Plan((shape,), lambda ids, table: table.take(in_range(ids, len(table)), 0))
    blocks = table.tensor.blocks
    dequantize, note = _from_blocks(op, table, blocks) if blocks else (_from_rows(table), "")
    return Plan(
        (shape,), lambda ids, table: dequantize(in_range(ids, len(table)), table), note=note
    )


def _declines(op: OpView) -> str | None:
    table = op.optional_input(1)
    if table and any(output.type not in (table.type, "float32") for output in op.outputs):
        return "the numpy kernel gives only the table's type or float32"
    return None


KERNELS = (Kernel("EMBEDDING_LOOKUP", _prepare_lookup, typed_by=1, declines=_declines),)
