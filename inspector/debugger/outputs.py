"""A model's outputs at the cursor, and how an edit changed them."""

from dataclasses import dataclass

import numpy as np

from opscope.engine.model import Array, Tensor, describe_shape
from opscope.inspector.inputs import ClassScore, class_output, top_classes
from opscope.inspector.measures.differences import gap_between
from opscope.inspector.text.numbers import as_numbers, finite_span, format_element, format_number

from . import Debugger

_MOST_LISTED = 4


@dataclass(frozen=True)
class Output:
    tensor: Tensor
    summary: str | None = None  # None: not computed yet
    is_finite: bool = True
    top: tuple[ClassScore, ...] = ()
    first_scores: tuple[float, ...] = ()  # what the unedited run gave the classes in `top`
    change: str = ""  # against the unedited run


def describe_outputs(debugger: Debugger) -> list[Output]:
    return [_describe(debugger, debugger.model.tensor(id)) for id in debugger.run.graph.outputs]


def _describe(debugger: Debugger, tensor: Tensor) -> Output:
    model, original, stored = debugger.model, debugger.original, debugger.value(tensor.id)
    if stored is None:
        return Output(tensor)
    real = model.dequantize(tensor.id, stored)
    is_finite = bool(np.isfinite(as_numbers(real)).all())
    scores_output = class_output(model, debugger.subgraph, assume=bool(debugger.labels))
    has_classes = tensor is scores_output and is_finite
    top = top_classes(real, debugger.labels) if has_classes and debugger.labels else ()
    first = original.latest_value(tensor.id) if original else None
    if first is None:
        return Output(tensor, _summary(real, has_classes), is_finite, top)
    first = model.dequantize(tensor.id, first)
    scores = [float(first.flat[best.index]) for best in top] if first.shape == real.shape else []
    change = _change(first, real)
    return Output(tensor, _summary(real, has_classes), is_finite, top, tuple(scores), change)


def _summary(real: Array, has_classes: bool) -> str:
    if real.size <= _MOST_LISTED:
        return ", ".join(format_element(element, 5) for element in real.flat) or "empty"
    if real.dtype.kind == "S":
        return f"{real.size:,} strings"
    numbers = as_numbers(real)
    span, faulty = finite_span(numbers), np.count_nonzero(~np.isfinite(numbers))
    parts = [" to ".join(format_number(end, 4) for end in span)] if span else []
    if faulty:
        parts.append(f"{faulty:,} NaN or infinite")
    elif has_classes:
        parts.append(f"largest at {int(numbers.argmax())}")
    return ", ".join(parts)


def _change(first: Array, now: Array) -> str:
    if first.shape != now.shape:
        return f"The shape was {describe_shape(first.shape)}"
    differing, largest, _ = gap_between(first, now)
    if not differing:
        return "The edit changed nothing here"
    words = f"{differing:,} of {now.size:,} changed"
    has_size = np.isfinite(largest) and now.dtype.kind != "b"
    return f"{words}, by up to {largest:.4g}" if has_size else words
