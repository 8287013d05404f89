"""A repair in words and tables, for the terminal, the report and the window."""

from collections.abc import Callable, Iterator, Sequence
from math import isfinite
from typing import NamedTuple

from opscope.engine.model import Model, Tensor
from opscope.engine.words import plural
from opscope.inspector.analyses.calibration.fidelity import MeasuredModel
from opscope.inspector.measures.estimates import Estimate
from opscope.inspector.text.columns import Column, number_column
from opscope.inspector.text.numbers import format_number, format_share
from opscope.inspector.text.units import decibels, format_bytes, format_count

from .cost import Cost
from .result import RepairResult
from .search import Attempt

_MOST_LISTED = 3


class Figure(NamedTuple):
    name: str
    before: str
    after: str


def listed(names: Sequence[str], noun: str) -> str:
    if len(names) > _MOST_LISTED:
        more = plural(len(names) - _MOST_LISTED + 1, f"more {noun}")
        names = [*names[: _MOST_LISTED - 1], more]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]])) or "the model's ends"


def figures(result: RepairResult) -> Iterator[Figure]:
    """Each measured figure comes with its 95% confidence interval."""
    old, new = result.before.fidelity, result.after.fidelity
    for name, before, after in (
        (old.task.capitalize() or "Same class as float", old.agreement, new.agreement),
        ("Drop in accuracy", old.accuracy_drop, new.accuracy_drop),
    ):
        if before and after:
            yield Figure(name, _interval(before, _percent), _interval(after, _percent))
    for part, before in old.snr_db.items():
        name = f"Signal to noise, {part}" if len(old.snr_db) > 1 else "Signal to noise"
        yield Figure(name, _interval(before, decibels), _interval(new.snr_db[part], decibels))
    costs = result.before.cost, result.after.cost
    yield Figure("Size", *(format_bytes(cost.bytes) for cost in costs))
    yield Figure("Outside int8", *map(_outside_int8, costs))


def figures_title(result: RepairResult) -> str:
    samples = plural(result.after.fidelity.samples, "sample")
    seen = "that the search did not see" if result.is_held_out else "of the search"
    return f"On {samples} {seen}, with 95% confidence intervals"


def caller_changes(before: Model, after: MeasuredModel, subgraph: int) -> Iterator[str]:
    """How the inputs and outputs of `after` differ from those that the caller knows."""
    old, new = before.subgraphs[subgraph], after.model.subgraphs[subgraph]
    for at, (was, now) in enumerate(zip(old.inputs, new.inputs, strict=True)):
        yield from _retyped(f"Input {at}", old.tensors[was], new.tensors[now])
    place = 0
    for at, id in enumerate(old.outputs):
        if split := next((one for one in after.split if one.position == at), None):
            places = range(place, place + len(split.parts))
            formula = split.formula.format(*(f"output_{number}" for number in places))
            yield (
                f"Output {at} is now outputs {places[0]} to {places[-1]}. Dequantize each with its "
                f"own scale and zero point; the old output is then {formula}."
            )
        else:
            if place != at:
                yield f"Output {at} is now output {place}."
            yield from _retyped(f"Output {at}", old.tensors[id], new.tensors[new.outputs[place]])
        place += len(split.parts) if split else 1


def _retyped(name: str, old: Tensor, new: Tensor) -> Iterator[str]:
    scale = ""
    if new.is_quantized and new.quantization:
        scale = format_number(new.quantization.scale, 7)
        scale = f"scale {scale} and zero point {new.quantization.zero_point}"
    if old.type is not new.type:
        yield f"{name} is now {new.type}, not {old.type}{scale and f', with {scale}'}."
    elif scale and old.quantization != new.quantization:
        yield f"{name} now has {scale}; the caller must use those."


def _percent(share: float) -> str:
    return f"{share:.1%}".replace("-", "−")


def _interval(estimate: Estimate, text: Callable[[float], str]) -> str:
    if not (isfinite(estimate.low) and isfinite(estimate.high)):
        return text(estimate.value)
    low, high = (text(end).strip("% dB") for end in (estimate.low, estimate.high))
    return f"{text(estimate.value)} ({low} to {high})"


def _outside_int8(cost: Cost) -> str:
    if not cost.ops_outside_int8:
        return "nothing"
    share = format_share(cost.macs_outside_int8, cost.macs)
    return f"{plural(cost.ops_outside_int8, 'op')}, {share} of MACs"


def _signed(text: Callable[[float], str]) -> Callable[[float], str]:
    return lambda amount: f"{'+' if amount > 0 else '−'}{text(abs(amount))}" if amount else "0"


def outcome(attempt: Attempt) -> str:
    if not attempt.number:
        return "start"
    return "kept" if attempt.is_kept else "refused" if attempt.refusal else "dropped"


FIGURE_COLUMNS = (
    Column("Figure", lambda figure: figure.name),
    number_column("Before", lambda figure: figure.before),
    number_column("After", lambda figure: figure.after),
)
ATTEMPT_COLUMNS = (
    number_column("#", lambda a: a.number, help="The order in which the attempts were made"),
    Column("Attempt", lambda a: f"{a.description} {a.refusal}".strip(), help="What was changed"),
    number_column("On", lambda a: a.builds_on, help="The attempt that this one changes further"),
    number_column(
        "Gain",
        lambda a: a.gain_db,
        _signed(decibels),
        "In signal to noise, as the mean of the outputs and of their parts",
    ),
    number_column(
        "SNR",
        lambda a: a.fidelity and a.fidelity.worst_snr_db.value,
        decibels,
        "Signal to noise of the worst output or part",
    ),
    number_column(
        "Agreement",
        lambda a: a.fidelity and a.fidelity.agreement and a.fidelity.agreement.value,
        _percent,
        "The share of samples that keep the float model's class, or the task's own score",
    ),
    number_column("Bytes", lambda a: a.more_bytes, _signed(format_bytes), "Added to the file"),
    number_column("MACs", lambda a: a.more_macs, _signed(format_count), "Moved out of int8"),
    Column("Outcome", outcome, help="Whether the final model has this change"),
)
