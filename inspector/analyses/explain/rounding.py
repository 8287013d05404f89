"""From an accumulator to the stored result: each rounding, the zero point and the clamp."""

from fractions import Fraction
from typing import Any

import numpy as np

from opscope.engine.kernels.fixed_point import Rescale, Rounding, round_away
from opscope.engine.kernels.requantize import Stages
from opscope.engine.model import Array
from opscope.inspector.measures.clipping import implied_activation

from .explanation import Derivation, spell
from .subject import Subject

_DECIMALS = 4


def signed(value: Any) -> str:
    """Puts a negative number in parentheses, so that it can follow an operator."""
    text = spell(value)
    return f"({text})" if text.startswith("-") else text


def quotient(numerator: int, denominator: int) -> str:
    """Truncates the quotient, because a rounded 2.49999 would look like a tie."""
    scaled = abs(Fraction(numerator, denominator)) * 10**_DECIMALS
    whole, decimals = divmod(int(scaled), 10**_DECIMALS)
    text = f"{'-' * (numerator < 0)}{whole}.{decimals:0{_DECIMALS}}"
    return f"{text}…" if scaled.denominator > 1 else text.rstrip("0").rstrip(".")


def shifted_right(value: int, bits: int) -> str:
    return f"{value} / 2^{bits} = {quotient(value, 2**bits)}, halves away from zero"


def add_rescale(
    d: Derivation,
    rescale: Rescale,
    row: Array,
    channel: int,
    ratio: str,
    position: int | None = None,
) -> int:
    """`row` is the accumulators along the last axis; `position` names an input that is rescaled."""

    def add(key: str, title: str, value: Any, working: str, warns: bool = False) -> None:
        if position is not None:
            key, title = f"input{position}_{key}", f"Input {position}: {title.lower()}"
        d.add(key, title, value, working, warns=warns)

    def pick(values: Array) -> Any:
        return np.broadcast_to(values, row.shape)[channel].item()

    value, real = pick(row), pick(rescale.real)
    multiplier, shift = pick(rescale.multiplier), pick(rescale.shift)
    *between, result = map(pick, rescale.steps(row))
    add("real_multiplier", "Real multiplier", real, ratio)
    if rescale.rounding is Rounding.REAL:
        add("scaled", "Scaled", between[0], f"{value} × {spell(real)}, in double")
        add("rescaled", "Rounded", result, "halves away from zero; LiteRT has no fixed point here")
        return int(result)
    add("multiplier", "Integer multiplier", multiplier, "real ≈ multiplier × 2^(shift − 31)")
    add("shift", "Shift", shift, "positive is left")
    if rescale.rounding is Rounding.DOUBLE:
        shifted, high = between
        if shift > 0 or shifted != value:
            wraps = shifted != value << max(shift, 0)
            working = f"{value} × 2^{max(shift, 0)}{', wrapped to 32 bits' * wraps}"
            add("shifted", "Shifted left", shifted, working, wraps)
        exact = quotient(shifted * multiplier, 2**31)
        working = f"{shifted} × {multiplier} / 2^31 = {exact}, halves up"
        add("high_multiply", "First rounding", high, working)
        working = shifted_right(high, -shift) if shift < 0 else "there is no shift to the right"
        add("rescaled", "Second rounding", result, working)
        return int(result)
    bits = 31 - shift
    if rescale.rounding is Rounding.WIDE:
        multiplier, bits = pick(rescale.short_multiplier), 15 - shift
        add("short_multiplier", "16-bit multiplier", multiplier, "multiplier / 2^16, rounded")
    exact = quotient(between[0] << max(-bits, 0), 2 ** max(bits, 0))
    working = f"{value} × {multiplier} / 2^{bits} = {exact}, halves up"
    add("rescaled", "Rounded once", result, working)
    return int(result)


def add_requantization(d: Derivation, s: Subject, stages: Stages, ratio: str) -> None:
    """Adds the steps after the accumulator. `ratio` says how the real multiplier is computed."""
    assert stages.rescale
    *leading, channel = s.index or (0,)
    row = np.atleast_1d(stages.accumulator[tuple(leading)])
    unclamped, accumulator = int(stages.unclamped[s.index]), int(row[channel])
    if stages.rescale(row)[channel] + s.output.zero_point != unclamped:
        row = row.astype(np.int32).astype(np.int64)
        working = "the sum does not fit the 32 bits that the target adds in"
        d.add("wrapped", "Overflowed", row[channel], working, warns=True)
    rescaled = add_rescale(d, stages.rescale, row, channel, ratio)
    add_zero_point(d, rescaled, s.output.zero_point, unclamped)
    add_clamp(d, s, stages)
    exact = accumulator * float(np.broadcast_to(stages.rescale.real, row.shape)[channel])
    nearest = round_away(np.float64(exact)) + s.output.zero_point
    if (other := stages.clamp(nearest).item()) != s.value and row[channel] == accumulator:
        d.notes.append(
            f"Scaled exactly, the accumulator is {spell(exact)}; rounding that would store {other}."
        )


def add_zero_point(d: Derivation, steps: int, zero_point: int, unclamped: int) -> None:
    d.add("output_zero_point", "Output zero point", zero_point)
    d.add("unclamped", "Before the clamp", unclamped, f"{steps} + {signed(zero_point)}")


def add_clamp(d: Derivation, s: Subject, stages: Stages) -> None:
    clamp, unclamped = stages.clamp, int(stages.unclamped[s.index])
    (low, high), result = clamp.limits, clamp(np.asarray(unclamped)).item()
    name = s.op.code if s.op.code.startswith("RELU") else s.op.activation
    by_activation = clamp.activation[0] >= low, clamp.activation[1] <= high
    if implied := implied_activation(s.op, s.output.tensor):
        name, by_activation = f"the {implied} that the range implies", (True, implied == "RELU6")
    causes = [name if by else f"the end of {s.output.type}" for by in by_activation]
    d.add("clamp_low", "Lowest allowed", low, causes[0])
    d.add("clamp_high", "Highest allowed", high, causes[1])
    if result == unclamped:
        d.add("result", "Result", result, "within the limits")
        return
    is_too_high = unclamped > result
    working = f"clamped by {abs(unclamped - result)} to {causes[is_too_high]}"
    if by_activation[is_too_high]:
        working = f"{abs(unclamped - result)} cut off by {causes[is_too_high]}"
    d.add("result", "Result", result, working, warns=not by_activation[is_too_high])


def scale_text(scale: Any) -> str:
    return spell(np.float32(scale))
