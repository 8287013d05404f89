"""The prompt and its continuation as running text, in which each token can be chosen."""

from collections.abc import Container
from typing import Any

from PySide6.QtCore import QAbstractListModel, QModelIndex, QSignalBlocker, QSize, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QPainter, QPen
from PySide6.QtWidgets import QListView, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from opscope.inspector.analyses.generation import Generation
from opscope.inspector.text.tokens import visible
from opscope.inspector.workflows import generation_wording as wording
from opscope.ui.core.theme import blend, theme
from opscope.ui.widgets.cells import Index
from opscope.ui.widgets.text import plain_tooltip

_ROOT = QModelIndex()
_HEIGHT, _PADDING = 28, 4


class _Tokens(QAbstractListModel):
    """A row for each position: the prompt's, and then the steps'."""

    generation: Generation | None = None
    disputed: Container[int] = ()  # the steps at which two sides choose differently

    def rowCount(self, parent: Index = _ROOT) -> int:
        generation = self.generation
        return len(generation.prompt) + len(generation.steps) if generation else 0

    def data(self, index: Index, role: int = 0) -> Any:
        assert self.generation
        if role == Qt.ItemDataRole.DisplayRole:
            return visible(self.generation.label(self.generation.token_at(index.row())))
        if role == Qt.ItemDataRole.ToolTipRole:
            return plain_tooltip(wording.token_summary(self.generation, index.row()))
        return None


class _TokenPainter(QStyledItemDelegate):
    def __init__(self, tokens: _Tokens, view: QListView) -> None:
        super().__init__(view)
        self._tokens, self._view = tokens, view

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(option.fontMetrics.horizontalAdvance(index.data()) + 2 * _PADDING + 2, _HEIGHT)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        generation, colours = self._tokens.generation, theme()
        assert generation
        step, area = index.row() - len(generation.prompt), option.rect.adjusted(1, 2, -1, -2)
        fill = QColor(colours.window)
        if step >= 0:
            doubt = 1 - generation.steps[step].chosen.probability
            fill = blend(colours.accent_soft, blend(colours.surface, colours.current, 0.4), doubt)
        is_selected = QStyle.StateFlag.State_Selected in option.state
        edge = QPen(QColor(colours.accent), 2 if self._view.hasFocus() else 1)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(edge if is_selected else Qt.PenStyle.NoPen)
        painter.setBrush(fill)
        painter.drawRoundedRect(area, 4, 4)
        if step in self._tokens.disputed:
            painter.fillRect(area.adjusted(2, area.height() - 3, -2, 0), QColor(colours.danger))
        painter.setPen(QColor(colours.text if step >= 0 else colours.muted))
        painter.drawText(area, Qt.AlignmentFlag.AlignCenter, index.data())


class TokenText(QListView):
    chosen = Signal(int)  # a position
    opened = Signal(int)  # by a double click or Enter

    def __init__(self) -> None:
        super().__init__()
        self._tokens = _Tokens(self)
        self.setModel(self._tokens)
        self.setItemDelegate(_TokenPainter(self._tokens, self))
        self.setFlow(QListView.Flow.LeftToRight)
        self.setWrapping(True)
        self.setResizeMode(QListView.ResizeMode.Adjust)
        self.setViewportMargins(8, 6, 8, 0)
        self.setAccessibleName("The tokens")
        self.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
        self.selectionModel().currentRowChanged.connect(self._moved)
        self.doubleClicked.connect(lambda index: self.opened.emit(index.row()))

    def show_tokens(self, generation: Generation | None, disputed: Container[int] = ()) -> None:
        self._tokens.beginResetModel()
        self._tokens.generation, self._tokens.disputed = generation, disputed
        self._tokens.endResetModel()

    def select(self, position: int) -> None:
        """`chosen` is not emitted."""
        with QSignalBlocker(self):
            self.setCurrentIndex(self._tokens.index(position))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        index = self.currentIndex()
        if index.isValid() and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.opened.emit(index.row())
        else:
            super().keyPressEvent(event)

    def _moved(self, index: QModelIndex) -> None:
        if index.isValid():
            self.chosen.emit(index.row())
