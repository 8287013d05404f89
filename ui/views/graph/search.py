"""A search field that lists matching modules, ops and tensors as one types."""

from PySide6.QtCore import QModelIndex, QRect, QSize, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QPainter, QStandardItem, QStandardItemModel
from PySide6.QtWidgets import (
    QCompleter,
    QLineEdit,
    QListView,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
)

from opscope.engine.model import Model, OpId
from opscope.inspector.graph.annotation import Annotation, OpRegion
from opscope.inspector.graph.search import Match, SearchIndex
from opscope.inspector.modules import Group
from opscope.ui.core.theme import theme
from opscope.ui.widgets.cells import Index

from .colors import module_color, op_color
from .lettering import RIGHT, Face, fill_rounded, text_width, write

_TITLE = "Search"
_POPUP_WIDTH = 500
_DETAIL = Qt.ItemDataRole.UserRole
_COLOR = Qt.ItemDataRole.UserRole + 1


class SearchBox(QLineEdit):
    chosen = Signal(object)  # an OpId, a TensorId or a Group
    annotated = Signal(object)  # an Annotation that outlines every match

    def __init__(self) -> None:
        super().__init__()
        self._model: Model | None = None
        self._index: SearchIndex | None = None
        self._subgraph = 0
        self._matches: list[Match] = []
        self._rows = QStandardItemModel(self)
        # Not set as the field's completer, which would overwrite the query with the choice.
        self._completer = QCompleter(self._rows, self)
        self._completer.setWidget(self)
        self._completer.setCompletionMode(QCompleter.CompletionMode.UnfilteredPopupCompletion)
        self._completer.setMaxVisibleItems(12)
        self.popup = QListView()
        self._completer.setPopup(self.popup)
        self.popup.setItemDelegate(_MatchDelegate(self.popup))
        self.popup.setStyleSheet("QListView { border: 1px solid palette(mid); }")
        self.popup.setUniformItemSizes(True)
        self.popup.clicked.connect(self._choose)
        self.setPlaceholderText("Search…")
        self.setToolTip(
            "A module such as layers.3.mlp, an op type, part of a tensor's name, "
            "#12 for an op or t34 for a tensor"
        )
        self.setClearButtonEnabled(True)
        self.setEnabled(False)
        self.textEdited.connect(self._search)

    def set_model(self, model: Model | None, subgraph: int = 0) -> None:
        """`subgraph` is the one that runs, whose matches are listed first."""
        self._subgraph = subgraph
        self._model, self._index, self._matches = model, None, []
        self.popup.hide()
        self.clear()
        self.setEnabled(model is not None)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        is_enter = event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)
        if is_enter and self.popup.isVisible():
            self._choose(self.popup.currentIndex())
        elif is_enter or event.key() == Qt.Key.Key_Down:
            self._search()
        elif event.key() == Qt.Key.Key_Escape and self.text():
            self.clear()
            self._search()
        else:
            super().keyPressEvent(event)

    def _search(self) -> None:
        if self._model is None or not self.text().strip():
            self.popup.hide()
            self.annotated.emit(Annotation(_TITLE))
            return
        self._index = self._index or SearchIndex(self._model)
        self._matches, total, ops = self._index.find(self.text(), subgraph=self._subgraph)
        self.annotated.emit(Annotation(_TITLE, regions=(OpRegion(ops, is_joined=False),)))
        self._rows.clear()
        for target, title, detail in self._matches:
            item = QStandardItem(title)
            item.setData(detail, _DETAIL)
            if isinstance(target, OpId):
                item.setData(op_color(self._model.op(target)), _COLOR)
            elif isinstance(target, Group):
                item.setData(module_color(), _COLOR)
            self._rows.appendRow(item)
        unlisted = total - len(self._matches)
        if unlisted or not total:
            note = QStandardItem(f"{unlisted:,} more: keep typing" if total else "Nothing matches")
            note.setEnabled(False)
            self._rows.appendRow(note)
        width = max(self.width(), _POPUP_WIDTH)
        self._completer.complete(QRect(self.width() - width, 0, width, self.height() + 2))
        self.popup.setCurrentIndex(self.popup.model().index(0, 0))

    def _choose(self, row: QModelIndex) -> None:
        self.popup.hide()
        if (at := max(row.row(), 0)) < len(self._matches):
            self.chosen.emit(self._matches[at].target)


class _MatchDelegate(QStyledItemDelegate):
    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(0, 26)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        colors, detail = theme(), index.data(_DETAIL)
        is_selected = option.state & QStyle.StateFlag.State_Selected and detail is not None
        painter.fillRect(option.rect, QColor(colors.accent_soft if is_selected else colors.surface))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        area = option.rect.toRectF().adjusted(26, 0, -10, 0)
        if detail is None:
            write(painter, area, index.data(), Face.BODY, colors.muted)
            return
        swatch = area.adjusted(-16, 9, 0, -9)
        swatch.setWidth(8)
        color = index.data(_COLOR)
        fill_rounded(painter, swatch, 2 if color else 4, color or colors.border)
        write(painter, area, detail, Face.BODY, colors.muted, RIGHT)
        area.setRight(area.right() - text_width(detail, Face.BODY) - 12)
        write(painter, area, index.data(), Face.TITLE if color else Face.BODY, colors.text)
