"""A comparison in sentences, the same in the terminal, the window and the report."""

from opscope.engine.remedy import Message, remedies_of
from opscope.engine.words import plural
from opscope.inspector.measures.differences import Verdict
from opscope.inspector.text.numbers import format_share
from opscope.inspector.text.units import decibels

from .comparison import Comparison
from .diagnosis import Level, cause_phrase, diagnosis, level, place_of
from .rows import FLOAT_ROUNDING_DB, ONLY_CALLS, ComparedTensor
from .setup import Unpaired

__all__ = [
    "diagnosis", "headline", "level", "remarks", "row_title", "summary", "title", "unpaired_text",
]  # fmt: skip

_MOST_OUTPUTS = 3


def title(comparison: Comparison) -> str:
    setup, count = comparison.setup, comparison.sample_count
    where = f"{setup.model_name}: " if setup.kind in ("backends", "device") else ""
    samples = plural(count, "sample")
    return f"{where}{setup.subject_name} against {setup.reference_name}, on {samples}"


def row_title(comparison: Comparison, row: ComparedTensor) -> str:
    """`op 47 (GELU) in layers.0.mlp.act`"""
    module = comparison.setup.module_of(row)
    return f"{row.label} in {module}" if module else row.label


def headline(comparison: Comparison) -> tuple[Message, Level]:
    """The answer. It begins with what could not be checked, and then any cause outside the ops."""
    setup = comparison.setup
    answer, severity = (_by_verdict if comparison.verdicts else _by_noise)(comparison)
    caveats = list(filter(None, [setup.warning, setup.fault]))
    if obstacles := comparison.obstacles:
        caveats = ["The comparison is incomplete.", *obstacles[:2], *caveats]
    if setup.fault:
        severity = "error"
    elif caveats and severity != "error":
        severity = "warning"
    # A wrong input range makes every op look bad, so no op is named beside it.
    parts = caveats if setup.fault and setup.kind == "models" else [*caveats, answer]
    return Message(" ".join(parts), *remedies_of(*parts)), severity


def _by_noise(comparison: Comparison) -> tuple[str, Level]:
    if not comparison.suspects:
        return "Every paired op gives the same values in both models.", "good"
    row, *others = comparison.suspects
    name, found = row_title(comparison, row), f"{decibels(row.harm_db)}, {cause_phrase(row)}"
    is_alone = all(other.harm_db > FLOAT_ROUNDING_DB or other.reference_is_zero for other in others)
    if is_alone and row.harm_db < FLOAT_ROUNDING_DB and not row.reference_is_zero:
        return f"The main suspect is {name}, the only op that differs: {found}.", level(row)
    if level(row) in ("good", "muted"):
        return f"No op stands out. The noisiest is {name}: {found}.", "good"
    if comparison.is_random and not row.is_unexpected:  # They stray from any calibrated range.
        return f"On random inputs the noisiest is {name}: {found}. Try real data.", "warning"
    return f"The main suspect is {name}: {found}.", level(row)


def _by_verdict(comparison: Comparison) -> tuple[str, Level]:
    setup = comparison.setup
    if (row := comparison.first_with(Verdict.DIFFERENT)) and row.element:
        found = f"to differ beyond rounding is {row.label}, {place_of(row.element)}"
        if setup.kind == "source":
            module = setup.module_of(row)
            name = f"module to differ is {module}, at" if module else "to differ is"
            found = f"{name} {row.label}: {decibels(row.local.snr_db)}, given the source's values"
        return f"The first {found}. {setup.explanation}".strip(), "error"
    missed = len({row.op for row in comparison.rows if row.unchecked not in ("", ONLY_CALLS)})
    total = plural(sum(comparison.verdicts.values()), "op")
    opening = f"{missed:,} of {total} could not be checked. " if missed else ""
    if comparison.obstacles:
        return f"{opening}Nothing differs beyond rounding as far as it went.", "warning"
    if setup.kind == "source":
        found = f"No paired tensor differs from {setup.reference_name} beyond rounding."
        return opening + found, "good"
    if (row := comparison.first_with(Verdict.ROUNDING)) and row.element:
        found = f"rounding differs, first in {row.label}, {place_of(row.element)}."
        return f"{opening}In the others only {found}" if missed else f"Only {found}", "good"
    return f"{opening}The others are identical." if missed else "Every op is identical.", "good"


def summary(comparison: Comparison) -> list[str]:
    """The verdicts or the pairing, and what reaches the outputs."""
    setup, lines = comparison.setup, []
    if counts := [f"{n:,} {verdict}" for verdict, n in comparison.verdicts.items() if n]:
        lines.append(f"{'Paired ops' if setup.kind == 'source' else 'Ops'}: {', '.join(counts)}.")
    if setup.unpaired:
        noun = "op" if setup.unpaired[0].op else "source tensor"
        lines.append(f"{plural(len(setup.unpaired), noun)} did not pair.")
    elif not counts:
        lines.append("All ops paired.")
    lines += _output_lines(comparison)
    if task := comparison.agreement.task:
        lines.append(f"Results: {task}.")
    found = comparison.predictions
    if comparison.agreement.has_classes and found.count:
        lines.append(f"Same class on {found.agreeing:,} of {found.count:,}.")
    if found.labelled:
        subject, reference = (
            format_share(n, found.labelled) for n in (found.subject_right, found.reference_right)
        )
        lines.append(f"Accuracy: {subject} against {reference}.")
    return lines


def _output_lines(comparison: Comparison) -> list[str]:
    outputs = list(comparison.outputs.items())
    if len(outputs) == 1:
        return [f"Output: {decibels(outputs[0][1].snr_db) or 'empty'}."]
    if len(outputs) > _MOST_OUTPUTS:
        outputs.sort(key=lambda output: (not output[1].count, output[1].snr_db))
    lines = [
        f"Output '{tensor.name or tensor.id.index}': {decibels(sums.snr_db) or 'empty'}."
        for tensor, sums in outputs[:_MOST_OUTPUTS]
    ]
    if rest := outputs[_MOST_OUTPUTS:]:
        lines.append(f"{plural(len(rest), 'more output')}: no worse.")
    return lines


def remarks(comparison: Comparison) -> list[str]:
    """What the user should know about how the numbers came about."""
    return [*comparison.setup.notes, *map(str, comparison.skipped)]


def unpaired_text(entry: Unpaired) -> str:
    if entry.op is None:
        name = f"In {entry.model_name}, {entry.module}"
        return f"{name} did not pair, and is checked only through what follows."
    fate = "is not measured"
    if entry.measured_with is entry.op:
        fate = "is set against what stands in its place"
    elif entry.measured_with:
        fate = f"is measured with {entry.measured_with.label}"
    return f"In {entry.model_name}, {entry.op.label} has no counterpart, and {fate}."
