"""The canvas, with its controls above it and its minimap and legend beside it. Nothing floats."""

from PySide6.QtCore import QEvent, QRectF, QSize, Qt
from PySide6.QtWidgets import QComboBox, QLayout, QWidget

from opscope.engine.model import Model
from opscope.engine.words import plural
from opscope.ui.widgets.layout import Grow, column, row

from .canvas import ZOOM_STEP, Canvas
from .controls import FlatButton, FlatChoice, GraphControls
from .legend import Legend
from .minimap import Minimap
from .scene import Scene
from .symbols import Symbol
from .trail import Trail

_LONGEST_NAME = 48


class Stage(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.canvas = Canvas(self)
        self.camera = self.canvas.camera
        self.minimap, self.legend, self.trail = Minimap(self.canvas), Legend(), Trail()
        self.selector = FlatChoice()
        self.selector.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.selector.setAccessibleName("Subgraph")
        self.selector.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.back_button = FlatButton("Back to the caller (Backspace)", Symbol.BACK)
        self.fold_button = FlatButton("Fold all modules (/)", Symbol.FOLD)
        self.unfold_button = FlatButton("Unfold all modules (*)", Symbol.UNFOLD)
        self._zoom_level = FlatButton("Actual size")
        zoom_buttons = {
            FlatButton("Zoom out", Symbol.MINUS): self.zoom_out,
            self._zoom_level: self.reset_zoom,
            FlatButton("Zoom in", Symbol.PLUS): self.zoom_in,
            FlatButton("Fit the graph", Symbol.FIT): self.fit,
        }
        for button, action in zoom_buttons.items():
            button.clicked.connect(action)
        bar = GraphControls(
            [self.back_button, self.selector],
            self.trail,
            [self.fold_button, self.unfold_button, *zoom_buttons],
        )
        middle = row(Grow(self.canvas), self.minimap)
        layout = column(bar, Grow(middle), self.legend, on=self, spacing=0)
        layout.setSizeConstraint(QLayout.SizeConstraint.SetNoConstraint)
        self.list_subgraphs(None)
        self.setFocusProxy(self.canvas)
        self.camera.moved.connect(self.update_controls)
        self.update_controls()

    def fit(self) -> None:
        self.camera.fit()

    def zoom_in(self) -> None:
        self.camera.zoom_by(ZOOM_STEP)

    def zoom_out(self) -> None:
        self.camera.zoom_by(1 / ZOOM_STEP)

    def reset_zoom(self) -> None:
        self.camera.look_at(self.camera.center, 1.0)

    def list_subgraphs(self, model: Model | None) -> None:
        self.selector.clear()
        if model:
            keys = {signature.subgraph: signature.key for signature in model.signatures}
            for index, graph in model.subgraphs.items():
                name = " ".join(keys.get(index, graph.name).split())[:_LONGEST_NAME] or "subgraph"
                self.selector.addItem(f"{index}  {name} · {plural(len(graph.ops), 'op')}", index)
        for control in (self.selector, self.back_button):
            control.setVisible(self.selector.count() > 1)

    def recolor(self) -> None:
        self.canvas.recolor()
        self.minimap.redraw()

    def update_controls(self) -> None:
        scene, zoom, center = self.canvas.scene, self.camera.zoom, self.camera.center
        self._zoom_level.setText(f"{zoom:.0%}" if zoom >= 0.01 else "<1%")
        self.fold_button.setEnabled(bool(scene and scene.layout.frames))
        self.unfold_button.setEnabled(bool(scene and scene.has_folded))
        around = []
        if scene:
            self.minimap.setVisible(not self._has_room_for(scene))
            around = [scene.layout.frames[at] for at in scene.frames_in(QRectF(center, center))]
        self.trail.show_groups(around)

    def _has_room_for(self, scene: Scene) -> bool:
        """Where the view lies does not count, or the minimap would come and go during a drag."""
        size = scene.bounds.size() * self.camera.zoom
        return size.width() <= self.width() and size.height() <= self.camera.size.height()

    def sizeHint(self) -> QSize:
        return QSize(720, 640)

    def minimumSizeHint(self) -> QSize:
        return QSize(260, 160)

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange:
            self.canvas.recolor()
            self.minimap.drop_picture()
        super().changeEvent(event)
