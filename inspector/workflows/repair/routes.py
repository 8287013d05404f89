"""Where a repair starts and which remedies it has, for a float model and for a quantized one."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Protocol

from opscope.engine.errors import InputError
from opscope.engine.model import Model, TensorId
from opscope.engine.native.process import QUANTIZER
from opscope.inspector.analyses.calibration.activations import is_quantized
from opscope.inspector.analyses.calibration.calibration import Calibration, Choice
from opscope.inspector.analyses.calibration.collect import collect_ranges
from opscope.inspector.analyses.calibration.methods import MANUAL, RangeOptions
from opscope.inspector.analyses.calibration.plan import END_TYPES, EndTypes
from opscope.inspector.analyses.calibration.quantizer import check_quantizable
from opscope.inspector.analyses.calibration.rescaling import StoredScales
from opscope.inspector.running.experiment import Experiment

from .drafts import FloatDraft, RescaledDraft
from .float_twin import float_twin, on_float_model, without_conversions
from .ranges import fit_all_ranges, fit_single_ranges
from .remedies import STEPS, apply_remedies
from .search import Candidate, Kind, Search
from .weights import FromWeights

_TWIN_NOTE = (
    "There is no float model, so the figures compare with this model's own weights run in float, "
    "with no range to clip them. They cannot show damage to the weights."
)
_CLIPPING_NOTE = "The model is more accurate with its clipping, as if trained so; it is left alone."


class Route(Protocol):
    steps: int

    def in_float(self, experiment: Experiment) -> Experiment:
        """These samples, on the model whose answers count as right."""

    def begin(self, search: Search, seen: Experiment, spare: Experiment | None) -> Iterator[None]:
        """Measure the starting point now. The iterator runs the remedies, a step at a time.

        `spare` has the samples that were given for calibration, but are held out of the search.
        """


def route_for(
    experiment: Experiment, float_model: Model | None, weights_only: str | None, *, int8_only: bool
) -> Route:
    if float_model and (reason := mismatch(experiment.model, float_model, experiment.subgraph)):
        raise InputError(reason)
    if is_quantized(experiment.model) and not weights_only:
        return _FromQuantized(experiment, float_model, int8_only)
    check_quantizable(experiment.model)
    return FromWeights(weights_only, int8_only=int8_only) if weights_only else _FromFloat(int8_only)


class _FromFloat:
    steps = STEPS

    def __init__(self, int8_only: bool) -> None:
        self._int8_only = int8_only

    def in_float(self, experiment: Experiment) -> Experiment:
        return experiment

    def begin(self, search: Search, seen: Experiment, spare: Experiment | None) -> Iterator[None]:
        calibration = whole = collect_ranges(seen, search.tick)
        if spare:  # the model to beat is the one that `quantize` makes from all the samples
            whole = calibration.merged(collect_ranges(spare, search.tick))
        _add_notes(search, whole)
        first = search.start("Quantize with min/max ranges.", FloatDraft(whole))
        start = replace(first, draft=FloatDraft(calibration))
        return apply_remedies(search, start, int8_only=self._int8_only)


class _FromQuantized:
    steps = 1 + STEPS

    def __init__(self, experiment: Experiment, float_model: Model | None, int8_only: bool) -> None:
        self._scales, self._subgraph = StoredScales(experiment.model), experiment.subgraph
        self._twin, self._int8_only = float_twin(experiment.model, self._subgraph), int8_only
        self._float_model = float_model

    def in_float(self, experiment: Experiment) -> Experiment:
        return on_float_model(experiment, self._float_model or self._twin)

    def begin(self, search: Search, seen: Experiment, spare: Experiment | None) -> Iterator[None]:
        calibration = collect_ranges(on_float_model(seen, self._twin), search.tick)
        _add_notes(search, calibration)
        if not self._float_model:
            search.notes.append(_TWIN_NOTE)
        first = search.start("The model as it is.", RescaledDraft(self._scales, calibration))
        return self._remedies(search, first, self.in_float(seen))

    def _remedies(
        self, search: Search, first: Candidate[RescaledDraft], seen: Experiment
    ) -> Iterator[None]:
        if (drop := first.fidelity.accuracy_drop) and drop.high < 0 and not self._float_model:
            search.notes.append(_CLIPPING_NOTE)
            return
        current = fit_single_ranges(search, fit_all_ranges(search, first))
        yield
        source = self._float_model or without_conversions(self._twin, self._subgraph)
        # Only the real float model has anything to add to a model that meets the goal.
        is_enough = (
            search.is_done(current) if self._float_model else search.goal.is_met(current.fidelity)
        )
        if is_enough or is_quantized(source):
            return
        if not QUANTIZER.is_installed:
            search.notes.append(f"More remedies need the quantizer: {QUANTIZER.install_commands}.")
            return
        calibration = collect_ranges(replace(seen, model=source), search.tick)
        draft = FloatDraft(calibration, self._end_types(), fixed=self._input_ranges(source))
        what = "the float model" if self._float_model else "the model's own weights"
        text = f"Quantize {what} again, so that every remedy applies."
        if made := search.attempt(first, Kind.REQUANTIZATION, text, draft):
            yield from apply_remedies(search, search.keep(made), int8_only=self._int8_only)

    def _end_types(self) -> EndTypes:
        model = self._scales.model
        graph = model.subgraphs[self._subgraph]
        return EndTypes(_first_type(model, graph.inputs), _first_type(model, graph.outputs))

    def _input_ranges(self, source: Model) -> dict[TensorId, Choice]:
        """Callers may rely on these, and samples that they store would else be rounded twice."""
        model = self._scales.model
        inputs = (one.subgraphs[self._subgraph].inputs for one in (model, source))
        return {
            theirs: Choice(self._scales.encoding(own).span, RangeOptions(MANUAL))
            for own, theirs in zip(*inputs, strict=True)
            if model.tensor(own).is_quantized
        }


def mismatch(model: Model, float_model: Model, subgraph: int) -> str:
    """A sentence, if one cannot be the float model of the other."""

    def shapes(one: Model) -> object:
        graph = one.subgraphs.get(subgraph)
        sides = (graph.inputs, graph.outputs) if graph else ()
        return [[one.tensor(id).shape for id in side] for side in sides]

    if not is_quantized(model):
        return f"{model.name} is in float itself, so it needs no float model."
    if is_quantized(float_model):
        return f"{float_model.name} is quantized, so it cannot stand for the float model."
    if shapes(model) != shapes(float_model):
        return (
            f"{float_model.name} has other inputs or outputs than {model.name}, or another order."
        )
    return ""


def _first_type(model: Model, ends: tuple[TensorId, ...]) -> str | None:
    return next((str(type) for id in ends if (type := model.tensor(id).type) in END_TYPES), None)


def _add_notes(search: Search, calibration: Calibration) -> None:
    search.notes += (*calibration.skipped, *calibration.notes, *calibration.warnings())
