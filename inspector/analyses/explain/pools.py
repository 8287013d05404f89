"""Pools and reductions: many elements of one input become one."""

from dataclasses import replace
from math import sqrt

import numpy as np

from opscope.engine.kernels.elementwise.reductions import Reduction
from opscope.engine.kernels.requantize import Stages
from opscope.engine.kernels.windows import Windows

from .explanation import Derivation, Terms, spell
from .floats import add_unquantized_result, describe_count, note_non_finite
from .rounding import add_clamp, add_requantization, quotient, scale_text, signed
from .subject import Subject, grid, window

SUMS = "AVERAGE_POOL_2D L2_POOL_2D MEAN SUM"
EXTREMES = "MAX_POOL_2D REDUCE_MAX REDUCE_MIN"


def _terms(s: Subject) -> Terms:
    x = s.input(0)
    if not x.size:
        raise s.refusal("its input is empty")
    if s.plan.windows or s.op.code.endswith("POOL_2D"):
        windows = s.plan.windows or Windows.from_options(s.op.options, x.shape)
        return window(x, grid(s.index[:1], *windows.positions(s.index), s.index[-1:]))
    axes, places = Reduction(s.view).axes, list(s.index)
    if not s.op.options["keep_dims"]:
        for axis in axes:
            places.insert(axis, 0)
    spans = (range(x.shape[axis]) if axis in axes else [at] for axis, at in enumerate(places))
    return window(x, grid(*spans))


def derive_sum(s: Subject) -> Derivation:
    terms, code = _terms(s), s.op.code
    d, values = Derivation(terms=terms), terms.columns["input"][terms.inside]
    values = values.astype(np.float64 if s.output.type.is_float else object)
    squares = code == "L2_POOL_2D"
    total, count = np.asarray((values**2 if squares else values).sum()).item(), len(values)
    d.add("sum", "Sum of squares" if squares else "Sum", total, describe_count(terms, "input"))
    if code != "SUM" or s.stages:
        d.add("count", "Count", count, "padding does not count" * (count < len(terms)))
    if s.stages:
        add_steps = _add_rescaled_sum if s.stages.rescale else _add_average
        add_steps(d, s, s.stages, total, count)
        return d
    if code != "SUM":
        total = _add_mean(d, total, count)
    if squares:
        total = sqrt(total)
        d.add("root", "Square root", total)
    add_unquantized_result(d, s, total)
    note_non_finite(d, terms)
    return d


def _add_mean(d: Derivation, total: float, count: int) -> float:
    mean, working = total / count, f"{spell(total)} / {count}"
    if isinstance(total, int):
        mean = abs(total) // count * (-1 if total < 0 else 1)
        working += f" = {quotient(total, count)}, towards zero"
    d.add("mean", "Mean", mean, working)
    return mean


def _add_average(d: Derivation, s: Subject, stages: Stages, total: int, count: int) -> None:
    working = f"{total} / {count} = {quotient(total, count)}, halves away from zero"
    d.add("unclamped", "Rounded mean", stages.unclamped[s.index], working)
    add_clamp(d, s, stages)
    _note_ignored_scales(d, s)


def _add_rescaled_sum(d: Derivation, s: Subject, stages: Stages, total: int, count: int) -> None:
    x = s.input(0)
    d.add("input_zero_point", "Input zero point", x.zero_point)
    working = f"{total} − {count} × {signed(x.zero_point)}"
    d.add("accumulator", "Accumulator", stages.accumulator[s.index], working)
    ratio, meaning = f"{scale_text(x.scale)} / {scale_text(s.output.scale)}", "input / output scale"
    if s.op.code == "MEAN":
        ratio, meaning = f"{ratio} / {count}", f"{meaning} / count, divided in integers"
    add_requantization(d, s, stages, f"{ratio}: {meaning}")


def _note_ignored_scales(d: Derivation, s: Subject) -> None:
    x, output = s.input(0), s.view.outputs[0]
    if x.is_quantized and x.tensor.quantization != output.tensor.quantization:
        d.notes.append("The output's quantization differs from the input's; this op ignores that.")


def derive_extreme(s: Subject) -> Derivation:
    terms, is_least = _terms(s), s.op.code == "REDUCE_MIN"
    rows = np.flatnonzero(terms.inside)
    values = terms.columns["input"][rows]
    best = (np.fmin if is_least else np.fmax).reduce(values)
    if s.value != s.value:  # When a whole tensor is reduced, a NaN in the first element is kept.
        return _chosen(s, terms, int(rows[np.argmax(values != values)]), "First")
    row = int(rows[np.argmax(values == best)])
    return _chosen(s, terms, row, "Smallest" if is_least else "Largest")


def derive_argmax_pool(s: Subject) -> Derivation:
    """The kernel's second output says which element it took."""
    terms, x, position = _terms(s), s.input(0), s.outputs[1][s.index]
    if s.outputs[1].dtype.kind == "f":
        row, working = int(position), "its place in the window, row by row, plus 0.1"
    else:
        flat = terms.indices[:, 1:] @ np.array([x.shape[2] * x.shape[3], x.shape[3], 1])
        batch, within = divmod(int(position), x.size // x.shape[0])
        row = int(np.argmax((flat == within) & terms.inside))
        _, down, across, channel = terms.indices[row]
        _, height, width, channels = x.shape
        rows = f"({batch} × {height} + {down})" if batch else str(down)
        working = f"({rows} × {width} + {across}) × {channels} + {channel}"
    d = _chosen(s, terms, row, "Largest")
    if s.position:
        d.steps.pop()
        d.add("result", "Its position", s.value, working)
    return d


def _chosen(s: Subject, terms: Terms, row: int, title: str) -> Derivation:
    d = Derivation(terms=replace(terms, chosen=row), source=terms.element(row))
    values, value = terms.columns["input"], terms.cell(row, "input")
    working = f"of {describe_count(terms, 'input')}"
    if (ties := int(np.count_nonzero((values == value) & terms.inside))) > 1:
        working += f"; the first of {ties:,} equal ones"
    if d.source:
        d.add("chosen", title, value, working, element=d.source)
    if (value is not None and value.tobytes() == s.value.tobytes()) or value == s.value:
        d.add("result", "Result", s.value, "copied")
    elif value is not None and np.isfinite(value):
        d.add("result", "Result", s.value, "limited by the activation")
    else:
        d.add("result", "Result", s.value, "the kernel gives its limit for this", warns=True)
    note_non_finite(d, terms)
    _note_ignored_scales(d, s)
    return d
