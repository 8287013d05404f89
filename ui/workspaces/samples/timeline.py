"""A recording's waveform, with the classes' scores along it. A click chooses a window."""

from math import isfinite

from PySide6.QtCore import QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from opscope.inspector.analyses.samples import SampleRow
from opscope.inspector.analyses.samples.recording import Curve, Timeline
from opscope.ui.core.theme import blend, theme

_HEIGHT, _LEGEND, _AXIS, _MARGIN = 190, 26, 20, 44
_TICKS = 5
_MOST_DOTS = 80
_CURVE_COLOURS = ("accent", "current", "good", "second", "danger", "muted")  # of the theme


class TimelinePlot(QWidget):
    chosen = Signal(object)  # a SampleRow
    opened = Signal(object)  # by a double click

    def __init__(self) -> None:
        super().__init__()
        self.timeline: Timeline | None = None
        self._row: SampleRow | None = None
        self.setMinimumHeight(_HEIGHT // 2)
        self.setAccessibleName("Scores along the recording")
        self.hide()

    def sizeHint(self) -> QSize:
        return QSize(0, _HEIGHT)

    def show_timeline(self, timeline: Timeline | None) -> None:
        self.timeline = timeline
        self.setVisible(timeline is not None)
        self.update()

    def mark(self, row: SampleRow | None) -> None:
        self._row = row
        self.update()

    def place(self, along: float, height: float) -> QPointF:
        """Both run from 0 to 1."""
        area = self._area
        return QPointF(area.left() + along * area.width(), area.bottom() - height * area.height())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.timeline:
            along = (event.position().x() - self._area.left()) / self._area.width()
            self.chosen.emit(self.timeline.row_at(along))

    mouseMoveEvent = mousePressEvent

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self._row:
            self.opened.emit(self._row)

    def paintEvent(self, event: QPaintEvent) -> None:
        if not (timeline := self.timeline):
            return
        colours = theme()
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(colours.surface))
            if window := self._row and self._row.window:
                start, end = (time / timeline.duration for time in (window.start, window.end))
                shade = blend(colours.surface, colours.accent_soft, 0.6)
                painter.fillRect(QRectF(self.place(start, 1), self.place(end, 0)), shade)
            painter.setPen(blend(colours.surface, colours.faint, 0.7))
            for at, (low, high) in enumerate(zip(timeline.lows, timeline.highs, strict=True)):
                along = at / len(timeline.lows)
                painter.drawLine(
                    self.place(along, (1 + low) / 2), self.place(along, (1 + high) / 2)
                )
            self._paint_axes(painter, timeline)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            left = self._area.left()
            for curve, ink in zip(timeline.curves, _CURVE_COLOURS, strict=False):
                self._paint_curve(painter, timeline, curve, QColor(getattr(colours, ink)))
                scores = self._row.scores if self._row else None
                score = "" if scores is None else f" {scores[curve.class_index]:.3g}"
                painter.drawText(QPointF(left, _LEGEND - 9), f"● {curve.name}{score}")
                left += self.fontMetrics().horizontalAdvance(f"● {curve.name} 0.000") + 16

    @property
    def _area(self) -> QRectF:
        return QRectF(self.rect()).adjusted(_MARGIN, _LEGEND, -_MARGIN / 2, -_AXIS)

    def _paint_axes(self, painter: QPainter, timeline: Timeline) -> None:
        def write(words: str, centre: QPointF) -> None:
            box = QRectF(0, 0, 2 * _MARGIN, _AXIS)
            box.moveCenter(centre)
            painter.drawText(box, int(Qt.AlignmentFlag.AlignCenter), words)

        painter.setPen(QColor(theme().muted))
        for along in (tick / (_TICKS - 1) for tick in range(_TICKS)):
            write(
                f"{along * timeline.duration:.4g} s", self.place(along, 0) + QPointF(0, _AXIS / 2)
            )
        for height, score in enumerate(timeline.span if timeline.curves else ()):
            write(f"{score:.3g}", self.place(0, height) - QPointF(_MARGIN / 2, 0))

    def _paint_curve(
        self, painter: QPainter, timeline: Timeline, curve: Curve, ink: QColor
    ) -> None:
        pairs = zip(timeline.middles, curve.heights, strict=True)
        points = [self.place(along, height) for along, height in pairs if isfinite(height)]
        painter.setPen(QPen(ink, 1.5))
        painter.setBrush(ink)
        painter.drawPolyline(points)
        for point in points if len(points) <= _MOST_DOTS else ():
            painter.drawEllipse(point, 2.5, 2.5)
