"""The lists, the graph and the tensor, and how they share the room."""

from collections.abc import Mapping
from contextlib import suppress

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QSplitter, QTabWidget, QWidget

from opscope.ui.core.context import WindowContext
from opscope.ui.core.workspace import GraphSlot, Panel
from opscope.ui.views.lists.breakpoints import BreakpointsPanel
from opscope.ui.views.lists.details import DetailsPanel
from opscope.ui.views.lists.events import EventList
from opscope.ui.views.lists.measures import MeasureFeed
from opscope.ui.views.lists.ops import OpList
from opscope.ui.views.results.pane import ResultPane
from opscope.ui.views.tensors.panel import TensorPanel
from opscope.ui.widgets.layout import row

_WIDTHS = (2950, 3800, 3250)  # shares of the width, for the lists, the graph and the tensor
_ROOM_FOR_TABS = 372
_LEAST_MINOR_SHARE = 0.3
_MINOR_HEIGHTS = {"left": 250, "right": 268}


class DebugPanel(Panel):
    def __init__(self, context: WindowContext) -> None:
        super().__init__(context)
        self.graph_slot, self.splitter = GraphSlot(), QSplitter()
        self.measures = MeasureFeed(context)
        self.ops = OpList(context, self.measures)
        self.events, self.breakpoints = EventList(context.bridge), BreakpointsPanel(context)
        self.result = ResultPane(context)
        self.details, self.tensor = DetailsPanel(context), TensorPanel(context.bridge)
        self.lists = QTabWidget()
        self.lists.addTab(self.ops, "Ops")
        self.lists.addTab(self.events, "Events")
        self.lists.addTab(self.breakpoints, "Breakpoints")
        self._columns = {
            "left": _Column(self.lists, self.result, minor=1, major_needs=220),
            "right": _Column(self.details, self.tensor, minor=0, major_needs=360),
        }
        for widget in (self._columns["left"], self.graph_slot, self._columns["right"]):
            self.splitter.addWidget(widget)
        self._columns["right"].setMinimumWidth(_ROOM_FOR_TABS)
        self.splitter.setCollapsible(1, False)
        row(self.splitter, on=self)
        self.ops.context_requested.connect(context.menu_requested)
        context.element_requested.connect(self.tensor.show_element)
        context.picture_requested.connect(self.tensor.show_picture)

    def show_breakpoints(self) -> None:
        self.lists.setCurrentWidget(self.breakpoints)
        self.breakpoints.kind.setFocus()

    def layout_settings(self) -> dict[str, str]:
        heights = {name: str(column.minor_height) for name, column in self._columns.items()}
        return heights | {"columns": ",".join(map(str, self.splitter.sizes()))}

    def set_layout(self, stored: Mapping[str, str]) -> None:
        self.splitter.setSizes(_WIDTHS)
        with suppress(KeyError, ValueError, OverflowError):
            self.splitter.setSizes([int(size) for size in stored["columns"].split(",")])
        for name, column in self._columns.items():
            height = stored.get(name, "")
            column.minor_height = int(height) if height.isdecimal() else _MINOR_HEIGHTS[name]
            column.share_height()


class _Column(QSplitter):
    """Two stacked panels. The minor one keeps its height, and shrinks first when room is short."""

    def __init__(self, upper: QWidget, lower: QWidget, *, minor: int, major_needs: int) -> None:
        super().__init__(Qt.Orientation.Vertical)
        self._minor, self._major_needs = minor, major_needs
        self.minor_height = 0
        self.addWidget(upper)
        self.addWidget(lower)
        self.splitterMoved.connect(self._note_drag)

    def share_height(self) -> None:
        least = round(self.height() * _LEAST_MINOR_SHARE)
        minor = min(self.minor_height, max(self.height() - self._major_needs, least, 1))
        major = self.height() - minor
        self.setSizes([major, minor] if self._minor else [minor, major])

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.share_height()

    def _note_drag(self) -> None:
        self.minor_height = self.sizes()[self._minor]
        self._major_needs = min(self._major_needs, self.sizes()[1 - self._minor])
