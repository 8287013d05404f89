"""Removes multiplication by one and addition of zero, where no finite value changes."""

from dataclasses import replace

import numpy as np

from opscope.engine.model import Array, Op, Tensor, TensorId
from opscope.inspector.analyses.folding.context import Context
from opscope.inspector.analyses.folding.fold import Declined, Fold

from .passing import as_no_op, encoded_alike, keeps_shape

# The neutral value, the inputs where it may stand, and the words for it.
_NEUTRAL = {
    "ADD": (0, (1, 0), "adds zero"),
    "SUB": (0, (1,), "subtracts zero"),
    "MUL": (1, (1, 0), "multiplies by one"),
    "DIV": (1, (1,), "divides by one"),
}
_TELL_ZEROS_APART = ("ATAN2", "BITCAST", "DIV", "FLOOR_DIV", "POW", "RSQRT")


def drop_neutral_operand(op: Op, context: Context) -> Fold | Declined | None:
    if op.code not in _NEUTRAL or len(op.present_inputs) != 2 or len(op.outputs) != 1:
        return None
    neutral, positions, words = _NEUTRAL[op.code]
    for position in positions:
        constant, source = op.present_inputs[position], op.present_inputs[1 - position]
        stored = context.value(constant)
        if stored is None or not _all_equal(context.editor.tensor(constant), stored, neutral):
            continue
        if obstacle := _obstacle(op, source, constant, stored, context):
            return Declined(op, f"it {words}, but {obstacle}")
        return as_no_op(op, source, context, f"{op.name} {words}", f"it {words}")
    return None


def _all_equal(tensor: Tensor, stored: Array, neutral: int) -> bool:
    if not stored.size or not (tensor.type.is_float or tensor.type.is_integer):
        return False
    first = np.asarray(stored.flat[0])
    if tensor.quantization and tensor.is_quantized:
        if tensor.quantization.per_axis:
            return False
        # A scale of 1/255 cannot give exactly 1. Whether it is near enough is tried on every level.
        is_neutral = abs(tensor.quantization.dequantize(first) - neutral) < 1e-6 * (1 + neutral)
    else:
        is_neutral = first == neutral
    return bool(is_neutral and (stored == first).all())


def _obstacle(
    op: Op, source: TensorId, constant: TensorId, stored: Array, context: Context
) -> str | None:
    tensor, result = context.editor.tensor(source), context.editor.tensor(op.outputs[0])
    if not keeps_shape(op, source, context):
        surely = context.shapes.static(source) is not None and context.shapes.static(result.id)
        return f"it {'also broadcasts' if surely else 'may also broadcast'} its other input"
    if not encoded_alike(tensor, result):
        return "its result is quantized differently"
    if tensor.is_quantized and tensor.type.bits <= 16:
        return _changed_levels(op, tensor, constant, stored, context)
    if op.activation != "NONE":
        return f"it also applies {op.activation}"
    if tensor.type.is_integer and stored.flat[0] != _NEUTRAL[op.code][0]:
        return "its stored operand is not neutral"
    if tensor.type.is_float and op.code in ("ADD", "SUB"):
        return _lost_sign(op, stored, context)
    return None


def _changed_levels(
    op: Op, tensor: Tensor, constant: TensorId, stored: Array, context: Context
) -> str | None:
    lowest, highest = tensor.type.bounds
    levels = np.arange(lowest, highest + 1).astype(tensor.type.dtype)
    operand = context.editor.tensor(constant).holding(np.asarray(stored.flat[0]))
    trial = {tensor.id: replace(tensor.holding(levels), is_variable=False), constant: operand}
    changed = np.count_nonzero(context.evaluation(op, trial).results()[0] != levels)
    return f"it changes {changed:,} of the {levels.size:,} stored values" if changed else None


def _lost_sign(op: Op, stored: Array, context: Context) -> str | None:
    """−0 + 0 is +0. The two are equal, but 1 / −0 and 1 / +0 are not."""
    if (np.signbit(stored) == (op.code == "ADD")).all():
        return None
    editor = context.editor
    for name in _TELL_ZEROS_APART:
        if editor.use_index.op_types[name] + editor.more_op_types[name]:
            return f"that turns −0 into +0, and the model has a {name}, which can tell them apart"
    return None
