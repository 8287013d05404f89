"""Ops whose output element depends on one element of each input."""

import operator
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from opscope.engine.kernels.requantize import Alignment, Stages

from .explanation import Derivation, spell
from .floats import add_unquantized_result
from .rounding import (
    add_clamp,
    add_requantization,
    add_rescale,
    add_zero_point,
    quotient,
    scale_text,
    shifted_right,
    signed,
)
from .subject import Subject, real_value

BINARY: Mapping[str, tuple[str, Callable[[Any, Any], Any]]] = {
    "ADD": ("{} + {}", operator.add),
    "SUB": ("{} − {}", operator.sub),
    "MUL": ("{} × {}", operator.mul),
    "SQUARED_DIFFERENCE": ("({} − {})²", lambda a, b: (a - b) * (a - b)),
}
FUNCTIONS = (
    "ABS ADD_N ATAN2 CAST CEIL COS DIV ELU EQUAL EXP FLOOR FLOOR_DIV FLOOR_MOD GELU GREATER "
    "GREATER_EQUAL HARD_SWISH LEAKY_RELU LESS LESS_EQUAL LOG LOGICAL_AND LOGICAL_NOT LOGICAL_OR "
    "LOGISTIC NEG NOT_EQUAL POW PRELU RELU RELU6 RELU_0_TO_1 RELU_N1_TO_1 ROUND RSQRT SIGN SIN "
    "SQRT SQUARE TANH"
)


def add_input(d: Derivation, s: Subject, position: int) -> Any:
    value, element = s.read(position)
    real = real_value(s.input(position), value)
    title = f"Input {position}" if len(s.inputs) > 1 else "Input"
    working = "" if real is None else f"stands for {spell(real)}"
    d.add(f"input{position}", title, value, working, element=element)
    return value


def derive_binary(s: Subject) -> Derivation:
    d, (formula, combine), stages = Derivation(), BINARY[s.op.code], s.stages
    if stages and s.plan.alignments:
        _derive_aligned(d, s, stages, formula)
        return d
    a, b = add_input(d, s, 0), add_input(d, s, 1)
    if stages:
        _derive_narrowing(d, s, stages, int(a), int(b))
    elif s.output.dtype.kind == "c":
        d.add("result", "Result", s.value, formula.format(f"({spell(a)})", f"({spell(b)})"))
    else:
        exact = combine(a.item(), b.item())
        d.add("total", "Exactly", exact, formula.format(spell(a), signed(b)))
        add_unquantized_result(d, s, exact)
    return d


def _derive_aligned(d: Derivation, s: Subject, stages: Stages, formula: str) -> None:
    alignments, output_scale = s.plan.alignments, scale_text(s.output.scale)
    scales = [s.input(position).scale for position in (0, 1)]
    common = f"(2 × {scale_text(max(scales))})"
    a, b = (
        _add_alignment(d, s, at, alignments[at], f"{scale_text(scales[at])} / {common}")
        for at in (0, 1)
    )
    accumulator = stages.accumulator[s.index]
    d.add("accumulator", "Accumulator", accumulator, formula.format(a, signed(b)))
    if stages.rescale is None:
        d.add("unclamped", "Before the clamp", accumulator, "the scales are powers of two")
        add_clamp(d, s, stages)
    elif s.op.code == "MUL":
        ratio = f"{scale_text(scales[0])} × {scale_text(scales[1])} / {output_scale}"
        add_requantization(d, s, stages, f"{ratio}: input scales / output scale")
    else:
        shift = alignments[0].shift
        if s.op.code == "SQUARED_DIFFERENCE":
            common, shift = f"{common}²", 2 * shift
        ratio = f"{common} / (2^{shift} × {output_scale})"
        add_requantization(d, s, stages, f"{ratio}: from the common scale to the output's")


def _add_alignment(d: Derivation, s: Subject, at: int, alignment: Alignment, ratio: str) -> int:
    stored = add_input(d, s, at)
    shifted, shift = alignment.shifted(np.atleast_1d(stored)), alignment.shift
    key, title = f"input{at}", f"Input {at}"
    d.add(f"{key}_zero_point", f"{title}: zero point", alignment.zero_point)
    centred = f"{stored} − {signed(alignment.zero_point)}"
    if shift:
        d.add(f"{key}_left_shift", f"{title}: left shift", shift)
    working = f"({centred}) × 2^{shift}" if shift > 0 else centred
    working = shifted_right(int(stored), -shift) if shift < 0 else working
    d.add(f"{key}_steps", f"{title}: steps", shifted[0], working)
    if alignment.rescale:
        return add_rescale(d, alignment.rescale, shifted, 0, f"{ratio}: to a common scale", at)
    return int(shifted[0])


def _derive_narrowing(d: Derivation, s: Subject, stages: Stages, a: int, b: int) -> None:
    """MUL from int16 to 8 bits, which ignores the scales."""
    product, unclamped = int(stages.accumulator[s.index]), int(stages.unclamped[s.index])
    working = f"{a} × {signed(b)} / 2^15 = {quotient(a * b, 2**15)}, halves up"
    d.add("accumulator", "First rounding", product, working)
    steps = unclamped - s.output.zero_point
    d.add("rescaled", "Second rounding", steps, shifted_right(product, 8))
    add_zero_point(d, steps, s.output.zero_point, unclamped)
    add_clamp(d, s, stages)


def derive_function(s: Subject) -> Derivation:
    """Shows the arguments and the result. Quantized ops that only rescale also show their steps."""
    d, stages = Derivation(), s.stages
    if stages and stages.rescale and s.op.code.startswith("RELU"):
        _derive_rescaled(d, s, stages)
        return d
    arguments = [add_input(d, s, position) for position in range(len(s.inputs))]
    working = f"{s.op.name}({', '.join(map(spell, arguments))})"
    if stages:
        d.add("unclamped", "Before the clamp", stages.unclamped[s.index], working)
        add_clamp(d, s, stages)
        d.notes.append(f"The steps inside a quantized {s.op.name} are not shown.")
    else:
        working += f", then {s.op.activation}" * (s.op.activation != "NONE")
        is_fault = s.output.type.is_float and not np.isfinite(s.value)
        d.add("result", "Result", s.value, working, warns=is_fault)
    return d


def _derive_rescaled(d: Derivation, s: Subject, stages: Stages) -> None:
    x, stored = s.input(0), add_input(d, s, 0)
    d.add("input_zero_point", "Input zero point", x.zero_point)
    working = f"{stored} − {signed(x.zero_point)}"
    d.add("accumulator", "Steps", stages.accumulator[s.index], working)
    ratio = f"{scale_text(x.scale)} / {scale_text(s.output.scale)}: input / output scale"
    add_requantization(d, s, stages, ratio)


def derive_quantize(s: Subject) -> Derivation:
    d, stages = Derivation(), s.stages
    assert stages
    if stages.rescale:
        _derive_rescaled(d, s, stages)
        return d
    x, (scale, zero_point) = add_input(d, s, 0), s.parameters(s.output)
    d.add("output_scale", "Output scale", scale)
    d.add("scaled", "Scaled", x / scale, f"{spell(x)} / {spell(scale)}, in float32")
    steps, fits = int(stages.accumulator[s.index]), abs(x / scale) < 2**31
    working = "halves away from zero" if fits else "it does not fit 32 bits: this is what x86 gives"
    d.add("rescaled", "Rounded", steps, working, warns=not fits)
    add_zero_point(d, steps, zero_point, int(stages.unclamped[s.index]))
    add_clamp(d, s, stages)
    return d


def derive_dequantize(s: Subject) -> Derivation:
    d, x = Derivation(), s.input(0)
    if x.tensor.blocks:
        raise s.refusal("its input has a scale for each block")
    stored, working = add_input(d, s, 0), f"widened from {x.type}"
    if x.is_quantized:
        scale, zero_point = s.parameters(x)
        d.add("input_zero_point", "Input zero point", zero_point)
        d.add("input_scale", "Input scale", scale)
        working = f"{spell(scale)} × ({stored} − {signed(zero_point)}), in float32"
    d.add("result", "Result", s.value, working)
    return d
