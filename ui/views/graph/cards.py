"""Painting a node from close by. An op that has run has a solid header; a pending one a tint."""

from collections.abc import Hashable

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from opscope.engine.model import Op, TensorId
from opscope.inspector.graph.annotation import Badge, Glyph, Tone
from opscope.inspector.graph.diagram import HEADER_HEIGHT, Node, NodeRole
from opscope.inspector.graph.kinds import OpKind
from opscope.inspector.modules import shorten
from opscope.ui.core.theme import blend, theme, translucent

from .colors import (
    annotated_color,
    ink_on,
    kind_color,
    module_color,
    op_color,
    shadow_color,
    tone_color,
)
from .frames import paint_folded, paint_stack
from .lettering import CENTER, RIGHT, Face, fill_rounded, text_width, write
from .rows import PADDING, paint_disc, paint_gutter, paint_row
from .scene import GUTTER, Scene, grown
from .symbols import Symbol

CARD_OVERHANG = 27.5  # how far rings and badges reach; the half puts a border on whole pixels
_RADIUS = 7
_SYMBOLS = {glyph: Symbol[glyph.name] for glyph in Glyph}
_MOST_BADGES = 4
_LONGEST_CAPTION, _LONGEST_POSTER = 32, 18  # characters


def card_look(scene: Scene, at: int) -> Hashable:
    """All that `CardPainter` reads about a node. While it stays the same, so does the card."""
    decor, layout, node = scene.decor, scene.layout, scene.layout.nodes[at]
    ops = node.op_ids
    own = {node.target, *(id for row in node.rows for id in (row.tensor, row.stored))}
    is_selected = decor.selection in own or layout.home(decor.selection) == at
    hover = decor.hover
    return (
        layout.model,
        node.target,
        decor.markup,
        tuple(decor.shapes.get(row.stored) for row in node.rows),
        tuple(ops.intersection(some) for some in (decor.done, decor.breakpoints, decor.highlight)),
        decor.current if decor.current in ops else None,
        decor.failed if decor.failed in ops else None,
        decor.selection if is_selected else None,
        hover if hover and (hover.node == at or hover.target in own) else None,
    )


class CardPainter:
    def __init__(self, painter: QPainter, scene: Scene, detailed: bool) -> None:
        self._painter = painter
        self._scene = scene
        self._decor = scene.decor
        self._theme = theme()
        self._detailed = detailed
        self._selected = scene.layout.home(scene.decor.selection)

    def paint(self, at: int) -> None:
        node, box = self._scene.layout.nodes[at], self._scene.node_rect(at)
        radius = _RADIUS if node.ops or node.rows else HEADER_HEIGHT / 2
        fill, border, ink = self._colors(node)
        if node.group and node.group.repeats:
            paint_stack(self._painter, box, radius, border)
        self._paint_rings(at, node, box, radius)
        if self._detailed:
            fill_rounded(self._painter, box.adjusted(-1, 1, 1, 3), radius + 1, shadow_color())
        fill_rounded(self._painter, grown(box, 0.5), radius + 0.5, border)
        inner = grown(box, -0.5)
        header = QRectF(box.left(), box.top(), box.width(), HEADER_HEIGHT)
        fill_rounded(self._painter, inner, radius - 0.5, fill)
        if not self._detailed:
            self._paint_poster(node, box, ink)
        else:
            if box.height() > HEADER_HEIGHT:
                body = inner.adjusted(0, HEADER_HEIGHT - 0.5, 0, 0)
                fill_rounded(self._painter, body, radius - 0.5, self._theme.surface)
                body.setHeight(radius)
                self._painter.drawRect(body)
            for row in range(len(node.rows)):
                paint_row(self._painter, self._scene, at, row)
            if node.op:
                self._paint_op(at, node.op, header, ink)
            elif node.group:
                paint_folded(self._painter, self._scene, at, header, ink)
            else:
                self._paint_terminal(node, header)
            self._paint_value(node, header)
        self._paint_badges(node, box)

    def _colors(self, node: Node) -> tuple[QColor, QColor, QColor]:
        """The header's fill, the border and the header's text."""
        colors, markup = self._theme, self._decor.markup
        plain = QColor(colors.raised), blend(colors.border, colors.faint, 0.6), QColor(colors.text)
        if markup.colors and (worst := markup.worst(node)):
            fill = annotated_color(markup.colors, worst)
            return fill, blend(fill, colors.text, 0.2), ink_on(fill)
        if markup.colors or not node.ops:
            return plain
        color = op_color(node.op) if node.op else module_color()
        if (node.group.last_op if node.group else node.ops[0]).id in self._decor.done:
            fill = blend(colors.surface, color, 0.66) if colors.is_dark else color
            return fill, fill, ink_on(fill)
        boost = 0.0 if self._detailed else 0.14  # a faint tint is lost at a distance
        tint, border = (blend(colors.surface, color, share + boost) for share in (0.13, 0.44))
        return tint, border, blend(color, colors.text, 0.45)

    def _paint_rings(self, at: int, node: Node, box: QRectF, radius: float) -> None:
        decor, colors = self._decor, self._theme
        # From a distance rows are not drawn, so the node stands for the ops inside it.
        held = node.op_ids
        shown = held if node.group or not self._detailed else frozenset([node.target])
        rings = []
        if decor.failed in shown or (node.op and node.op.invalid_reason):
            rings.append(colors.danger)
        elif decor.current in shown:
            rings.append(colors.current)
        elif decor.current in held:
            rings.append(blend(colors.canvas, colors.current, 0.45).name())
        if decor.selection == node.target or (
            at == self._selected and (node.group or not self._detailed)
        ):
            rings.append(colors.accent)
        width = 2.5 if self._detailed else 5
        gap = width * 0.6  # so that a ring shows on a node of its own colour
        reach = 0.5 + gap + width * len(rings)
        if rings:
            glow = translucent(rings[0], 0.2)
            fill_rounded(self._painter, grown(box, reach + 3), radius + reach + 3, glow)
        elif decor.hover and decor.hover.node == at:
            fill_rounded(
                self._painter, grown(box, 3.5), radius + 3, translucent(colors.accent, 0.22)
            )
        if not shown.isdisjoint(decor.highlight):
            self._painter.setPen(QPen(QColor(colors.good), 1.8, Qt.PenStyle.DashLine))
            self._painter.setBrush(translucent(colors.good, 0.16))
            self._painter.drawRoundedRect(grown(box, reach + 4), radius + 6, radius + 6)
        for ring in reversed(rings):
            fill_rounded(self._painter, grown(box, reach), radius + reach, ring)
            reach -= width
        if rings:
            fill_rounded(self._painter, grown(box, reach), radius + reach, colors.canvas)

    def _paint_poster(self, node: Node, box: QRectF, ink: QColor) -> None:
        area = box.adjusted(6, 0, -6, 0)
        named = node.group or node.op
        title = named.title if named else self._terminal_name(node)
        title = shorten(title, _LONGEST_POSTER) if node.group else title
        caption = shorten(node.caption, _LONGEST_POSTER) if node.op else ""
        if node.group and node.group.repeats:
            caption = f"×{node.group.repeats}"
        if node.shortcut and not self._decor.markup.colors:
            area.setBottom(area.center().y())
            below = area.translated(0, area.height())
            write(self._painter, below, f"{node.shortcut.label} ›", Face.POSTER, ink, CENTER)
        elif second := self._value_text(node) or caption:
            if box.height() > HEADER_HEIGHT * 1.5:
                area.setHeight(box.height() / 2)
                write(self._painter, area, title, Face.POSTER, ink, CENTER)
                area.translate(0, area.height())
            title = second
        write(self._painter, area, title, Face.POSTER, ink, CENTER)
        if any(op.id in self._decor.breakpoints for op in node.ops):
            paint_disc(
                self._painter, QPointF(box.left() - 16, box.center().y()), 9, self._theme.danger
            )

    def _paint_terminal(self, node: Node, header: QRectF) -> None:
        area = header.adjusted(14, 0, -14, 0)
        role = "INPUT" if node.role is NodeRole.INPUT else "OUTPUT"
        write(self._painter, area, role, Face.CHIP, self._theme.muted)
        area.setLeft(area.left() + text_width(role, Face.CHIP) + 8)
        write(self._painter, area, self._terminal_name(node), Face.TITLE, self._theme.text)

    def _terminal_name(self, node: Node) -> str:
        assert isinstance(node.target, TensorId)
        return self._scene.layout.graph.tensors[node.target].name or f"t{node.target.index}"

    def _paint_op(self, at: int, op: Op, header: QRectF, ink: QColor) -> None:
        painter = self._painter
        paint_gutter(painter, self._decor, [op.id], header, ink)
        area = header.adjusted(GUTTER, 0, -PADDING, 0)
        index = f"#{op.id.index}"
        write(painter, area, index, Face.BODY, translucent(ink, 0.78), RIGHT)
        area.setRight(area.right() - text_width(index, Face.BODY) - 6)
        if op.called_subgraphs:
            Symbol.INSIDE.draw(painter, QPointF(area.right() - 6, area.center().y()), ink, 1.4)
            area.setRight(area.right() - 16)
        write(painter, area, op.title, Face.TITLE, ink)
        if caption := self._scene.layout.nodes[at].caption:
            line = self._scene.row_rect(at, -1).adjusted(GUTTER, 0, -PADDING, 0)
            write(painter, line, shorten(caption, _LONGEST_CAPTION), Face.NAME, self._theme.text)
        if op.activation != "NONE":
            row = self._scene.row_rect(at, len(self._scene.layout.nodes[at].rows))
            row.adjust(GUTTER, 0, -PADDING, 0)
            write(painter, row, "activation", Face.BODY, self._theme.muted)
            color = kind_color(OpKind.ACTIVATION)
            write(painter, row, op.activation, Face.CHIP, color, RIGHT)

    def _paint_value(self, node: Node, header: QRectF) -> None:
        painter = self._painter
        if value := self._value_text(node):
            width = min(text_width(value, Face.CHIP) + 14, header.width() / 2)
            pill = QRectF(header.right() - width - 6, header.top() - 11, width, 17)
            fill_rounded(painter, pill, 8.5, self._theme.text)
            write(painter, pill, value, Face.CHIP, self._theme.surface, CENTER)

    def _value_text(self, node: Node) -> str | None:
        colors, worst = self._decor.markup.colors, self._decor.markup.worst(node)
        return colors.text(worst) if colors and worst else None

    def _paint_badges(self, node: Node, box: QRectF) -> None:
        is_broken = any(op.invalid_reason for op in node.ops)
        badges = [Badge("", Glyph.CROSS, Tone.DANGER)] if is_broken else []
        badges += self._decor.markup.of(node).badges
        for at, badge in enumerate(badges[:_MOST_BADGES]):
            center = QPointF(box.left() + GUTTER + 8 + 19 * at, box.top() - 3)
            symbol, fill = _SYMBOLS[badge.glyph], tone_color(badge.tone)
            paint_disc(self._painter, center, 8, fill)
            symbol.draw(self._painter, center, ink_on(fill), 1.5)
