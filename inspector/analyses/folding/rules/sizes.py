"""SHAPE and RANK, and sizes picked out of a shape that is only partly static."""

import numpy as np

from opscope.engine.model import Op, describe_shape
from opscope.inspector.analyses.folding.context import Context
from opscope.inspector.analyses.folding.fold import Declined, Fold, Rule

_PICKING_OPS = ("STRIDED_SLICE", "SLICE", "GATHER")


def fold_shape(op: Op, context: Context) -> Fold | Declined | None:
    if op.code not in ("SHAPE", "RANK") or len(op.present_inputs) != 1 or len(op.outputs) != 1:
        return None
    (source,), result = op.present_inputs, context.editor.tensor(op.outputs[0])
    shape = context.shapes.of(source)
    if shape is None or (op.code == "SHAPE" and -1 in shape):
        return Declined(op, context.shapes.why_not_static(source))
    value = np.array(shape if op.code == "SHAPE" else len(shape), result.type.dtype)
    reason = f"{context.editor.tensor(source).label} is always {describe_shape(shape)}"
    return Fold(op, Rule.SHAPE, f"{op.name} is known", reason, tensors=[result.holding(value)])


def fold_static_sizes(op: Op, context: Context) -> Fold | None:
    """Fold sizes that are static, such as the channels of a tensor with a dynamic batch."""
    editor = context.editor
    if op.code not in _PICKING_OPS or not op.present_inputs or len(op.outputs) != 1:
        return None
    whole, *bounds = op.present_inputs
    producer = editor.producer(whole)
    if not (producer and producer.code == "SHAPE" and len(producer.present_inputs) == 1):
        return None
    shape = context.shapes.of(producer.present_inputs[0])
    if shape is None or any(context.value(bound) is None for bound in bounds):
        return None
    known = editor.tensor(whole).holding(np.array(shape))  # -1 marks each dynamic size
    (sizes,) = context.evaluation(op, {whole: known}).results()
    if (sizes < 0).any():
        return None
    reason = f"it takes only static sizes out of the shape {describe_shape(shape)}"
    constant = editor.tensor(op.outputs[0]).holding(sizes)
    return Fold(op, Rule.SHAPE, f"{op.name} picks static sizes", reason, tensors=[constant])
