"""Plots whose marks matplotlib draws, on one themed axes."""

from __future__ import annotations

from collections.abc import Sequence
from importlib import import_module
from math import nan
from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent
from PySide6.QtGui import QImage

from opscope.inspector.text.numbers import Span
from opscope.ui.core.theme import Theme

from .frame import PlotFrame
from .ticks import Tick, round_ticks

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.lines import Line2D

_DPI = 72  # so that a point is a logical pixel


def load_matplotlib() -> None:
    """The first import takes half a second, so call this on the worker."""
    for module in ("matplotlib.figure", "matplotlib.backends.backend_agg"):
        import_module(module)


class Plot(PlotFrame):
    """A subclass overrides `build` and `plot`.

    `build` makes the artists, on the first paint with data and after a change of theme. `plot`
    hands them the data.

    Qt writes the legend and the labels of the ticks, so they are plain text in the window's font.
    matplotlib would take 2 ms for each, and would read a name with `$` in it as a formula.
    """

    _drawing: tuple[FigureCanvasAgg, Axes, Line2D] | None = None

    def build(self, axes: Axes, colours: Theme) -> None:
        raise NotImplementedError

    def plot(self, axes: Axes, colours: Theme) -> None:
        raise NotImplementedError

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange:
            self._drawing = None
        super().changeEvent(event)

    def prepare(self, colours: Theme) -> tuple[FigureCanvasAgg, Axes, Line2D]:
        """Making the axes is most of a first paint, and may be done ahead of it."""
        if self._drawing is None:
            self._drawing = _blank_axes(colours)
            self.build(self._drawing[1], colours)
        return self._drawing

    def draw_marks(self, colours: Theme) -> QImage:
        canvas, axes, grid = self.prepare(colours)
        width, height = self.width(), self.height()
        ratio, area = self.devicePixelRatioF(), self.area
        canvas.figure.set_dpi(_DPI * ratio)
        canvas.figure.set_size_inches(width / _DPI, height / _DPI)
        left, bottom = area.left() / width, 1 - area.bottom() / height
        axes.set_position((left, bottom, area.width() / width, area.height() / height))
        axes.set_xlim(self.x_span)
        self.plot(axes, colours)
        y_ticks = _ticks(axes.yaxis)
        self.x_ticks, self.y_ticks = list(_ticks(axes.xaxis).values()), list(y_ticks.values())
        grid.set_data([0, 1, nan] * len(y_ticks), [y for y in y_ticks for _ in range(3)])
        canvas.draw()  # type: ignore[no-untyped-call]
        pixels = canvas.buffer_rgba()  # type: ignore[no-untyped-call]
        image = QImage(pixels, pixels.shape[1], pixels.shape[0], QImage.Format.Format_RGBX8888)
        image = image.convertToFormat(QImage.Format.Format_RGB32)
        image.setDevicePixelRatio(ratio)
        return image


def set_ticks(axis: Axis, positions: Sequence[float], labels: Sequence[str]) -> None:
    """Sets the ticks, much faster than matplotlib's `Axis.set_ticks`."""
    from matplotlib.ticker import FixedFormatter, FixedLocator

    axis.set_major_locator(FixedLocator(positions))
    axis.set_major_formatter(FixedFormatter(labels))


def set_round_ticks(axis: Axis, span: Span, most: int, *, whole: bool = False) -> None:
    ticks = round_ticks(span, most, whole=whole)
    set_ticks(axis, list(ticks), list(ticks.values()))


def _blank_axes(colours: Theme) -> tuple[FigureCanvasAgg, Axes, Line2D]:
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    figure = Figure(facecolor=colours.surface)
    axes = figure.add_axes((0, 0, 1, 1), autoscale_on=False)
    axes.set_axis_off()
    axes.set_title("", y=1)  # a fixed place spares matplotlib from measuring everything
    set_ticks(axes.xaxis, [], [])
    set_ticks(axes.yaxis, [], [])
    (grid,) = axes.plot([], [], color=colours.border, linewidth=0.6, zorder=0.5, snap=True)
    grid.set_transform(axes.get_yaxis_transform())
    return FigureCanvasAgg(figure), axes, grid


def _ticks(axis: Axis) -> dict[float, Tick]:
    """The ticks in view, by their values."""
    values = list(axis.get_majorticklocs())
    start, end, *places = axis.get_transform().transform([*axis.get_view_interval(), *values])
    shares = ((place - start) / (end - start) for place in places)
    ticks = zip(values, shares, axis.get_major_formatter().format_ticks(values), strict=True)
    return {value: Tick(share, label) for value, share, label in ticks if 0 <= share <= 1}
