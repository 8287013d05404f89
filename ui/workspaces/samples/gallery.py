"""The samples as tiles. Only those in sight are drawn, so there may be any number."""

from collections.abc import Sequence
from math import ceil
from typing import Any

from PySide6.QtCore import QAbstractListModel, QModelIndex, QPoint, QRect, QSize, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QListView, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from opscope.inspector.analyses.samples import Answer, SampleRow, SampleTable
from opscope.ui.core.bridge import Bridge
from opscope.ui.core.icons import icon
from opscope.ui.core.theme import theme
from opscope.ui.widgets.cells import Index
from opscope.ui.widgets.text import plain_tooltip

from .thumbnails import SIDE, Thumbnails

_PAD, _LINE, _BUTTON = 6, 17, 22
_WIDEST_SIDE = 180  # A class name that needs more is cut.
_ROOT = QModelIndex()


class _Tiles(QAbstractListModel):
    def __init__(self, parent: QListView) -> None:
        super().__init__(parent)
        self.table: SampleTable | None = None
        self.rows: Sequence[SampleRow] = ()

    def rowCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.rows)

    def data(self, index: Index, role: int = 0) -> Any:
        if self.table and role == Qt.ItemDataRole.ToolTipRole:
            return plain_tooltip(self.table.describe(self.rows[index.row()]))
        if self.table and role == Qt.ItemDataRole.AccessibleTextRole:
            return self.table.describe(self.rows[index.row()])
        return self.rows[index.row()].name if role == Qt.ItemDataRole.DisplayRole else None


class Gallery(QListView):
    chosen = Signal(object)  # the SampleRow that the user moved to, or None
    opened = Signal(object)  # by its button, a double click or Enter

    def __init__(self, bridge: Bridge) -> None:
        super().__init__()
        self._tiles, self.thumbnails = _Tiles(self), Thumbnails(bridge, self)
        self.side_width = SIDE  # of one model's part of a tile
        self.setModel(self._tiles)
        self.setItemDelegate(_TilePainter(self))
        self.setFlow(QListView.Flow.LeftToRight)
        self.setWrapping(True)
        self.setResizeMode(QListView.ResizeMode.Adjust)
        self.setUniformItemSizes(True)
        self.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setAccessibleName("Samples")
        self.thumbnails.arrived.connect(self.viewport().update)
        self.verticalScrollBar().valueChanged.connect(self._scrolled)
        self.selectionModel().currentChanged.connect(lambda: self.chosen.emit(self.current_row))
        self.doubleClicked.connect(lambda index: self.opened.emit(self.rows[index.row()]))

    @property
    def table(self) -> SampleTable | None:
        return self._tiles.table

    @property
    def rows(self) -> Sequence[SampleRow]:
        return self._tiles.rows

    @property
    def current_row(self) -> SampleRow | None:
        return self.rows[self.currentIndex().row()] if self.currentIndex().isValid() else None

    def show_rows(self, table: SampleTable | None, rows: Sequence[SampleRow], number: int) -> None:
        """Selects the sample with that number if it is among them, and else the first."""
        if table is not self.table:
            self.thumbnails.use(table)
            self.side_width = self._width_for_names(table) if table else SIDE
        self._tiles.beginResetModel()
        self._tiles.table, self._tiles.rows = table, rows
        self._tiles.endResetModel()
        if not (self.select_sample(number) or (rows and self.select_sample(rows[0].number))):
            self.chosen.emit(None)

    def select_sample(self, number: int) -> bool:
        at = next((at for at, row in enumerate(self.rows) if row.number == number), None)
        if at is not None:
            self.setCurrentIndex(self._tiles.index(at))
        return at is not None

    def button_of(self, index: Index) -> QRect:
        corner = self.visualRect(index).bottomRight() - QPoint(_BUTTON + 2, _BUTTON + 1)
        return QRect(corner, QSize(_BUTTON, _BUTTON))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        index = self.indexAt(place := event.position().toPoint())
        is_click = event.button() == Qt.MouseButton.LeftButton and index == self.currentIndex()
        if is_click and index.isValid() and self.button_of(index).contains(place):
            self.opened.emit(self.rows[index.row()])

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if (row := self.current_row) and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.opened.emit(row)
        else:
            super().keyPressEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.rows:
            with QPainter(self.viewport()) as painter:
                painter.setPen(QColor(theme().muted))
                centred = int(Qt.AlignmentFlag.AlignCenter)
                painter.drawText(self.viewport().rect(), centred, "No sample is of this kind.")

    def _width_for_names(self, table: SampleTable) -> int:
        """The footnote runs under all of the sides, and shares its line with the button."""
        measure, sides = self.fontMetrics().horizontalAdvance, len(table.models)
        widths = [measure(text) for text in table.class_captions]
        widths += [ceil((measure(text) + _BUTTON) / sides) for text in table.truth_captions]
        return min(max(SIDE, max(widths, default=0) + 1), _WIDEST_SIDE)  # The 1 is for rounding.

    def _scrolled(self) -> None:
        self.thumbnails.forget_wanted()
        self.viewport().update()


class _TilePainter(QStyledItemDelegate):
    def __init__(self, gallery: Gallery) -> None:
        super().__init__(gallery)
        self._gallery = gallery

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        sides = len(self._gallery.table.models) if self._gallery.table else 1
        width = sides * (self._gallery.side_width + _PAD) + 2 * _PAD
        return QSize(width, SIDE + 2 * _LINE + 3 * _PAD)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        gallery, colours = self._gallery, theme()
        row, table = gallery.rows[index.row()], gallery.table
        assert table
        is_selected = bool(option.state & QStyle.StateFlag.State_Selected)
        card = option.rect.adjusted(3, 3, -3, -3)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        edge = colours.accent if is_selected else colours.warning if row.differs else colours.border
        painter.setPen(QPen(QColor(edge), 2 if is_selected and gallery.hasFocus() else 1))
        painter.setBrush(QColor(colours.accent_soft if is_selected else colours.raised))
        painter.drawRoundedRect(card, 5, 5)

        def write(words: str, area: QRect, colour: str) -> None:
            painter.setPen(QColor(colour))
            short = option.fontMetrics.elidedText(words, Qt.TextElideMode.ElideMiddle, area.width())
            painter.drawText(area, int(Qt.AlignmentFlag.AlignVCenter), short)

        width = gallery.side_width
        frames = [
            QRect(card.left() + _PAD + side * (width + _PAD), card.top() + _PAD, width, SIDE)
            for side in (0, 1)
        ]
        images = gallery.thumbnails.of(row, gallery.devicePixelRatioF())
        for frame, image in zip(frames, images, strict=False):
            place = QRect(QPoint(), image.deviceIndependentSize().toSize())
            place.moveCenter(frame.center())
            painter.drawImage(place, image)
        for frame, answer in zip(frames, row.answers, strict=False):
            line = QRect(frame.left(), frame.bottom() + 3, width, _LINE)
            write(answer.gist, line, _colour(row, answer))
        last = QRect(
            frames[0].left(), frames[0].bottom() + 3 + _LINE, card.width() - _PAD - _BUTTON, _LINE
        )
        write(table.footnote(row), last, colours.muted)
        icon("run-to", "accent").paint(painter, gallery.button_of(index).adjusted(3, 3, -3, -3))


def _colour(row: SampleRow, answer: Answer) -> str:
    if not answer.is_finite or row.is_wrong_in(answer):
        return theme().danger
    return theme().warning if answer.is_unsure else theme().text
