"""The largest input and weight of each channel of a layer whose channels are uneven."""

from __future__ import annotations

from typing import TYPE_CHECKING

from opscope.inspector.analyses.compare import plots
from opscope.inspector.analyses.compare.channels import ChannelBalance
from opscope.ui.plots.canvas import set_ticks

from .drawn_plot import DrawnPlot

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SHARES = {1: "1", 0.1: "0.1", 0.01: "0.01", 0.001: "10⁻³", 1e-4: "10⁻⁴", 1e-5: "10⁻⁵"}


class ChannelPlot(DrawnPlot):
    title, y_title, axis_title = "Channels", "Peak", "Channels, largest input first"
    help = (
        "The peak of each input channel and of its weights, as a share of the largest. "
        "Whatever lies under the dotted line is smaller than one step."
    )

    channels: ChannelBalance | None = None

    def show_channels(self, channels: ChannelBalance | None) -> None:
        self.channels, self.legend = channels, plots.CHANNEL_LEGEND
        self.redraw(has_data=channels is not None)

    def draw(self, axes: Axes, colours: plots.Colours) -> None:
        assert self.channels
        plots.draw_channels(axes, self.channels, colours)
        self.number_x_axis(axes, whole=True)
        set_ticks(axes.yaxis, list(_SHARES), list(_SHARES.values()))
