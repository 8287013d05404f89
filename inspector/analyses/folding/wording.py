"""Suggestions in words, for the window and the command line alike."""

from collections.abc import Iterable, Sequence

from opscope.engine.model import OpId
from opscope.engine.words import capitalized, plural
from opscope.inspector.text.numbers import format_element
from opscope.inspector.text.units import format_bytes, format_count

from .cost import FoldCost, Work
from .fold import Declined, Fold, Rule
from .hints import SteadyCondition
from .suggestion import Folds, Suggestion

_MOST_VALUES = 16
_MOST_RUNS = 6
_MOST_REASONS = 12
_MOST_CONSTANTS = 4


def status(suggestion: Suggestion) -> str:
    if suggestion.needs_fixed_shapes:
        return "needs fixed input shapes"
    return "not recommended" if suggestion.inflates else "recommended"


def caveat(suggestion: Suggestion) -> str:
    if suggestion.needs_fixed_shapes:
        return (
            "It rests on a dynamic dimension. Once it is applied, each input takes one shape only."
        )
    if suggestion.inflates and suggestion.rule is Rule.WEIGHTS:
        return "The weights are packed on purpose, to keep the file small."
    return "The file would grow by what these ops compute." if suggestion.inflates else ""


def sentence(note: Fold | Declined | SteadyCondition) -> str:
    text = f"{note.op.label}: {note.reason}." if note.op else f"{note.reason}."
    return capitalized(text)


def size_change(change: int) -> str:
    return f"{'+' if change > 0 else '−' if change else ''}{format_bytes(abs(change))}"


def type_change(cost: FoldCost) -> str:
    """The op types that are no longer needed, and any that are needed instead."""
    added = f"(adds {', '.join(cost.types_added)})" if cost.types_added else ""
    return f"{', '.join(cost.types_dropped)} {added}".strip()


def work_saved(work: Work) -> str:
    if work.macs:
        return f"{format_count(work.macs)} MACs"
    return f"{format_count(work.values)} value{'s' * (work.values != 1)}" if work.values else ""


def cost_summary(cost: FoldCost) -> str:
    """`3 ops fewer; about 420 B smaller; saves 8 values a run; no longer needs PACK`"""
    parts = [
        cost.fewer_ops
        and f"{plural(abs(cost.fewer_ops), 'op')} {'more' if cost.fewer_ops < 0 else 'fewer'}",
        f"about {format_bytes(abs(cost.bytes))} {'larger' if cost.bytes > 0 else 'smaller'}",
        any(cost.work) and f"saves {work_saved(cost.work)} a run",
        cost.types_dropped and f"no longer needs {', '.join(cost.types_dropped)}",
        cost.types_added and f"now needs {', '.join(cost.types_added)}",
    ]
    return capitalized("; ".join(str(part) for part in parts if part))


def overview(folds: Folds) -> tuple[str, str]:
    """A heading, and what there is to gain in all."""
    waiting = sum(suggestion.needs_fixed_shapes for suggestion in folds.suggestions)
    heading, lines = "No fold is recommended", []
    if folds.fixed_cost:
        heading = f"{plural(waiting, 'fold')} with fixed input shapes"
        lines.append(f"In all, with fixed shapes: {_small(cost_summary(folds.fixed_cost))}.")
    if folds.recommended:
        heading = plural(len(folds.recommended), "recommended fold")
        lines.insert(0, f"{cost_summary(folds.cost)}.")
    return heading, "\n\n".join([*lines, "Select a row to see its ops in the graph."])


def reasons(suggestion: Suggestion) -> str:
    """A line for each op."""
    patches = suggestion.patches
    lines = [sentence(patch) for patch in patches[:_MOST_REASONS]]
    if len(patches) > _MOST_REASONS:
        lines.append(f"And {plural(len(patches) - _MOST_REASONS, 'more op')}.")
    if freed := suggestion.cost.removed - {patch.op.id for patch in patches}:
        lines.append(f"Nothing then needs op{'s' * (len(freed) > 1)} {op_numbers(freed)}.")
    return "\n".join(lines) or "The file holds them, but nothing refers to them."


def hints_summary(hints: Sequence[SteadyCondition]) -> str:
    return (
        f"{plural(len(hints), 'condition')} never varied." if hints else "Every condition varied."
    )


def op_numbers(ops: Iterable[OpId]) -> str:
    """`1–3, 7, 2:5`, where the last is op 5 of subgraph 2."""
    runs: list[list[OpId]] = []
    for op in sorted(ops):
        if runs and runs[-1][-1] == OpId(op.subgraph, op.index - 1):
            runs[-1].append(op)
        else:
            runs.append([op])
    texts = [
        (f"{run[0].subgraph}:" if run[0].subgraph else "")
        + (f"{run[0].index}–{run[-1].index}" if run[1:] else str(run[0].index))
        for run in runs[:_MOST_RUNS]
    ]
    return ", ".join(texts + ["…"] * (len(runs) > _MOST_RUNS))


def constants(suggestion: Suggestion) -> str:
    """A preview of the first few new constants. It computes any that are pending."""
    lines = []
    for constant in suggestion.constants[:_MOST_CONSTANTS]:
        tensor, value = constant.tensor, constant.value
        shown = [format_element(element, 6) for element in value.flat[:_MOST_VALUES]]
        text = ", ".join(shown + ["…"] * (value.size > _MOST_VALUES))
        lines += [
            f"{tensor.name or tensor.label}: {tensor.summary}",
            f"[{text}]" if value.ndim else text,
        ]
    if rest := suggestion.constants[_MOST_CONSTANTS:]:
        lines.append(f"And {plural(len(rest), 'more constant')}.")
    return "\n".join(lines)


def _small(text: str) -> str:
    return text[:1].lower() + text[1:]
