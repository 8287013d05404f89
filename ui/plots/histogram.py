"""Histograms over one another, with a shaded range and, on request, two handles to drag.

Qt draws them, because every step shows one, and matplotlib takes five times as long.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isnan

import numpy as np
from PySide6.QtCore import QByteArray, QDataStream, QEvent, QLineF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPen, QPolygonF

from opscope.engine.model import Array
from opscope.inspector.tensors.histogram import Histogram
from opscope.inspector.text.numbers import Span
from opscope.ui.core.theme import Theme, blend, translucent

from .frame import Colour, PlotFrame
from .ticks import Tick, round_ticks

_LOG_FLOOR = 0.3  # the height of a count of one, in decades, so that it shows
_HEADROOM = 1.06  # the height of the plot, over that of its highest bin


@dataclass(frozen=True)
class Series:
    histogram: Histogram
    label: str = ""
    colour: Colour = "accent"
    filled: bool = True


class HistogramPlot(PlotFrame):
    handles_moved = Signal(float, float)  # It is emitted continuously during a drag.
    handles_released = Signal(float, float)
    hovered = Signal(str)  # the first series' bin under the mouse, in words
    y_title = "Count"

    def __init__(self, placeholder: str = "", *, ticks: bool = True) -> None:
        super().__init__(placeholder)
        self.series: Sequence[Series] = ()
        self.shaded: Span | None = None
        self.handles: Span | None = None
        self.logarithmic = False
        self._ticks = ticks
        self._held: float | None = None  # The position of the handle that is not being dragged.

    def show_series(
        self,
        series: Sequence[Series],
        shaded: Span | None = None,
        shaded_label: str = "",
        *,
        covering: Sequence[float] = (),
    ) -> None:
        """The x axis covers the series, the shaded range and `covering`.

        It stays fixed during a drag.
        """
        self.series = [one for one in series if one.histogram.counts.size]
        self.shaded = shaded
        self.legend = [(one.label, one.colour) for one in self.series if one.label]
        if shaded and shaded_label:
            self.legend.append((shaded_label, "faint"))
        if self._held is None:
            ends = [one.histogram.edges[end] for one in self.series for end in (0, -1)]
            self.set_x_span(*ends, *(shaded or ()), *covering)
        self.redraw(has_data=bool(self.series))

    def set_logarithmic(self, on: bool) -> None:
        self.logarithmic = on
        self.redraw(has_data=bool(self.series))

    def set_handles(self, span: Span | None) -> None:
        """None hides the handles. A NaN puts its handle at that end of the axis."""
        if self._held is not None:
            return
        if span:
            ends = zip(span, self.x_span, strict=True)
            low, high = sorted(edge if isnan(end) else float(end) for end, edge in ends)
            span = low, high
        self.handles = span
        self.setCursor(Qt.CursorShape.SizeHorCursor if span else Qt.CursorShape.ArrowCursor)
        self.update()

    def draw_marks(self, colours: Theme) -> QImage:
        peak = int(max(max(one.histogram.counts.max() for one in self.series), 1))
        top, area = float(self._heights(np.array(peak))) * _HEADROOM, self.area
        if self._ticks:
            self._choose_ticks(peak, top)
        image = QImage(self.size() * self.devicePixelRatioF(), QImage.Format.Format_RGB32)
        image.setDevicePixelRatio(self.devicePixelRatioF())
        image.fill(QColor(colours.surface))
        with QPainter(image) as painter:
            if self.shaded:
                left, right = map(self.to_pixel, self.shaded)
                shade = QRectF(left, area.top(), right - left, area.height())
                painter.fillRect(shade, blend(colours.surface, colours.faint, 0.16))
            painter.setPen(QPen(blend(colours.surface, colours.border, 0.7), 0))
            for tick in self.y_ticks:
                y = area.bottom() - tick.share * area.height()
                painter.drawLine(QLineF(area.left(), y, area.right(), y))
            for one in self.series:
                outline, colour = self._outline(one.histogram, top), getattr(colours, one.colour)
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(translucent(colour, 0.55 if one.filled else 0))
                painter.drawPolygon(outline)
                painter.setPen(QColor(colour))
                painter.drawPolyline(outline)
        return image

    def decorate(self, painter: QPainter, colours: Theme) -> None:
        if not self.handles:
            return
        area, veil = self.area, translucent(colours.surface, 0.6)
        left, right = map(self.to_pixel, self.handles)
        painter.fillRect(area.adjusted(0, 0, left - area.right(), 0), veil)
        painter.fillRect(area.adjusted(right - area.left(), 0, 0, 0), veil)
        painter.setPen(QPen(QColor(colours.text), 1.2))
        painter.setBrush(QColor(colours.surface))
        for x in (left, right):
            painter.drawLine(QLineF(x, area.top(), x, area.bottom()))
            painter.drawRoundedRect(QRectF(x - 3, area.center().y() - 7, 6, 14), 2.5, 2.5)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.handles and self.series and event.button() == Qt.MouseButton.LeftButton:
            x = event.position().x()
            self._held = max(self.handles, key=lambda end: abs(self.to_pixel(end) - x))
            self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        position = self.from_pixel(event.position().x())
        if self._held is not None:
            self.handles = min(self._held, position), max(self._held, position)
            self.update()
            self.handles_moved.emit(*self.handles)
        elif self.series:
            self.hovered.emit(self.series[0].histogram.describe(position))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._held is not None and self.handles:
            self._held = None
            self.handles_released.emit(*self.handles)

    def leaveEvent(self, event: QEvent) -> None:
        self.hovered.emit("")

    def _choose_ticks(self, peak: int, top: float) -> None:
        low, high = self.x_span
        ticks = round_ticks(self.x_span, min(max(self.width() // 55, 2), 8))
        self.x_ticks = [Tick((x - low) / (high - low), label) for x, label in ticks.items()]
        counts = _round_counts(peak, logarithmic=self.logarithmic)
        shares = self._heights(np.array(counts)) / top
        self.y_ticks = list(map(Tick, shares.tolist(), map(_short, counts)))

    def _outline(self, histogram: Histogram, top: float) -> QPolygonF:
        """The steps of the bins, from the axis and back to it. Their corners are whole pixels."""
        (low, high), area, ratio = self.x_span, self.area, self.devicePixelRatioF()
        across = (histogram.edges.astype(float).clip(low, high).repeat(2) - low) / (high - low)
        up = np.concatenate([[0], self._heights(histogram.counts).repeat(2) / top, [0]])
        corners = np.array(
            [area.left() + across * area.width(), area.bottom() - up * area.height()]
        )
        return _polygon(np.rint(corners.T * ratio) / ratio)

    def _heights(self, counts: Array) -> Array:
        if not self.logarithmic:
            return counts
        return np.where(counts > 0, np.log10(np.maximum(counts, 1)) + _LOG_FLOOR, 0)


def _polygon(points: Array) -> QPolygonF:
    """Qt reads the points as one stream. Making a QPointF of each takes longer than drawing."""
    polygon = QPolygonF()
    QDataStream(QByteArray(len(points).to_bytes(4) + points.astype(">f8").tobytes())) >> polygon
    return polygon


def _round_counts(peak: int, *, logarithmic: bool) -> list[int]:
    """Returns up to three round counts to use as ticks."""
    decades = len(str(peak))
    if logarithmic and 1 < peak < 10:
        return [peak, 1]  # one tick would give no scale
    if logarithmic:
        return [10**power for power in range(decades - 1, -1, -((decades + 2) // 3))]
    steps = (lead * 10**power for power in range(decades + 1) for lead in (1, 2, 5))
    step = next(step for step in steps if peak // step <= 3)
    return list(range(step, peak + 1, step))


def _short(count: int) -> str:
    for size, suffix in ((10**9, "G"), (10**6, "M"), (10**3, "k")):
        if count >= size:
            return f"{count / size:g}{suffix}"
    return str(count)
