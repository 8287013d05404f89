"""The remedies for a float model, from the cheapest up."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TypeAlias

from opscope.engine.model import Op
from opscope.engine.words import plural
from opscope.inspector.analyses.calibration.calibration import Calibration
from opscope.inspector.analyses.calibration.collect import collect_ranges
from opscope.inspector.analyses.calibration.fidelity import (
    FloatReference,
    MeasuredModel,
    with_parts_as_outputs,
)
from opscope.inspector.measures.output_parts import joined_outputs
from opscope.inspector.text.numbers import format_number
from opscope.inspector.text.units import decibels

from .biases import bias_shifts
from .drafts import FloatDraft
from .equalization import equalized
from .precision import raise_precision
from .ranges import fit_all_ranges, fit_single_ranges, refit_ranges
from .search import Candidate, Kind, Search

_Candidate: TypeAlias = Candidate[FloatDraft]

STEPS = 6  # that `apply_remedies` yields after
_SAME_FUNCTION_DB = 70.0  # float32 rounding stays far above this
_CHECKED_SAMPLES = 32
_UNLIKE = 4.0  # the ratio between the widths of two joined ranges
# Once the goal is met, the worst part must gain this much to be worth a change to the calling code.
_WORTH_FLOAT_OUTPUTS_DB, _WORTH_SPLITTING_DB = 3.0, 6.0


def apply_remedies(search: Search, start: _Candidate, *, int8_only: bool) -> Iterator[None]:
    """Yields after each remedy. The best model is left in `search`.

    Single ranges and biases are tuned late, since the remedies before them would undo that work.
    """
    current = fit_all_ranges(search, start)
    yield
    current = _equalize(search, start, current)
    yield
    current = refit_ranges(search, current, _separate_parts(search, current, int8_only))
    yield
    current = fit_single_ranges(search, current)
    yield
    current = current if search.is_done(current) else _correct_biases(search, current)
    yield
    if not int8_only:
        raise_precision(search, current)
    yield


def _equalize(search: Search, start: _Candidate, current: _Candidate) -> _Candidate:
    """It changes the values, so its ranges are chosen anew, and it builds on `start`."""
    subgraph = search.reference.experiment.subgraph
    for crosses_relu6 in (False, True):
        if search.is_done(current):
            break
        calibration = start.draft.calibration
        found = equalized(calibration, subgraph, search.runtime, crosses_relu6=crosses_relu6)
        if not found:
            continue
        where = ", also where RELU6 cuts none of the samples" if crosses_relu6 else ""
        most = f"up to {format_number(found.spread, 3)}× at {found.model.op(found.ops[0]).label}"
        text = f"Equalize the channels of {plural(len(found.ops), 'op')}{where}: {most}."
        few = search.reference.experiment.limited_to(_CHECKED_SAMPLES)
        original = FloatReference(replace(few, model=found.source))
        (same,) = original.measure([MeasuredModel(found.model)], search.tick)
        if not same.worst_snr_db.value >= _SAME_FUNCTION_DB:
            change = f"It would change the float model: {decibels(same.worst_snr_db.value)}."
            search.refuse(start, Kind.EQUALIZATION, text, change)
            continue
        assert calibration.experiment
        fresh = collect_ranges(replace(calibration.experiment, model=found.model), search.tick)
        fresh = replace(fresh, float_ops=calibration.float_ops)
        draft = start.draft.with_calibration(fresh)
        if made := search.attempt(start, Kind.EQUALIZATION, text, draft, found.ops):
            current = search.better(current, fit_all_ranges(search, search.keep(made)))
    return current


def _correct_biases(search: Search, current: _Candidate) -> _Candidate:
    if not (shifts := bias_shifts(current.draft.plan, search.reference.experiment, search.tick)):
        return current
    text = f"Correct the biases of {plural(len(shifts), 'layer')} for the mean of their rounding."
    draft = replace(current.draft, bias_shifts=shifts)
    return search.better(current, search.attempt(current, Kind.BIASES, text, draft, tuple(shifts)))


def _separate_parts(search: Search, current: _Candidate, int8_only: bool) -> _Candidate:
    """A join in float is tried first, since the caller then gets the outputs that it knows."""
    draft, calibration = current.draft, current.draft.calibration
    graph = calibration.model.subgraphs[search.reference.experiment.subgraph]
    outputs = tuple(joined_outputs(graph, lambda op: _joins_unlike_ranges(calibration, op)))
    if not outputs or search.is_done(current):
        return current
    ops = tuple(op.id for output in outputs for op in output.ops)
    joins = ", ".join(op.label for one in outputs for op in one.ops if op.code == "CONCATENATION")
    made = None
    if not int8_only:
        in_float = replace(
            draft,
            calibration=calibration.with_float_ops(calibration.float_ops.union(ops)),
            end_types=replace(draft.end_types, outputs="float32"),
        )
        text = f"Keep {joins} and the outputs in float, since the ranges joined are unlike."
        made = search.attempt(current, Kind.JOINS, text, in_float, ops)
    if not made:
        model = with_parts_as_outputs(calibration.model, outputs)
        split = replace(draft, calibration=replace(calibration, model=model), split=outputs)
        text = f"Make outputs of the inputs of {joins}, since their ranges are unlike."
        made = search.attempt(current, Kind.JOINS, text, split, ops)
    if made and search.goal.is_safely_met(current.fidelity):
        gain = made.fidelity.worst_snr_db.value - current.fidelity.worst_snr_db.value
        worth = _WORTH_SPLITTING_DB if made.draft.split else _WORTH_FLOAT_OUTPUTS_DB
        made = made if gain >= worth else None
    return search.better(current, made)


def _joins_unlike_ranges(calibration: Calibration, op: Op) -> bool:
    spans = [values.span for values in map(calibration.values_of, op.present_inputs) if values]
    widths = [max(high, 0) - min(low, 0) for low, high in spans if low or high]
    return bool(widths) and max(widths) > _UNLIKE * min(widths)
