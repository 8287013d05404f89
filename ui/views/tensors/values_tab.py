"""A slice of a tensor as a table. Only the cells on screen are ever turned into text."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, QItemSelectionModel, QModelIndex, Qt, Signal
from PySide6.QtGui import QColor, QGuiApplication, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QHeaderView, QTableView

from opscope.engine.errors import InputError
from opscope.engine.model import Array
from opscope.inspector.tensors.export import copied
from opscope.inspector.tensors.slicing import Slice, long_axes, table_axes
from opscope.inspector.text.numbers import format_element
from opscope.inspector.text.tokens import visible
from opscope.ui.core.theme import theme
from opscope.ui.widgets.cells import Index

from .controls import AxisBox, SliceBar
from .tab import Question, Tab, Viewpoint

Role = Qt.ItemDataRole

# Looking up a Qt enum is slow, and `data` is called seven times for each cell that is painted.
_DISPLAY, _EDIT, _COLOUR = Role.DisplayRole, Role.EditRole, Role.ForegroundRole
_ALIGNMENT = Role.TextAlignmentRole
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
_FLAGS = Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable | Qt.ItemFlag.ItemIsEditable
_ROOT = QModelIndex()
_DOWN_AND_ACROSS = Qt.Orientation.Vertical, Qt.Orientation.Horizontal  # the headers
_COLUMN_WIDTHS = {"f": 82, "V": 82, "c": 150, "S": 180}
_TEXT_COLOURS = {"NaN": "danger", "inf": "danger", "-inf": "danger", "0": "faint"}


class _Cells(QAbstractTableModel):
    typed = Signal(int, int, str)

    def __init__(self) -> None:
        super().__init__()
        self.cells: Array = np.empty((0, 0))
        self._tokens: dict[Qt.Orientation, Sequence[str]] = {}

    def hold(self, cells: Array, tokens: Iterable[Sequence[str]]) -> None:
        """`tokens` label the rows, and then the columns."""
        self.beginResetModel()
        self.cells = cells
        self._tokens = dict(zip(_DOWN_AND_ACROSS, tokens, strict=False))
        self.endResetModel()

    def rowCount(self, parent: Index = _ROOT) -> int:
        return len(self.cells)

    def columnCount(self, parent: Index = _ROOT) -> int:
        return int(self.cells.shape[1])

    def flags(self, index: Index) -> Qt.ItemFlag:
        return _FLAGS

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _DISPLAY) -> Any:
        if role != _DISPLAY:
            return _RIGHT if role == _ALIGNMENT else None
        token = "".join(self._tokens.get(orientation, ())[section : section + 1])
        return f"{section} {visible(token)}" if token else str(section)

    def data(self, index: Index, role: int = _DISPLAY) -> Any:
        if role not in (_DISPLAY, _EDIT, _COLOUR):
            return _RIGHT if role == _ALIGNMENT else None
        text = format_element(self.cells[index.row(), index.column()], None if role == _EDIT else 5)
        if role != _COLOUR:
            return text
        return QColor(getattr(theme(), _TEXT_COLOURS[text])) if text in _TEXT_COLOURS else None

    def setData(self, index: Index, value: Any, role: int = _EDIT) -> bool:
        if value != self.data(index, _EDIT):
            self.typed.emit(index.row(), index.column(), value)
        return False  # the cell changes once the debugger has taken the edit


class _Table(QTableView):
    copy_requested = Signal()

    def __init__(self, cells: _Cells) -> None:
        super().__init__()
        self.setModel(cells)
        self.setSelectionMode(QTableView.SelectionMode.ContiguousSelection)
        self.setWordWrap(False)
        self.verticalHeader().setDefaultSectionSize(22)
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        for header in (self.horizontalHeader(), self.verticalHeader()):
            # A header that shares the table's selection visits every row of a selected column.
            header.setSelectionModel(QItemSelectionModel(cells, header))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Copy):
            self.copy_requested.emit()
        else:
            super().keyPressEvent(event)


class ValuesTab(Tab):
    element_typed = Signal(object, str)

    def __init__(self) -> None:
        super().__init__()
        self._cut = Slice((), (), ())
        self._presenting = False
        self._cells = _Cells()
        self._cells.typed.connect(
            lambda row, column, text: self.element_typed.emit(self._cut.index(row, column), text)
        )
        self.table = _Table(self._cells)
        self.table.copy_requested.connect(self._copy)
        self.table.selectionModel().currentChanged.connect(self._moved)
        self.down = AxisBox("↓ Axis", "The axis that runs down")
        self.down.chosen.connect(lambda axis: self._choose_axis(0, axis))
        self.across = AxisBox("→ Axis", "The axis that runs across")
        self.across.chosen.connect(lambda axis: self._choose_axis(1, axis))
        self.slices = SliceBar(self.down, self.across)
        self.slices.moved.connect(self.move_along)
        self.body.addWidget(self.slices)
        self.body.addWidget(self.table, 1)
        self.end_with_explain_link()

    def question(self, viewpoint: Viewpoint) -> Question:
        return lambda _, value: (value.shown, value.real)  # both are slow on first use

    def present(self, answer: tuple[Array, Array]) -> None:
        shown, view = answer[0], self.viewpoint
        channels = view.channel_axis(self.value)
        axes = table_axes(shown.shape, channels, view.table_axes)
        self._cut = cut = Slice.through(shown.shape, axes, view.at)
        self._presenting = True
        self._cells.hold(cut.take(shown).reshape(cut.size), map(self.value.labels_along, axes))
        width = _COLUMN_WIDTHS.get(shown.dtype.kind, 36 + 17 * shown.itemsize)
        self.table.horizontalHeader().setDefaultSectionSize(width)
        current = self._cells.index(*cut.cell)
        if view.at:
            self.table.setCurrentIndex(current)
        self.table.scrollTo(current)
        self._presenting = False
        self.slices.offer(cut, channels)
        for direction, box in enumerate((self.down, self.across)):
            if len(long_axes(cut.shape)) > 1:
                box.offer(cut.shape, axes[direction])
            else:
                box.hide()
        hint = "Type in a cell to change it, and run on from there."
        self.readout.setText(self.value.describe(cut.at) if view.at else hint)

    def _choose_axis(self, direction: int, axis: int) -> None:
        axes = list(self._cut.axes)
        if axis in axes:
            axes[axes.index(axis)] = axes[direction]
        axes[direction] = axis
        self.look(table_axes=tuple(axes))

    def _moved(self, current: QModelIndex) -> None:
        if current.isValid() and not self._presenting:
            self.pick(self._cut.index(current.row(), current.column()))

    def _copy(self) -> None:
        selection = self.table.selectionModel().selection()
        if selection.isEmpty():
            return
        area = selection.first()
        cells = self._cells.cells[area.top() : area.bottom() + 1, area.left() : area.right() + 1]
        try:
            QGuiApplication.clipboard().setText(copied(cells))
        except InputError as error:
            self.failed.emit(str(error))
