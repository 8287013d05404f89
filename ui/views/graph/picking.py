"""What is at a point of the scene, and what its tooltip says."""

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainterPathStroker

from opscope.engine.model import OpId, TensorId
from opscope.inspector.graph.captions import describe_module, describe_op, describe_tensor
from opscope.inspector.graph.diagram import HEADER_HEIGHT
from opscope.inspector.graph.markup import Markup
from opscope.inspector.modules import Group
from opscope.inspector.modules.names import dotted
from opscope.ui.widgets.text import plain_tooltip

from .painting import CARD_ZOOM, DETAIL_ZOOM
from .scene import GUTTER, TOGGLE, Hit, Scene, grown

_REACH = 5  # screen pixels
_BADGE_OVERHANG = 11
_LONGEST_LINE = 400
_MOST_NOTES = 8


def pick(scene: Scene, point: QPointF, zoom: float) -> Hit | None:
    spot = QRectF(point, point)
    for node in scene.nodes_in(spot):
        if zoom >= DETAIL_ZOOM:
            return _pick_in_node(scene, node, point)
        shortcut = scene.layout.nodes[node].shortcut
        is_shown = zoom >= CARD_ZOOM and not scene.decor.markup.colors
        if shortcut and is_shown and point.y() > scene.node_rect(node).center().y():
            return Hit(shortcut.tensor, node, is_shortcut=True)
        return Hit(scene.layout.nodes[node].target, node)
    for frame in scene.frames_in(spot) if zoom >= CARD_ZOOM else ():
        if scene.frame_title_rect(frame).contains(point):
            return Hit(scene.layout.frames[frame], on_toggle=True)
    if zoom >= CARD_ZOOM and (edge := _pick_edge(scene, point, zoom)) is not None:
        return Hit(scene.layout.edge(edge).tensor)
    near = scene.nodes_in(grown(spot, max(_BADGE_OVERHANG, _REACH / zoom)))
    if not near:
        return None
    node = min(near, key=lambda at: (scene.node_rect(at).center() - point).manhattanLength())
    return Hit(scene.layout.nodes[node].target, node)


def _pick_in_node(scene: Scene, at: int, point: QPointF) -> Hit:
    node, box = scene.layout.nodes[at], scene.node_rect(at)
    in_gutter = point.x() < box.left() + GUTTER
    for index, row in enumerate(node.rows):
        if scene.row_rect(at, index).contains(point):
            if in_gutter and row.decoders:
                stops = [op.id for op in row.decoders if op.id in scene.decor.breakpoints]
                return Hit(stops[0] if stops else row.decoders[-1].id, at, in_gutter=True)
            chips = [op for op, chip in scene.decoder_chips(at, index) if chip.contains(point)]
            target = chips[0] if chips else row.stored
            return Hit(target, at, far_end=row.far_end, is_shortcut=row.is_shortcut)
    in_header = point.y() < box.top() + HEADER_HEIGHT
    on_toggle = in_header and node.group is not None and point.x() > box.right() - TOGGLE
    return Hit(node.target, at, in_gutter and in_header and bool(node.ops), on_toggle=on_toggle)


def _pick_edge(scene: Scene, point: QPointF, zoom: float) -> int | None:
    edges = scene.edges_in(grown(QRectF(point, point), _REACH / zoom))
    if zoom >= DETAIL_ZOOM:
        for edge in edges:
            has_label = scene.layout.edge(edge).source is not None
            if has_label and scene.edge_label(edge)[1].contains(point):
                return edge
    stroker = QPainterPathStroker()
    stroker.setWidth(2 * _REACH / zoom)
    return next(
        (e for e in edges if stroker.createStroke(scene.edge_path(e)).contains(point)), None
    )


def tooltip(scene: Scene, hit: Hit) -> str:
    return plain_tooltip("\n".join(line[:_LONGEST_LINE] for line in _tooltip_lines(scene, hit)))


def _tooltip_lines(scene: Scene, hit: Hit) -> list[str]:
    graph, decor = scene.layout.graph, scene.decor
    if isinstance(hit.target, TensorId):
        lines = describe_tensor(scene.layout.model.tensor(hit.target), decor.shapes)
        if hit.far_end is not None:
            lines.append("Double-click to go to the other end.")
        return [*lines, "Click to run up to it and see it."] if hit.is_shortcut else lines
    if isinstance(hit.target, Group):
        return _module_lines(scene, hit, hit.target)
    op = graph.ops[graph.positions[hit.target]]
    if hit.in_gutter:
        verb = "Remove the" if op.id in decor.breakpoints else "Set a"
        return [f"{verb} breakpoint on {op.label}"]
    lines = describe_op(op, graph, decor.shapes)
    lines[1:1] = filter(None, [dotted(scene.layout.tree.stacks[op])])
    node = scene.layout.nodes[scene.layout.home(op.id) or 0]
    lines += _markup_lines(
        decor.markup, [o.id for o in node.ops] if node.op is op else [op.id], op.id
    )
    if op.called_subgraphs:
        lines.append("Double-click to go inside.")
    return lines


def _module_lines(scene: Scene, hit: Hit, group: Group) -> list[str]:
    if hit.in_gutter:
        return [f"Set or remove a breakpoint where {group.path} begins"]
    how = (
        "Click to fold it (Backspace)."
        if hit.node is None
        else "Double-click to unfold it (Enter)."
    )
    notes = _markup_lines(scene.decor.markup, [op.id for op in group.ops], None)
    return [*describe_module(group, scene.layout.graph), *notes[:_MOST_NOTES], how]


def _markup_lines(markup: Markup, ops: list[OpId], own: OpId | None) -> list[str]:
    """A line about any op other than `own` begins with that op's number."""
    said = []
    if markup.colors and (worst := markup.colors.worst([own] if own else ops)):
        said.append((worst, f"{markup.title}: {markup.colors.text(worst)}"))
    said += [(op, badge.text) for op in ops for badge in markup.badges.get(op, ())]
    texts = [text if op == own else f"#{op.index}: {text}" for op, text in said]
    texts += [r.label for r in markup.regions if r.label and not r.ops.isdisjoint(ops)]
    return [line for text in texts for line in text.splitlines()]
