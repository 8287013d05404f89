"""Runs one model, or two, on every sample."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from opscope.engine.errors import InputError
from opscope.engine.execution.errors import NoKernelError, OpError
from opscope.engine.model import Array, Model
from opscope.inspector.decoding import (
    Classes,
    Decoder,
    Embedding,
    Mask,
    Numbers,
    OutputPicture,
    Result,
)
from opscope.inspector.decoding.decoder import Reading
from opscope.inspector.inputs import convert_sample
from opscope.inspector.inputs.origin import SoundWindow
from opscope.inspector.inputs.samples import namesakes
from opscope.inspector.measures.error_sums import ErrorSums
from opscope.inspector.measures.task_agreement import MEASURES, TaskAgreement
from opscope.inspector.running.experiment import Experiment, SampleLoop, SampleRun
from opscope.inspector.running.progress import Progress, no_progress
from opscope.inspector.text.numbers import finite_span, format_element, format_number

from .table import Answer, SampleRow, SampleTable

SAME_NUMBERS_DB = 20.0
_KEPT_BYTES = 200 * 2**20  # for the masks or pictures of all samples
_MOST_LISTED = 4


class Rival(NamedTuple):
    """Another model, to run beside the experiment's."""

    model: Model
    is_reference: bool = True  # false for one that was made from the experiment's


class _Outcome(NamedTuple):
    outputs: tuple[Array, ...]  # real values
    reading: Reading | None
    failure: str = ""

    @property
    def result(self) -> Result:
        return self.reading.result if self.reading else Numbers(self.failure)


class _ModelRunner:
    def __init__(self, experiment: Experiment, model: Model, labels: Sequence[str]) -> None:
        self._source, self._model = experiment.model, model
        keys = self._source.signature_keys(experiment.subgraph)
        namesake = next((s.subgraph for s in model.signatures if s.key in keys), 0)
        self.subgraph = experiment.subgraph if model is self._source else namesake
        self.outputs = model.subgraphs[self.subgraph].outputs
        self._interpreter = experiment.runtime.interpreter(model)
        self._decoder = Decoder.for_dataset(model, self.subgraph, experiment.dataset, labels)
        self.labels = tuple(self._decoder.outputs.labels)

    def run(self, run: SampleRun) -> _Outcome:
        model = self._model
        if model is not self._source:
            sample = convert_sample(run.sample, self._source, model, (run.subgraph, self.subgraph))
            run = run._replace(sample=sample, subgraph=self.subgraph)
        try:
            real = tuple(map(model.dequantize, self.outputs, run.outputs(self._interpreter)))
        except NoKernelError:
            raise
        except OpError as error:  # One sample's failure is a result too.
            return _Outcome((), None, str(error))
        return _Outcome(real, self._decoder.read(dict(zip(self.outputs, real, strict=True))))


def run_samples(
    experiment: Experiment,
    labels: Sequence[str] = (),
    rival: Rival | None = None,
    progress: Progress = no_progress,
) -> SampleTable:
    models = [experiment.model, *([rival.model] if rival else [])]
    sides = [_ModelRunner(experiment, model, labels) for model in models]
    judge = _Judge(models, sides, rival) if rival else None
    bytes_each = _KEPT_BYTES // (len(experiment.dataset) * len(sides))

    def work(run: SampleRun) -> tuple[SampleRow, bool, list[_Outcome]]:
        sample = run.sample
        sources = [origin.source for origin in sample.origins]
        window = next((source for source in sources if isinstance(source, SoundWindow)), None)
        row = SampleRow(run.number, sample.name, sample.label, window=window)
        return row, any(o.pixels for o in sample.origins), [side.run(run) for side in sides]

    rows, how, has_pictures = [], "", False
    loop = SampleLoop(experiment, progress)
    with np.errstate(all="ignore"):
        for row, is_picture, outcomes in loop.map(work):
            own, scores = outcomes[0], None
            if row.window and isinstance(own.result, Classes) and own.result.tensor:
                scores = own.outputs[sides[0].outputs.index(own.result.tensor)].reshape(-1)
            if own.reading and (own.reading.proposal or not how):
                how = own.reading.how
            has_pictures |= is_picture
            answers = tuple(_answer(outcome, bytes_each) for outcome in outcomes)
            differs = bool(judge and judge.differ(outcomes))
            rows.append(row._replace(answers=answers, differs=differs, scores=scores))
    return SampleTable(
        experiment,
        tuple(rows),
        sides[0].labels,
        rival.model if rival else None,
        how,
        judge.task if judge else None,
        has_pictures,
        loop.skip_reasons,
    )


class _Judge:
    """Tells whether two models differ on a sample, and sums the task's measure over all."""

    def __init__(self, models: list[Model], sides: list[_ModelRunner], rival: Rival) -> None:
        own, other = (side.outputs for side in sides)
        if len(own) != len(other):
            raise InputError(
                f"{models[0].name} and {models[1].name} have different numbers of outputs, "
                f"{len(own)} and {len(other)}, so their results cannot stand side by side."
            )
        self._twins = [other.index(id) for id in namesakes(models[1], other, models[0], own)]
        self._is_other_reference = rival.is_reference
        self.task: TaskAgreement | None = None

    def differ(self, outcomes: list[_Outcome]) -> bool:
        own, other = outcomes
        if other.outputs:
            other = other._replace(outputs=tuple(other.outputs[at] for at in self._twins))
        reference, subject = (other, own) if self._is_other_reference else (own, other)
        expected, actual = reference.result, subject.result
        if measure := MEASURES.get(expected.kind):
            self.task, this = self.task or measure(), measure()
            for tally in (self.task, this):
                if isinstance(tally, measure):
                    tally.add(expected, actual)
            return actual.kind != expected.kind or (
                this.score is not None and this.score < this.enough
            )
        if isinstance(expected, Classes) and isinstance(actual, Classes):
            return expected.top[0].index != actual.top[0].index
        if own.failure or other.failure:
            return own.failure != other.failure
        return any(map(_numbers_differ, reference.outputs, subject.outputs))


def _numbers_differ(expected: Array, actual: Array) -> bool:
    if expected.shape != actual.shape or expected.dtype.kind != "f":
        return not np.array_equal(expected, actual)
    return ErrorSums().add(expected, actual).snr_db < SAME_NUMBERS_DB


def _answer(outcome: _Outcome, most_bytes: int) -> Answer:
    if outcome.reading is None:
        return Answer(None, outcome.failure, is_finite=False)
    floats = (value for value in outcome.outputs if value.dtype.kind in "fc")
    is_finite, result = all(np.isfinite(value).all() for value in floats), outcome.result
    is_plain = isinstance(result, Numbers) and outcome.outputs
    summary = _spread(outcome.outputs[0]) if is_plain else str(result)
    if is_plain and not is_finite:
        summary = f"NaN or infinite; {summary}"
    return Answer(_compact(result, most_bytes), summary, is_finite)


def _spread(values: Array) -> str:
    if values.size <= _MOST_LISTED or values.dtype.kind not in "biuf":
        return ", ".join(format_element(value, 4) for value in values.flat[:_MOST_LISTED])
    return " to ".join(format_number(end, 4) for end in finite_span(values.astype(float)) or ())


def _compact(result: Result, most_bytes: int) -> Result:
    """In a large dataset, masks and pictures are kept at a lower resolution."""

    def thinned(plane: Array) -> Array:
        step = max(int(np.ceil(np.sqrt(plane.nbytes / most_bytes))), 1)
        return plane[:: min(step, len(plane)), :: min(step, plane.shape[1])].copy()

    match result:
        case Mask():
            small = result.classes.astype(np.min_scalar_type(result.classes.max()))
            kept = thinned(small)
            # A cell of a thinned mask is no element of the output.
            return replace(
                result, classes=kept, tensor=result.tensor if kept.shape == small.shape else None
            )
        case OutputPicture():
            return replace(result, pixels=thinned(result.pixels))
        case Embedding() if result.vector.nbytes > most_bytes:
            return Numbers()
    return result
