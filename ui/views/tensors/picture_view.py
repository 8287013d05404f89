"""A picture of a tensor, in which every pixel leads to an element."""

from dataclasses import replace

from PySide6.QtCore import QEvent, QLineF, QPointF, QRectF, QSizeF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from opscope.engine.model import Array
from opscope.inspector.tensors.pictures import Picture, Style
from opscope.inspector.text.numbers import Index
from opscope.ui.core.theme import theme

from .token_axes import TokenAxes

_THINNEST = 48  # a long, thin picture is stretched to this
_SMALLEST_FRAMED_TILE = 4
_LARGE_TILE = 32
_MOVES = {
    Qt.Key.Key_Up.value: (-1, 0),
    Qt.Key.Key_Down.value: (1, 0),
    Qt.Key.Key_Left.value: (0, -1),
    Qt.Key.Key_Right.value: (0, 1),
}


def to_image(pixels: Array) -> QImage:
    height, width, _ = pixels.shape
    image = QImage(pixels.data, width, height, QImage.Format.Format_RGBA8888)
    return image.convertToFormat(QImage.Format.Format_ARGB32_Premultiplied)


class TensorPictureView(QWidget):
    hovered = Signal(object)  # an index, or None
    picked = Signal(object)
    escaped = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.picture: Picture | None = None
        self.marked: Index | None = None
        self.tokens = TokenAxes()
        self._image = QImage()
        self.setMouseTracking(True)
        self.setMinimumHeight(_THINNEST)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def show_picture(self, picture: Picture, marked: Index | None) -> None:
        self.picture, self.marked, self._image = picture, marked, to_image(picture.pixels)
        is_grid = picture.style is Style.GRID
        self.setCursor(Qt.CursorShape.PointingHandCursor if is_grid else Qt.CursorShape.CrossCursor)
        self.update()

    @property
    def area(self) -> QRectF:
        """Where the picture lies."""
        assert self.picture
        (rows, columns), (height, width) = self.picture.grid, self.picture.slice.size
        margins = self.tokens.margins
        room = QSizeF(self.size().shrunkBy(margins))
        size = QSizeF(columns * width, rows * height).scaled(
            room, Qt.AspectRatioMode.KeepAspectRatio
        )
        size = size.expandedTo(QSizeF(_THINNEST, _THINNEST)).boundedTo(room)
        corner = QPointF(room.width() - size.width(), room.height() - size.height()) / 2
        return QRectF(QRectF(corner, size).toRect().translated(margins.left(), margins.top()))

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.picture is None:
            return
        area = self.area
        room = area.size() * self.devicePixelRatioF()
        shrunk = room.width() < self._image.width() or room.height() < self._image.height()
        with QPainter(self) as painter:
            # Elements stay sharp squares, but shrinking without blending would drop some.
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, shrunk)
            painter.drawImage(area, self._image)
            rows, columns = self.picture.grid
            _paint_gaps(painter, area, rows * self.picture.bands, columns)
            self.tokens.paint(painter, area, self.picture.grid)
            if self.picture.style is not Style.GRID and self.marked is not None:
                cut = replace(self.picture.slice, at=self.marked)
                _paint_mark(painter, area, cut.size, cut.cell)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.hovered.emit(self._element(event))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self._pick(self._element(event))

    def leaveEvent(self, event: QEvent) -> None:
        self.hovered.emit(None)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if self.picture and event.key() in _MOVES:
            start = self.marked or self.picture.slice.at
            self._pick(self.picture.neighbour(start, *_MOVES[event.key()]))
        elif event.key() == Qt.Key.Key_Escape:
            self.escaped.emit()
        else:
            super().keyPressEvent(event)

    def _pick(self, index: Index | None) -> None:
        if index is not None:
            self.marked = index
            self.update()
            self.picked.emit(index)

    def _element(self, event: QMouseEvent) -> Index | None:
        if self.picture is None:
            return None
        area, (rows, columns) = self.area, self.picture.grid
        point = event.position() - area.topLeft()
        return self.picture.element(
            point.y() / area.height() * rows, point.x() / area.width() * columns
        )


def _paint_gaps(painter: QPainter, area: QRectF, rows: int, columns: int) -> None:
    tile = min(area.width() / columns, area.height() / rows)
    if tile < _SMALLEST_FRAMED_TILE:
        return
    xs = (round(area.left() + area.width() * at / columns) for at in range(1, columns))
    ys = (round(area.top() + area.height() * at / rows) for at in range(1, rows))
    gap = 3 if tile >= _LARGE_TILE else 1
    painter.setPen(QPen(QColor(theme().surface), gap))
    painter.drawLines(
        [QLineF(x, area.top(), x, area.bottom()) for x in xs]
        + [QLineF(area.left(), y, area.right(), y) for y in ys]
    )


def _paint_mark(
    painter: QPainter, area: QRectF, size: tuple[int, int], cell: tuple[int, int]
) -> None:
    height, width = area.height() / size[0], area.width() / size[1]
    box = QRectF(area.left() + cell[1] * width, area.top() + cell[0] * height, width, height)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    for colour, thickness in ((theme().text, 3.5), (theme().surface, 1.5)):
        painter.setPen(QPen(QColor(colour), thickness))
        painter.drawRect(box.adjusted(-2, -2, 2, 2))
