"""What part of a model is shown: the subgraph, its unfolded modules, and the place of the view."""

from collections.abc import Iterable

from PySide6.QtCore import QPointF, Signal
from PySide6.QtGui import QShowEvent

from opscope.engine.model import Model, Op
from opscope.inspector.graph.diagram import Spot
from opscope.inspector.graph.geometry import GraphLayout
from opscope.inspector.modules import Group
from opscope.ui.core.bridge import Bridge

from .loader import LayoutLoader
from .scene import Decor, Scene
from .stage import Stage

_MOST_LANDMARKS = 200


class Navigator(Stage):
    ready = Signal()

    def __init__(self, bridge: Bridge) -> None:
        super().__init__()
        self._model: Model | None = None
        self._subgraph = 0
        self._decor = Decor()
        self._views: dict[int, tuple[QPointF, float]] = {}  # where each subgraph was left
        # The paths of each subgraph's unfolded modules. Unlike groups, paths outlive an edit.
        self._unfolded: dict[int, frozenset[str]] = {}
        self._passed_through: set[str] = set()  # unfolded only to show an op, and not by the user
        self._landmarks: list[tuple[Spot, QPointF]] = []  # what keeps its place in the next layout
        self._to_reveal: tuple[Spot, bool] | None = None
        self._entered_from: dict[int, Op] = {}
        self._loader = LayoutLoader(bridge, self)
        self._loader.loaded.connect(self._show_layout)
        self.back_button.clicked.connect(self._back_to_caller)
        self.fold_button.clicked.connect(self.fold_all)
        self.unfold_button.clicked.connect(self.unfold_all)
        self.selector.activated.connect(lambda at: self.show_subgraph(self.selector.itemData(at)))

    @property
    def is_ready(self) -> bool:
        """Whether there is nothing left to lay out."""
        return not self._loader.is_busy

    @property
    def subgraph(self) -> int:
        return self._subgraph

    def set_model(self, model: Model | None, subgraph: int = 0) -> None:
        """Any model will do. An edit of the one on show keeps the view, the folds and the decor."""
        if model is self._model:
            self.show_subgraph(subgraph)
            return
        if model and self._model and _is_edit(model, self._model):
            self._remember_view()
            self._landmarks = self._nodes_in_view()
            if isinstance(self._decor.selection, Group):
                self._decor.selection = None
        else:
            self._decor, self._views, self._landmarks, self._unfolded = Decor(), {}, [], {}
            self.legend.show_markup(self._decor.markup)
        self._model, self._to_reveal, self._entered_from = model, None, {}
        self._loader.forget()
        self.list_subgraphs(model)
        self._load(subgraph if model and subgraph in model.subgraphs else 0)

    def show_subgraph(self, index: int) -> None:
        if self._model and index != self._subgraph and index in self._model.subgraphs:
            self._remember_view()
            self._to_reveal, self._landmarks = None, []
            self._load(index)

    def reveal(self, spot: Spot | None, *, unfold: bool = True) -> None:
        """Brings it into view. With `unfold` the modules around it open, until the next time."""
        if spot is None:
            return
        self.show_subgraph(spot.subgraph)
        scene = self.canvas.scene
        # A hidden widget does not know its size yet.
        if not (scene and self.is_ready and self.isVisible()):
            self._to_reveal = spot, unfold
            return
        self._to_reveal = None
        way = {group.path for group in scene.layout.way_to(spot)}
        if unfold and not way <= (unfolded := self._unfolded[self._subgraph]):
            if self.camera.is_framing:
                self.camera.come_close(scene.rect_of(spot))
            unfolded -= self._passed_through
            self._passed_through, self._to_reveal = way - unfolded, (spot, False)
            self._refold(unfolded | way, spot)
        elif area := scene.rect_of(spot):
            is_frame = isinstance(spot, Group) and spot in scene.layout.frames
            top = scene.top_of(spot) if is_frame else None
            self.camera.bring_into_view(area if top is None else self.camera.opening_of(area, top))

    def prepare_to_reveal(self, spot: Spot) -> None:
        """Lays out the modules that `reveal` would unfold, so that it takes less time."""
        if (scene := self.canvas.scene) and spot.subgraph == self._subgraph:
            way = {group.path for group in scene.layout.way_to(spot)}
            if not way <= (unfolded := self._unfolded[self._subgraph]):
                self._loader.prepare(scene.layout.graph, (unfolded - self._passed_through) | way)

    def set_unfolded(self, group: Group, unfolded: bool) -> None:
        """The box keeps its place on the screen."""
        if self.canvas.scene:
            paths = self._unfolded[self._subgraph]
            self._passed_through -= {around.path for around in group.lineage()}
            self._to_reveal = group, False
            self.camera.come_close(self.canvas.scene.rect_of(group) if unfolded else None)
            paths = paths | {group.path} if unfolded else paths - {group.path}
            self._refold(paths, group)

    def fold_all(self) -> None:
        if self.canvas.scene:
            self._unfold_only(())

    def unfold_all(self) -> None:
        if scene := self.canvas.scene:
            self._unfold_only(scene.layout.tree.root.walk())

    def showEvent(self, event: QShowEvent) -> None:
        self._reveal_pending()

    def _unfold_only(self, groups: Iterable[Group]) -> None:
        self._passed_through = set()
        self._to_reveal = (self._decor.selection, False) if self._decor.selection else None
        self._refold(frozenset(group.path for group in groups))

    def _refold(self, paths: frozenset[str], anchor: Spot | None = None) -> None:
        scene = self.canvas.scene
        assert self._model and scene
        self._remember_view()
        self._landmarks = self._nodes_in_view()
        if anchor and (top := scene.top_of(anchor)) is not None:
            self._landmarks.insert(0, (anchor, self.camera.center - top))
        self._unfolded[self._subgraph] = paths
        self._loader.request(self._model, self._subgraph, paths)

    def _load(self, index: int) -> None:
        self._subgraph, self._passed_through = index, set()
        graph = self._model.subgraphs.get(index) if self._model else None
        self.canvas.show_scene(None, f"Laying out {len(graph.ops):,} ops…" if graph else "")
        self.minimap.drop_picture()
        self.selector.setCurrentIndex(self.selector.findData(index))
        self.back_button.setEnabled(index != 0 and self._caller() is not None)
        if self._model and graph:
            self._loader.request(self._model, index, self._unfolded.get(index))
        self.update_controls()

    def _show_layout(self, layout: GraphLayout) -> None:
        scene = Scene(layout, self._decor)
        self._unfolded.setdefault(self._subgraph, frozenset(g.path for g in layout.frames))
        self.canvas.show_scene(scene, "" if layout.nodes else "This subgraph is empty.")
        self.minimap.redraw()
        if self._subgraph in self._views:
            center, zoom = self._views[self._subgraph]
            for spot, offset in self._landmarks:
                if (top := scene.top_of(spot)) is not None:
                    center = top + offset
                    break
            self.camera.look_at(center, zoom)
        else:
            first = scene.node_rect(layout.first_node) if layout.nodes else scene.bounds
            self.camera.open_at(first, is_overview=scene.has_folded)
        self._landmarks = []
        self._reveal_pending()
        self.ready.emit()

    def _reveal_pending(self) -> None:
        if self._to_reveal:
            self.reveal(self._to_reveal[0], unfold=self._to_reveal[1])

    def _remember_view(self) -> None:
        if self.canvas.scene:
            self._views[self._subgraph] = self.camera.center, self.camera.zoom

    def _nodes_in_view(self) -> list[tuple[Spot, QPointF]]:
        """Each node with its offset to the middle of the view, nearest first."""
        scene = self.canvas.scene
        if scene is None:
            return self._landmarks
        landmarks: list[tuple[Spot, QPointF]] = []
        for at in scene.nodes_in(self.camera.visible)[:_MOST_LANDMARKS]:
            node = scene.layout.nodes[at]
            spot = node.group.ops[0].id if node.group else node.target
            box = scene.node_rect(at)
            landmarks.append((spot, self.camera.center - QPointF(box.center().x(), box.top())))
        return sorted(landmarks, key=lambda landmark: landmark[1].manhattanLength())

    def _back_to_caller(self) -> None:
        if caller := self._caller():
            self.reveal(caller.id)

    def _caller(self) -> Op | None:
        ops = self._model.all_ops() if self._model else ()
        callers = (op for op in ops if self._subgraph in op.called_subgraphs)
        return self._entered_from.get(self._subgraph) or next(callers, None)


def _is_edit(new: Model, old: Model) -> bool:
    """Edits keep their source, and a reload its path. A built model has only its tensors."""
    if new.source and old.source:
        same_path = new.source.path is not None and new.source.path == old.source.path
        return new.source is old.source or same_path
    tensors = old.entry().tensors
    return any(tensors.get(id) is tensor for id, tensor in new.entry().tensors.items())
