"""The tensor panel. It follows the selection, and asks only for what the visible tab shows."""

from collections import defaultdict
from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QGridLayout, QTabWidget, QWidget

from opscope.engine.model import Op, TensorId, describe_shape
from opscope.inspector.analyses.explain.explanation import Element
from opscope.inspector.debugger import Debugger
from opscope.inspector.debugger.reading import read
from opscope.inspector.tensors.value import TensorValue
from opscope.ui.core.bridge import Bridge
from opscope.ui.plots.canvas import load_matplotlib

from .actions import TensorActions
from .channels_tab import ChannelsTab
from .explain.tab import ExplainTab
from .header import REAL, Header
from .histogram_tab import HistogramTab
from .page import OutcomeMessage, Page
from .picture_tab import PictureTab
from .tab import Tab, Viewpoint
from .values_tab import ValuesTab

# Most answers arrive sooner than this, and fading for them would flicker.
_STALE_MILLISECONDS = 120


class TensorPanel(QWidget):
    def __init__(self, bridge: Bridge) -> None:
        super().__init__()
        self._bridge = bridge
        self.tensor: TensorId | None = None
        self._model = bridge.model  # the one that `tensor` belongs to
        self._dequantized = True
        self._viewpoints: defaultdict[TensorId, Viewpoint] = defaultdict(Viewpoint)
        self._moment: object = None  # Identifies the tensor and event of the last request.
        # The value is kept because it caches what it has computed.
        self._value: TensorValue | None = None
        self._stale_timer = QTimer(self, singleShot=True, interval=_STALE_MILLISECONDS)
        self._stale_timer.timeout.connect(self._fade)

        self.header, self.tabs, self.message = Header(), QTabWidget(), OutcomeMessage()
        self._actions = TensorActions(bridge, self.header, self.message)
        self.histogram, self.picture = HistogramTab(bridge), PictureTab()
        self.channels, self.values, self.explain = ChannelsTab(), ValuesTab(), ExplainTab()
        self._pages: dict[Tab, Page] = {}
        self._add_page(self.histogram, "Histogram")
        self._add_page(self.picture, "Picture")
        self._add_page(self.channels, "Channels")
        self._add_page(self.values, "Values")
        self._add_page(self.explain, "Explain")
        self.setProperty("surface", True)
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        layout = QGridLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(self.header, 0, 0)
        layout.addWidget(self.tabs, 1, 0)
        layout.addWidget(self.message, 1, 0, Qt.AlignmentFlag.AlignBottom)
        layout.setRowStretch(1, 1)

        self.values.element_typed.connect(self._actions.set_element)
        self.explain.followed.connect(self.show_element)
        self.channels.channel_opened.connect(lambda: self._open(self.picture))
        self.header.units.chosen.connect(self._set_units)
        self.header.pin.toggled.connect(self._follow)
        self.header.producer.followed.connect(bridge.select)
        self.header.readers.followed.connect(bridge.select)
        self.tabs.currentChanged.connect(self._switch_tab)
        bridge.model_changed.connect(self._forget)
        bridge.tensor_changed.connect(self._follow)
        bridge.changed.connect(self._follow)
        self._follow()

    @property
    def page(self) -> Page:
        page = self.tabs.currentWidget()
        assert isinstance(page, Page)
        return page

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def _add_page(self, tab: Tab, title: str) -> None:
        page = self._pages[tab] = Page(tab)
        page.run_button.clicked.connect(self._run_to_producer)
        tab.outdated.connect(self._refresh)
        tab.element_picked.connect(self.message.hide)
        tab.explanation_requested.connect(lambda: self._open(self.explain))
        tab.failed.connect(self.message.report_error)
        self.tabs.addTab(page, title)

    def _open(self, tab: Tab) -> None:
        self.tabs.setCurrentWidget(self._pages[tab])

    def show_picture(self) -> None:
        self.header.pin.setChecked(False)
        self._open(self.picture)

    def show_element(self, element: Element) -> None:
        self._viewpoints[element.tensor].at = element.at
        self._bridge.select(element.tensor)
        self.header.pin.setChecked(False)
        if self.page.tab in (self.histogram, self.channels):  # These show no element.
            self._open(self.values)
        self._refresh()  # the tensor may be on show already

    def _forget(self) -> None:
        self._viewpoints.clear()
        self._value = self._moment = None
        self._model = self._bridge.model
        self.header.pin.setChecked(False)
        for page in self._pages.values():
            page.show_reason("")

    def _follow(self) -> None:
        snapshot = self._bridge.snapshot
        if not self.header.pin.isChecked() or self._model is not self._bridge.model:
            self.tensor = self._bridge.tensor
        moment = self.tensor, snapshot and (snapshot.run_number, snapshot.cursor)
        if moment != self._moment:
            self._moment = moment
            self._refresh()

    def _switch_tab(self) -> None:
        if getattr(self.page.tab, "value", None) is not self._value:
            self.page.veil.show()
        self._refresh()

    def _set_units(self, units: str) -> None:
        self._dequantized = units == REAL
        for viewpoint in self._viewpoints.values():
            viewpoint.limits = None  # The old limits were in the other units.
        self._refresh()

    def _refresh(self) -> None:
        snapshot, id, page = self._bridge.snapshot, self.tensor, self.page
        self.message.hide()
        self.header.setVisible(id is not None)
        if snapshot is None or id is None:
            self._show_nothing(page, "Select an op or a tensor to see its values.")
            return
        self.header.describe(snapshot, id, dequantized=self._dequantized)
        if not self.isVisible():
            return
        question = page.tab.question(replace(self._viewpoints[id]))
        known, dequantized = self._value, self._dequantized
        uses_matplotlib = page.tab in (self.picture, self.channels)

        def ask(debugger: Debugger) -> tuple[TensorValue, Any]:
            value = read(debugger, id, dequantized=dequantized)
            value = known if known and known.is_same(value) else value
            if not value.stored.size:
                return value, None
            if uses_matplotlib:
                load_matplotlib()
            return value, question(debugger, value)

        if not self._stale_timer.isActive():
            self._stale_timer.start()
        self._bridge.ask(self, ask, partial(self._show, page), partial(self._show_nothing, page))

    def _show(self, page: Page, reply: tuple[TensorValue, Any]) -> None:
        value, answer = reply
        if value.id != self.tensor:
            return
        self._stale_timer.stop()
        self._value, viewpoint = value, self._viewpoints[value.id]
        self._actions.set_target((value, viewpoint))
        if not value.stored.size:
            page.show_reason(
                f"This tensor is empty: its shape is {describe_shape(value.stored.shape)}."
            )
        else:
            page.tab.value, page.tab.viewpoint = value, viewpoint
            page.tab.present(answer)
            page.show_reason(None)

    def _show_nothing(self, page: Page, reason: str) -> None:
        self._stale_timer.stop()
        self._value = None
        self._actions.set_target(None)
        snapshot, producer = self._bridge.snapshot, self._producer
        can_run = bool(snapshot and producer and producer.id not in snapshot.done)
        page.show_reason(reason, can_run=can_run)

    def _fade(self) -> None:
        self._actions.set_target(None)
        self.page.veil.show()

    @property
    def _producer(self) -> Op | None:
        model, id = self._bridge.model, self.tensor
        return model.subgraphs[id.subgraph].producers.get(id) if model and id else None

    def _run_to_producer(self) -> None:
        id = self.tensor
        if producer := self._producer:
            self._bridge.do(lambda debugger: debugger.run_to(producer.id), lambda _: self._keep(id))

    def _keep(self, id: TensorId | None) -> None:
        """Running to an op selects its first output, which may not be the tensor that was shown."""
        if (producer := self._producer) and id in producer.outputs:
            self._bridge.select(id)
