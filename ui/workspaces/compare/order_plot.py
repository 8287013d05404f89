"""Error along the execution order. A click or an arrow key picks an op."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter

from opscope.inspector.analyses.compare import ComparedTensor, plots
from opscope.inspector.text.units import decibels
from opscope.ui.core.theme import Theme
from opscope.ui.plots.canvas import set_round_ticks, set_ticks
from opscope.ui.widgets.text import plain_tooltip

from .drawn_plot import DrawnPlot

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_PIXELS_A_TICK = 34
_STEPS = {Qt.Key.Key_Left.value: -1, Qt.Key.Key_Right.value: 1}


class OrderPlot(DrawnPlot):
    chosen = Signal(object)  # ComparedTensor
    opened = Signal(object)
    title, x_title = "Error along the execution order", "Op"

    def __init__(self) -> None:
        super().__init__()
        self.margins.setLeft(48)
        self.rows: Sequence[ComparedTensor] = ()
        self._marked: int | None = None
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)

    def show_rows(self, rows: Sequence[ComparedTensor]) -> None:
        self.rows, self._marked, self.legend = rows, None, plots.order_legend(rows)
        self.redraw(has_data=bool(rows))

    def mark(self, row: ComparedTensor) -> None:
        self._marked = self.rows.index(row)
        self.update()

    def draw(self, axes: Axes, colours: plots.Colours) -> None:
        width = self.area.width()
        plots.draw_order(axes, self.rows, colours, width)
        set_ticks(axes.xaxis, *plots.op_ticks(self.rows, int(width / _PIXELS_A_TICK)))
        floor, top = axes.get_ylim()
        set_round_ticks(axes.yaxis, (top, floor), 5, whole=True)
        ticks = list(axes.yaxis.get_majorticklocs())
        set_ticks(axes.yaxis, ticks, [f"{tick:g} dB".replace("-", "−") for tick in ticks])

    def decorate(self, painter: QPainter, colours: Theme) -> None:
        if self._marked is not None:
            left, right = (self.to_pixel(self._marked + offset) for offset in (-0.5, 0.5))
            shade = QColor(colours.text)
            shade.setAlphaF(0.1 if right - left > 4 else 0.4)
            area = self.area
            painter.fillRect(QRectF(left, area.top(), max(right - left, 2), area.height()), shade)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if row := self._row_at(event):
            local = decibels(row.local.snr_db) or "unknown"
            cumulative = decibels(row.cumulative.snr_db) or "unknown"
            text = f"{row.label}\nLocal, the bar: {local}\nCumulative, the line: {cumulative}"
            self.setToolTip(plain_tooltip(text))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if row := self._row_at(event):
            self.chosen.emit(row)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if row := self._row_at(event):
            self.opened.emit(row)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if self.rows and event.key() in _STEPS:
            at = (self._marked or 0) + _STEPS[event.key()]
            self.chosen.emit(self.rows[min(max(at, 0), len(self.rows) - 1)])
        else:
            super().keyPressEvent(event)

    def _row_at(self, event: QMouseEvent) -> ComparedTensor | None:
        """If several ops share a few pixels, picks the worst, so that a spike can be clicked."""
        places = self.places_near(event.position().x(), len(self.rows), reach=2)
        near = self.rows[places.start : places.stop]
        return min(near, key=lambda row: (not row.is_checked, row.local.snr_db), default=None)
