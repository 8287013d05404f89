"""The graph as the window uses it. It knows models and ids, and nothing of the debugger."""

import os
from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QPoint, Signal

from opscope.engine.errors import InputError
from opscope.engine.model import OpId, Shape, TensorId
from opscope.inspector.graph.annotation import Annotation
from opscope.inspector.graph.diagram import Spot, Target
from opscope.inspector.graph.markup import Markup
from opscope.inspector.modules import Group
from opscope.ui.core.bridge import Bridge

from .export import export_scene
from .navigator import Navigator
from .painting import DETAIL_ZOOM
from .scene import Hit, Scene


class GraphPanel(Navigator):
    selected = Signal(object)  # an OpId or a TensorId; for a module, its last op
    picture_requested = Signal(object)  # the TensorId of an attention map
    breakpoint_toggled = Signal(object)  # an OpId or a Group
    context_requested = Signal(object, QPoint)  # an id or a Group, and a global position

    def __init__(self, bridge: Bridge) -> None:
        super().__init__(bridge)
        self._is_choosing = False
        self.canvas.chosen.connect(self.choose)
        self.canvas.gutter_clicked.connect(self.breakpoint_toggled)
        self.canvas.context_requested.connect(self.context_requested)
        self.canvas.activated.connect(self._activate)
        self.canvas.left.connect(self._leave)
        self.canvas.all_folded.connect(self.fold_all)
        self.canvas.all_unfolded.connect(self.unfold_all)
        self.trail.fold_requested.connect(self._fold)

    @property
    def selected_module(self) -> Group | None:
        selection = self._decor.selection
        return selection if isinstance(selection, Group) else None

    def set_progress(self, done: Set[OpId], current: OpId | None, failed: OpId | None) -> None:
        if self.selected_module and current != self._decor.current:
            self._decor.selection = None
        self._decor.done, self._decor.current, self._decor.failed = done, current, failed
        self.recolor()

    def set_breakpoints(self, ops: Set[OpId], modules: Set[str] = frozenset()) -> None:
        self._decor.breakpoints, self._decor.module_breakpoints = ops, modules
        self.recolor()

    def set_shapes(self, shapes: Mapping[TensorId, Shape]) -> None:
        self._decor.shapes = shapes
        self.canvas.update()

    def set_annotations(self, annotations: Sequence[Annotation]) -> None:
        """All that are to show. The first that has colours gives the nodes theirs."""
        self._decor.markup = Markup(annotations)
        self.legend.show_markup(self._decor.markup)
        self.recolor()

    def set_highlight(self, ops: Set[OpId]) -> None:
        self._decor.highlight = ops
        self.recolor()

    def select(self, spot: Spot | None) -> None:
        self._decor.selection = spot
        self.canvas.update()
        self.minimap.update()

    def choose(self, spot: Spot) -> None:
        """Selects it as a click does, so that the other panels hear of it."""
        self.select(spot)
        self._is_choosing = True
        self.selected.emit(spot.last_op.id if isinstance(spot, Group) else spot)
        self._is_choosing = False

    def follow(self, target: Target | None, *, reveal: bool = True, unfold: bool = True) -> None:
        """Shows the window's selection, unless it came from here or ends the selected module."""
        module = self.selected_module
        if not (self._is_choosing or (module and module.last_op.id == target)):
            self.select(target)
            self.reveal(target if reveal else None, unfold=unfold)

    def present(self, spot: Spot) -> None:
        """Selects it, and shows it at a size that can be read."""
        self.select(spot)
        scene = self.canvas.scene
        self.camera.come_close(scene.rect_of(spot) or scene.bounds if scene else None)
        self.reveal(spot)

    def export_job(self, path: str | os.PathLike[str]) -> Callable[[], bool]:
        """Work for any thread: it saves the graph as it is now folded, and says if names show."""
        if self.canvas.scene is None:
            raise InputError(f"Cannot save {path}: no graph is on show yet.")
        decor = replace(self._decor, selection=None, hover=None)
        return partial(export_scene, Scene(self.canvas.scene.layout, decor), path)

    def _activate(self, hit: Hit) -> None:
        """Fold or unfold, follow a row, go inside a calling op, or come close to a distant node."""
        scene = self.canvas.scene
        if scene is None:
            return
        node = None if hit.node is None else scene.layout.nodes[hit.node]
        if hit.far_end is not None:
            self.reveal(hit.far_end)
        elif hit.is_shortcut:
            self.picture_requested.emit(hit.target)
        elif isinstance(hit.target, Group):
            self._toggle(hit.target, scene)
        elif node and node.op and node.op.id == hit.target and node.op.called_subgraphs:
            op = node.op
            self._entered_from.update(dict.fromkeys(op.called_subgraphs, op))
            self.show_subgraph(op.options.get("body_subgraph_index", op.called_subgraphs[0]))
        elif hit.node is not None and self.camera.zoom < DETAIL_ZOOM:
            self.camera.look_at(scene.node_rect(hit.node).center(), 1.0)

    def _toggle(self, group: Group, scene: Scene) -> None:
        if group in scene.layout.frames:
            self._fold(group)
        else:
            self.set_unfolded(group, True)

    def _fold(self, group: Group) -> None:
        self.set_unfolded(group, False)
        self.choose(group)

    def _leave(self) -> None:
        """Folds the module around the selection; outside any, goes back to the calling op."""
        scene, selection = self.canvas.scene, self._decor.selection
        way = scene.layout.way_to(selection) if scene and selection else []
        around = [*way, selection] if isinstance(selection, Group) else way
        if scene and (unfolded := [group for group in around if group in scene.layout.frames]):
            self._fold(unfolded[-1])
        else:
            self._back_to_caller()
