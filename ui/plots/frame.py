"""The base of every plot: a cached image of its marks, with ticks and a legend around it."""

from collections.abc import Sequence
from typing import Literal

from PySide6.QtCore import QEvent, QMargins, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from opscope.inspector.text.numbers import Span, drawable_span
from opscope.ui.core.theme import Theme, theme
from opscope.ui.widgets.text import ElidedLabel

from .ticks import Tick

Colour = Literal["accent", "second", "good", "warning", "danger", "current", "muted", "faint"]

_TEXT_PIXELS = 11
_TICKS_ROOM, _TITLE_ROOM = 17, 15


class PlotFrame(QWidget):
    """A subclass keeps its data, calls `redraw` when that changes, and overrides `draw_marks`.

    `decorate` paints what follows the mouse, which costs no redraw.
    """

    x_title = y_title = ""  # a word each, in the corners beside the ticks

    def __init__(self, placeholder: str = "") -> None:
        super().__init__()
        self.placeholder = placeholder
        self.margins = QMargins(42, 22, 12, 20)  # fixed: measuring labels would double a redraw
        self.legend: Sequence[tuple[str, Colour]] = ()
        self.x_ticks: Sequence[Tick] = ()
        self.y_ticks: Sequence[Tick] = ()
        self._has_data = False
        self._axis_title: ElidedLabel | None = None
        self._image: QImage | None = None
        self.x_span: Span = (0.0, 1.0)
        self.setMinimumHeight(70)
        self.setMouseTracking(True)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def add_axis_title(self, text: str = "") -> ElidedLabel:
        """A title under the x axis, for one that is too long for the corner."""
        title = self._axis_title = ElidedLabel(text, role="caption")
        title.setAlignment(Qt.AlignmentFlag.AlignCenter)
        title.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.margins.setBottom(_TICKS_ROOM + _TITLE_ROOM)
        title.setParent(self)  # It is in no layout, since a plot may have one for its buttons.
        title.setVisible(self._has_data)
        return title

    def draw_marks(self, colours: Theme) -> QImage:
        """Returns an image as large as the widget, and sets the ticks."""
        raise NotImplementedError

    def decorate(self, painter: QPainter, colours: Theme) -> None:
        """Paint over the plot, in the widget's coordinates."""

    def redraw(self, *, has_data: bool = True) -> None:
        """Draw again at the next paint; without data, show the placeholder."""
        self._has_data, self._image = has_data, None
        if self._axis_title:
            self._axis_title.setVisible(has_data)
        self.update()

    @property
    def area(self) -> QRectF:
        """Where the axes lie."""
        return QRectF(self.rect().marginsRemoved(self.margins))

    def set_x_span(self, *points: float, margin: float = 0.02) -> None:
        """Makes the x axis cover these points. NaN and infinity are ignored."""
        self.x_span = with_margin(drawable_span(*points), margin)

    def to_pixel(self, x: float) -> float:
        low, high = self.x_span
        return self.area.left() + (min(max(x, low), high) - low) / (high - low) * self.area.width()

    def from_pixel(self, pixel: float) -> float:
        low, high = self.x_span
        share = (pixel - self.area.left()) / max(self.area.width(), 1)
        return low + min(max(share, 0), 1) * (high - low)

    def places_near(self, pixel: float, count: int, reach: float = 1.5) -> range:
        """The nearest of `count` places along x, or all within `reach` pixels where they crowd."""
        first, nearest, last = (
            max(min(round(self.from_pixel(pixel + offset)), count - 1), 0)
            for offset in (-reach, 0, reach)
        )
        return range(nearest, nearest + 1) if last - first < 2 else range(first, last + 1)

    def paintEvent(self, event: QPaintEvent) -> None:
        colours = theme()
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(colours.surface))
            if not self._has_data or self.area.isEmpty():
                painter.setPen(QColor(colours.muted))
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.rect(), flags, self.placeholder)
                return
            if self._image is None or self._image.devicePixelRatio() != self.devicePixelRatioF():
                self._image = self.draw_marks(colours)
            painter.setOpacity(1 if self.isEnabled() else 0.4)
            painter.drawImage(0, 0, self._image)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            font = painter.font()
            font.setPixelSize(_TEXT_PIXELS)
            painter.setFont(font)
            self._paint_ticks(painter, colours)
            self._paint_legend(painter, colours)
            self.decorate(painter, colours)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._image = None
        if self._axis_title:
            self._axis_title.setGeometry(self.rect().adjusted(0, self.height() - _TITLE_ROOM, 0, 0))

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange:
            self._image = None
        super().changeEvent(event)

    def _paint_ticks(self, painter: QPainter, colours: Theme) -> None:
        area, metrics = self.area, painter.fontMetrics()
        painter.setPen(QColor(colours.muted))
        if self.x_ticks:
            painter.fillRect(QRectF(area.left(), area.bottom(), area.width(), 1), colours.faint)
            painter.drawText(QPointF(4, area.bottom() + 6 + metrics.capHeight()), self.x_title)
        if self.y_ticks:
            painter.drawText(QPointF(4, (area.top() + metrics.capHeight()) / 2), self.y_title)
        for share, label in self.x_ticks:
            width = metrics.horizontalAdvance(label)
            left = min(max(area.left() + share * area.width() - width / 2, 0), self.width() - width)
            painter.drawText(QPointF(left, area.bottom() + 6 + metrics.capHeight()), label)
        for share, label in self.y_ticks:
            text = metrics.elidedText(label, Qt.TextElideMode.ElideMiddle, int(area.left()) - 4)
            base = area.bottom() - share * area.height() + metrics.capHeight() / 2
            painter.drawText(QPointF(area.left() - 4 - metrics.horizontalAdvance(text), base), text)

    def _paint_legend(self, painter: QPainter, colours: Theme) -> None:
        metrics, left, middle = painter.fontMetrics(), self.area.left(), self.margins.top() / 2
        left = max(left, metrics.horizontalAdvance(self.y_title) + 16)
        for label, colour in self.legend:
            room = int(self.area.right() - left) - 12
            text = metrics.elidedText(label, Qt.TextElideMode.ElideMiddle, room)
            if not text:
                break
            painter.fillRect(QRectF(left, middle - 4, 8, 8), QColor(getattr(colours, colour)))
            painter.setPen(QColor(colours.muted))
            painter.drawText(QPointF(left + 12, middle + metrics.capHeight() / 2), text)
            left += metrics.horizontalAdvance(text) + 24


def with_margin(span: Span, margin: float) -> Span:
    low, high = span
    return low - (high - low) * margin, high + (high - low) * margin
