"""Painting the part of a scene that is in view, in as much detail as can be seen."""

from functools import partial

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from opscope.engine.model import TensorId
from opscope.inspector.graph.geometry import Edge
from opscope.ui.core.theme import blend, theme
from opscope.ui.widgets.picture_cache import Draw, PictureCache, draw_afresh

from .cards import CARD_OVERHANG, CardPainter, card_look
from .colors import ink_on, tone_color
from .frames import frame_fill, paint_frame
from .lettering import CENTER, Face, fill_rounded, write
from .regions import paint_region_labels, paint_regions
from .scene import Scene, grown

DETAIL_ZOOM = 0.5  # below it, a node shows only its title
CARD_ZOOM = 0.24  # below it, a node is a plain block
_OVERHANG = 40  # how far badges, rings and labels reach beyond their boxes
_THICKEST = 6

_Stroke = tuple[QPen, list[int]]


def paint_scene(
    painter: QPainter, scene: Scene, area: QRectF, zoom: float, pictures: PictureCache | None = None
) -> None:
    """The painter is in scene coordinates. Cards and labels come from `pictures`, if given."""
    draw = pictures.draw if pictures else draw_afresh
    painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.TextAntialiasing)
    area = grown(area, _OVERHANG)
    detailed = zoom >= DETAIL_ZOOM
    edges, nodes = scene.edges_in(area), scene.nodes_in(area)
    for frame in scene.frames_in(area):
        paint_frame(painter, scene, frame, area, detailed)
    paint_regions(painter, scene, nodes, edges, zoom)
    strokes = _strokes(scene, edges, zoom)
    for pen, group in strokes:
        for edge in group:
            painter.strokePath(scene.edge_path(edge), pen)
    if detailed:
        _paint_labels(painter, scene, edges, draw)
        paint_region_labels(painter, scene, nodes)
    for node in nodes:
        card, look = grown(scene.node_rect(node), CARD_OVERHANG), card_look(scene, node)
        draw(painter, card, look, partial(_paint_card, scene, node, detailed))
    if detailed:
        _paint_arrowheads(painter, scene, strokes)


def _paint_card(scene: Scene, node: int, detailed: bool, painter: QPainter) -> None:
    CardPainter(painter, scene, detailed).paint(node)


def _is_lit(scene: Scene, edge: Edge) -> bool:
    decor, layout = scene.decor, scene.layout
    if decor.hover and decor.hover.target == edge.tensor:
        return True
    if decor.selection is None or isinstance(decor.selection, TensorId):
        return decor.selection == edge.tensor
    if any(end is not None and layout.nodes[end].target == decor.selection for end in edge[:2]):
        return True
    # A stretch that ends at a frame does not know its node, so its tensor decides.
    graph = layout.graph
    ops = [graph.producers.get(edge.tensor) if edge.source is None else None]
    ops += graph.readers.get(edge.tensor, ()) if edge.reader is None else ()
    return any(op and op.id == decor.selection for op in ops)


def _strokes(scene: Scene, edges: list[int], zoom: float) -> list[_Stroke]:
    """Edges without a value yet, those with one, and those that touch the selection."""
    colors, layout = theme(), scene.layout
    # Qt strokes a line of at most one pixel several times faster than a wider one.
    thin = QPen(blend(colors.canvas, colors.faint, 0.95), 1 / min(zoom, 1))
    computed = QPen(QColor(colors.muted), thin.widthF())
    lit = QPen(QColor(colors.accent), 2 / min(zoom, 1))
    groups: list[list[int]] = [[], [], []]
    annotated: list[_Stroke] = []
    for at in edges:
        edge = layout.edge(at)
        producer = layout.graph.producers.get(edge.tensor)
        if label := scene.decor.markup.edges.get(edge.tensor):
            width = 1.5 + label.weight * _THICKEST
            annotated.append((QPen(tone_color(label.tone), width, c=Qt.PenCapStyle.FlatCap), [at]))
        if _is_lit(scene, edge):
            groups[2].append(at)
        elif not label:
            groups[producer is not None and producer.id in scene.decor.done].append(at)
    return [(thin, groups[0]), (computed, groups[1]), *annotated, (lit, groups[2])]


def _paint_arrowheads(painter: QPainter, scene: Scene, strokes: list[_Stroke]) -> None:
    painter.setPen(Qt.PenStyle.NoPen)
    for pen, group in strokes:
        painter.setBrush(pen.color())
        half = max(4.0, pen.widthF())
        for edge in group:
            if scene.layout.edge(edge).reader is not None:
                tip = scene.edge_path(edge).currentPosition()
                painter.drawPolygon([tip, tip + QPointF(-half, -8), tip + QPointF(half, -8)])


def _paint_labels(painter: QPainter, scene: Scene, edges: list[int], draw: Draw) -> None:
    """A tensor is labelled once, below the node that writes it."""
    colors, layout = theme(), scene.layout
    links = {at: layout.edge(at) for at in edges if layout.edge(at).source is not None}
    lit = {link.tensor for link in links.values() if _is_lit(scene, link)}
    taken: dict[int | None, list[QRectF]] = {}
    for edge in sorted(links, key=lambda edge: links[edge].tensor not in lit):
        (text, area), (source, _, tensor) = scene.edge_label(edge), links[edge]
        neighbours = taken.setdefault(source, [])
        if any(area.intersects(other) for other in neighbours):
            continue
        neighbours.append(area)
        depth = len(layout.way_to(layout.nodes[source or 0].target))
        fill = frame_fill(depth) if depth else QColor(colors.canvas)
        ink = QColor(colors.accent if tensor in lit else colors.muted)
        if label := scene.decor.markup.edges.get(tensor):
            fill = tone_color(label.tone)
            ink = ink_on(fill)
        elif tensor == scene.decor.selection:
            fill = QColor(colors.accent_soft)
        look = text, fill.rgba(), ink.rgba()
        draw(painter, area, look, partial(_paint_label, area, text, fill, ink))


def _paint_label(area: QRectF, text: str, fill: QColor, ink: QColor, painter: QPainter) -> None:
    fill_rounded(painter, area, 5, fill)
    write(painter, area, text, Face.BODY, ink, CENTER)
