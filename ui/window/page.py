"""Everything that the window shows of one model. Each open model has a page of its own."""

from collections.abc import Callable, Mapping
from functools import partial

from PySide6.QtCore import QEvent, Qt, QTimer, Signal
from PySide6.QtWidgets import QApplication, QScrollArea, QWidget

from opscope.inspector.graph.diagram import Spot
from opscope.inspector.session.settings import Settings
from opscope.ui.core.context import WindowContext
from opscope.ui.widgets.layout import Grow, column, holder, pages, row

from .actions import Actions
from .commands import GRAPH_BESIDE, OPEN_WORKSPACE
from .document import Document, Guard
from .graph_view import GraphView
from .input_choosers import InputChoosers
from .messages import Messages
from .rail import Rail
from .status import Status
from .toolbar import Toolbar
from .workspace_stack import WorkspaceStack

_AFTER_FIRST_PAINT_MILLISECONDS = 30
_COMPARE = "Compare the two"


class ModelPage(QWidget):
    changed = Signal()  # its snapshot, or whether it is edited

    def __init__(
        self, actions: Actions, settings: Settings, guard: Guard, layout: Mapping[str, str]
    ) -> None:
        super().__init__()
        self.stored_layout = layout
        self.relation = ""  # how it was made from its parent, such as "quantized"
        self.is_edited = False  # it has unsaved work
        self.context = context = WindowContext(self)
        self.bridge = context.bridge
        self.document = Document(self, context, settings, guard)
        self.inputs = InputChoosers(self, context)
        self.toolbar, self.status = Toolbar(context, actions), Status(context)
        self.messages, self.graph = Messages(context), GraphView(context, actions)
        openers = ((name, actions[command]) for name, command in OPEN_WORKSPACE.items())
        self.rail = Rail(openers, actions[GRAPH_BESIDE])
        self.workspaces = WorkspaceStack(context, self.graph, self.rail)
        self._middle = pages(self.workspaces)
        # The banners are at the foot, so that nothing at the top moves when one appears.
        body = holder(column(Grow(self._middle), self.messages, spacing=0))
        middle = row(self.rail, Grow(body), spacing=0)
        column(self.toolbar, Grow(middle), self.status, on=self, spacing=0)
        self.toolbar.hide()
        self.rail.hide()

        self.bridge.model_changed.connect(self._show_workspaces)
        self.bridge.model_changed.connect(self._note_work)
        self.bridge.changed.connect(self.changed)
        self.workspaces.switched.connect(self.changed)
        context.work_changed.connect(self._note_work)
        context.parent_comparison_requested.connect(self._drop_offer_to_compare)
        context.offer.connect(self.messages.notice.post)
        self.graph.panel.ready.connect(self._start_analyses, Qt.ConnectionType.QueuedConnection)
        self.toolbar.search.chosen.connect(self.show_graph)
        self.document.opening.connect(lambda name: self.status.notify(f"Opening {name}…"))
        self.document.opened.connect(self._show_notes)
        self.document.changed_on_disk.connect(self._offer_reload)

    @property
    def is_settled(self) -> bool:
        """Nothing is left to compute or to draw."""
        return self.bridge.is_idle and self.graph.panel.is_ready and self.workspaces.is_settled

    @property
    def title(self) -> str:
        document, model = self.document, self.bridge.model
        marks = ["edited"] if self.is_edited else []
        if document.lacks_file:
            marks = [self.relation, "unsaved"]
        marks += ["earlier"] if document.is_earlier else []
        name = document.saved_name or (model.name if model else "")
        return f"{name} ({', '.join(marks)})" if marks else name

    def show_until_a_model_opens(self, widget: QWidget) -> None:
        scroll = QScrollArea(widgetResizable=True)
        self._middle.setCurrentIndex(self._middle.addWidget(scroll))
        scroll.setWidget(widget)

    def show_graph(self) -> None:
        if not self.graph.isVisible():
            self.workspaces.toggle_graph()
        self.graph.setFocus()

    def show_spot(self, spot: Spot) -> None:
        self.show_graph()
        self.context.reveal(spot)

    def unsaved_work(self) -> list[str]:
        panels = (panel.unsaved_work() for panel in self.workspaces.panels.values())
        return list(filter(None, (self.context.edits.unsaved_work(), *panels)))

    def save(self, then: Callable[[], object]) -> None:
        """Saves each unsaved thing in turn. `then` is not called if one is cancelled or fails."""
        again = partial(self.save, then)
        if any(panel.save(again) for panel in self.workspaces.panels.values()):
            return
        if self.context.edits.unsaved_work():
            self.document.ask_to_save_model(again)
        elif rest := self.unsaved_work():
            self.messages.notice.post(
                f"Still unsaved: {' and '.join(rest)}. "
                "If it belongs to another version of the model, undo or redo to that first."
            )
        else:
            then()

    def can_move_in_history(self, steps: int) -> bool:
        panel = self.workspaces.panel(self.workspaces.current)
        return panel.can_move_in_history(steps) or self.context.edits.can_move(steps)

    def move_in_history(self, steps: int) -> None:
        """Undo (-1) or redo (1): first in the workspace on show, then among the model's edits."""
        if not self.workspaces.panel(self.workspaces.current).move_in_history(steps):
            self.context.edits.move(steps)

    def shut(self) -> None:
        """Remembers the model's settings, and stops its threads."""
        self.document.close()
        self.bridge.close()
        self.graph.panel.set_model(None)

    def _show_workspaces(self) -> None:
        if self.rail.isHidden():
            self.toolbar.show()
            self.rail.show()
            self._middle.setCurrentWidget(self.workspaces)
            self.workspaces.set_layout(self.stored_layout)
            # Lay out now, so that the lists and the graph scroll within their real sizes.
            QApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
            if self.graph.isVisible():  # Qt has just given the keys to the first tab bar.
                self.graph.setFocus()
            self.workspaces.focus()

    def _note_work(self) -> None:
        self.is_edited = bool(self.unsaved_work())
        self.changed.emit()

    def _start_analyses(self) -> None:
        """The analyses start after the graph's first paint, because loading them would delay it."""
        QTimer.singleShot(_AFTER_FIRST_PAINT_MILLISECONDS, self, self.workspaces.start_unasked_work)

    def _show_notes(self, notes: list[str]) -> None:
        self.status.refresh()
        self.messages.notice.hide()
        if notes:
            compare = {_COMPARE: self.context.compare_with_parent}
            self.messages.notice.post(" ".join(notes), compare if self.context.parent_model else {})

    def _drop_offer_to_compare(self) -> None:
        if _COMPARE in self.messages.notice.buttons.by_label:
            self.messages.notice.hide()

    def _offer_reload(self) -> None:
        self.messages.notice.post(
            "The model has changed on disk. Reloading keeps the inputs and the breakpoints, "
            "and this version stays open to compare with.",
            {"Reload": self.document.reload},
        )
