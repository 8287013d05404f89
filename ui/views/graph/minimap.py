"""The whole graph in small, with a frame around what is in view. Click or drag to go there."""

from PySide6.QtCore import QRectF, Qt, QTimer
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen, QPixmap, QTransform
from PySide6.QtWidgets import QWidget

from opscope.ui.core.theme import theme, translucent

from .blocks import paint_pins
from .canvas import Canvas
from .scene import Scene, grown

_WIDTH = 52
_PADDING = 8
_MOST_SCALE = 0.09
_LEAST_FRAME = 6
_DELAY_MILLISECONDS = 45


class Minimap(QWidget):
    def __init__(self, canvas: Canvas) -> None:
        super().__init__()
        self.setFixedWidth(_WIDTH)
        self._canvas = canvas
        self._picture: QPixmap | None = None
        self._later = QTimer(self, singleShot=True, interval=_DELAY_MILLISECONDS)
        self._later.timeout.connect(self.drop_picture)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAccessibleName("Minimap")
        canvas.camera.moved.connect(self.update)

    def redraw(self) -> None:
        """The marks move at once. The blocks follow when stepping pauses, so no step waits."""
        self._later.start()
        self.update()

    def drop_picture(self) -> None:
        self._picture = None
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        scene = self._canvas.scene
        if scene is None:
            return
        size = self.size() * self.devicePixelRatioF()
        if self._picture is not None and self._picture.size() != size:
            self._later.start()  # Until then the old picture is stretched.
        if self._picture is None:
            self._picture = QPixmap(size)
            self._picture.setDevicePixelRatio(self.devicePixelRatioF())
            self._picture.fill(QColor(theme().canvas))
            with QPainter(self._picture) as painter:
                painter.fillRect(0, 0, 1, self.height(), QColor(theme().border))
                self._canvas.blocks(scene).paint_blocks(
                    painter, scene.bounds, self.to_minimap(scene)
                )
        frame = self.to_minimap(scene).mapRect(self._canvas.camera.visible)
        lacking = max(0.0, _LEAST_FRAME - frame.height()) / 2
        frame = frame.adjusted(0, -lacking, 0, lacking).intersected(
            grown(QRectF(self.rect()), -3.5)
        )
        with QPainter(self) as painter:
            painter.drawPixmap(self.rect(), self._picture)
            paint_pins(painter, scene, self.to_minimap(scene))
            painter.setPen(QPen(QColor(theme().muted), 1))
            painter.setBrush(translucent(theme().text, 0.08))
            painter.drawRoundedRect(frame, 3, 3)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        scene, camera = self._canvas.scene, self._canvas.camera
        if scene and event.buttons() & Qt.MouseButton.LeftButton:
            point = self.to_minimap(scene).inverted()[0].map(event.position())
            if camera.visible.width() >= scene.bounds.width():
                point.setX(scene.bounds.center().x())
            point.setX(min(max(point.x(), scene.bounds.left()), scene.bounds.right()))
            camera.look_at(point)

    def to_minimap(self, scene: Scene) -> QTransform:
        """Each axis has its own scale: in proportion, a deep network would be a hairline."""
        room, bounds = grown(QRectF(self.rect()), -_PADDING), scene.bounds
        across = min(room.width() / bounds.width(), _MOST_SCALE)
        down = min(room.height() / bounds.height(), _MOST_SCALE * 2)
        view = QTransform.fromTranslate(room.center().x(), room.center().y()).scale(across, down)
        return view.translate(-bounds.center().x(), -bounds.center().y())
