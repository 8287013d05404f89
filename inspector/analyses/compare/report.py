"""A comparison as one HTML page."""

import os
from collections.abc import Iterator

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from opscope.engine.remedy import with_commands
from opscope.inspector.running.progress import Progress, no_progress
from opscope.inspector.text.columns import Column
from opscope.inspector.text.markup import html_table, tag
from opscope.inspector.text.page import COLOURS, WIDTH, html_image, html_list, save_page
from opscope.inspector.text.units import decibels

from . import plots, wording
from .channels import ChannelBalance
from .columns import table_columns
from .comparison import Comparison
from .rows import ComparedTensor
from .views import Views, views_of

_DETAILED = 3  # suspects


def save_report(
    comparison: Comparison, path: str | os.PathLike[str], progress: Progress = no_progress
) -> None:
    save_page(wording.title(comparison), _body(comparison, progress), path)


def _body(comparison: Comparison, progress: Progress) -> Iterator[str]:
    setup, (headline, level) = comparison.setup, wording.headline(comparison)
    yield tag("h1", wording.title(comparison))
    yield tag("p", headline, f"headline {level}")
    yield tag("p", " ".join(wording.summary(comparison)))
    yield html_list(wording.remarks(comparison))
    yield tag("h2", "Error along the execution order")
    yield tag("p", "Bars are each op alone; the line is the whole run. Taller is worse.", "muted")
    yield _order_image(comparison.rows)
    detailed = comparison.suspects[:_DETAILED]
    for rank, row in enumerate(detailed, 1):
        progress(rank - 1, len(detailed))
        name = wording.row_title(comparison, row)
        yield tag("h2", f"Suspect {rank}: {name}, {decibels(row.harm_db)}")
        yield tag("p", with_commands(wording.diagnosis(row)))
        sample = row.sample_to_show
        if views := views_of(comparison, row, sample, cumulative=False):
            tensor = setup.model.tensor(row.tensor).label
            caption = f"The op alone on {comparison.dataset.names[sample]}: {tensor}."
            yield tag("p", caption, "muted")
            yield _value_image(views)
        if row.has_uneven_channels and row.channels:
            yield _channel_image(row.channels)
    yield tag("h2", f"Every op, numbered as in {setup.model_name}")
    yield from _table(comparison)
    if setup.unpaired:
        yield tag("h2", "What did not pair")
        yield html_list(map(wording.unpaired_text, setup.unpaired))
    yield tag("h2", "The columns")
    yield html_list(f"{column.title}: {column.help}" for column in table_columns(comparison))
    yield tag("p", "Made by opscope.", "muted")


def _table(comparison: Comparison) -> Iterator[str]:
    def note(row: ComparedTensor) -> str:
        return wording.diagnosis(row) if row.unchecked or row.remark else ""

    name = Column("Tensor", lambda row: comparison.setup.model.tensor(row.tensor).name)
    return html_table((*table_columns(comparison), name), comparison.rows, wording.level, note)


def _order_image(rows: list[ComparedTensor]) -> str:
    figure = Figure((WIDTH, 3.4), layout="constrained")
    axes = figure.subplots()
    plots.draw_order(axes, rows, COLOURS, WIDTH * 68)
    axes.set_xticks(*plots.op_ticks(rows, 32))
    axes.grid(axis="y", alpha=0.3)
    _finish(axes, plots.order_legend(rows), xlabel="Op", ylabel="Signal to noise, dB")
    return html_image(figure, "Error along the execution order")


def _value_image(views: Views) -> str:
    figure = Figure((WIDTH, 3.4), layout="constrained")
    histograms, scatter, map = figure.subplots(1, 3)
    plots.draw_histograms(histograms, views, COLOURS)
    legend: plots.Legend = [("Reference", "accent"), ("Subject", "second")]
    _finish(histograms, legend, xlabel="Real value", ylabel="Count")
    plots.draw_scatter(scatter, views, COLOURS)
    _finish(scatter, [], xlabel="Reference", ylabel="Subject")
    plots.draw_map(map, views, COLOURS)
    _finish(map, plots.map_legend(views), xlabel="Subject minus reference, worst channel")
    return html_image(figure, "Histograms, scatter plot and difference map")


def _channel_image(channels: ChannelBalance) -> str:
    figure = Figure((WIDTH, 3), layout="constrained")
    axes = figure.subplots()
    plots.draw_channels(axes, channels, COLOURS)
    labels = {"xlabel": "Input channels, from the widest", "ylabel": "Peak, over the largest"}
    _finish(axes, plots.CHANNEL_LEGEND, **labels)
    return html_image(figure, "The largest input and weight of each channel")


def _finish(axes: Axes, legend: plots.Legend, **labels: str) -> None:
    axes.set(**labels)
    axes.spines[["top", "right"]].set_visible(False)
    patches = [Patch(color=COLOURS[hue], label=label) for label, hue in legend]
    axes.legend(handles=patches, ncols=6, frameon=False, loc="lower left", bbox_to_anchor=(0, 1))
