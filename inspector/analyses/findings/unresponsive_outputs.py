"""Outputs that do not follow their inputs, which only a dataset can show."""

import zlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from opscope.engine.model import Array, Model, TensorId
from opscope.engine.remedy import Message
from opscope.inspector.checks.accuracy import ENOUGH_LABELLED, Confusion, near_chance
from opscope.inspector.checks.finding import Finding, at_tensor
from opscope.inspector.debugger.run import Run
from opscope.inspector.inputs import Sample, class_output, predicted_class
from opscope.inspector.text.remedies import CHOOSE_PIXELS

from .outputs import TITLE, is_signal

_ENOUGH_INPUTS = 8  # different ones
_NEARLY_ALL = 0.9
_ADVICE = Message(
    "Check the preprocessing; then see where two samples' values grow alike.", CHOOSE_PIXELS
)


class Response(NamedTuple):
    """What one sample gave, in little enough space for a worker to send."""

    output_checksums: dict[TensorId, int]  # of the outputs that may still be unchanged
    input_checksum: int
    predicted: int | None
    truth: int | None
    has_pictures: bool


class UnresponsiveOutputs:
    """It keeps checksums and counts, so its memory does not grow with the dataset."""

    def __init__(self, model: Model, subgraph: int) -> None:
        self._model, self._scores = model, class_output(model, subgraph, assume=True)
        self._samples = 0
        self._inputs: set[int] = set()
        self._unchanged: dict[TensorId, int] | None = None
        self._confusion, self._has_pictures = Confusion(), False

    def response(self, run: Run, sample: Sample) -> Response:
        """The run must have finished."""
        watched = run.graph.outputs if self._unchanged is None else self._unchanged
        sums = {id: _checksum([run.latest_value(id)]) for id in watched}
        stored = run.latest_value(self._scores.id) if self._scores else None
        return Response(
            sums,
            _checksum(sample.values) if sums else 0,
            None if stored is None or sample.label is None else predicted_class(stored),
            sample.label,
            any(origin.pixels for origin in sample.origins),
        )

    def add(self, response: Response) -> None:
        self._samples += 1
        sums = response.output_checksums
        before = sums if self._unchanged is None else self._unchanged
        self._unchanged = {id: value for id, value in before.items() if sums[id] == value}
        if self._unchanged and len(self._inputs) < _ENOUGH_INPUTS:
            self._inputs.add(response.input_checksum)
        if response.predicted is not None and response.truth is not None:
            self._confusion[response.truth, response.predicted] += 1
            self._has_pictures |= response.has_pictures

    def findings(self) -> list[Finding]:
        stuck = list(self._unchanging()) or list(self._one_class())
        guessing = self._scores and near_chance(
            self._model, self._scores, self._confusion, has_pictures=self._has_pictures
        )
        if stuck and guessing:  # one fault, so one finding
            problem = f"{stuck[0].problem} {guessing.problem}"
            stuck[0] = replace(stuck[0], problem=problem, advice=guessing.advice)
        return stuck or ([guessing] if guessing else [])

    def _unchanging(self) -> Iterator[Finding]:
        for output in map(self._model.tensor, self._unchanged or ()):
            if len(self._inputs) >= _ENOUGH_INPUTS and is_signal(self._model, output):
                problem = f"All {self._samples:,} samples give the same {output.label}."
                yield self._finding(output.id, TITLE, problem)

    def _one_class(self) -> Iterator[Finding]:
        total, truths = self._confusion.total(), self._confusion.truths
        if self._scores and total >= ENOUGH_LABELLED:
            ((favourite, count),) = self._confusion.predictions.most_common(1)
            if count >= _NEARLY_ALL * total and 2 * truths[favourite] <= total:
                problem = (
                    f"It gives class {favourite} for {count:,} of {total:,} samples, but only "
                    f"{truths[favourite]:,} are of that class."
                )
                yield self._finding(self._scores.id, "Stuck on one class", problem)

    def _finding(self, id: TensorId, title: str, problem: str) -> Finding:
        output = self._model.tensor(id)
        return at_tensor(self._model, output, "constant-output", "warning", title, problem, _ADVICE)


def _checksum(values: Iterable[Array | None]) -> int:
    return zlib.crc32(b"".join(value.tobytes() for value in values if value is not None))
