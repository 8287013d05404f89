"""A table of results on show: its filters, the gallery, the chosen sample and the matrix."""

from collections.abc import Sequence

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QButtonGroup, QWidget

from opscope.inspector.analyses.samples import FILTERS, SampleRow, SampleTable
from opscope.inspector.analyses.samples.recording import Timeline
from opscope.ui.core.bridge import Bridge
from opscope.ui.widgets.buttons import push_button
from opscope.ui.widgets.layout import STRETCH, Grow, bar, column, holder, splitter
from opscope.ui.widgets.text import ElidedLabel

from .detail import SampleDetail
from .gallery import Gallery
from .matrix import ConfusionMatrix
from .timeline import TimelinePlot

_ALL = FILTERS[0].title


class SampleResults(QWidget):
    opened = Signal(object, object)  # a SampleRow, and a Part of its result or None

    def __init__(self, bridge: Bridge) -> None:
        super().__init__()
        self.table: SampleTable | None = None
        self._number = 0  # of the chosen sample
        self.filters = {one.title: push_button(one.title, one.help) for one in FILTERS}
        self.cell = push_button("", "The samples of the chosen cell of the matrix")
        self._group = QButtonGroup(self)
        for button in (*self.filters.values(), self.cell):
            button.setCheckable(True)
            self._group.addButton(button)
        self.filters[_ALL].setChecked(True)
        self.gallery, self.timeline = Gallery(bridge), TimelinePlot()
        self.detail, self.matrix = SampleDetail(bridge), ConfusionMatrix()
        legend = ElidedLabel("True class down, predicted class across", role="muted")
        self._matrix_box = holder(column(bar(Grow(legend)), Grow(self.matrix), spacing=0))
        filters = bar(*self.filters.values(), self.cell, STRETCH)
        left = holder(column(filters, self.timeline, Grow(self.gallery), spacing=0))
        right = splitter(self.detail, self._matrix_box, (1000, 900), stacked=True)
        column(splitter(left, right, (1560, 840)), on=self)
        self.setFocusProxy(self.gallery)

        for button in self.filters.values():
            button.toggled.connect(lambda is_on: self._filter() if is_on else None)
        self.matrix.chosen.connect(self._show_cell)
        self.gallery.chosen.connect(self._choose)
        self.timeline.chosen.connect(lambda row: self.select_sample(row.number))
        for view in (self.gallery, self.timeline):
            view.opened.connect(lambda row: self.opened.emit(row, None))
        self.detail.opened.connect(self.opened)

    def show_table(self, table: SampleTable, timeline: Timeline | None) -> None:
        self.table = table
        for title, button in self.filters.items():
            button.setVisible(title in table.filtered)
            button.setText(f"{title} {len(table.filtered.get(title, ())):,}")
        self.timeline.show_timeline(timeline)
        self._matrix_box.setVisible(bool(table.confusion))
        self.matrix.show_table(table)
        if self._checked not in table.filtered:
            self.filters[_ALL].setChecked(True)
        self._filter()

    def select_sample(self, number: int) -> None:
        """Leaves the filter, if that hides the sample."""
        self._number = number
        if not self.gallery.select_sample(number):
            self.filters[_ALL].setChecked(True)

    def follow_debugger(self, number: int) -> None:
        self._number = number
        self.gallery.select_sample(number)

    @property
    def _checked(self) -> str | None:
        return next((title for title, button in self.filters.items() if button.isChecked()), None)

    def _filter(self) -> None:
        self.cell.hide()
        self.matrix.clearSelection()
        self._show(self.table.filtered.get(self._checked or _ALL, ()) if self.table else ())

    def _show_cell(self, truth: int, predicted: int) -> None:
        if self.table:
            rows = self.table.in_cell(truth, predicted)
            name = self.table.cell_name(truth, predicted)
            self.cell.setText(f"{name[:40]} {len(rows):,}".replace("&", "&&"))
            self.cell.show()
            self.cell.setChecked(True)
            self._show(rows)

    def _show(self, rows: Sequence[SampleRow]) -> None:
        self.gallery.show_rows(self.table, rows, self._number)

    def _choose(self, row: SampleRow | None) -> None:
        self._number = row.number if row else self._number
        self.timeline.mark(row)
        self.detail.show_sample(self.table, row)
