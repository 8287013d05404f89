"""Painting the lines of a node: a gutter with the state of its op, and a weight or a stub."""

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from opscope.engine.model import OpId, TensorId
from opscope.inspector.graph.captions import constant_values
from opscope.inspector.graph.kinds import OpKind
from opscope.inspector.modules import Group
from opscope.ui.core.theme import blend, theme, translucent

from .colors import annotated_color, ink_on, kind_color
from .lettering import CENTER, RIGHT, Face, fill_rounded, text_width, write
from .scene import GUTTER, Decor, Scene
from .symbols import Symbol

PADDING = 10


def paint_disc(painter: QPainter, center: QPointF, radius: float, color: QColor | str) -> None:
    painter.setPen(QPen(QColor(theme().surface), 1.2))
    painter.setBrush(QColor(color))
    painter.drawEllipse(center, radius, radius)


def paint_gutter(
    painter: QPainter, decor: Decor, held: list[OpId] | Group, line: QRectF, ink: QColor
) -> None:
    colors = theme()
    ops = held.op_ids if isinstance(held, Group) else frozenset(held)
    center = QPointF(line.left() + GUTTER / 2 + 0.5, line.center().y())
    has_breakpoint = not ops.isdisjoint(decor.breakpoints)
    pointed_at = decor.hover.target if decor.hover and decor.hover.in_gutter else None
    if decor.failed in ops or decor.current in ops:
        failed = decor.failed in ops
        fill = QColor(colors.danger if failed or has_breakpoint else colors.current)
        paint_disc(painter, center, 8, fill)
        (Symbol.CROSS if failed else Symbol.PLAY).draw(painter, center, ink_on(fill), 1.5)
    elif has_breakpoint:
        paint_disc(painter, center, 5.5, colors.danger)
    elif pointed_at is held or pointed_at in ops:
        paint_disc(painter, center, 5.5, blend(colors.surface, colors.danger, 0.5))
    elif ops <= decor.done:
        Symbol.CHECK.draw(painter, center, ink)
    else:
        painter.setPen(QPen(translucent(ink, 0.45), 1.2))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.drawEllipse(center, 3.5, 3.5)


def paint_row(painter: QPainter, scene: Scene, at: int, index: int) -> None:
    decor, colors = scene.decor, theme()
    row, line = scene.layout.nodes[at].rows[index], scene.row_rect(at, index)
    ops = [op.id for op in row.decoders]
    shown = (row.tensor, row.stored, *ops)
    for active, color, share in (
        (decor.failed in ops, colors.danger, 0.25),
        (decor.current in ops, colors.current, 0.3),
        (decor.selection in shown, colors.accent, 0.2),
        (any(op in decor.highlight for op in ops), colors.good, 0.25),
        (decor.hover and decor.hover.target in shown, colors.accent, 0.08),
    ):
        if active:
            fill_rounded(painter, line.adjusted(3, 0, -3, 0), 4, translucent(color, share))
            break
    area, is_link = line.adjusted(GUTTER, 0, -PADDING, 0), row.is_stub or row.is_shortcut
    write(painter, area, row.label, Face.BODY, colors.accent if is_link else colors.muted)
    area.setLeft(area.left() + text_width(row.label, Face.BODY) + 6)
    if is_link:
        center = QPointF(line.left() + GUTTER / 2, line.center().y())
        (Symbol.LINK if row.is_stub else Symbol.GRID).draw(painter, center, colors.accent, 1.2)
    if ops:
        paint_gutter(painter, decor, ops, line, QColor(colors.muted))
        for op, chip in scene.decoder_chips(at, index):
            _paint_decoder(painter, decor, op, chip)
            area.setLeft(chip.right() + 4)
    _paint_tensor(painter, scene, row.stored, area)


def _paint_tensor(painter: QPainter, scene: Scene, id: TensorId, area: QRectF) -> None:
    """Its values or its shape, and its type if there is room."""
    colors, tensor = theme(), scene.layout.model.tensor(id)
    type_name, _, shape = scene.summary(id).partition(" ")
    values = constant_values(tensor)
    if values and text_width(values, Face.BODY) <= area.width():
        write(painter, area, values, Face.BODY, colors.text, RIGHT)
        return
    ink = colors.danger if tensor.invalid_reason else colors.text
    write(painter, area, shape, Face.BODY, ink, RIGHT)
    area.setRight(area.right() - text_width(shape, Face.BODY) - 6)
    if text_width(type_name, Face.BODY) <= area.width():
        write(painter, area, type_name, Face.BODY, blend(colors.muted, colors.faint, 0.5), RIGHT)


def _paint_decoder(painter: QPainter, decor: Decor, op: OpId, chip: QRectF) -> None:
    colors, annotated = theme(), decor.markup.colors
    if op == decor.current:
        fill = QColor(colors.current)
    elif op == decor.selection:
        fill = QColor(colors.accent)
    elif annotated and op in annotated.values:
        fill = annotated_color(annotated, op)
    else:
        fill = blend(colors.surface, kind_color(OpKind.CONVERSION), 0.2)
    fill_rounded(painter, chip, 4, fill)
    write(painter, chip, f"#{op.index}", Face.CHIP, ink_on(fill), CENTER)
