"""A whole repair: hold samples out, search, and check the best model on those samples."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from time import monotonic

from opscope.engine.errors import InputError
from opscope.engine.execution.backends import Runtime
from opscope.engine.format.writer import check_destination, save_model
from opscope.engine.model import Entry, Model
from opscope.inspector.analyses.calibration.fidelity import Fidelity, FloatReference, affordable
from opscope.inspector.analyses.calibration.goal import Goal
from opscope.inspector.analyses.calibration.outcome import count_by_name
from opscope.inspector.analyses.calibration.weights_only import PRECISIONS
from opscope.inspector.analyses.targets import TARGETS
from opscope.inspector.inputs import AnyInputs, Dataset, as_dataset
from opscope.inspector.running.experiment import Experiment
from opscope.inspector.running.progress import CancelledError, Progress, no_progress

from .cost import ops_outside_int8
from .report import save_report
from .result import RepairResult, Standing
from .routes import Route, route_for
from .search import Attempt, OutOfTimeError, Search
from .target import TargetGate
from .wording import caller_changes

_HELD_OUT_EVERY = 4
_FEWEST_TO_HOLD_OUT = 8
_BUDGET, _MOST_SAMPLES = 4 * 10**7, 300  # for measuring one attempt


@dataclass(frozen=True)
class RepairOptions:
    goal: Goal = field(default_factory=Goal)
    int8_only: bool = False
    time_budget: float | None = None  # seconds
    target: str | None = None  # only the remedies that it runs are used
    weights_only: str | None = None  # the type that weights start in; activations stay float
    float_model: Model | None = None  # the one that a quantized model was made from

    def __post_init__(self) -> None:
        if self.target is not None and self.target.lower() not in TARGETS:
            raise InputError(f"There is no target '{self.target}'; use {', '.join(TARGETS)}.")
        if self.weights_only not in (None, *(types := PRECISIONS[:-1])):
            raise InputError(f"Weights can be {', '.join(types)}, not '{self.weights_only}'.")
        if self.time_budget is not None and not self.time_budget > 0:
            raise InputError(f"A time budget is more than 0 seconds, not {self.time_budget}.")


def repair(
    model: Model,
    data: AnyInputs,
    path: str | os.PathLike[str] | None = None,
    *,
    test_data: AnyInputs = None,
    float_model: Model | None = None,
    min_snr_db: float | None = None,
    min_agreement: float | None = None,
    max_accuracy_drop: float | None = None,
    int8_only: bool = False,
    target: str | None = None,
    weights_only: str | None = None,
    time_budget: float | None = None,
    report: str | os.PathLike[str] | None = None,
    signature: Entry = None,
    runtime: Runtime | None = None,
    keep_state: bool = False,
    progress: Progress = no_progress,
) -> RepairResult:
    """The best quantized model that the remedies reach from a float or a quantized one.

    It is written to `path`, and an HTML page about it to `report`, if those are given.
    Without `test_data`, a quarter of `data` is held out for the verdict.
    """
    goal = Goal(min_snr_db, min_agreement, max_accuracy_drop)
    options = RepairOptions(goal, int8_only, time_budget, target, weights_only, float_model)
    if path is not None:
        check_destination(model, Path(path))
    experiment = Experiment.of(model, data, signature, runtime, keep_state)
    tests = None if test_data is None else as_dataset(model, test_data, experiment.subgraph)
    result = run_repair(experiment, options, tests, progress)
    result = result if path is None else saved(result, Path(path))
    if report is not None:
        save_report(result, report)
    return result


def saved(result: RepairResult, path: Path) -> RepairResult:
    """A cancelled repair never replaces a file, which may hold the result of a whole one."""
    while result.stopped == "cancelled" and path.exists():
        path = path.with_stem(f"{path.stem}.partial")
    save_model(result.model, path)
    return replace(result, path=path)


def run_repair(
    experiment: Experiment,
    options: RepairOptions,
    test_data: Dataset | None = None,
    progress: Progress = no_progress,
    on_attempt: Callable[[Attempt], None] = lambda _: None,
) -> RepairResult:
    """Once the starting point is measured, cancelling gives the best model so far."""
    began, step = monotonic(), 0
    route = route_for(
        experiment, options.float_model, options.weights_only, int8_only=options.int8_only
    )
    searched, spare = (experiment, None) if test_data else _hold_out(experiment)
    tested = replace(experiment, dataset=test_data) if test_data else spare

    def report(*_: int) -> None:
        progress(step, route.steps + 2)

    measured = affordable(route.in_float(searched), _BUDGET, _MOST_SAMPLES)
    reference = FloatReference(measured, remembers=True)
    gate = TargetGate(options.target, experiment.runtime.limits, report) if options.target else None
    search = Search(reference, options.goal, report, on_attempt, gate)
    remedies = route.begin(search, searched, spare)
    if options.time_budget:
        search.deadline = began + options.time_budget
    stopped, held_out = None, None
    try:
        step += 1
        try:
            for _ in remedies:
                step += 1
        except OutOfTimeError:
            stopped = "time"
        if tested:
            held_out = _measure_held_out(search, route, tested, report)
    except (CancelledError, KeyboardInterrupt):
        stopped = "cancelled"
    return _result(experiment, options, search, held_out, stopped)


def _hold_out(experiment: Experiment) -> tuple[Experiment, Experiment | None]:
    """Every fourth sample, since a folder is sorted by class; with state, the last quarter."""
    dataset, places = experiment.dataset, range(len(experiment.dataset))
    if len(dataset) < _FEWEST_TO_HOLD_OUT:
        return experiment, None
    spread = places[_HELD_OUT_EVERY - 1 :: _HELD_OUT_EVERY]
    held = places[-len(spread) :] if experiment.keep_state else spread
    rest = [place for place in places if place not in held]
    return (
        replace(experiment, dataset=dataset.subset(rest)),
        replace(experiment, dataset=dataset.subset(held)),
    )


def _measure_held_out(
    search: Search, route: Route, tested: Experiment, progress: Progress
) -> tuple[Fidelity, Fidelity] | None:
    reference = FloatReference(route.in_float(tested))
    subjects = dict.fromkeys([search.first.subject, search.best.subject])
    found = reference.measure(list(subjects), progress)
    search.notes += reference.skipped
    if search.is_thorough and search.goal.obstacle(found[0]):  # such as samples with no box
        search.goal = Goal.usual(found[0])
    if obstacle := search.goal.obstacle(found[0]):
        search.notes.append(f"The held-out samples give no verdict. {obstacle}")
        return None
    return found[0], found[-1]


def _result(
    experiment: Experiment,
    options: RepairOptions,
    search: Search,
    held_out: tuple[Fidelity, Fidelity] | None,
    stopped: str | None,
) -> RepairResult:
    first, best, notes = search.first, search.best, list(dict.fromkeys(search.notes))
    before, after = held_out or (first.fidelity, best.fidelity)
    if best is not first and _is_worse(after, before, search.goal):
        best, after = first, before
        notes.append("The remedies did not hold up on the held-out samples, so none is kept.")
    if stopped:
        cause = "The time budget ran out" if stopped == "time" else "The repair was cancelled"
        notes.append(f"{cause}, so this is the best model found until then.")
    elif not held_out:
        notes.append("The figures come from the samples of the search, so they are too hopeful.")
    needs_int8 = options.int8_only and not options.weights_only
    if needs_int8 and (names := count_by_name(ops_outside_int8(best.subject.model))):
        notes.append(f"The model is not all int8, since these ops could not be quantized: {names}.")
    refusal = search.gate.refusal(best.subject.model) if search.gate else ""
    return RepairResult(
        best.subject.model,
        search.goal,
        Standing(before, first.cost),
        Standing(after, best.cost),
        held_out is not None,
        search.attempts(best),
        tuple(caller_changes(first.subject.model, best.subject, experiment.subgraph)),
        tuple(notes),
        stopped,
        refusal,
        experiment,
    )


def _is_worse(after: Fidelity, before: Fidelity, goal: Goal) -> bool:
    """Accuracy counts only beyond chance, since a few samples can move it either way."""
    old, new = before.accuracy_drop, after.accuracy_drop
    is_less_accurate = bool(old and new and new.value > old.high)
    return not after.gain_over(before).value > 0 or is_less_accurate or goal.is_lost(before, after)
