"""How closely a real quantized model follows its float model, on the same samples."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from math import inf
from typing import Any

import numpy as np

from opscope.engine.execution.interpreter import Interpreter
from opscope.engine.model import Array, Model, Tensor, TensorId
from opscope.engine.rewrite import Patch, patched
from opscope.engine.words import plural
from opscope.inspector.inputs import class_output, convert_sample
from opscope.inspector.inputs.output_reading import AUTO, NUMBERS, Decoding
from opscope.inspector.inputs.roles import Role, output_roles
from opscope.inspector.measures.agreement import OutputAgreement
from opscope.inspector.measures.codec import holds_reals
from opscope.inspector.measures.error_sums import ErrorSums
from opscope.inspector.measures.estimates import (
    Estimate,
    mean_score,
    net_share,
    ratio_in_decibels,
    share_of,
)
from opscope.inspector.measures.output_parts import JoinedOutput, joined_outputs
from opscope.inspector.running.experiment import Experiment, SampleLoop, SampleRun
from opscope.inspector.running.progress import Progress, no_progress
from opscope.inspector.text.units import decibels

_OP_COST = 2000  # what running an op costs, counted in values computed
_FEWEST_SAMPLES = 24
# Two detections that swap places look like noise in these, so only the task's measure judges them.
_IN_ORDER_OF_SCORE = (Role.BOXES, Role.CLASSES, Role.COUNT, Role.KEYPOINTS, Role.KEYPOINT_SCORES)
_LEAST_NOISE = 1e-12  # keeps the gain finite where a part is exact
_EXACT = Estimate(inf, inf, inf)


@dataclass(frozen=True, eq=False)
class Fidelity:
    samples: int
    snr_db: Mapping[str, Estimate]  # by the name of an output, or of a part of a joined one
    agreement: Estimate | None  # the share of samples that keep their class, or the task's score
    accuracy_drop: Estimate | None  # None without labels
    noise: Array = field(repr=False)  # by part and sample, as a share of the part's mean signal
    task: str = ""  # what `agreement` measures, such as "matched boxes", if it is not classes

    @property
    def worst_snr_db(self) -> Estimate:
        return min(self.snr_db.values(), default=_EXACT)

    def gain_over(self, other: "Fidelity") -> Estimate:
        """In decibels, on the same samples. Every part counts alike, however small its values."""
        return ratio_in_decibels(other.noise + _LEAST_NOISE, self.noise + _LEAST_NOISE)

    def __str__(self) -> str:
        """A clause, such as "signal to noise is 31.0 dB on 40 samples"."""
        parts = []
        if self.agreement and self.task:
            score = f"{self.agreement.value:.1%} on {plural(self.samples, 'sample')}"
            parts.append(f"agreement by {self.task} is {score}")
        elif self.agreement:
            kept = round(self.agreement.value * self.samples)
            parts.append(f"the class is the same on {kept:,} of {plural(self.samples, 'sample')}")
        worst = min(self.snr_db, key=self.snr_db.__getitem__, default="")
        where = f" in the worst part, {worst}" if len(self.snr_db) > 1 else ""
        count = "" if self.agreement else f" on {plural(self.samples, 'sample')}"
        parts.append(f"signal to noise is {decibels(self.worst_snr_db.value)}{count}{where}")
        return ", and ".join(parts)

    def record(self) -> dict[str, Any]:
        return {
            "samples": self.samples,
            "snr_db": self.worst_snr_db._asdict(),
            "agreement": self.agreement and self.agreement._asdict(),
            "agreement_measure": self.agreement and (self.task or "class"),
            "accuracy_drop": self.accuracy_drop and self.accuracy_drop._asdict(),
            "parts": [{"name": name, "snr_db": snr._asdict()} for name, snr in self.snr_db.items()],
        }


@dataclass(frozen=True, eq=False)
class MeasuredModel:
    """A model to measure. It has the reference's outputs, apart from those that were split."""

    model: Model
    split: tuple[JoinedOutput, ...] = ()


class FloatReference:
    """A float model's answers on an experiment's samples, which other models are held against."""

    def __init__(self, experiment: Experiment, *, remembers: bool = False) -> None:
        """`remembers`: the samples and the answers stay in memory, for the next measurement."""
        self.experiment, self._remembers = experiment, remembers
        self.skipped: tuple[str, ...] = ()  # a sentence for each sample that could not be read
        self._answers: list[tuple[SampleRun, list[Array]]] = []
        model, self._graph = experiment.model, experiment.model.subgraphs[experiment.subgraph]
        self._joined = {output.tensor.id: output for output in joined_outputs(self._graph)}
        # Seen as outputs of their own, the parts have roles: a SOFTMAX beside boxes gives classes.
        self._parted = with_parts_as_outputs(model, self._joined.values())
        self._names = self._name_parts()
        scores = class_output(self._parted, experiment.subgraph, assume=True)
        is_named = scores is not None and scores.size == len(experiment.dataset.class_names)
        is_known = class_output(self._parted, experiment.subgraph) is not None
        self._has_classes = is_known or (is_named and not self._joined)

    def measure(
        self, subjects: Sequence[MeasuredModel], progress: Progress = no_progress
    ) -> list[Fidelity]:
        model, subgraph = self.experiment.model, self.experiment.subgraph
        runtime = self.experiment.runtime
        interpreters = [runtime.interpreter(subject.model) for subject in subjects]
        decoding = self.experiment.dataset.decoding
        has_task = not (self._has_classes and decoding.kind == AUTO)
        tallies = [
            _Tally(
                OutputAgreement(self._parted, subgraph, Decoding(NUMBERS)),
                OutputAgreement(model, subgraph, decoding) if has_task else None,
            )
            for _ in subjects
        ]
        for run, expected in self._answered(progress):
            for subject, interpreter, tally in zip(subjects, interpreters, tallies, strict=True):
                sample = convert_sample(run.sample, model, subject.model, (subgraph, subgraph))
                actual = _real_outputs(run._replace(sample=sample), interpreter)
                actual = self._rejoined(actual, subject.split)
                tally.add(self._parts(expected), self._parts(actual), run.sample.label)
                tally.add_task(expected, actual)
        return [tally.fidelity(self._names, self._has_classes) for tally in tallies]

    def _answered(self, progress: Progress) -> Iterator[tuple[SampleRun, list[Array]]]:
        if self._answers:
            for done, answer in enumerate(self._answers):
                progress(done, len(self._answers))
                yield answer
            return
        interpreter, answers = self.experiment.runtime.interpreter(self.experiment.model), []
        for run in (loop := SampleLoop(self.experiment, progress, needs_real_data=True)):
            answer = run, _real_outputs(run, interpreter)
            if self._remembers:
                answers.append(answer)
            yield answer
        self._answers, self.skipped = answers, loop.skip_reasons

    def _rejoined(self, outputs: list[Array], split: Iterable[JoinedOutput]) -> list[Array]:
        values, by_id = iter(outputs), {output.tensor.id: output for output in split}
        return [
            by_id[id].joined([next(values) for _ in by_id[id].parts])
            if id in by_id
            else next(values)
            for id in self._graph.outputs
        ]

    def _parts(self, outputs: list[Array]) -> list[Array]:
        parts: list[Array] = []
        for id, value in zip(self._graph.outputs, outputs, strict=True):
            if not (joined := self._joined.get(id)):
                parts.append(value)
            elif value.size == joined.tensor.size:
                parts += joined.parts_of(value)
            else:  # a dynamic size has moved the parts, so each stands for the whole
                parts += [value] * len(joined.parts)
        return parts

    def _name_parts(self) -> dict[TensorId, str]:
        names, roles = {}, output_roles(self.experiment.model, self.experiment.subgraph)
        for position, id in enumerate(self._graph.outputs):
            if roles.get(id) in _IN_ORDER_OF_SCORE and Role.SCORES in roles.values():
                continue
            if id not in self._joined:
                names[id] = f"output {position}"
                continue
            for part in self._joined[id].parts:
                writer = self._graph.producers.get(part.tensor.id)
                source = writer.label if writer else part.tensor.label
                names[part.tensor.id] = f"output {position} from {source}"
        return {id: name for id, name in names.items() if id not in self._graph.static_tensors}


class _Tally:
    """An `OutputAgreement`, and what each sample added to it, from which the intervals follow."""

    def __init__(self, agreement: OutputAgreement, whole: OutputAgreement | None) -> None:
        """`agreement` takes the parts of the outputs. `whole` decodes the outputs as they are."""
        self._agreement, self._whole = agreement, whole
        self._task, self._scores = "", list[float]()
        self._sums: dict[Tensor, list[ErrorSums]] = {}
        self._count = self._lost = self._gained = 0

    def add(self, expected: list[Array], actual: list[Array], truth: int | None) -> None:
        found = self._agreement.predictions
        lead_before = found.reference_right - found.subject_right
        self._agreement.errors = {}
        self._agreement.add_results(expected, actual, truth)
        for tensor, sums in self._agreement.errors.items():
            self._sums.setdefault(tensor, []).append(sums)
        change = found.reference_right - found.subject_right - lead_before
        self._count += 1
        self._lost += change > 0
        self._gained += change < 0

    def add_task(self, expected: list[Array], actual: list[Array]) -> None:
        if self._whole:
            self._whole.task = None
            self._whole.add_results(expected, actual, None)
            if (task := self._whole.task) and task.score is not None:
                self._task = task.name
                self._scores.append(task.score)

    def fidelity(self, names: Mapping[TensorId, str], has_classes: bool) -> Fidelity:
        named = {tensor: sums for tensor, sums in self._sums.items() if tensor.id in names}
        snr_db, shares = {}, []
        # Indices and flags count only where no output holds real numbers.
        for tensor in list(filter(holds_reals, named)) or named:
            signal, noise = np.array([(sums.signal, sums.noise) for sums in named[tensor]]).T
            if signal.any():  # a part that is always zero has no signal to lose
                snr = ratio_in_decibels(signal, noise) if noise.any() else _EXACT
                snr_db[names[tensor.id]] = snr
                shares.append(noise / signal.mean())
        found = self._agreement.predictions
        has_classes = has_classes and found.count > 0
        has_labels = has_classes and found.labelled > 0
        classes = share_of(found.agreeing, found.count) if has_classes else None
        return Fidelity(
            self._count,
            snr_db,
            mean_score(np.array(self._scores)) if self._scores else classes,
            net_share(self._lost, self._gained, found.labelled) if has_labels else None,
            np.array(shares or [np.zeros(self._count)]),
            self._task,
        )


def with_parts_as_outputs(model: Model, outputs: Iterable[JoinedOutput]) -> Model:
    parts = {output.tensor.id: [part.tensor.id for part in output.parts] for output in outputs}
    return patched(model, Patch(outputs=parts, preserves_values=True)) if parts else model


def affordable(experiment: Experiment, values: int, most: int) -> Experiment:
    """As many of the samples as compute about this many values, so a large model gets fewer."""
    graph = experiment.model.subgraphs[experiment.subgraph]
    written = (graph.tensors[id] for id in graph.producers if id not in graph.static_tensors)
    cost = sum(tensor.size + _OP_COST for tensor in written) + 1
    return experiment.limited_to(min(max(values // cost, _FEWEST_SAMPLES), most))


def _real_outputs(run: SampleRun, interpreter: Interpreter) -> list[Array]:
    model = interpreter.model
    outputs = model.subgraphs[run.subgraph].outputs
    return list(map(model.dequantize, outputs, run.outputs(interpreter)))
