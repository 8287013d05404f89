"""A plot that the inspector draws, so that the window and the report show the same picture."""

from __future__ import annotations

from dataclasses import asdict
from typing import TYPE_CHECKING

from opscope.inspector.analyses.compare.plots import Colours
from opscope.ui.core.theme import Theme
from opscope.ui.plots.canvas import Plot, set_round_ticks
from opscope.ui.widgets.text import plain_tooltip

if TYPE_CHECKING:
    from matplotlib.axes import Axes


_PIXELS_A_NUMBER = 60


class DrawnPlot(Plot):
    title: str
    help = axis_title = ""

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName(self.title)
        self.setToolTip(plain_tooltip(self.help))
        if self.axis_title:
            self.add_axis_title(self.axis_title)

    def draw(self, axes: Axes, colours: Colours) -> None:
        """Add the marks, and set the limits and the ticks."""
        raise NotImplementedError

    def build(self, axes: Axes, colours: Theme) -> None:
        self._permanent = set(axes.get_children())

    def plot(self, axes: Axes, colours: Theme) -> None:
        for mark in set(axes.get_children()) - self._permanent:
            mark.remove()
        self.draw(axes, asdict(colours))
        self.set_x_span(*axes.get_xlim(), margin=0)

    def number_x_axis(self, axes: Axes, *, whole: bool) -> None:
        most = max(int(self.area.width() / _PIXELS_A_NUMBER), 2)
        set_round_ticks(axes.xaxis, axes.get_xlim(), most, whole=whole)
