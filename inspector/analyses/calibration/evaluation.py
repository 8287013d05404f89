"""What a choice of ranges costs at the output, measured against the float model."""

from dataclasses import dataclass, field, replace
from typing import Any

from opscope.engine.errors import InputError
from opscope.engine.execution.backends import Runtime
from opscope.engine.model import Entry
from opscope.engine.words import plural
from opscope.inspector.inputs import AnyInputs
from opscope.inspector.measures.agreement import OutputAgreement
from opscope.inspector.measures.task_agreement import TaskAgreement
from opscope.inspector.running.experiment import Experiment, SampleLoop
from opscope.inspector.running.progress import Progress, no_progress
from opscope.inspector.text.numbers import format_share
from opscope.inspector.text.units import decibels

from .calibration import Calibration
from .methods import METHODS, PERCENTILE
from .plan import QuantizationPlan
from .simulation import simulator

_PERCENTILES = (PERCENTILE, 99.9)


@dataclass(frozen=True)
class Evaluation:
    samples: int
    snr_db: float  # of the worst output
    agreeing: int | None  # samples whose best class is the float model's; None without classes
    labelled: int
    correct: int
    float_correct: int
    skipped: tuple[str, ...]
    notes: tuple[str, ...]
    experiment: Experiment = field(repr=False, compare=False)
    task: TaskAgreement | None = field(default=None, compare=False)

    @classmethod
    def of(cls, agreement: OutputAgreement, loop: SampleLoop) -> "Evaluation":
        found = agreement.predictions
        return cls(
            loop.count,
            agreement.worst_snr_db,
            found.agreeing if found.count else None,
            found.labelled,
            found.subject_right,
            found.reference_right,
            loop.skip_reasons,
            tuple(loop.notes),
            loop.experiment,
            agreement.task,
        )

    @property
    def accuracy(self) -> tuple[int, int, int] | None:
        return (self.correct, self.float_correct, self.labelled) if self.labelled else None

    def __str__(self) -> str:
        parts = [f"output signal-to-noise {decibels(self.snr_db)}"]
        if self.task:
            parts.append(str(self.task))
        elif self.agreeing is not None:
            parts.append(f"top-1 agrees with float on {self.agreeing:,} of {self.samples:,}")
        if self.labelled:
            shares = [format_share(n, self.labelled) for n in (self.correct, self.float_correct)]
            parts.append("accuracy {} against {} in float".format(*shares))
        return f"Simulated on {plural(self.samples, 'sample')}: {', '.join(parts)}."

    def record(self) -> dict[str, Any]:
        plain = {k: v for k, v in vars(self).items() if k not in ("notes", "experiment")}
        return plain | {"task": self.task and self.task.record()}


def evaluate(
    calibration: Calibration,
    data: AnyInputs,
    *,
    signature: Entry = None,
    runtime: Runtime | None = None,
    keep_state: bool = False,
    progress: Progress = no_progress,
) -> Evaluation:
    """Simulate the quantized model on `data`, beside the float one."""
    experiment = Experiment.of(calibration.model, data, signature, runtime, keep_state)
    return simulate(calibration, experiment, progress)


def simulate(calibration: Calibration, experiment: Experiment, progress: Progress) -> Evaluation:
    return _simulate_each([calibration], experiment, progress)[0]


@dataclass(frozen=True)
class Trial:
    calibration: Calibration
    evaluation: Evaluation

    def record(self) -> dict[str, Any]:
        settings = self.calibration.settings
        percentile = settings.percentile if settings.method == "percentile" else None
        return {"method": settings.method, "percentile": percentile, **self.evaluation.record()}


def try_methods(
    calibration: Calibration, experiment: Experiment, progress: Progress = no_progress
) -> list[Trial]:
    """Every method on all tensors, best first. Each tensor keeps its type."""
    QuantizationPlan(calibration).check()
    current = calibration.settings
    percentiles = dict.fromkeys((current.percentile, *_PERCENTILES))
    wanted = [
        replace(current, method=method, percentile=percentile)
        for method in METHODS
        for percentile in (percentiles if method == "percentile" else [current.percentile])
    ]
    candidates = [calibration.by_method(s, lambda *_: progress(0, 0)) for s in wanted]
    results = _simulate_each(candidates, experiment, progress)
    return sorted(map(Trial, candidates, results), key=lambda trial: -trial.evaluation.snr_db)


def check_entry(plan: QuantizationPlan, subgraph: int) -> None:
    plan.check()
    if subgraph not in plan.calibrated:
        raise InputError(f"Subgraph {subgraph} has no ranges: calibrate its signature first.")


def _simulate_each(
    candidates: list[Calibration], experiment: Experiment, progress: Progress
) -> list[Evaluation]:
    model, runtime = experiment.model, experiment.runtime
    check_entry(QuantizationPlan(candidates[0]), experiment.subgraph)
    simulators = [simulator(QuantizationPlan(candidate), runtime) for candidate in candidates]
    agreements = [
        OutputAgreement(model, experiment.subgraph, experiment.dataset.decoding) for _ in candidates
    ]
    reference = runtime.interpreter(model)
    for run in (loop := SampleLoop(experiment, progress, needs_real_data=True)):
        expected = run.outputs(reference)
        for agreement, simulated in zip(agreements, simulators, strict=True):
            agreement.add_results(expected, simulated.outputs(run), run.sample.label)
            progress(run.number, len(experiment.dataset))
    return [Evaluation.of(agreement, loop) for agreement in agreements]
