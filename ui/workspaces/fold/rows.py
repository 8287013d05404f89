"""Suggestions, hints and declined candidates as rows of one table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from PySide6.QtGui import QResizeEvent

from opscope.engine.model import OpId
from opscope.inspector.analyses.folding import Folds, Suggestion, wording
from opscope.inspector.analyses.folding.cost import FoldCost
from opscope.inspector.analyses.folding.fold import Declined
from opscope.inspector.analyses.folding.hints import SteadyCondition
from opscope.inspector.text.columns import Column, number_column
from opscope.ui.widgets.rows import RowsView

# The icon and the colour of each kind of advice.
_LOOKS = {
    "recommended": ("check", "good"),
    "needs fixed input shapes": ("pin", "accent"),
    "not recommended": ("warning", "warning"),
    "hint": ("info", "accent"),
    "declined": ("close", "muted"),
}


@dataclass(frozen=True, eq=False)
class FoldRow:
    advice: str
    title: str
    ops: frozenset[OpId]  # to highlight
    suggestion: Suggestion | None = None


def rows_of(folds: Folds, hints: Sequence[SteadyCondition]) -> list[FoldRow]:
    def remark(advice: str, note: SteadyCondition | Declined) -> FoldRow:
        return FoldRow(advice, wording.sentence(note), frozenset([note.op.id] if note.op else []))

    return [
        *(FoldRow(wording.status(s), s.title, s.cost.ops, s) for s in folds.suggestions),
        *(remark("hint", hint) for hint in hints),
        *(remark("declined", declined) for declined in folds.declined),
    ]


def _of_cost(read: Callable[[FoldCost], Any]) -> Callable[[FoldRow], Any]:
    return lambda row: read(row.suggestion.cost) if row.suggestion else None


_COLUMNS = (
    Column(
        "",
        lambda row: row.advice,
        str.capitalize,
        width=192,
        help="Apply all takes only the recommended folds",
        colour=lambda row: _LOOKS[row.advice][1],
        icon=lambda row: _LOOKS[row.advice],
    ),
    Column(
        "Fold",
        lambda row: row.title,
        colour=lambda row: None if row.suggestion else "muted",
        help="Select a row to see its ops in the graph",
    ),
    Column(
        "No longer needs",
        _of_cost(wording.type_change),
        width=190,
        help="Op types that this fold alone rids the model of",
    ),
    number_column(
        "Ops",
        _of_cost(lambda cost: -cost.fewer_ops),
        lambda change: f"{change:+,}".replace("-", "−") if change else "0",
        width=56,
        help="The change in the number of ops",
    ),
    number_column(
        "Size",
        _of_cost(lambda cost: cost.bytes),
        wording.size_change,
        width=82,
        help="The change in the size of the file. Constants are exact; the rest is an estimate",
    ),
    number_column(
        "Work saved",
        _of_cost(lambda cost: cost.work),
        wording.work_saved,
        width=104,
        help="Multiply-accumulates, or else values, that each run no longer computes",
    ),
)
# The details pane repeats these columns, so they are hidden below these widths.
_ROOM_FOR = {"No longer needs": 880, "Work saved": 680, "Size": 480}
_ADVICE_WIDTHS = (28, 192)  # with only its icon, and with its words


class FoldsTable(RowsView):
    def __init__(self) -> None:
        super().__init__(_COLUMNS)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.setColumnWidth(0, _ADVICE_WIDTHS[self.width() >= _ROOM_FOR["Work saved"]])
        for section, column in enumerate(_COLUMNS):
            self.setColumnHidden(section, self.width() < _ROOM_FOR.get(column.title, 0))
