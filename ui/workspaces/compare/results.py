"""A finished comparison: the answer, the suspects, the plots, and the way to the op."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QComboBox, QWidget

from opscope.inspector.analyses.compare import ComparedTensor, Comparison, Verdict, wording
from opscope.inspector.analyses.compare.columns import ranked_rows
from opscope.inspector.analyses.compare.debugging import (
    ANNOTATION_TITLES,
    error_annotation,
    go_to_row,
)
from opscope.inspector.analyses.explain.explanation import Element
from opscope.inspector.checks.finding import Finding
from opscope.inspector.inputs import Dataset
from opscope.inspector.text.numbers import Index
from opscope.inspector.text.remedies import REPAIR
from opscope.ui.core.context import WindowContext
from opscope.ui.widgets.buttons import ActionButtons, link_button, push_button
from opscope.ui.widgets.layout import STRETCH, Grow, bar, column, row, splitter
from opscope.ui.widgets.text import ElidedLabel, SelectableText, set_role, with_tooltip

from .break_control import BreakControl
from .details import Details
from .listing import Listing
from .order_plot import OrderPlot


class Results(QWidget):
    def __init__(self, context: WindowContext) -> None:
        super().__init__()
        self._context, self._bridge = context, context.bridge
        self.comparison: Comparison | None = None
        self.row: ComparedTensor | None = None
        self._dataset: Dataset | None = None  # the debugger's, when the comparison began
        self.headline, self.summary = SelectableText(), ElidedLabel(role="muted")
        self.headline.setMinimumHeight(self.fontMetrics().lineSpacing())
        self.headline.setStyleSheet("font-weight: 600")
        self.measure = with_tooltip(
            QComboBox(), "What colours the graph, fills the value plots and trips the breakpoint"
        )
        self.measure.addItems(ANNOTATION_TITLES)
        self.breaks = BreakControl(self._bridge)
        self.listing, self.order, self.details = Listing(), OrderPlot(), Details(self._bridge)
        self.go_button = link_button("Show in Debug ›", "Run to this op, and show its values")
        self.diagnosis = SelectableText()
        self.headline_remedies = ActionButtons(push_button)
        self.remedies = ActionButtons(push_button)
        self.diagnosis.setFixedHeight(3 * self.fontMetrics().lineSpacing())
        plots = splitter(self.order, self.details, [4400, 5600], stacked=True)
        body = splitter(self.listing, plots, [4600, 5400])
        controls = column(row(self.go_button, STRETCH, self.measure), self.breaks, spacing=2)
        foot = bar(Grow(self.diagnosis), self.remedies, controls, spacing=16)
        foot.setProperty("bar", "foot")
        head = bar(Grow(column(self.headline, self.summary, spacing=1)), self.headline_remedies)
        column(head, Grow(body), foot, on=self, spacing=0)

        for view in (self.listing, self.order):
            view.chosen.connect(self._choose)
            view.opened.connect(self._open)
        self.go_button.clicked.connect(lambda: self._open(self.row))
        self.details.map.picked.connect(lambda at: self._open(self.row, at))
        self.details.map.hovered.connect(self._read_out)
        self.measure.currentIndexChanged.connect(self._change_measure)
        self._bridge.op_changed.connect(self._follow)

    @property
    def _is_cumulative(self) -> bool:
        return bool(self.measure.currentIndex())

    def show_comparison(self, comparison: Comparison, dataset: Dataset) -> None:
        self.comparison, self._dataset = comparison, dataset
        headline, level = wording.headline(comparison)
        self.headline.setText(headline)
        self.headline_remedies.offer(self._actions(headline))
        set_role(self.headline, level)
        self.summary.setText(" ".join(wording.summary(comparison)))
        self.listing.show_comparison(comparison)
        self.order.show_rows(comparison.rows)
        self.breaks.set_comparison(comparison, cumulative=self._is_cumulative)
        for cumulative in (False, True):
            annotation = error_annotation(comparison, cumulative=cumulative)
            self._context.annotate(annotation, show=cumulative == self._is_cumulative)
        first = comparison.first_with(Verdict.DIFFERENT) or comparison.first_with(Verdict.ROUNDING)
        self._choose(first or ranked_rows(comparison)[0])
        table = self.listing.table
        QTimer.singleShot(0, table, lambda: table.scrollTo(table.currentIndex()))  # once laid out

    def clear(self) -> None:
        self.comparison = self.row = self._dataset = None
        self.breaks.set_comparison(None)
        self.listing.empty()
        self.order.show_rows(())
        self.details.clear()
        for title in ANNOTATION_TITLES:
            self._context.withdraw_annotation(title)

    def _show_row(self, row: ComparedTensor) -> None:
        assert self.comparison
        self.row = row
        if self.listing.table.current_row is not row:
            self.listing.table.select_key(id(row))
        self.order.mark(row)
        self._read_out(None)
        self.remedies.offer(self._actions(wording.diagnosis(row)))
        self.go_button.setText("Show the element ›" if row.element else "Show in Debug ›")
        self.details.show_row(self.comparison, row, cumulative=self._is_cumulative)

    def _read_out(self, index: Index | None) -> None:
        """Shows the element under the mouse, or else the op's diagnosis."""
        if (views := self.details.map.views) and index is not None:
            self.diagnosis.setText(views.describe(index))
        elif self.comparison and self.row:
            title = wording.row_title(self.comparison, self.row)
            found = self._context.remedies.text(wording.diagnosis(self.row))
            self.diagnosis.setText(f"O{title[1:]}: {found}")

    def _choose(self, row: ComparedTensor) -> None:
        self._show_row(row)
        self._context.reveal(row.op.id)

    def _follow(self) -> None:
        """Ignores the selection during a run, which selects every op that it passes."""
        snapshot, op = self._bridge.snapshot, self._bridge.op
        if not (self.comparison and self.row and snapshot) or snapshot.moving:
            return
        rows = [row for row in self.comparison.rows if row.op.id == op]
        if rows and self.row not in rows and self.isVisible():
            self._show_row(rows[0])

    def open_finding(self, finding: Finding) -> None:
        assert self.comparison
        row = next(row for row in self.comparison.suspects if row.op.id == finding.op)
        self._show_row(row)
        self.details.sample.setValue(row.sample_to_show)
        self._open(row)

    def _open(self, row: ComparedTensor | None, at: Index | None = None) -> None:
        snapshot = self._bridge.snapshot
        if not (self.comparison and row and snapshot):
            return
        sample = self.details.sample.value()
        if at is None and row.element and row.element.sample == sample:
            at = row.element.at

        def arrive(is_input_replaced: bool) -> None:
            if is_input_replaced:
                self._context.notice.emit("The debugger now runs the input that was recorded.")
            self._context.debug(row.op.id)
            if at is not None:
                self._context.element_requested.emit(Element(row.tensor, at))

        index = sample if self._dataset and snapshot.dataset.load is self._dataset.load else None
        self._bridge.do(
            partial(go_to_row, comparison=self.comparison, row=row, sample=index), arrive
        )

    def _actions(self, message: str) -> dict[str, Callable[[], object]]:
        """A repair is offered the reference, which it takes if that is the float model."""
        actions = self._context.remedies.actions(message)
        if REPAIR.label in actions and self.comparison:
            reference = self.comparison.setup.reference.model
            actions[REPAIR.label] = partial(self._context.repair, reference)
        return actions

    def _change_measure(self) -> None:
        if self.comparison and self.row:
            self._context.color_by(self.measure.currentText())
            self.breaks.set_comparison(self.comparison, cumulative=self._is_cumulative)
            self._show_row(self.row)
