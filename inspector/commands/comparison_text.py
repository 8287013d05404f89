"""Prints a comparison: the verdict, the suspects, and a table that fits a screen."""

from collections.abc import Sequence

from opscope.engine.remedy import Message, remedies_of
from opscope.inspector.analyses.compare import Comparison, Verdict, wording
from opscope.inspector.analyses.compare.by_module import MODULE_COLUMNS, module_summaries
from opscope.inspector.analyses.compare.columns import ranked_rows, table_columns
from opscope.inspector.text.units import decibels

from .console import print_table, say, say_all

_MOST_SUSPECTS = 5
_MOST_ROWS = 24
_MOST_LINES = 4
_MOST_NAMES = 12


def print_comparison(comparison: Comparison, *, show_all: bool) -> None:
    say(wording.headline(comparison)[0])
    say(f"{wording.title(comparison)}. {' '.join(wording.summary(comparison))}")
    _print_suspects(comparison)
    gaps = _gaps(comparison, None if show_all else _MOST_NAMES)
    if gaps:
        say()
    say_all(_first(gaps, None if show_all else _MOST_LINES))
    rows, name = comparison.rows, comparison.setup.model.name
    if show_all or len(rows) <= _MOST_ROWS:
        print_table(table_columns(comparison), rows, f"Ops of {name}")
        return
    if modules := module_summaries(comparison):
        worst = {module.path for module in sorted(modules, key=lambda m: m.rank)[:_MOST_ROWS]}
        which = "Modules" if len(worst) == len(modules) else f"The worst {len(worst)} modules"
        print_table(MODULE_COLUMNS, [m for m in modules if m.path in worst], f"{which} of {name}")
    else:
        ranked = ranked_rows(comparison)[: _MOST_ROWS // 2]
        print_table(table_columns(comparison), ranked, f"The worst ops of {name}")
    say(f"--all prints all {len(rows):,} rows.")


def _print_suspects(comparison: Comparison) -> None:
    """Those that deserve attention, or else the first one."""
    setup, suspects = comparison.setup, comparison.suspects
    if setup.kind == "models" and setup.fault:
        return
    notable = [row for row in suspects if wording.level(row) in ("warning", "error")]
    if setup.kind == "source":  # The first to differ matters most, and rounding not at all.
        suspects = notable = [
            row for row in setup.causal_order() if row.verdict is Verdict.DIFFERENT
        ]
    told: set[object] = set()
    for rank, row in enumerate((notable or suspects[:1])[:_MOST_SUSPECTS], 1):
        if rank == 1:
            say()
        title, diagnosis = wording.row_title(comparison, row), wording.diagnosis(row)
        found = f"{decibels(row.harm_db)}, {row.verdict or row.cause}"
        remedies = [remedy for remedy in remedies_of(diagnosis) if remedy not in told]
        told.update(remedies)
        say(Message(f"{rank}. {title}: {found}. {diagnosis}", *remedies))


def _gaps(comparison: Comparison, most_names: int | None) -> list[str]:
    """What was not checked and what did not pair."""
    unchecked: dict[str, dict[str, None]] = {}
    for row in comparison.rows:
        if row.unchecked:
            unchecked.setdefault(row.unchecked, {})[row.op.id.number] = None
    lines = [
        f"Not checked, op {', '.join(_first(list(ops), most_names))}: {reason}."
        for reason, ops in unchecked.items()
    ]
    unpaired = comparison.setup.unpaired
    if modules := [entry.module or "" for entry in unpaired if not entry.op]:
        names = ", ".join(_first(modules, most_names))
        lines.append(f"Not paired, and checked only through what follows: {names}.")
    return lines + [wording.unpaired_text(entry) for entry in unpaired if entry.op]


def _first(items: Sequence[str], most: int | None) -> list[str]:
    if most is None or len(items) <= most + 1:
        return list(items)
    return [*items[:most], f"… and {len(items) - most:,} more"]
