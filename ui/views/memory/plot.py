"""Live memory at each op, as steps, with the peak and the selected op marked."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QLineF, QPointF, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPen
from PySide6.QtWidgets import QToolTip

from opscope.inspector.graph.live_memory import LiveMemory
from opscope.inspector.text.units import format_bytes
from opscope.ui.core.theme import Theme, blend
from opscope.ui.plots.canvas import Plot, set_round_ticks, set_ticks
from opscope.ui.widgets.text import plain_tooltip

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis

_STEPS = {Qt.Key.Key_Left.value: -1, Qt.Key.Key_Right.value: 1}
_HEADROOM = 1.08


def set_byte_ticks(axis: Axis, top: float) -> None:
    """Round numbers from 0, in the unit that suits `top`."""
    from matplotlib.ticker import MaxNLocator

    unit = 1024.0 ** (max(int(top).bit_length() - 1, 0) // 10)
    locator = MaxNLocator(5, steps=[1, 2, 5], integer=unit == 1)
    ticks, symbol = locator.tick_values(0, top / unit), format_bytes(unit).split()[1]
    set_ticks(axis, [t * unit for t in ticks], [f"{t:g} {symbol}" for t in ticks])


class MemoryPlot(Plot):
    picked = Signal(object)  # OpId
    opened = Signal(object)  # by a double click
    x_title = "Op"

    def __init__(self) -> None:
        super().__init__("Open a model to see the memory that its activations need.")
        self.margins.setLeft(60)
        self.memory: LiveMemory | None = None
        self.current: int | None = None  # the op at the cursor
        self.selected: int | None = None
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAccessibleName("Live memory at each op")

    def show_memory(self, memory: LiveMemory | None) -> None:
        self.memory = memory if memory and memory.totals else None
        if self.memory:
            self.legend = [("Alive", "accent"), ("Peak", "danger"), ("Current op", "current")]
            if self.memory.state_bytes:
                self.legend += [("Variables", "second")]
            self.set_x_span(-0.5, len(self.memory.totals) - 0.5, margin=0.004)
        self.redraw(has_data=self.memory is not None)

    def mark(self, current: int | None, selected: int | None) -> None:
        self.current, self.selected = current, selected
        self.update()

    def build(self, axes: Axes, colours: Theme) -> None:
        fill = blend(colours.surface, colours.accent, 0.22).name()
        (self._area,) = axes.fill([0], [0], color=fill, linewidth=0)
        (self._steps,) = axes.plot([], [], color=colours.accent, linewidth=1.3)
        self._state = axes.axhspan(0, 1, facecolor=colours.second, alpha=0.35, linewidth=0)
        self._peak = axes.axhline(0, color=colours.danger, linewidth=0.9, linestyle=(0, (4, 3)))

    def plot(self, axes: Axes, colours: Theme) -> None:
        assert self.memory
        memory = self.memory
        edges, heights = memory.envelope(max(int(self.area.width()), 1))
        x, y = np.repeat(edges, 2) - 0.5, np.pad(np.repeat(heights, 2), 1)
        self._area.set_xy(np.column_stack([x, y]))
        self._steps.set_data(x[1:-1], y[1:-1])
        self._state.set_bounds(0, 0, 1, memory.state_bytes)
        self._peak.set_ydata([float(memory.peak)] * 2)
        self._top = max(memory.peak, 1) * _HEADROOM
        axes.set_ylim(0, self._top)
        set_byte_ticks(axes.yaxis, self._top)
        set_round_ticks(axes.xaxis, self.x_span, 10, whole=True)

    def decorate(self, painter: QPainter, colours: Theme) -> None:
        assert self.memory
        area, totals = self.area, self.memory.totals
        marks = (
            (self.selected, colours.text, True),
            (self.current, colours.current, True),
            (self.memory.peak_position, colours.danger, False),
        )
        for position, colour, has_line in marks:
            if position is not None:
                x = self.to_pixel(position)
                y = area.bottom() - totals[position] / self._top * area.height()
                painter.setPen(QPen(QColor(colour), 1.4))
                if has_line:
                    painter.drawLine(QLineF(x, area.top(), x, area.bottom()))
                painter.setBrush(QColor(colour))
                painter.drawEllipse(QPointF(x, y), 2.8, 2.8)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.memory:
            position = self._position_at(event)
            label, size = self.memory.graph.ops[position].label, self.memory.totals[position]
            tip = plain_tooltip(f"{format_bytes(size)} at {label}\nDouble-click to run to it")
            QToolTip.showText(event.globalPosition().toPoint(), tip, self)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.memory and event.button() == Qt.MouseButton.LeftButton:
            self.picked.emit(self.memory.graph.ops[self._position_at(event)].id)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self.memory:
            self.opened.emit(self.memory.graph.ops[self._position_at(event)].id)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if self.memory and event.key() in _STEPS:
            ops, position = self.memory.graph.ops, (self.selected or 0) + _STEPS[event.key()]
            self.picked.emit(ops[min(max(position, 0), len(ops) - 1)].id)
        else:
            super().keyPressEvent(event)

    def _position_at(self, event: QMouseEvent) -> int:
        """If several ops share a pixel, picks the largest, so that a spike can be clicked."""
        assert self.memory
        near = self.places_near(event.position().x(), len(self.memory.totals))
        return max(near, key=self.memory.totals.__getitem__)
