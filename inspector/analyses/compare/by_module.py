"""A comparison's rows, summed up by the modules of the source model."""

import re
from collections import defaultdict
from typing import NamedTuple

from opscope.inspector.text.columns import Column, number_column
from opscope.inspector.text.units import decibels

from .comparison import Comparison
from .rows import ONLY_CALLS, ComparedTensor

_LEVELS = re.compile(r"\.(?!\d)")  # `features.3` is one level
_FEWEST_MODULES = 4


class ModuleSummary(NamedTuple):
    path: str
    rows: list[ComparedTensor]  # in execution order
    worst: ComparedTensor | None  # the highest among the suspects
    rank: int  # of that row, from 0


def module_summaries(comparison: Comparison) -> list[ModuleSummary]:
    """In execution order, at the outermost level that has several modules. Empty without names."""
    paths = {row: _LEVELS.split(comparison.setup.module_of(row) or "") for row in comparison.rows}
    groups: dict[str, list[ComparedTensor]] = {}
    for depth in range(1, max(map(len, paths.values())) + 1):
        groups = defaultdict(list)
        for row, levels in paths.items():
            groups[".".join(levels[:depth])].append(row)
        if len(groups) >= _FEWEST_MODULES and 2 * max(map(len, groups.values())) <= len(paths):
            break
    ranks = {row: rank for rank, row in enumerate(comparison.suspects)}
    summaries = []
    for path, rows in groups.items():
        rank = min(ranks.get(row, len(ranks)) for row in rows)
        worst = comparison.suspects[rank] if rank < len(ranks) else None
        summaries.append(ModuleSummary(path or "(no module)", rows, worst, rank))
    return summaries if len(summaries) > 1 else []


def _finding(module: ModuleSummary) -> str:
    missed = sum(row.unchecked not in ("", ONLY_CALLS) for row in module.rows)
    found = (module.worst and (module.worst.verdict or module.worst.cause)) or "identical"
    if missed == len(module.rows):
        return f"{missed:,} not checked"
    return f"{found}, {missed:,} not checked" if missed else str(found)


def _last_cumulative(module: ModuleSummary) -> float | None:
    rows = (row for row in reversed(module.rows) if row.cumulative.count)
    return next((row.cumulative.snr_db for row in rows), None)


MODULE_COLUMNS = (
    Column("Module", lambda module: module.path),
    number_column("Ops", lambda module: len({row.op for row in module.rows})),
    Column("Worst op", lambda m: m.worst and f"{m.worst.op.id.number} {m.worst.title}"),
    number_column("Local", lambda module: module.worst and module.worst.local.snr_db, decibels),
    Column("Finding", _finding),
    number_column("Cumulative", _last_cumulative, decibels),
)
