"""The suspects, what did not pair, and the notes, each in a tab."""

from dataclasses import replace

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QPlainTextEdit, QTabWidget

from opscope.inspector.analyses.compare import ComparedTensor, Comparison, wording
from opscope.inspector.analyses.compare.columns import ranked_rows, table_columns
from opscope.inspector.text.columns import Column
from opscope.ui.widgets.rows import RowsView

_WIDTHS = {
    "Op": 44,
    "Type": 136,
    "Module": 136,
    "Cause": 128,
    "Verdict": 92,
    "Compounded": 94,
    "Cumulative": 84,
    "RMSE/scale": 86,
}
# The answer comes first, since a narrow list has room for little else.
_FIRST = ("Op", "Type", "Verdict", "Local", "Cause", "Module")
_COLOURED = ("Local", "Cause", "Verdict")
_COLOURS = {"error": "danger", "warning": "warning", "muted": "faint"}


class Listing(QTabWidget):
    chosen = Signal(object)  # ComparedTensor
    opened = Signal(object)

    table: RowsView

    def show_comparison(self, comparison: Comparison) -> None:
        self.empty()
        columns = sorted(table_columns(comparison), key=_place)
        self.table = RowsView(list(map(_styled, columns)), leads_to_debug=True)
        self.table.set_rows(ranked_rows(comparison))
        self.table.chosen.connect(self.chosen)
        self.table.opened.connect(self.opened)
        self.addTab(self.table, "Suspects")
        self.setTabToolTip(0, "The worst local error first. The arrow runs to an op.")
        unpaired = list(map(wording.unpaired_text, comparison.setup.unpaired))
        for title, lines in ("Unpaired", unpaired), ("Notes", wording.remarks(comparison)):
            if lines:
                page = QPlainTextEdit("\n".join(lines), readOnly=True)
                self.addTab(page, f"{title}  {len(lines):,}")

    def empty(self) -> None:
        while page := self.widget(0):
            self.removeTab(0)
            if isinstance(page, RowsView):
                page.set_rows(())
            page.deleteLater()


def _place(column: Column) -> int:
    return _FIRST.index(column.title) if column.title in _FIRST else len(_FIRST)


def _styled(column: Column) -> Column:
    def colour(row: ComparedTensor) -> str | None:
        level = wording.level(row)
        return _COLOURS.get(level) if column.title in _COLOURED or level == "muted" else None

    def tooltip(row: ComparedTensor) -> str:
        return f"{row.label}\n{wording.diagnosis(row)}"

    return replace(column, width=_WIDTHS.get(column.title, 74), colour=colour, tooltip=tooltip)
