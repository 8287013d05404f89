"""Statistics and clipping in words."""

from typing import Literal, NamedTuple

from opscope.inspector.measures.clipping import Clipping
from opscope.inspector.text.numbers import format_number, format_share

from .statistics import Statistics
from .value import TensorValue


class NamedFigure(NamedTuple):
    name: str
    text: str
    detail: str = ""
    level: Literal["", "muted", "warning", "error"] = ""


def value_axis_title(value: TensorValue, source: TensorValue | None) -> str:
    """`source` is the op's input, where it is drawn on the same axis."""
    title = _quantity(value).capitalize()
    if source and _quantity(source) != _quantity(value):
        return f"{title} (input: {_quantity(source)})"
    return title


def _quantity(value: TensorValue) -> str:
    if value.is_quantized:
        return "real value" if value.dequantized else "stored value"
    return value.measure or "value"


def figures(s: Statistics) -> list[NamedFigure]:
    """There are always eight figures, in the same order, so that the panel does not jump."""
    moments = {"Min": s.minimum, "Max": s.maximum, "Mean": s.mean, "Deviation": s.deviation}
    levels = NamedFigure("Levels used", f"{s.levels_used} of {s.levels}", f"{s.count:,} values")
    return [
        *(_moment(name, number) for name, number in moments.items()),
        NamedFigure("Zeros", format_share(s.zeros, s.count), f"{s.zeros:,} of {s.count:,}"),
        _faults("NaN", s.nans, s.count),
        _faults("Infinite", s.infinities, s.count),
        levels if s.levels else NamedFigure("Values", f"{s.count:,}"),
    ]


def clipping_figure(clipping: Clipping) -> NamedFigure:
    """Describes the values that the range clipped. Clipping by the activation does not count."""
    total, parts = clipping.total, ["None clipped by the range"]
    if clipping.count:
        excess = format_number(clipping.worst_excess, 3)
        parts = [f"{format_share(clipping.count, total)} clipped by the range, by up to {excess}"]
    if clipping.by_activation:
        parts.append(f"{format_share(clipping.by_activation, total)} by the activation")
    low, high = map(format_number, clipping.reached)
    detail = (
        f"Of {total:,} values, {clipping.below:,} lay below the range and {clipping.above:,} above "
        f"it. The activation cut {clipping.by_activation:,}. The op wanted {low} to {high}."
    )
    return NamedFigure(
        "Clipping", " · ".join(parts), detail, "warning" if clipping.count else "muted"
    )


def _moment(name: str, number: float | None) -> NamedFigure:
    if number is None:
        return NamedFigure(name, "–", "There are no finite values", "muted")
    short = float(number) if abs(number) >= 1e10 else number
    return NamedFigure(
        name, format_number(short), f"{format_number(number, 9)}, over the finite values"
    )


def _faults(name: str, count: int, total: int) -> NamedFigure:
    return NamedFigure(name, f"{count:,}", format_share(count, total), "error" if count else "")
