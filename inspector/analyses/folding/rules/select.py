"""SELECT and SELECT_V2 on a constant condition."""

from dataclasses import replace
from math import prod

import numpy as np

from opscope.engine.model import Op, Shape, TensorId
from opscope.inspector.analyses.folding.context import Context
from opscope.inspector.analyses.folding.fold import Declined, Fold, Rule

from .passing import keeps_shape, obstacle_to_merging, reshape_target, shaping_op

SELECT_OPS = ("SELECT", "SELECT_V2")


def pass_chosen_branch(op: Op, context: Context) -> Fold | Declined | None:
    if op.code not in SELECT_OPS or len(op.present_inputs) != 3 or len(op.outputs) != 1:
        return None
    (condition, first, second), (result,) = op.present_inputs, op.outputs
    if not context.editor.is_constant(condition):
        return None
    if (type := context.editor.tensor(condition).type) != "bool":
        return Declined(op, f"its condition is {type}, not boolean")
    if (mask := context.value(condition)) is None:
        return Declined(op, "its condition is too large to work out beforehand")
    if not mask.size:
        return Declined(op, "its condition is empty")
    if 0 < (trues := np.count_nonzero(mask)) < mask.size:
        counts = f"{trues:,} true, {mask.size - trues:,} false"
        return Declined(op, f"its condition differs by element: {counts}")

    word, ordinal, branch = ("true", "first", first) if trues else ("false", "second", second)
    patch = Fold(
        op,
        Rule.SELECT,
        f"{op.name} always takes its {ordinal} branch",
        f"its condition is all {word}, so it passes {context.editor.tensor(branch).label} through",
    )
    if not _fills_result(op, branch, context):
        return _reshaped_or_broadcast(patch, branch, context)
    if not (obstacle := obstacle_to_merging(result, branch, context)):
        return replace(patch, merges=((result, branch),))
    if (shape := reshape_target(context.shapes.of(result))) is None:
        return Declined(op, f"{obstacle}, and {context.shapes.why_not_static(result)}")
    return _copying(patch, "RESHAPE", branch, shape, obstacle, context)


def _fills_result(op: Op, branch: TensorId, context: Context) -> bool:
    if op.code == "SELECT_V2":
        return keeps_shape(op, branch, context)
    # The branches of a SELECT have its shape, except that single values may mix ranks.
    ends = branch, op.outputs[0]
    ranks = {len(context.editor.tensor(id).shape) for id in ends}
    return context.shapes.alike(*ends) or (
        len(ranks) == 1 and context.shapes.static(branch) is None
    )


def _reshaped_or_broadcast(patch: Fold, branch: TensorId, context: Context) -> Fold | Declined:
    op, shapes = patch.op, context.shapes
    if (shape := shapes.static(op.outputs[0])) is None:
        why = shapes.why_not_static(op.outputs[0])
        return Declined(op, f"the chosen branch may be smaller than the result, and {why}")
    own, type = shapes.static(branch), context.editor.tensor(branch).type
    if own is not None and prod(own) == prod(shape):
        return _copying(patch, "RESHAPE", branch, shape, "the result has another rank", context)
    if type.bits < 8:
        return Declined(op, f"the chosen branch would have to be broadcast, and is {type}")
    return _copying(patch, "BROADCAST_TO", branch, shape, "the result is larger", context)


def _copying(
    patch: Fold, code: str, branch: TensorId, shape: Shape, why: str, context: Context
) -> Fold:
    copy, sizes = shaping_op(code, patch.op.id, branch, patch.op.outputs[0], shape, context)
    reason = f"{patch.reason}; a {code} takes its place, because {why}"
    return replace(patch, reason=reason, tensors=(sizes,), ops={copy.id: [copy]})
