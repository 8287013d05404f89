"""Small pictures, drawn as paths so that they are sharp at any scale and need no font."""

from enum import Enum
from functools import cache

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPen


class Symbol(Enum):
    """Each is a few polylines around the origin, as x, y, x, y…"""

    CHECK = ((-3.5, 0.3, -1, 2.8, 3.7, -2.6),)
    CROSS = ((-3, -3, 3, 3), (-3, 3, 3, -3))
    PLAY = ((-2.4, -3.6, 3.6, 0, -2.4, 3.6, -2.4, -3.6), (-1, -1.6, 1.4, 0, -1, 1.6, -1, -1.6))
    ALERT = ((0, -3.6, 0, 0.6), (0, 3.5, 0, 3.6))
    FOLD = ((-2.8, -4, 0, -1.5, 2.8, -4), (-2.8, 4, 0, 1.5, 2.8, 4))
    UNFOLD = ((-2.8, -1.7, 0, -4.2, 2.8, -1.7), (-2.8, 1.7, 0, 4.2, 2.8, 1.7))
    PENCIL = ((-3.4, 3.4, -2.8, 1.2, 1.8, -3.4, 3.4, -1.8, -1.2, 2.8, -3.4, 3.4),)
    LINK = ((-3, 3, 3, -3), (-1.5, -3, 3, -3, 3, 1.5))
    GRID = ((-4, -4, 4, -4, 4, 4, -4, 4, -4, -4), (0, -4, 0, 4), (-4, 0, 4, 0))
    INSIDE = ((-3.5, -3, -0.5, 0, -3.5, 3), (0.8, -3, 3.8, 0, 0.8, 3))
    BACK = ((2, -4.5, -2.5, 0, 2, 4.5),)
    DROP = ((-3.5, -1.5, 0, 2, 3.5, -1.5),)
    PLUS = ((-5, 0, 5, 0), (0, -5, 0, 5))
    MINUS = ((-5, 0, 5, 0),)
    FIT = (
        (-5.5, -2, -5.5, -5.5, -2, -5.5),
        (2, -5.5, 5.5, -5.5, 5.5, -2),
        (5.5, 2, 5.5, 5.5, 2, 5.5),
        (-2, 5.5, -5.5, 5.5, -5.5, 2),
    )

    def draw(self, painter: QPainter, at: QPointF, color: QColor | str, width: float = 1.7) -> None:
        pen = QPen(QColor(color), width, c=Qt.PenCapStyle.RoundCap, j=Qt.PenJoinStyle.RoundJoin)
        painter.strokePath(_path(self).translated(at), pen)


@cache
def _path(symbol: Symbol) -> QPainterPath:
    path = QPainterPath()
    for line in symbol.value:
        path.addPolygon(list(map(QPointF, line[::2], line[1::2])))
    return path
