"""What is the matter with one op, and what to do about it."""

from typing import Literal

from opscope.engine.remedy import Message, remedies_of
from opscope.inspector.measures.differences import DifferingElement, Verdict
from opscope.inspector.text.numbers import format_index, format_number, format_share
from opscope.inspector.text.remedies import REPAIR
from opscope.inspector.text.units import decibels

from .blame import has_loose_range
from .channels import ChannelBalance
from .rows import GRAVE_DB, NOTABLE_DB, UNEVEN_CHANNELS, ComparedTensor

Level = Literal["good", "warning", "error", "muted"]

_LONGEST_NAME = 48


def level(row: ComparedTensor) -> Level:
    """How much attention the op deserves."""
    if not row.is_checked or row.reference_is_zero or row.verdict is Verdict.NOT_CHECKED:
        return "muted"
    if row.verdict:
        return "error" if row.verdict is Verdict.DIFFERENT else "good"
    if row.harm_db < GRAVE_DB or row.is_unexpected:
        return "error"
    return "warning" if row.harm_db < NOTABLE_DB else "good"


def distance(row: ComparedTensor, size: float) -> str:
    """A difference, in steps where the tensor has them."""
    if size and row.codec.scale:
        return f"{size:,.0f} step{'s' * (size != 1)}"
    return format_number(size, 3)


def place_of(element: DifferingElement) -> str:
    """The subject's value, then the reference's."""
    return f"at {format_index(element.at)}: {element.subject:.9g} against {element.reference:.9g}"


def cause_phrase(row: ComparedTensor) -> str:
    """`from clipping 3.1% of its values`"""
    if row.range_follower:
        return f"from rounding in {row.range_follower.label}, which inherits its range"
    if row.cause == "clipping" and row.causes and row.causes.clipped:
        return f"from clipping {format_share(row.causes.clipped, row.local.count)} of its values"
    if row.cause == "arithmetic" and row.causes and row.causes.is_rewritten:
        return "because it computes something else"
    if row.cause in ("weights", "arithmetic"):
        return f"from its {row.cause}"
    return f"from {row.cause}"


def diagnosis(row: ComparedTensor) -> Message:
    parts: list[str] = []
    if row.unchecked:
        parts.append(f"Not checked{' on every sample' * row.is_checked}: {row.unchecked}.")
    if row.differences and row.element:
        found = row.differences
        parts.append(
            f"{found.count:,} of {row.local.count:,} values differ, by up to "
            f"{distance(row, found.largest)}; the first"
            f"{' beyond rounding' * (row.verdict is Verdict.DIFFERENT)} is {place_of(row.element)}."
        )
    elif row.cause and not row.reference_is_zero:
        finding, advice = _explain_cause(row)
        parts += [finding] if level(row) == "good" else [finding, advice]
    elif row.is_checked and not row.local.noise:
        parts.append("Given the same inputs, it gives the same values as the reference.")
    return Message(" ".join(filter(None, [*parts, row.remark])), *remedies_of(*parts))


def _explain_cause(row: ComparedTensor) -> tuple[str, str]:
    """What was found, and what to try."""
    if row.cause == UNEVEN_CHANNELS and row.channels:
        return _explain_channels(row.channels)
    if row.cause == "weights":
        return _explain_weights(row)
    if row.cause != "arithmetic":
        return _explain_range(row)
    if row.is_full_precision and not row.is_unexpected:
        return "Only float rounding differs.", ""
    is_rewritten = row.causes and row.causes.is_rewritten
    found = "It computes something else" if is_rewritten else "It misses the nearest stored value"
    return f"{found}{', and its weights are not the reason' * bool(row.constants)}.", ""


def _explain_channels(channels: ChannelBalance) -> tuple[str, str]:
    least, most = (format_number(peak, 3) for peak in channels.input_span)
    return (
        f"The channels of its input, tensor {channels.input.id.index}, peak between {least} and "
        f"{most} but share one scale, and the small ones have the large weights.",
        Message(f"Equalizing them should gain about {channels.gain_db:.0f} dB here.", REPAIR),
    )


def _explain_weights(row: ComparedTensor) -> tuple[str, str]:
    if not row.constants:
        return "", ""
    tensor, snr = min(row.constants, key=lambda constant: constant[1])
    name = tensor.label if len(tensor.name) <= _LONGEST_NAME else f"tensor {tensor.id.index}"
    found = f"Its least exact constant, at {decibels(snr)}, is {name}."
    if tensor.type.is_float and tensor.type.bits >= 32:
        return found, "Check that both files come from the same trained weights."
    if tensor.type.bits < 8:
        return found, Message("Give these weights more bits.", REPAIR)
    if tensor.quantization and not tensor.quantization.per_axis and len(tensor.shape) > 1:
        return found, "Try a scale for each channel."
    return found, ""


def _explain_range(row: ComparedTensor) -> tuple[str, str]:
    causes, limits = row.causes, row.codec.real_range
    # An op without noise of its own has not noted the reference's extremes.
    has_extremes = causes and causes.low <= causes.high
    if not (causes and limits and (has_extremes or row.range_follower)):
        return "", ""
    found = f"Its range is {_span(*limits)}"
    if has_extremes:
        found += f"; the reference gives {_span(causes.low, causes.high)}"
    if row.cause == "clipping":
        found += f", and {format_share(causes.clipped, row.local.count)} of values are cut off."
        advice = "Widen the range."
    else:
        found += f", rounded in steps of {format_number(row.codec.scale or 0, 3)}."
        advice = (
            "Narrow the range." if has_loose_range(row) else "Cut outliers off, or use more bits."
        )
    if follower := row.range_follower:
        found += f" It passes the range on to {follower.label}, at {decibels(follower.harm_db)}."
    if row.range_setter:
        return found, f"That range comes from {row.range_setter.label}: change it there."
    if row.reads_model_input:
        return found, "That range is what the model takes as input: check the preprocessing."
    return found, Message(advice, REPAIR)


def _span(low: float, high: float) -> str:
    return f"{format_number(low, 4)} to {format_number(high, 4)}"
