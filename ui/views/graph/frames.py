"""Painting modules: the frame around an unfolded one, and the card that stands for a folded one."""

from functools import cache
from itertools import groupby

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QPainter

from opscope.inspector.graph.diagram import Node
from opscope.inspector.graph.kinds import OpKind, kind_of
from opscope.inspector.modules import Group, shorten
from opscope.ui.core.theme import Theme, blend, theme, translucent

from .colors import kind_color
from .lettering import RIGHT, Face, fill_rounded, text_width, write
from .rows import PADDING, paint_disc, paint_gutter
from .scene import GUTTER, TOGGLE, Scene, grown
from .symbols import Symbol

_RADIUS = 10
_STRIP = 3
_MOST_STRIPES = 100


def frame_fill(depth: int) -> QColor:
    return _frame_fill(theme(), depth)


@cache
def _frame_fill(colors: Theme, depth: int) -> QColor:
    return blend(colors.canvas, colors.muted, min(0.02 + 0.035 * depth, 0.17))


def paint_frame(painter: QPainter, scene: Scene, at: int, view: QRectF, detailed: bool) -> None:
    """Only the part near `view` is painted, because a frame may be very large."""
    group, colors, decor = scene.layout.frames[at], theme(), scene.decor
    is_selected = decor.selection is group
    border = colors.accent if is_selected else blend(colors.border, colors.faint, 0.55)
    # Two fills are quicker than a fill and a stroke.
    box, half = scene.frame_rect(at).intersected(view), 1 if is_selected else 0.5
    fill_rounded(painter, grown(box, half), _RADIUS + half, border)
    fill_rounded(painter, grown(box, -half), _RADIUS - half, frame_fill(len(group.lineage())))
    title = scene.frame_title_rect(at)
    if decor.hover and decor.hover.target is group:
        fill_rounded(painter, grown(title, -3), 6, colors.accent_soft)
    middle = title.center().y()
    if group.path in decor.module_breakpoints:
        paint_disc(painter, QPointF(title.left(), middle), 5.5, colors.danger)
    Symbol.DROP.draw(painter, QPointF(title.left() + 15, middle), colors.muted, 1.6)
    area = title.adjusted(GUTTER, 0, 0, 0)
    if not detailed:
        area.setRight(scene.frame_rect(at).right())
    write(painter, area, group.title, Face.TITLE if detailed else Face.POSTER, colors.text)


def paint_stack(painter: QPainter, box: QRectF, radius: float, border: QColor) -> None:
    """A run of repeated blocks is drawn as a stack, with two more cards behind it."""
    for shift in (10, 5):
        behind = box.adjusted(shift, 0, -shift, shift)
        fill_rounded(painter, grown(behind, 0.5), radius, border)
        fill_rounded(painter, grown(behind, -0.5), radius, theme().surface)


def paint_folded(painter: QPainter, scene: Scene, at: int, header: QRectF, ink: QColor) -> None:
    node, colors, decor = scene.layout.nodes[at], theme(), scene.decor
    group = node.group
    assert group
    paint_gutter(painter, decor, group, header, ink)
    toggle = QPointF(header.right() - TOGGLE / 2, header.center().y())
    is_hovered = decor.hover and decor.hover.node == at and decor.hover.on_toggle
    button = grown(QRectF(toggle, toggle), 9)
    fill_rounded(painter, button, 5, translucent(ink, 0.3 if is_hovered else 0.12))
    Symbol.UNFOLD.draw(painter, toggle, ink, 1.5)
    area = header.adjusted(GUTTER, 0, -TOGGLE, 0)
    if text_width(group.title, Face.MODULE) <= area.width():
        write(painter, area, group.title, Face.MODULE, ink)
    else:
        write(painter, area, shorten(group.title, 24), Face.TITLE, ink)
    line = scene.row_rect(at, -1).adjusted(GUTTER, 0, -PADDING, 0)
    write(painter, line, node.caption, Face.BODY, colors.text, RIGHT)
    line.setRight(line.right() - text_width(node.caption, Face.BODY) - 8)
    if group.repeats:
        write(painter, line, f"repeated ×{group.repeats}", Face.BODY, colors.muted)
    elif group.kind not in group.title:
        write(painter, line, group.kind, Face.BODY, colors.muted)
    _paint_strip(painter, scene, node, group, header)


def _paint_strip(painter: QPainter, scene: Scene, node: Node, group: Group, header: QRectF) -> None:
    """The kinds of its ops in order, solid as far as they have run."""
    ops = node.ops[:: len(group.ops) // _MOST_STRIPES + 1]
    colors = theme()
    left, width = header.left() + 0.5, (header.width() - 1) / len(ops)
    for (kind, is_done), run in groupby(ops, lambda op: (kind_of(op), op.id in scene.decor.done)):
        stripe = QRectF(left, header.bottom() - 1, width * len(list(run)), _STRIP)
        painter.fillRect(stripe, _stripe_color(colors, kind, is_done))
        left = stripe.right()


@cache
def _stripe_color(colors: Theme, kind: OpKind, is_done: bool) -> QColor:
    return blend(colors.surface, kind_color(kind), 1 if is_done else 0.5)
