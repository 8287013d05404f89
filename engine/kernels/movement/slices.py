"""Reading and writing a box of a tensor. Results are copies, so that they keep nothing alive."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from opscope.engine.errors import KernelError
from opscope.engine.kernels.kernel import Kernel, Plan
from opscope.engine.kernels.view import Operand, OpView, expect_same_type
from opscope.engine.model import Array, Shape

from .operands import INDEX_TYPES, integers, moved_inputs, possible_shape

_EMPTY_ELLIPSIS = (
    "The ellipsis stands for no axis. Unlike TensorFlow, LiteRT gives it one all the same, "
    "and ignores the last entry of the slice."
)


def _slicing(spans: Sequence[range], shape: Shape) -> Plan:
    # A slice would read the stop -1, which is before the first element, as the last.
    box = tuple(
        slice(span.start, None if span.stop < 0 else span.stop, span.step) if span else slice(0)
        for span in spans
    )
    return Plan((possible_shape(shape),), lambda x, *_: x[(*box, ...)].copy().reshape(shape))


def _prepare_slice(op: OpView) -> Plan:
    x, begin, size = moved_inputs(op, 3)
    starts, lengths = integers(begin, x.rank), integers(size, x.rank)
    spans = []
    for start, length, whole in zip(starts, lengths, x.shape, strict=True):
        stop = whole if length == -1 else start + length
        if not 0 <= start <= stop <= whole:
            raise KernelError(f"the size {list(lengths)} at {list(starts)} does not fit in {x}")
        spans.append(range(start, stop))
    return _slicing(spans, tuple(map(len, spans)))


def _has_bit(op: OpView, mask: str, entry: int) -> bool:
    return bool(op.options[f"{mask}_mask"] >> entry & 1)


def _span(op: OpView, entry: int, size: int, begin: int, end: int, stride: int) -> range:
    if not stride:
        raise KernelError(f"its stride {entry} is 0")
    start = slice(None if _has_bit(op, "begin", entry) else begin, None, stride).indices(size)[0]
    if _has_bit(op, "shrink_axis", entry):
        if not 0 <= start < size:
            raise KernelError(f"the index {begin} is out of range for an axis of size {size}")
        return range(start, start + 1)
    end += start if op.options["offset"] else 0
    stop = slice(None, None if _has_bit(op, "end", entry) else end, stride).indices(size)[1]
    return range(start, stop, stride)


def _axes_under_ellipsis(op: OpView, x: Operand, entries: int) -> int:
    ellipses = [entry for entry in range(entries) if _has_bit(op, "ellipsis", entry)]
    if len(ellipses) > 1:
        raise KernelError("it has more than one ellipsis")
    named = sum(e not in ellipses and not _has_bit(op, "new_axis", e) for e in range(entries))
    if named > x.rank:
        raise KernelError(f"it slices {named} axes of {x}")
    return x.rank - named


def _has_inner_ellipsis(op: OpView, entries: int) -> bool:
    inner = any(_has_bit(op, "ellipsis", entry) for entry in range(entries - 1))
    return inner and not _has_bit(op, "new_axis", entries - 1)


def _prepare_strided_slice(op: OpView) -> Plan:
    x, *bounds = moved_inputs(op, 4)
    count = bounds[0].size
    unnamed = _axes_under_ellipsis(op, x, count)
    entries, note = list(zip(*(integers(bound, count) for bound in bounds), strict=True)), ""
    if not unnamed and _has_inner_ellipsis(op, count):
        entries, unnamed, note = entries[:-1], 1, _EMPTY_ELLIPSIS
    spans: list[range] = []
    shape: list[int] = []
    for entry, numbers in enumerate(entries):
        if _has_bit(op, "ellipsis", entry):
            whole = x.shape[len(spans) : len(spans) + unnamed]
            spans += map(range, whole)
            shape += whole
        elif _has_bit(op, "new_axis", entry):
            shape.append(1)
        else:
            spans.append(_span(op, entry, x.shape[len(spans)], *numbers))
            if not _has_bit(op, "shrink_axis", entry):
                shape.append(len(spans[-1]))
    return replace(_slicing(spans, (*shape, *x.shape[len(spans) :])), note=note)


def _prepare_update(op: OpView) -> Plan:
    x, update, begin = moved_inputs(op, 3)
    expect_same_type(x, update)
    begin.expect_type(*INDEX_TYPES)
    begin.expect_size(x.rank)
    if update.rank != x.rank or np.greater(update.shape, x.shape).any():
        raise KernelError(f"{update} does not fit in {x}")

    def compute(x: Array, update: Array, begin: Array) -> Array:
        starts = begin.ravel().clip(0, np.subtract(x.shape, update.shape))
        result = x.astype(np.result_type(x, update))  # strings may get longer
        result[tuple(map(slice, starts, starts + update.shape))] = update
        return result

    return Plan((x.shape,), compute)


KERNELS = (
    Kernel("SLICE", _prepare_slice),
    Kernel("STRIDED_SLICE", _prepare_strided_slice),
    Kernel("DYNAMIC_UPDATE_SLICE", _prepare_update),
)
