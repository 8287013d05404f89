"""Every activation in execution order: what it reached, where most of it lies, and its range."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from math import nan
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QMargins, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QResizeEvent

from opscope.engine.model import Array, TensorId
from opscope.inspector.analyses.calibration import columns
from opscope.inspector.analyses.calibration.report import BAND, RangeVerdict, TensorRange
from opscope.inspector.text.numbers import Span, drawable_span, format_number
from opscope.ui.core.theme import Theme, blend
from opscope.ui.plots.canvas import Plot, set_round_ticks, set_ticks
from opscope.ui.plots.frame import with_margin
from opscope.ui.views.tensors.controls import tool_button
from opscope.ui.widgets.text import plain_tooltip

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_STEPS = {Qt.Key.Key_Left.value: -1, Qt.Key.Key_Right.value: 1}
# The axis starts as logarithmic if the largest span is this many times the typical one.
_DWARFED = 8


class RangeChart(Plot):
    picked = Signal(object)  # TensorRange
    x_title, y_title = "Op", "Value"

    def __init__(self) -> None:
        super().__init__("No tensor has a range.")
        self.margins = QMargins(42, 30, 10, 20)
        self.rows: Sequence[TensorRange] = ()
        self._marked: TensorId | None = None
        self._group: Collection[TensorId] = ()
        self._places: dict[TensorId, int] = {}
        self._is_axis_chosen = False
        self.log = tool_button(
            "Log", "A logarithmic axis, so that small ranges show", checkable=True
        )
        self.log.setParent(self)
        self.log.clicked.connect(self._choose_axis)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def show_rows(self, rows: Sequence[TensorRange]) -> None:
        self.rows, self._places = rows, {row.tensor.id: at for at, row in enumerate(rows)}
        self._ranges = _spans([row.span for row in rows])
        self._observed = _spans([row.values.span if row.values else None for row in rows])
        self._bands = _spans([row.values.band(BAND) if row.values else None for row in rows])
        reaches = np.fmax.reduce(np.abs([*self._ranges, *self._observed]))
        reaches = reaches[reaches > 0]
        self._typical = float(np.median(reaches)) if reaches.size else 1.0
        if not self._is_axis_chosen:
            self.log.setChecked(bool(reaches.max(initial=0) > _DWARFED * self._typical))
        self.legend = [("Observed", "muted"), (f"{BAND}%", "accent"), ("Range", "good")]
        self.set_x_span(-0.5, len(rows) - 0.5, margin=0.005)
        self.redraw(has_data=bool(rows))

    def mark(self, row: TensorRange | None) -> None:
        self._marked, self._group = (row.tensor.id, row.group) if row else (None, ())
        self.update()

    def build(self, axes: Axes, colours: Theme) -> None:
        tints = blend(colours.surface, colours.good, 0.3).name(), colours.muted, colours.accent
        self._bars = [
            axes.plot([], [], color=tint, solid_capstyle="butt", snap=False)[0] for tint in tints
        ]
        self._flags = [
            axes.plot([], [], "v", color=tint, markersize=7)[0]
            for tint in (colours.warning, colours.danger)
        ]

    def plot(self, axes: Axes, colours: Theme) -> None:
        count = len(self.rows)
        pitch = self.area.width() / count
        widths = (
            max(min(pitch * 0.8, 30), 1),
            min(pitch * 0.4, 1.4),
            max(min(pitch * 0.36, 12), 0.7),
        )
        layers = [self._height(ends) for ends in (self._ranges, self._observed, self._bands)]
        for bars, ends, width in zip(self._bars, layers, widths, strict=True):
            bars.set_data(np.arange(count).repeat(3), np.vstack([ends, [nan] * count]).T.ravel())
            bars.set_linewidth(max(width, 0.5))
        span = with_margin(drawable_span(0, *np.ravel(layers)), 0.07)
        axes.set_ylim(span)
        wide = [at for at, row in enumerate(self.rows) if row.verdict is RangeVerdict.TOO_WIDE]
        faulty = [at for at, row in enumerate(self.rows) if row.is_faulty]
        for flags, places in zip(self._flags, (wide, faulty), strict=True):
            flags.set_data(places, [span[1] - 0.03 * (span[1] - span[0])] * len(places))
        places = list(range(0, count, int(34 / pitch) + 1))
        labels = [str(op.id.index) if (op := self.rows[at].op) else "in" for at in places]
        set_ticks(axes.xaxis, places, labels)
        if self.log.isChecked():
            self._set_log_ticks(axes, span)
        else:
            set_round_ticks(axes.yaxis, span, max(int(self.area.height()) // 40, 2))

    def decorate(self, painter: QPainter, colours: Theme) -> None:
        area = self.area
        for id in (self._marked, *self._group):
            if id is not None and (at := self._places.get(id)) is not None:
                left, right = self.to_pixel(at - 0.5), self.to_pixel(at + 0.5)
                column = QRectF(left, area.top(), max(right - left, 2), area.height())
                tint = QColor(colours.current)
                painter.fillRect(QRectF(left, area.bottom() - 1, column.width(), 3), tint)
                tint.setAlphaF(0.12 if id == self._marked else 0.05)
                painter.fillRect(column, tint)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.log.adjustSize()
        self.log.move(self.width() - self.log.width() - 4, 2)
        super().resizeEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.rows:
            row = self._row_at(event)
            figures = (columns.WRITER, columns.NAME, columns.OBSERVED, columns.RANGE, columns.SNR)
            lines = (f"{f.title}: {cell}" for f in figures if (cell := f.cell(row)))
            self.setToolTip(plain_tooltip("\n".join(lines)))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.rows:
            self.picked.emit(self._row_at(event))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if self._marked in self._places and self._marked and event.key() in _STEPS:
            at = self._places[self._marked] + _STEPS[event.key()]
            self.picked.emit(self.rows[min(max(at, 0), len(self.rows) - 1)])
        else:
            super().keyPressEvent(event)

    def _row_at(self, event: QMouseEvent) -> TensorRange:
        """If several tensors share a pixel, picks the widest, so that a spike can be clicked."""
        near = self.places_near(event.position().x(), len(self.rows))
        reaches = np.nan_to_num(np.abs(self._observed[:, near])).max(0)
        return self.rows[near[int(reaches.argmax())]]

    def _choose_axis(self) -> None:
        self._is_axis_chosen = True
        self.redraw(has_data=bool(self.rows))

    def _height(self, values: Array) -> Array:
        """The logarithmic axis is straight near zero, so that it takes both signs."""
        return np.arcsinh(values * 4 / self._typical) if self.log.isChecked() else values

    def _set_log_ticks(self, axes: Axes, span: Span) -> None:
        room = (span[1] - span[0]) * 20 / self.area.height()
        heights, labels = [0.0], ["0"]
        for sign in (1, -1):
            last = 0.0
            for value in sign * 10.0 ** np.arange(-45, 39):
                if abs(height := float(self._height(value))) - last >= room:
                    last = abs(height)
                    heights.append(height)
                    labels.append(format_number(float(value), 4).replace("-", "−"))
        set_ticks(axes.yaxis, heights, labels)


def _spans(spans: Sequence[Span | None]) -> Array:
    return np.array([span or (nan, nan) for span in spans]).reshape(-1, 2).T
