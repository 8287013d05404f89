"""The columns of a comparison's table."""

from opscope.inspector.measures.error_sums import ErrorSums
from opscope.inspector.modules import shorten
from opscope.inspector.text.columns import Column, number_column
from opscope.inspector.text.numbers import format_share
from opscope.inspector.text.units import decibels

from .comparison import Comparison
from .diagnosis import distance
from .rows import UNEVEN_CHANNELS, ComparedTensor


def _snr(sums: ErrorSums) -> float | None:
    return sums.snr_db if sums.count else None


def _share(cause: str, help: str) -> Column:
    title = cause.split()[0].title()
    return number_column(title, lambda row: row.shares.get(cause), "{:.0%}".format, help)


def _largest(title: str, help: str, *, cumulative: bool) -> Column:
    def value(row: ComparedTensor) -> tuple[float, str] | None:
        found = row.cumulative_differences if cumulative else row.differences
        is_known = (row.cumulative if cumulative else row.local).count
        return (found.largest, distance(row, found.largest)) if found and is_known else None

    return number_column(title, value, lambda pair: pair[1], help)


def _cause(row: ComparedTensor) -> str | None:
    follower = row.range_follower
    return f"{row.cause} in op {follower.op.id.number}" if follower else row.cause


def _differing(row: ComparedTensor) -> tuple[float, str] | None:
    if not (row.differences and row.is_checked):
        return None
    count, total = row.differences.count, row.local.count
    return count / total, format_share(count, total)


_OP = (
    number_column(
        "Op", lambda row: row.op.id, lambda id: id.number,
        "Its index, after that of its subgraph if that is not 0.",
    ),
    Column("Type", lambda row: row.title, help="What the op does."),
)  # fmt: skip
_LOCAL = number_column(
    "Local", lambda row: _snr(row.local), decibels,
    "Signal to noise of the op alone, fed the same values as the reference. Less is worse.",
)  # fmt: skip
_CUMULATIVE = number_column(
    "Cumulative", lambda row: _snr(row.cumulative), decibels,
    "Signal to noise in the whole run, with the error of all earlier ops.",
)  # fmt: skip
_OF_MODELS = (
    *_OP,
    Column("Cause", _cause, help="The main part of the noise charged to it."),
    _LOCAL,
    _CUMULATIVE,
    _share("clipping", "The share of the local noise from values outside the output's range."),
    _share("rounding", "The share of the local noise from rounding values to steps."),
    _share("weights", "The share of the local noise from inexact weights and biases."),
    number_column(
        "Cosine", lambda row: row.local.cosine if row.is_checked else None, "{:.5f}".format,
        "Of the angle between the two local outputs. 1 is the same direction.",
    ),
    number_column(
        "RMSE/scale", lambda row: row.in_steps(row.local), "{:.2f}".format,
        "The local RMSE in steps of the output. Rounding alone gives 0.29 at most.",
    ),
)  # fmt: skip
_UNEVEN = _share(
    UNEVEN_CHANNELS, "The share of the local noise from input channels of uneven size."
)
_OF_KERNELS = (
    *_OP,
    Column(
        "Verdict", lambda row: row.verdict,
        help="Given identical inputs. Rounding is one step, or for floats the last digits.",
    ),
    _largest("Largest", "The largest difference, given identical inputs.", cumulative=False),
    _largest("Compounded", "The largest difference in the whole run.", cumulative=True),
    number_column("Differing", _differing, lambda pair: pair[1], "The share of unequal values."),
    _LOCAL,
    _CUMULATIVE,
)  # fmt: skip


def table_columns(comparison: Comparison) -> tuple[Column, ...]:
    columns: tuple[Column, ...] = _OF_KERNELS if comparison.verdicts else _OF_MODELS
    module_of = comparison.setup.module_of
    if any(row.has_uneven_channels for row in comparison.rows):
        after = [column.title for column in columns].index("Weights") + 1
        columns = (*columns[:after], _UNEVEN, *columns[after:])
    if not any(map(module_of, comparison.rows)):
        return columns
    module = Column(
        "Module",
        module_of,
        lambda path: shorten(path, 24),
        "Where the op is in the source model.",
        tooltip=lambda row: module_of(row) or "",
    )
    return (*_OP, module, *columns[len(_OP) :])


def ranked_rows(comparison: Comparison) -> list[ComparedTensor]:
    """The suspects, then the rest in execution order."""
    suspects = set(comparison.suspects)
    return [*comparison.suspects, *(row for row in comparison.rows if row not in suspects)]
