"""Keeps the graph in step with the debugger and with the panels."""

from functools import partial
from pathlib import Path
from typing import Protocol

from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QApplication, QMenu, QWidget

from opscope.engine.errors import OpscopeError
from opscope.engine.model import Model, OpId
from opscope.inspector.debugger import Debugger, Snapshot
from opscope.inspector.debugger.breakpoints import breakpoint_for, marked_breakpoints
from opscope.inspector.graph.annotation import Glyph, Tone, badge_annotation
from opscope.inspector.graph.diagram import Spot
from opscope.inspector.modules import Group, module_of
from opscope.ui.core.command import Command
from opscope.ui.core.context import WindowContext
from opscope.ui.views.graph.panel import GraphPanel
from opscope.ui.views.lists.call_stack import CallStackBar
from opscope.ui.widgets.files import ask_save_path, open_dialog
from opscope.ui.widgets.layout import Grow, column

from .actions import Actions
from .commands import RUN_TO, can_go_forwards


class GraphHost(Protocol):
    @property
    def graph(self) -> "GraphView": ...


STEP_MODULE: Command[GraphHost] = Command(
    "Step over this mo&dule", lambda host: host.graph.step_over_module(), "Alt+F10",
    help="Run to the end of the selected module, or of the current one", when=can_go_forwards,
)  # fmt: skip
BREAKPOINT: Command[GraphHost] = Command(
    "&Toggle breakpoint", lambda host: host.graph.toggle_breakpoint(), "F9"
)
EXTRACT: Command[GraphHost] = Command(
    "E&xtract golden vectors…", lambda host: host.graph.extract(), "Ctrl+E", "export"
)


class GraphView(QWidget):
    def __init__(self, context: WindowContext, actions: Actions) -> None:
        super().__init__()
        self._context, self._bridge, self._actions = context, context.bridge, actions
        self._before: Snapshot | None = None
        self._keeps_folds = False  # A module that was stepped over stays folded.
        self.call_stack = CallStackBar(context)
        self.panel: GraphPanel = GraphPanel(context.bridge)
        column(self.call_stack, Grow(self.panel), on=self, spacing=0)
        self.setFocusProxy(self.panel)

        self._bridge.model_changed.connect(self._show_model)
        self._bridge.changed.connect(self._refresh)
        self._bridge.selection_changed.connect(self._show_selection)
        self.panel.selected.connect(self._bridge.select)
        self.panel.breakpoint_toggled.connect(self._toggle_breakpoint)
        self.panel.picture_requested.connect(context.show_picture)
        self.panel.context_requested.connect(self.show_menu)
        context.menu_requested.connect(self.show_menu)
        context.highlight_changed.connect(self.panel.set_highlight)
        context.reveal_requested.connect(self.panel.present)
        context.annotations_changed.connect(self._show_annotations)

    def show_current(self) -> None:
        if (snapshot := self._bridge.snapshot) and snapshot.event:
            self._context.reveal(snapshot.event.op.id)

    def toggle_breakpoint(self) -> None:
        if spot := self.panel.selected_module or self._bridge.op:
            self._toggle_breakpoint(spot)

    def step_over_module(self) -> None:
        """Runs to the end of the selected module if that lies ahead, or else of the current one."""
        module, snapshot = self.panel.selected_module, self._bridge.snapshot
        if module and snapshot and module.last_op.id not in snapshot.done:
            self._bridge.do(lambda debugger: debugger.run_to(module.last_op.id))
        else:
            self._bridge.do(Debugger.step_over_module)
        self._keeps_folds = True

    def show_menu(self, spot: Spot | None, position: QPoint) -> None:
        model = self._bridge.model
        if not (model and spot):
            return
        self.panel.choose(spot)
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        if isinstance(spot, Group):
            menu.addActions([self._actions[command] for command in (STEP_MODULE, BREAKPOINT)])
        elif self._bridge.op:
            menu.addActions([self._actions[command] for command in (RUN_TO, BREAKPOINT, EXTRACT)])
        if path := spot.path if isinstance(spot, Group) else module_of(model, self._bridge.op):
            menu.addAction(
                "Copy the module's path", partial(QApplication.clipboard().setText, path)
            )
        if tensor := self._bridge.tensor:
            name = model.tensor(tensor).name
            menu.addAction("Copy the tensor's name", lambda: QApplication.clipboard().setText(name))
        menu.popup(position)

    def extract(self) -> None:
        # Imported here, because the first graph is drawn without it.
        from opscope.ui.views.extract.dialog import ExtractDialog

        open_dialog(ExtractDialog(self._context, self.window()))

    def ask_to_export(self, suffix: str) -> None:
        if model := self._bridge.model:
            name = f"{Path(model.name).stem}.{suffix}"
            ask_save_path(self, "Export the graph", self._export, "Picture", name)

    def _export(self, path: Path) -> None:
        def report(has_names: bool) -> None:
            caveat = "" if has_names else " The graph is too large for names in a PNG; use SVG."
            self._context.notice.emit(f"Saved {path}.{caveat}")

        try:
            save = self.panel.export_job(path)
        except OpscopeError as error:
            self._bridge.failed.emit(str(error))
        else:
            self._context.notice.emit(f"Saving {path}…")
            self._bridge.start_job(lambda _: save(), report)

    def _toggle_breakpoint(self, spot: OpId | Group) -> None:
        point = breakpoint_for(spot)
        self._bridge.do(lambda debugger: debugger.toggle_breakpoint(point))

    def _show_model(self, model: Model) -> None:
        assert self._bridge.snapshot
        self.panel.set_model(model, self._bridge.snapshot.graph.index)
        self._before = None
        self._show_annotations()

    def _refresh(self, now: Snapshot) -> None:
        before, self._before, panel = self._before, now, self.panel
        current, failed = (at.op.id if at else None for at in (now.event, now.error))
        panel.set_progress(now.done, current, failed)
        if before is None or before.breakpoints != now.breakpoints:
            panel.set_breakpoints(*marked_breakpoints(now.breakpoints, now.model))
        if before is None or before.resized != now.resized:
            panel.set_shapes(now.resized)
        if before is None or before.edited != now.edited:
            edits = badge_annotation("Edits", now.edited_ops, Glyph.PENCIL, Tone.SPECIAL)
            self._context.annotate(edits)
        if before and before.moving and not now.moving:
            self._show_selection()
        self._bridge.after_pause(self._prepare_next_step)

    def _prepare_next_step(self) -> None:
        now = self._bridge.snapshot
        if now and now.event and not now.moving:
            graph = now.model.subgraphs[now.event.op.id.subgraph]
            for op in graph.ops[graph.positions[now.event.op.id] + 1 :][:1]:
                self.panel.prepare_to_reveal(op.id)

    def _show_selection(self) -> None:
        snapshot, op, tensor = self._bridge.snapshot, self._bridge.op, self._bridge.tensor
        is_input = snapshot is not None and tensor in snapshot.graph.inputs
        target = tensor if is_input else op or tensor
        is_moving = bool(snapshot and snapshot.moving)
        # While running, hopping between subgraphs or unfolding each module would only flicker.
        is_elsewhere = target is not None and target.subgraph != self.panel.subgraph
        stepped_over = self._keeps_folds and snapshot is not None and snapshot.stop.kind == "step"
        unfold = not (is_moving or stepped_over)
        self._keeps_folds &= is_moving
        self.panel.follow(target, reveal=not (is_moving and is_elsewhere), unfold=unfold)

    def _show_annotations(self) -> None:
        self.panel.set_annotations(self._context.shown_annotations)
