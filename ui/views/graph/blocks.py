"""Painting a scene from afar, as plain blocks: for the minimap, and when zoomed out."""

from collections.abc import Iterable
from functools import cache

import numpy as np
from PySide6.QtCore import QLine, QPointF, QRectF
from PySide6.QtGui import QColor, QPainter, QPen, QTransform

from opscope.engine.model import Array, OpId
from opscope.inspector.graph.annotation import Categories, Tone
from opscope.inspector.graph.kinds import OpKind, kind_of
from opscope.inspector.graph.markup import Markup
from opscope.inspector.graph.outline import edge_lines, node_blocks
from opscope.ui.core.theme import Theme, blend, theme, translucent

from .colors import heat_color, kind_color, module_color, tone_color
from .scene import Scene, box_of, grown

_KINDS = list(OpKind)
_HEAT_STEPS = 32
_LEAST_FRAME = 8  # pixels
# A node's shade is its place in the palette. Where nodes share a pixel, the later shade shows.
_PLAIN, _PENDING, _DONE, _HEAT = 0, 1, 2 + len(_KINDS), 3 + 2 * len(_KINDS)
_TONES = _HEAT + _HEAT_STEPS + 1
_HIGHLIGHTED = _TONES + len(Tone)
_FAULTY = _HIGHLIGHTED + 1


@cache
def _palette(colors: Theme) -> list[QColor]:
    kinds = [*map(kind_color, _KINDS), module_color()]
    return [
        QColor(colors.faint),
        *(blend(colors.canvas, color, 0.5) for color in kinds),
        *kinds,
        *(heat_color(step / _HEAT_STEPS) for step in range(_HEAT_STEPS + 1)),
        *map(tone_color, Tone),
        QColor(colors.good),
        QColor(colors.danger),
    ]


class BlockPainter:
    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        # A folded module has run once its last op has.
        nodes = enumerate(scene.layout.nodes)
        ops = {at: op for at, n in nodes if (op := n.group.last_op if n.group else n.op)}
        order = {kind: at for at, kind in enumerate(_KINDS)}
        self._op_nodes = np.array(list(ops), int)
        self._op_ids = [op.id for op in ops.values()]
        self._kinds = np.array([order[kind_of(op)] for op in ops.values()], int)
        self._kinds[[scene.layout.nodes[at].op is None for at in ops]] = len(_KINDS)
        self._faulty = [at for at, op in ops.items() if op.invalid_reason]
        self._heat: tuple[Markup, list[int]] | None = None
        self._shades: Array | None = None

    def recolor(self) -> None:
        self._shades = None

    def paint(self, painter: QPainter, area: QRectF, view: QTransform) -> None:
        """`view` takes the scene to the painter's own coordinates."""
        self.paint_blocks(painter, area, view)
        paint_pins(painter, self._scene, view)

    def paint_blocks(self, painter: QPainter, area: QRectF, view: QTransform) -> None:
        if self._shades is None:
            self._shades = self._shade_nodes()
        layout, palette = self._scene.layout, _palette(theme())
        scale, shift = (view.m11(), view.m22()), (view.dx(), view.dy())
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        self._paint_frames(painter, area, view)
        painter.setPen(QPen(blend(theme().canvas, theme().faint, 0.6), 0))
        lines = edge_lines(layout, box_of(area), scale, shift)
        painter.drawLines([QLine(*line) for line in lines.tolist()])
        nodes, blocks = node_blocks(
            layout, layout.nodes_in(box_of(area)), self._shades, scale, shift
        )
        for shade, (x, y, w, h) in zip(self._shades[nodes].tolist(), blocks.tolist(), strict=True):
            painter.fillRect(x, y, w, h, palette[shade])

    def _shade_nodes(self) -> Array:
        decor, layout = self._scene.decor, self._scene.layout
        shades = np.full(len(layout.nodes), _PLAIN)
        if decor.markup.colors:
            shades[self._op_nodes] = self._annotated_shades(decor.markup)
        else:
            done = np.fromiter(map(decor.done.__contains__, self._op_ids), bool)
            shades[self._op_nodes] = np.where(done, _DONE, _PENDING) + self._kinds
            for region in decor.markup.regions:
                shades[_homes(self._scene, region.ops)] = _TONES + region.tone - 1
        shades[_homes(self._scene, decor.highlight)] = _HIGHLIGHTED
        shades[self._faulty] = _FAULTY
        return shades

    def _annotated_shades(self, markup: Markup) -> list[int]:
        def shade(op: OpId | None) -> int:
            if op is None or markup.colors is None:
                return _PLAIN
            if isinstance(markup.colors, Categories):
                return _TONES + markup.colors.values[op].tone - 1
            return _HEAT + round(markup.colors.heat(markup.colors.values[op]) * _HEAT_STEPS)

        if self._heat is None or self._heat[0] is not markup:
            nodes = self._scene.layout.nodes
            self._heat = markup, [shade(markup.worst(nodes[at])) for at in self._op_nodes.tolist()]
        return self._heat[1]

    def _paint_frames(self, painter: QPainter, area: QRectF, view: QTransform) -> None:
        layout, fill = self._scene.layout, translucent(theme().muted, 0.09)
        frames = layout.frames_in(box_of(area))
        heights = (layout.frame_boxes[frames, 3] - layout.frame_boxes[frames, 1]) * view.m22()
        for frame in frames[heights >= _LEAST_FRAME].tolist():
            painter.fillRect(view.mapRect(self._scene.frame_rect(frame)), fill)


def paint_pins(painter: QPainter, scene: Scene, view: QTransform) -> None:
    """What must be found at any distance keeps its size."""
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    decor, colors = scene.decor, theme()
    alerts = [op for op, b in decor.markup.badges.items() if max(x.tone for x in b) >= Tone.WARNING]
    for ops, color, offset in (
        (alerts, colors.warning, -11),
        (decor.breakpoints, colors.danger, -5),
    ):
        painter.setPen(QPen(QColor(colors.canvas), 0.5))
        painter.setBrush(QColor(color))
        for node in _homes(scene, ops):
            box = view.mapRect(scene.node_rect(node))
            painter.drawEllipse(QPointF(box.left() + offset, box.center().y()), 2.8, 2.8)
    for target, color in (
        (decor.selection, colors.accent),
        (decor.current, colors.current),
        (decor.failed, colors.danger),
    ):
        if area := scene.rect_of(target):
            painter.setPen(QPen(QColor(color), 2))
            painter.setBrush(QColor(0, 0, 0, 0))
            painter.drawRoundedRect(grown(view.mapRect(area), 2), 2, 2)


def _homes(scene: Scene, ops: Iterable[OpId]) -> list[int]:
    return [node for node in set(map(scene.layout.home, ops)) if node is not None]
