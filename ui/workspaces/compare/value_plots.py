"""One tensor of the reference and the subject, as histograms, a scatter plot and a map."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, QRectF, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPen

from opscope.inspector.analyses.compare import plots
from opscope.inspector.analyses.compare.views import Views
from opscope.inspector.text.numbers import Index
from opscope.ui.core.theme import Theme
from opscope.ui.plots.canvas import set_round_ticks, set_ticks

from .drawn_plot import DrawnPlot

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_LETTERS = 24  # of both names, in the legend of a plot a third of the panel wide


def _short_names(reference: str, subject: str) -> tuple[str, str]:
    """Long names give way to the roles, since two names that are cut short would look alike."""
    reference, subject = (name.removesuffix(".tflite") for name in (reference, subject))
    fit = len(reference + subject) <= _MOST_LETTERS
    return (reference, subject) if fit else ("reference", "subject")


class ValuePlot(DrawnPlot):
    views: Views | None = None

    def show_views(self, views: Views | None, names: tuple[str, str], hint: str = "") -> None:
        """`names` are the reference's and the subject's."""
        self.views, self.placeholder = views, hint
        self.legend = self._legend(views, *_short_names(*names)) if views else []
        self.redraw(has_data=views is not None)

    def _legend(self, views: Views, reference: str, subject: str) -> plots.Legend:
        raise NotImplementedError

    def _number_axes(self, axes: Axes, *, whole: bool = False) -> None:
        self.number_x_axis(axes, whole=whole)
        low, high = sorted(axes.get_ylim())
        set_round_ticks(axes.yaxis, (low, high), 4, whole=whole)


class Histograms(ValuePlot):
    title, y_title, axis_title = "Histograms", "Count", "Real value"
    help = "How many values lie where, on a log scale. Dotted lines are the ends of the range."

    def _legend(self, views: Views, reference: str, subject: str) -> plots.Legend:
        return [(reference, "accent"), (subject, "second")]

    def draw(self, axes: Axes, colours: plots.Colours) -> None:
        assert self.views
        plots.draw_histograms(axes, self.views, colours)
        self._number_axes(axes)
        labels = ["1", "10", "100", "1k", "10k", "100k", "1M", "10M", "100M"]
        set_ticks(axes.yaxis, [10**power for power in range(len(labels))], labels)


class Scatter(ValuePlot):
    title = "Scatter"
    help = "Each dot is a value: the reference across, the subject up. Equal ones lie on the line."

    def _legend(self, views: Views, reference: str, subject: str) -> plots.Legend:
        return [(f"↑ {subject}   → {reference}", "second")]

    def draw(self, axes: Axes, colours: plots.Colours) -> None:
        assert self.views
        plots.draw_scatter(axes, self.views, colours)
        self._number_axes(axes)


class DifferenceMap(ValuePlot):
    title = "Map"
    help = (
        "Where values lie below or above the reference; of many channels, the worst. "
        "Click to run to that element."
    )

    hovered = Signal(object)  # an Index, or None
    picked = Signal(object)

    marked: Index | None = None

    def _legend(self, views: Views, reference: str, subject: str) -> plots.Legend:
        return plots.map_legend(views)

    def draw(self, axes: Axes, colours: plots.Colours) -> None:
        assert self.views
        plots.draw_map(axes, self.views, colours)
        self._number_axes(axes, whole=True)

    def cell_rect(self, index: Index) -> QRectF:
        assert self.views
        (row, column), (rows, columns) = self.views.cell_of(index), self.views.cells.shape
        area = self.area
        width, height = area.width() / columns, area.height() / rows
        return QRectF(area.left() + column * width, area.top() + row * height, width, height)

    def decorate(self, painter: QPainter, colours: Theme) -> None:
        if self.marked is not None:
            painter.setPen(QPen(QColor(colours.text), 1.5))
            painter.drawRect(self.cell_rect(self.marked).adjusted(-1, -1, 1, 1))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.hovered.emit(self._index_at(event))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if (index := self._index_at(event)) is not None:
            self.marked = index
            self.update()
            self.picked.emit(index)

    def leaveEvent(self, event: QEvent) -> None:
        self.hovered.emit(None)

    def _index_at(self, event: QMouseEvent) -> Index | None:
        area, point = self.area, event.position()
        if not (self.views and area.contains(point)):
            return None
        rows, columns = self.views.cells.shape
        down = (point.y() - area.top()) / area.height()
        across = (point.x() - area.left()) / area.width()
        return self.views.index_at(int(down * rows), int(across * columns))
