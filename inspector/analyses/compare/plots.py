"""Draws each plot of a comparison. The window and the report add their own ticks and legends."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from math import inf, isfinite, nan
from typing import TYPE_CHECKING, Literal, TypeAlias

import numpy as np

from opscope.engine.model import Array
from opscope.inspector.measures.codec import holds_reals
from opscope.inspector.measures.differences import Verdict

from .channels import ChannelBalance
from .rows import UNEVEN_CHANNELS, ComparedTensor
from .views import Views

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Hue: TypeAlias = Literal["accent", "second", "warning", "danger", "muted", "faint"]
Colours: TypeAlias = Mapping[str, str]  # by hue, and "surface"
Legend: TypeAlias = list[tuple[str, Hue]]

_HUES: Mapping[str, Hue] = {
    "clipping": "danger",
    Verdict.DIFFERENT: "danger",
    "rounding": "accent",
    "weights": "second",
    "arithmetic": "warning",
    UNEVEN_CHANNELS: "warning",
}


def _kind(row: ComparedTensor) -> str | None:
    kind = row.verdict or row.cause
    return kind if kind in _HUES and not row.reference_is_zero else None


def _is_on_line(row: ComparedTensor) -> bool:
    """Correct shapes and indices are left off the cumulative line, which they would make jump."""
    return not row.reference_is_zero and (holds_reals(row.codec.tensor) or row.cumulative.noise > 0)


def order_legend(rows: Sequence[ComparedTensor]) -> Legend:
    kinds = set(map(_kind, rows))
    legend: Legend = [(kind.capitalize(), hue) for kind, hue in _HUES.items() if kind in kinds]
    legend.append(("Cumulative", "muted"))
    return legend + [("Not checked", "faint")] * any(not row.is_checked for row in rows)


def draw_order(axes: Axes, rows: Sequence[ComparedTensor], colours: Colours, width: float) -> None:
    """A bar for each op's local error under a line for the cumulative one. Taller is worse.

    `width` is that of the axes, in points.
    """
    local = np.array([row.local.snr_db for row in rows])
    cumulative = np.array([row.cumulative.snr_db if _is_on_line(row) else nan for row in rows])
    shown = [*(snr for snr, row in zip(local, rows, strict=True) if _kind(row)), *cumulative]
    finite = list(filter(isfinite, shown)) or [0.0, 50.0]
    floor, top = max(finite) + 6, min(finite) - (12 if -inf in shown else 4)
    thickness = min(max(0.7 * width / len(rows), 1.2), 22)
    for kind, hue in reversed(list(_HUES.items())):
        at = np.array([position for position, row in enumerate(rows) if _kind(row) == kind], int)
        heights = np.column_stack([at * 0 + floor, local[at].clip(top, floor), at * nan])
        axes.plot(
            at.repeat(3), heights.ravel(), c=colours[hue], lw=thickness, solid_capstyle="butt"
        )
    known = np.flatnonzero(~np.isnan(cumulative))
    dot = "o" if width / len(rows) > 7 else ""
    line = cumulative[known].clip(top, floor)
    axes.plot(known, line, c=colours["muted"], lw=1.3, marker=dot, ms=3, clip_on=False)
    unchecked = np.flatnonzero(np.isnan(local))
    axes.plot(unchecked, unchecked * 0 + floor, "x", c=colours["faint"], ms=5, clip_on=False)
    for drawn in axes.lines:
        drawn.set_in_layout(False)
    axes.set(xlim=(-0.7, len(rows) - 0.3), ylim=(floor, top))


def op_ticks(rows: Sequence[ComparedTensor], most: int) -> tuple[list[int], list[str]]:
    """Positions in execution order, and the indices of the ops there."""
    positions = list(range(0, len(rows), -(-len(rows) // max(most, 1))))
    return positions, [rows[position].op.id.number for position in positions]


def draw_histograms(axes: Axes, views: Views, colours: Colours) -> None:
    """The counts are on a logarithmic scale, since clipping shows in the tails."""
    axes.set_yscale("log")
    for counts, hue in zip(views.counts, ("accent", "second"), strict=True):
        _draw_steps(axes, counts, views.edges, 0.1, colours[hue])
    highest = max(int(counts.max()) for counts in views.counts)
    axes.set(xlim=(views.edges[0], views.edges[-1]), ylim=(0.6, 1.5 * max(highest, 2)))
    _mark_range_ends(axes.axvline, views, colours)


def draw_scatter(axes: Axes, views: Views, colours: Colours) -> None:
    """The reference's values are on the x axis, and the subject's on the y axis."""
    x, y = (values.reshape(-1)[views.points] for values in views.pair)
    low, high = views.span
    limits = low - (high - low) * 0.03, high + (high - low) * 0.03
    size, alpha = (2.5, 0.45) if x.size > 200 else (5, 0.8)
    axes.plot(limits, limits, c=colours["faint"], lw=0.8)
    axes.plot(x, y, "o", c=colours["second"], ms=size, mew=0, alpha=alpha)
    axes.set(xlim=limits, ylim=limits)
    _mark_range_ends(axes.axhline, views, colours)


def draw_map(axes: Axes, views: Views, colours: Colours) -> None:
    """Shows where the subject is lower or higher. A cell shows its worst channel."""
    from matplotlib.colors import LinearSegmentedColormap

    shades = [colours[name] for name in ("accent", "raised", "danger")]
    scale = LinearSegmentedColormap.from_list("difference", shades, 255)
    reach, (rows, columns) = views.reach or 1.0, views.cells.shape
    axes.imshow(
        views.cells.clip(-reach, reach), scale, vmin=-reach, vmax=reach, aspect="auto",
        interpolation="nearest", zorder=2,
    )  # fmt: skip
    axes.set(xlim=(-0.5, columns - 0.5), ylim=(rows - 0.5, -0.5))


def map_legend(views: Views) -> Legend:
    if not np.any(views.cells[views.places >= 0]):
        return [("No difference", "faint")]
    unit = " steps" if views.codec.scale else ""
    return [(f"−{views.reach:.3g}", "accent"), (f"+{views.reach:.3g}{unit}", "danger")]


CHANNEL_LEGEND: Legend = [("Input", "accent"), ("Weights", "second")]


def draw_channels(axes: Axes, channels: ChannelBalance, colours: Colours) -> None:
    """Each channel's peaks, as shares of the largest. Under the dotted line is less than a step."""
    order = np.argsort(-channels.input_peaks, kind="stable")
    step = 1 / 2 ** (channels.input.type.bits - 1)
    axes.set_yscale("log")
    axes.axhline(step, c=colours["danger"], lw=0.8, ls=":")
    lowest, edges = step / 2, np.arange(len(order) + 1) - 0.5
    for peaks, hue in (channels.input_peaks, "accent"), (channels.weight_peaks, "second"):
        shares = peaks[order] / (peaks.max() or 1)
        lowest = min(lowest, shares.min(initial=1, where=shares > 1e-6) / 2)
        _draw_steps(axes, shares, edges, 1e-12, colours[hue])
    axes.set(xlim=(edges[0], edges[-1]), ylim=(lowest, 1.5))


def _draw_steps(axes: Axes, values: Array, edges: Array, floor: float, colour: str) -> None:
    """An outline, shaded down to `floor`, since a logarithmic axis has no 0."""
    heights = np.maximum(values, floor)
    axes.stairs(heights, edges, baseline=floor, fill=True, color=colour, alpha=0.25, lw=0)
    axes.stairs(heights, edges, baseline=None, color=colour, lw=1.1)


def _mark_range_ends(draw_line: Callable[..., object], views: Views, colours: Colours) -> None:
    low, high = views.span
    for end in views.codec.real_range or ():
        if low < end < high:
            draw_line(end, c=colours["danger"], lw=0.8, ls=":")
