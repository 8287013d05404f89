"""The columns of the calibration tables, and the annotations that colour the graph by them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from math import isnan
from typing import Any

from opscope.engine.model import OpId
from opscope.inspector.graph.annotation import Annotation, Scale
from opscope.inspector.text.columns import Column, number_column
from opscope.inspector.text.numbers import format_fraction, format_number, format_share
from opscope.inspector.text.units import decibels

from .encoding import format_span
from .evaluation import Evaluation
from .report import TensorRange, place_of
from .sensitivity import Sensitivity
from .weights import WeightError

_brief = partial(format_number, digits=4)


def _op(help: str) -> Column:
    def value(row: Any) -> Any:
        index = row.op.id.index if row.op else -1
        return row.tensor.id.subgraph, index, place_of(row.tensor, row.op)

    return Column("Op", value, lambda sortable: sortable[-1], help)


def _span(title: str, span_of: Callable[[TensorRange], Any], help: str) -> Column:
    """Spans sort by their width."""

    def value(row: TensorRange) -> Any:
        return (span := span_of(row)) and (span[1] - span[0], span)

    return number_column(title, value, lambda sortable: format_span(sortable[1]), help)


def _agreement(evaluation: Evaluation) -> Any:
    return None if evaluation.agreeing is None else (evaluation.agreeing, evaluation.samples)


NAME = Column("Tensor", lambda row: row.tensor.name or row.tensor.id.key)
WRITER = _op("The op that writes the tensor")
OBSERVED = _span("Observed", lambda r: r.values and r.values.span, "The least and greatest value")
RANGE = _span("Range", lambda row: row.span, "What the integers span; values outside are clipped")
SCALE = number_column(
    "Scale", lambda r: r.encoding and r.encoding.scale, _brief, "The size of one step"
)
ZERO_POINT = number_column(
    "Zero", lambda r: r.encoding and r.encoding.zero_point, str, "Zero point: the integer for 0"
)
CLIPPED = number_column(
    "Clipped", lambda r: r.fit and r.fit.clipped, format_fraction, "Values outside the range"
)
LEVELS = number_column(
    "Levels", lambda r: r.fit and r.fit.levels_used, "{:,}".format, "Integers that the data uses"
)
SNR = number_column(
    "SNR",
    lambda row: row.fit and row.fit.snr_db,
    decibels,
    "Signal to noise in this tensor, from its own rounding and clipping",
)
METHOD = Column("Method", lambda row: row.origin, str, "Where the range comes from")
VERDICT = Column("Verdict", lambda row: row.verdict, str, "The stored range against the data")
TENSORS = (WRITER, OBSERVED, RANGE, SCALE, ZERO_POINT, CLIPPED, LEVELS, SNR)

PER_TENSOR = number_column(
    "Per tensor", lambda w: w.per_tensor_db, decibels, "Signal to noise in int8 with one scale"
)
PER_CHANNEL = number_column(
    "Per channel", lambda w: w.per_channel_db, decibels, "With a scale for each output channel"
)
GAIN = number_column("Gain", lambda w: w.gain_db, decibels, "What a scale for each channel gains")
WEIGHTS = (
    _op("The op that reads the weights"),
    number_column("Channels", lambda w: w.channels, "{:,}".format, "Output channels"),
    number_column(
        "Spread", lambda w: w.spread, "{:.3g}×".format, "The widest channel over the median"
    ),
    PER_TENSOR,
    PER_CHANNEL,
    GAIN,
    NAME,
)

OUTPUT_SNR = number_column(
    "Output SNR", lambda t: t.evaluation.snr_db, decibels, "Signal to noise of the worst output"
)
AGREEMENT = number_column(
    "Top-1 agrees",
    lambda trial: _agreement(trial.evaluation),
    lambda counts: "{:,} of {:,}".format(*counts),
    "Samples whose best class is the float model's",
)
TASK = number_column(
    "Results agree",
    lambda trial: trial.evaluation.task and trial.evaluation.task.score,
    "{:.3f}".format,
    "Matched boxes, mask overlap, near keypoints or cosine, against the float model. 1 is best",
)
TRIALS = (
    Column("Method", lambda trial: trial.calibration.settings.title),
    OUTPUT_SNR,
    AGREEMENT,
    TASK,
    number_column(
        "Accuracy",
        lambda trial: trial.evaluation.accuracy,
        lambda counts: "{} (float {})".format(*(format_share(n, counts[2]) for n in counts[:2])),
        "On the samples that have a label",
    ),
)
SENSITIVITIES = (
    _op("The op that writes the activation, or reads the weights"),
    Column("Kind", lambda s: "weights" if s.is_weights else "activation"),
    replace(OUTPUT_SNR, help="Signal to noise at the output when only this tensor is quantized"),
    AGREEMENT,
    NAME,
)


def annotations(
    rows: Sequence[TensorRange], weights: Sequence[WeightError], ranking: Sequence[Sensitivity]
) -> list[Annotation]:
    """Those that give some op a colour."""
    width = number_column("", lambda row: (span := OBSERVED.value(row)) and span[0], _brief)
    every = [
        _annotation("Observed span", rows, width, logarithmic=True),
        _annotation("Range: scale", rows, SCALE, logarithmic=True),
        _annotation("Range: share clipped", rows, CLIPPED),
        _annotation("Range: levels used", rows, LEVELS, low_is_hot=True),
        _annotation("Range: signal to noise", rows, SNR, low_is_hot=True),
        _annotation("Weights: per tensor", weights, PER_TENSOR, low_is_hot=True),
        _annotation("Weights: per channel", weights, PER_CHANNEL, low_is_hot=True),
        _annotation("Sensitivity", ranking, OUTPUT_SNR, low_is_hot=True),
    ]
    return [one for one in every if one.colors and one.colors.values]


def _annotation(title: str, rows: Iterable[Any], column: Column, **scale: bool) -> Annotation:
    """An op with several tensors gets the worst of their values."""
    values: dict[OpId, float] = {}
    worst = min if scale.get("low_is_hot") else max
    for row in rows:
        if row.op and (value := column.value(row)) is not None and not isnan(value):
            values[row.op.id] = worst(value, values.get(row.op.id, value))
    return Annotation(title, Scale(values, column.text, **scale))
