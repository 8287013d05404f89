"""One row for each activation: what it reached, its range, and how well the two fit."""

import os
from collections import Counter
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

from opscope.engine.model import Op, Tensor, TensorId
from opscope.engine.words import plural
from opscope.inspector.text.columns import record_columns
from opscope.inspector.text.numbers import Span, format_fraction
from opscope.inspector.text.spreadsheet import write_table

from .activations import tensor_record
from .calibration import Calibration
from .distribution import Fit
from .encoding import Encoding, checked_span, format_span, hull
from .methods import MANUAL, RangeOptions
from .plan import QuantizationPlan
from .rescaling import StoredScales
from .statistics import ActivationStatistics, FiniteStatistics, SampleRef

BAND = 99.9  # the percentile band that is drawn
# Too narrow: clipping costs over a bit of precision, and leaves less than healthy int8 has.
_CLIPPING_DB, _HEALTHY_DB = 6.0, 35.0
_LEAST_USED = 0.25  # too wide: two bits are wasted


class RangeVerdict(StrEnum):
    TOO_NARROW = "too narrow"
    TOO_WIDE = "too wide"
    FINE = "fine"


@dataclass(frozen=True, eq=False)
class TensorRange:
    tensor: Tensor
    op: Op | None  # that writes it
    statistics: ActivationStatistics
    settings: RangeOptions | None = None  # None for a range that the model stores
    span: Span | None = None  # the range in force; None if it stays in float, or has none
    encoding: Encoding | None = None
    fit: Fit | None = None
    group: tuple[TensorId, ...] = ()  # the others that share its scale
    fixed_by: Op | None = None
    verdict: RangeVerdict | None = None  # on a stored range
    can_rescale: bool = False  # a stored range that an edit of the model can change

    @property
    def values(self) -> FiniteStatistics | None:
        return self.statistics.values

    @property
    def is_faulty(self) -> bool:
        return self.verdict is RangeVerdict.TOO_NARROW or self.statistics.first_broken is not None

    @property
    def worst_sample(self) -> SampleRef | None:
        """The sample that reaches furthest beyond the range, or else the largest magnitude."""
        if not (self.values and self.span):
            return None
        least, greatest = self.values.least, self.values.greatest
        low, high = self.span if self.verdict is RangeVerdict.TOO_NARROW else (0, 0)
        return (least if low - least.value > greatest.value - high else greatest).sample

    @property
    def is_manual(self) -> bool:
        return bool(self.settings and self.settings.method == MANUAL and not self.fixed_by)

    @property
    def origin(self) -> str:
        """Where the range comes from, in a word or two."""
        if not self.encoding:
            return "float"
        if self.settings and self.fixed_by:
            return "fixed"
        return self.settings.title if self.settings else "stored"

    @property
    def finding(self) -> str:
        """A sentence on a stored range that does not fit."""
        is_misfit = self.verdict in (RangeVerdict.TOO_NARROW, RangeVerdict.TOO_WIDE)
        if not (is_misfit and self.span and self.values and self.fit):
            return ""
        where = self.op.label if self.op else self.tensor.label
        cost = f"{self.fit.levels_used:,} levels are used"
        if self.verdict is RangeVerdict.TOO_NARROW:
            cost = f"{format_fraction(self.fit.clipped)} of the values are clipped"
        return (
            f"The range of {where} is {self.verdict}: it is {format_span(self.span)}, the data "
            f"reaches {format_span(self.values.span)}, and {cost}."
        )

    def record(self) -> dict[str, Any]:
        """For JSON and CSV. Scripts rely on the keys."""
        values, encoding, fit, held = self.values, self.encoding, self.fit, self.statistics
        return {
            **tensor_record(self.tensor, self.op),
            "min": values and values.least.value,
            "max": values and values.greatest.value,
            "min_sample": values and values.least.sample.name,
            "max_sample": values and values.greatest.sample.name,
            "nans": held.nans,
            "infinities": held.infinities,
            "range_min": self.span and self.span[0],
            "range_max": self.span and self.span[1],
            "method": self.settings.method if self.settings and not self.fixed_by else self.origin,
            "type": str(encoding.type if encoding else self.tensor.type),
            "scale": encoding and encoding.scale,
            "zero_point": encoding and encoding.zero_point,
            "clipped": fit and fit.clipped,
            "levels_used": fit and fit.levels_used,
            "snr_db": fit and fit.snr_db,
            "verdict": self.verdict and str(self.verdict),
        }


def place_of(tensor: Tensor, op: Op | None) -> str:
    """`4 CONV_2D`, or `1:4 CONV_2D` in another subgraph."""
    if op:
        return f"{op.id.number} {op.title}"
    return f"{tensor.id.subgraph}:input" if tensor.id.subgraph else "input"


def report(calibration: Calibration) -> list[TensorRange]:
    """In execution order. Tensors that never ran are left out."""
    ids = calibration.seen
    if calibration.is_quantized:
        free = {id for group in StoredScales(calibration.model).free_groups() for id in group}
        return [replace(_stored_row(calibration, id), can_rescale=id in free) for id in ids]
    plan = QuantizationPlan(calibration)
    return [_chosen_row(plan, id) for id in ids]


def suspects(rows: list[TensorRange]) -> list[TensorRange]:
    """The stored ranges that do not fit: those that clip first, and the noisiest of them first."""
    flagged = [(r.verdict, r.fit.snr_db, r) for r in rows if r.verdict and r.fit and r.finding]
    return [row for _, _, row in sorted(flagged, key=lambda entry: entry[:2])]


def preview(row: TensorRange, span: Span) -> TensorRange:
    """The row as it would be with another range. Quick enough to follow a drag."""
    stored = RangeOptions(type=row.tensor.type) if row.can_rescale else None
    if not ((settings := row.settings or stored) and row.span):
        return row
    if settings.is_symmetric:  # the end that moved takes the other along
        reach = max((abs(end) for end in span if end not in row.span), default=row.span[1])
        span = -reach, reach
    encoding = settings.encode(checked_span(*span, row.tensor.label))
    fit = row.values.distribution().fit(encoding) if row.values else None
    return replace(row, span=span, encoding=encoding, fit=fit)


def summary(calibration: Calibration, rows: list[TensorRange]) -> str:
    source = plural(calibration.samples, "sample") if calibration.samples else "a file of ranges"
    if not calibration.is_quantized:
        return f"{plural(len(rows), 'activation')}, from {source}."
    counts = Counter(row.verdict for row in rows)
    listed = ", ".join(f"{counts[verdict]:,} {verdict}" for verdict in RangeVerdict)
    unseen = not any(row.statistics.clipped is not None for row in rows)
    caveat = " These kernels show no values before clamping, so clipping is not seen."
    return f"Stored ranges against {source}: {listed}.{caveat if unseen else ''}"


def write_report(calibration: Calibration, path: str | os.PathLike[str]) -> None:
    records = [row.record() for row in report(calibration)]
    write_table(path, record_columns(records), records)


def _chosen_row(plan: QuantizationPlan, id: TensorId) -> TensorRange:
    calibration = plan.calibration
    tensor, op = calibration.model.tensor(id), calibration.activations[id]
    held, choice = calibration.statistics_of(id), plan.choice(id)
    if id not in plan.quantized or choice is None:
        return TensorRange(tensor, op, held)
    encoding, scale_groups = plan.encoding(id), calibration.scale_groups
    fixer = scale_groups.fixed_by(id)
    fit = _without_designed_clipping(held.values.fit(encoding), fixer) if held.values else None
    group = tuple(other for other in scale_groups.group(id) if other != id)
    span, reach = choice.span, max(map(abs, choice.span))
    if choice.settings.is_symmetric and not fixer:
        span = -reach, reach
    return TensorRange(tensor, op, held, choice.settings, span, encoding, fit, group, fixer)


def _without_designed_clipping(fit: Fit, fixer: Op | None) -> Fit:
    """The fixed range of SOFTMAX and its kin ends one step short of 1, by design."""
    return fit._replace(clipped=0.0) if fixer else fit


def _stored_row(calibration: Calibration, id: TensorId) -> TensorRange:
    tensor, op = calibration.model.tensor(id), calibration.activations[id]
    held, stored = calibration.statistics_of(id), tensor.quantization
    if not (tensor.is_quantized and stored and 0 < stored.scale < 1e30) or stored.per_axis:
        return TensorRange(tensor, op, held)
    encoding, scale_groups = Encoding.stored_in(tensor), calibration.scale_groups
    group = [
        other
        for other in scale_groups.group(id)
        if other != id and calibration.model.tensor(other).quantization == stored
    ]
    fixer, fit, verdict = scale_groups.fixed_by(id), None, None
    if values := held.values:
        fit = values.fit(encoding, is_stored=True)
        if held.clipped is not None:
            fit = fit._replace(clipped=held.clipped / values.count)
        fit = _without_designed_clipping(fit, fixer)
        others = (calibration.values_of(other) or values for other in group)
        needed = hull(values.span, *(other.span for other in others))
        verdict = RangeVerdict.FINE if fixer else _verdict(encoding, fit, needed)
    return TensorRange(
        tensor, op, held, None, encoding.span, encoding, fit, (*group,), fixer, verdict
    )


def _verdict(encoding: Encoding, fit: Fit, needed: Span) -> RangeVerdict:
    if fit.snr_db < min(fit.unclipped_snr_db - _CLIPPING_DB, _HEALTHY_DB):
        return RangeVerdict.TOO_NARROW
    low, high = hull(needed, (0.0, 0.0))
    if encoding.zero_point == 0 and encoding.steps[0] < 0:  # symmetric, perhaps by necessity
        low, high = min(low, -high), max(high, -low)
    is_wide = high - low < _LEAST_USED * encoding.levels * encoding.scale
    return RangeVerdict.TOO_WIDE if is_wide else RangeVerdict.FINE
