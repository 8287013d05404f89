"""The input with the result drawn on it. A click on a box, a point or a mask picks its element."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtCore import QPointF, QSize, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QImage,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QShowEvent,
)
from PySide6.QtWidgets import QWidget

from opscope.engine.model import Array
from opscope.inspector.decoding import Result
from opscope.inspector.decoding.parts import Part
from opscope.inspector.decoding.scene import InputScene
from opscope.ui.core.bridge import Bridge
from opscope.ui.core.theme import theme
from opscope.ui.widgets.text import with_tooltip

if TYPE_CHECKING:
    from opscope.inspector.decoding.drawing import Drawing, Mark

_REACH = 8  # pixels around a point that count as on it


def as_qimage(drawing: Drawing, ratio: float) -> QImage:
    width, height = drawing.image.size
    pixels = drawing.image.tobytes()
    image = QImage(pixels, width, height, 3 * width, QImage.Format.Format_RGB888).copy()
    image.setDevicePixelRatio(ratio)
    return image


class ResultCanvas(QWidget):
    picked = Signal(object)  # a Part

    def __init__(self, bridge: Bridge) -> None:
        super().__init__()
        self._bridge = bridge
        self._shown: tuple[InputScene, Result | None, Array | None] | None = None
        self._chosen: Mark | None = None
        self._image, self._problem = QImage(), ""
        self.drawing: Drawing | None = None
        self.setMouseTracking(True)
        self.setMinimumSize(48, 48)
        self.setAccessibleName("The input and its result")

    def show_result(
        self, scene: InputScene, result: Result | None, heat: Array | None = None
    ) -> None:
        self._shown = scene, result, heat
        self._draw()

    def choose(self, mark: Mark | None) -> None:
        self._chosen = mark
        self._draw()

    def clear(self, problem: str = "") -> None:
        self._shown, self.drawing, self._image, self._problem = None, None, QImage(), problem
        self.update()

    def sizeHint(self) -> QSize:
        return QSize(200, 200)

    def showEvent(self, event: QShowEvent) -> None:
        self._draw()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._draw()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(theme().canvas))
            painter.drawImage(self._corner, self._image)
            painter.setPen(QColor(theme().muted))
            flags = int(Qt.AlignmentFlag.AlignCenter) | int(Qt.TextFlag.TextWordWrap)
            painter.drawText(self.rect(), flags, self._problem)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        part = self._part_at(event.position())
        leads_on = part is not None and part.source is not None
        self.setCursor(
            Qt.CursorShape.PointingHandCursor if leads_on else Qt.CursorShape.ArrowCursor
        )
        with_tooltip(self, f"{part.name} {part.figure}" if part else "")

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and (
            part := self._part_at(event.position())
        ):
            self.choose(part.mark)
            self.picked.emit(part)

    @property
    def _corner(self) -> QPointF:
        spare = self.size().toSizeF() - self._image.deviceIndependentSize()
        return QPointF(spare.width() // 2, spare.height() // 2)

    def _part_at(self, position: QPointF) -> Part | None:
        ratio = self.devicePixelRatioF()
        place = (position - self._corner) * ratio
        return self.drawing.part_at(place.x(), place.y(), _REACH * ratio) if self.drawing else None

    def _draw(self) -> None:
        """On the debugger's thread, since a large photo takes a while to read."""
        if not (self._shown and self.isVisible()):
            return
        (scene, result, heat), chosen, ratio = self._shown, self._chosen, self.devicePixelRatioF()
        room = round(self.width() * ratio), round(self.height() * ratio)

        def draw(_: object) -> Drawing:
            from opscope.inspector.decoding.drawing import Drawing  # Pillow is slow to import.

            return Drawing(scene, result, room, chosen=chosen, heat=heat)

        def show(drawing: Drawing) -> None:
            if self._shown:
                self.drawing, self._image, self._problem = drawing, as_qimage(drawing, ratio), ""
                self.update()

        self._bridge.ask(self, draw, show, self.clear)
