"""The model's outputs: top classes where labels are known, and what an edit changed."""

from typing import NamedTuple

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QStyledItemDelegate, QStyleOptionViewItem

from opscope.engine.model import TensorId
from opscope.inspector.debugger import Snapshot
from opscope.inspector.debugger.outputs import Output, describe_outputs
from opscope.inspector.text.columns import Column
from opscope.ui.core.context import WindowContext
from opscope.ui.core.theme import theme
from opscope.ui.widgets.cells import Index
from opscope.ui.widgets.rows import RowsView


class _Line(NamedTuple):
    tensor: TensorId
    left: str
    right: str = ""
    colour: str | None = None
    bar: float = 0  # the share of the row's width


def _tooltip(line: _Line) -> str:
    return f"{line.left}\n{line.right}".strip()


class OutputsPanel(RowsView):
    def __init__(self, context: WindowContext) -> None:
        column = Column("Outputs", lambda line: line.left, tooltip=_tooltip)
        super().__init__([column], hint="This model has no outputs.", sortable=False)
        self._bridge = context.bridge
        self._moment: object = None
        self.setAccessibleName("Outputs")
        self.verticalHeader().setDefaultSectionSize(21)
        self.setSelectionMode(RowsView.SelectionMode.NoSelection)
        self.setItemDelegate(_LineDelegate(self))
        self.chosen.connect(lambda line: context.reveal(line.tensor))
        self.opened.connect(lambda line: context.go_to(line.tensor))
        self._bridge.changed.connect(self._refresh)

    def _refresh(self, snapshot: Snapshot) -> None:
        moment = snapshot.run_number, snapshot.cursor, snapshot.moving
        if moment != self._moment:
            self._moment = moment
            self._bridge.ask(self, describe_outputs, self._show, lambda _: self.set_rows(()))

    def _show(self, outputs: list[Output]) -> None:
        snapshot = self._bridge.snapshot
        truth = snapshot.sample.label if snapshot else None
        lines = [line for output in outputs for line in _lines(output, truth)]
        if lines != self.rows:
            self.set_rows(lines)


def _lines(output: Output, truth: int | None) -> list[_Line]:
    id = output.tensor.id
    name = output.tensor.name or f"t{id.index}"
    if output.summary is None:
        return [_Line(id, name, "not computed yet", "muted")]
    lines = [_Line(id, output.change, colour="warning")] if output.change else []
    if not output.top:
        return [_Line(id, name, output.summary, None if output.is_finite else "danger"), *lines]
    is_share = all(0 <= best.score <= 1 for best in output.top)
    widest = 1 if is_share else max(abs(best.score) for best in output.top)
    for at, best in enumerate(output.top):
        before = f"{output.first_scores[at]:.3g} → " if output.first_scores else ""
        words = f"{best.label} ({best.index})" if best.label else f"class {best.index}"
        is_true = best.index == truth
        lines.append(
            _Line(
                id,
                f"{words}  ✓" if is_true else words,
                f"{before}{best.score:.3g}",
                "good" if is_true else None,
                max(best.score, 0) / widest,
            )
        )
    return lines


class _LineDelegate(QStyledItemDelegate):
    def __init__(self, view: RowsView) -> None:
        super().__init__(view)
        self._view = view

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        line, colours, metrics = self._view.rows[index.row()], theme(), option.fontMetrics
        area, middle = QRectF(option.rect).adjusted(4, 1, -4, -1), Qt.AlignmentFlag.AlignVCenter
        if line.bar:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(colours.accent_soft))
            painter.drawRoundedRect(area.adjusted(0, 0, (line.bar - 1) * area.width(), 0), 3, 3)
        area.adjust(4, 0, -4, 0)
        painter.setPen(QColor(getattr(colours, line.colour or "text")))
        right = metrics.elidedText(line.right, Qt.TextElideMode.ElideRight, int(area.width() * 0.8))
        painter.drawText(area, int(middle | Qt.AlignmentFlag.AlignRight), right)
        room = int(area.width()) - metrics.horizontalAdvance(right) - 8
        left = metrics.elidedText(line.left.replace("\n", " "), Qt.TextElideMode.ElideMiddle, room)
        painter.drawText(area, int(middle), left)
