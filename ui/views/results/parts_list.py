"""A result's classes, boxes or points as a list. It is the drawing's legend, and its keyboard."""

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QStyledItemDelegate, QStyleOptionViewItem

from opscope.inspector.analyses.explain.explanation import Element
from opscope.inspector.decoding.parts import Part
from opscope.inspector.text.columns import Column, number_column
from opscope.ui.core.context import WindowContext
from opscope.ui.core.theme import theme
from opscope.ui.widgets.cells import Index
from opscope.ui.widgets.rows import RowsView

from .canvas import ResultCanvas

_SWATCH = 9
_COLUMNS = (
    Column("", lambda _: None, width=22),
    Column("Result", lambda part: part.name),
    number_column("", lambda part: part.figure, width=54),
)


class PartsList(RowsView):
    """`opened` also tells of a part that was clicked on the canvas."""

    def __init__(self, canvas: ResultCanvas) -> None:
        super().__init__(_COLUMNS, lambda part: part.mark or part.name, sortable=False)
        self.setAccessibleName("Result")
        self.horizontalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(21)
        self.setItemDelegateForColumn(0, _Swatch(self))
        self.chosen.connect(lambda part: canvas.choose(part.mark))
        canvas.picked.connect(lambda part: self.select_key(part.mark or part.name))
        canvas.picked.connect(self.opened)


def show_source(context: WindowContext, part: Part, sample: int | None = None) -> None:
    """Shows the element that the part was read from, in Debug."""
    if source := part.source:
        context.go_to(source.tensor, sample)
        # Commands run in order, so this one ends after the run has reached the tensor.
        context.bridge.do(lambda _: Element(*source), context.element_requested.emit)


class _Swatch(QStyledItemDelegate):
    def __init__(self, view: RowsView) -> None:
        super().__init__(view)
        self._view = view

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        part = self._view.rows[index.row()]
        if part is self._view.current_row:
            painter.fillRect(option.rect, QColor(theme().accent_soft))
        if part.colour:
            swatch = QRectF(0, 0, _SWATCH, _SWATCH)
            swatch.moveCenter(QRectF(option.rect).center())
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(part.colour))
            painter.drawRoundedRect(swatch, 2, 2)
