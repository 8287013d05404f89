"""Ops that move nothing, and pairs that one op can replace."""

from collections.abc import Callable, Container
from dataclasses import replace

from opscope.engine.model import Op, TensorId
from opscope.engine.model.graph import RESHAPE_OPS
from opscope.inspector.analyses.folding.context import Context
from opscope.inspector.analyses.folding.fold import Declined, Fold, Rule

from .passing import as_no_op, encoded_alike, reshape_target, shaping_op


def _integers(op: Op, position: int, context: Context) -> list[int] | None:
    value = context.value(op.inputs[position]) if position < len(op.inputs) else None
    return value.ravel().tolist() if value is not None and value.dtype.kind == "i" else None


def _same_layout(source: TensorId, result: TensorId, context: Context) -> bool:
    """Whether two tensors of equal size have the same shape, given at most one dynamic axis."""
    shape = reshape_target(context.shapes.of(source))
    is_same = shape is not None and shape == context.shapes.of(result)
    return is_same or context.shapes.alike(source, result)


def _order(op: Op, context: Context) -> list[int] | None:
    axes = _integers(op, 1, context)
    if axes is None:
        return None
    order = [axis + len(axes) if axis < 0 else axis for axis in axes]
    return order if sorted(order) == list(range(len(order))) else None


def _reshapes_nothing(op: Op, context: Context) -> bool:
    return _same_layout(op.present_inputs[0], op.outputs[0], context)


def _repeats_nothing(op: Op, context: Context) -> bool:
    shape = context.shapes.static(op.present_inputs[0])
    return shape is not None and shape == context.shapes.static(op.outputs[0])


def _transposes_nothing(op: Op, context: Context) -> bool:
    return (order := _order(op, context)) is not None and order == sorted(order)


def _casts_nothing(op: Op, context: Context) -> bool:
    source, result = map(context.editor.tensor, (op.present_inputs[0], op.outputs[0]))
    return source.type == result.type


def _pads_nothing(op: Op, context: Context) -> bool:
    return (amounts := _integers(op, 1, context)) is not None and not any(amounts)


def _slices_nothing(op: Op, context: Context) -> bool:
    begin, sizes = _integers(op, 1, context), _integers(op, 2, context)
    if begin is None or sizes is None or any(begin):
        return False
    shape = context.shapes.of(op.present_inputs[0]) or (-1,) * len(sizes)
    return all(size in (-1, whole) for size, whole in zip(sizes, shape, strict=True))


def _strides_over_all(op: Op, context: Context) -> bool:
    begin, end, strides = (_integers(op, position, context) for position in (1, 2, 3))
    if begin is None or end is None or strides is None or min(strides, default=1) < 1:
        return False
    if _repeats_nothing(op, context):
        return True
    shape, options = context.shapes.of(op.present_inputs[0]), op.options
    if shape is None or any(options[f"{m}_mask"] for m in ("ellipsis", "new_axis", "shrink_axis")):
        return False
    return all(
        stride == 1
        and (first == 0 or options["begin_mask"] >> axis & 1)
        and (0 <= shape[axis] <= last or options["end_mask"] >> axis & 1)
        for axis, (first, last, stride) in enumerate(zip(begin, end, strides, strict=True))
    )


def _joins_nothing(op: Op, context: Context) -> bool:
    has_axes = bool(context.editor.tensor(op.present_inputs[0]).shape)  # a scalar would gain one
    return len(op.inputs) == 1 and op.activation == "NONE" and has_axes


_IDENTITIES: dict[str, tuple[Callable[[Op, Context], bool], str]] = {
    **dict.fromkeys(
        ("RESHAPE", "SQUEEZE"), (_reshapes_nothing, "its input has that shape already")
    ),
    **dict.fromkeys(("BROADCAST_TO", "TILE"), (_repeats_nothing, "it repeats nothing")),
    **dict.fromkeys(("PAD", "PADV2", "MIRROR_PAD"), (_pads_nothing, "it pads by nothing")),
    "TRANSPOSE": (_transposes_nothing, "it keeps the order of the axes"),
    "CAST": (_casts_nothing, "its input has that type already"),
    "SLICE": (_slices_nothing, "it takes all of its input"),
    "STRIDED_SLICE": (_strides_over_all, "it takes all of its input"),
    "CONCATENATION": (_joins_nothing, "it has only one input"),
}


def _has_one_result(op: Op) -> bool:
    return len(op.outputs) == 1 and bool(op.inputs) and op.inputs[0] is not None


def drop_identity(op: Op, context: Context) -> Fold | Declined | None:
    if op.code not in _IDENTITIES or not _has_one_result(op):
        return None
    is_identity, reason = _IDENTITIES[op.code]
    if not is_identity(op, context):
        return None
    return as_no_op(op, op.present_inputs[0], context, f"{op.name} changes nothing", reason)


def _bypassable_producer(op: Op, codes: Container[str], context: Context) -> Op | None:
    """The op that feeds this one, if both are of these kinds and it can be bypassed."""
    if op.code not in codes or not _has_one_result(op):
        return None
    editor = context.editor
    inner = editor.producer(op.present_inputs[0])
    if not (inner and inner.code in codes and _has_one_result(inner)) or editor.effects(inner):
        return None
    ends = editor.tensor(inner.present_inputs[0]), editor.tensor(inner.outputs[0])
    return inner if encoded_alike(*ends) and inner.id not in context.shapes.failures else None


def join_reshapes(op: Op, context: Context) -> Fold | Declined | None:
    if not (inner := _bypassable_producer(op, RESHAPE_OPS, context)):
        return None
    source, result, pair = inner.present_inputs[0], op.outputs[0], f"{inner.name} and {op.name}"
    if _same_layout(source, result, context):
        undone = as_no_op(op, source, context, f"{pair} cancel", f"it undoes {inner.label}")
        if isinstance(undone, Fold):
            return undone
    if context.editor.uses(inner.outputs[0]) > 1:
        return None
    patch = Fold(op, Rule.NO_OP, f"{pair} become one", f"it can do the work of {inner.label} too")
    if op.code == "RESHAPE":
        return replace(patch, ops={op.id: [replace(op, inputs=(source, *op.inputs[1:]))]})
    shape = reshape_target(context.shapes.of(result))
    is_computed = not all(map(context.editor.is_constant, inner.present_inputs[1:]))
    if shape is None or (is_computed and -1 in shape):
        return Declined(
            op, f"it follows a {inner.name}, but {context.shapes.why_not_static(result)}"
        )
    joined, sizes = shaping_op("RESHAPE", op.id, source, result, shape, context)
    return replace(patch, tensors=(sizes,), ops={op.id: [joined]})


def join_transposes(op: Op, context: Context) -> Fold | Declined | None:
    if not (inner := _bypassable_producer(op, ("TRANSPOSE",), context)):
        return None
    first, second = _order(inner, context), _order(op, context)
    if first is None or second is None or len(first) != len(second):
        return None
    source, order = inner.present_inputs[0], tuple(first[axis] for axis in second)
    if list(order) == sorted(order):
        undone = as_no_op(op, source, context, "Two TRANSPOSEs cancel", f"it undoes {inner.label}")
        if isinstance(undone, Fold):
            return undone
    if context.editor.uses(inner.outputs[0]) > 1:
        return None
    axes = context.integers(op.outputs[0], "order", order)
    reason = f"it can do the work of {inner.label} too"
    patch = Fold(op, Rule.NO_OP, "Two TRANSPOSEs become one", reason)
    return replace(patch, tensors=[axes], ops={op.id: [replace(op, inputs=(source, axes.id))]})
