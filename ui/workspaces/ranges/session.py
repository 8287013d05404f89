"""The calibration on show, its history, and the jobs that change it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from opscope.engine.errors import OpscopeError
from opscope.engine.model import Model, TensorId
from opscope.engine.rewrite import History
from opscope.inspector.analyses.calibration import Calibration, load_calibration
from opscope.inspector.analyses.calibration.collect import collect_ranges
from opscope.inspector.analyses.calibration.evaluation import Evaluation
from opscope.inspector.analyses.calibration.report import BAND, TensorRange, report
from opscope.inspector.analyses.calibration.saved import unsaved_choices
from opscope.inspector.analyses.calibration.weights import WeightError, weight_errors
from opscope.inspector.running.experiment import Experiment
from opscope.inspector.running.progress import Progress
from opscope.inspector.text.numbers import Span
from opscope.inspector.workflows.repair.by_hand import Rescaled, rescale
from opscope.ui.core.context import WindowContext
from opscope.ui.plots.canvas import load_matplotlib
from opscope.ui.widgets.job_bar import JobBar


class CalibrationState(QObject):
    changed = Signal()
    tab_wanted = Signal(str)  # the title of a tab that has new results

    def __init__(self, context: WindowContext, parent: QObject) -> None:
        super().__init__(parent)
        self._bridge, self._data = context.bridge, context.calibration_data
        self._edits = context.edits
        self.jobs = JobBar(context.bridge)
        self.history: History[Calibration] | None = None
        self.rows: list[TensorRange] = []
        self.weights: list[WeightError] = []
        self.rescaled: Rescaled | None = None  # the latest change to a stored range
        # Calibrations of versions of the model that have other values. Undo brings them back.
        self._set_aside: list[tuple[History[Calibration], list[WeightError]]] = []

    @property
    def calibration(self) -> Calibration | None:
        return self.history.current if self.history else None

    @property
    def test_experiment(self) -> Experiment:
        assert self._bridge.snapshot
        return self._bridge.snapshot.experiment

    def unsaved_work(self) -> str | None:
        histories = filter(None, (self.history, *(history for history, _ in self._set_aside)))
        return next(filter(None, (unsaved_choices(h.current, h.kept) for h in histories)), None)

    def change_since(self, result: Calibration | Evaluation) -> str:
        """`follow` has dealt with edits of the model, so only the other parts count here."""
        now = self._data.experiment if isinstance(result, Calibration) else self.test_experiment
        return now.change_since(result.experiment and replace(result.experiment, model=now.model))

    def follow(self, model: Model) -> None:
        """A calibration follows the edits that preserve values, such as folds, and no others."""
        self.jobs.cancel()
        known = self._set_aside + ([(self.history, self.weights)] if self.history else [])
        self.history, self.weights, self._set_aside = None, [], []
        for history, weights in known:
            if model.computes_same_values(history.current.model):
                self.history, self.weights = history, [w for w in weights if model.has(w.op.id)]
                history.rewrite(lambda calibration: replace(calibration, model=model))
            elif model.source is history.current.model.source:
                self._set_aside.append((history, weights))
        self._refresh()
        if self._set_aside and not self.history:
            self.jobs.say("The edit changed the model's values; calibrate again.", "warning")

    def collect(self, *, add: bool = False) -> None:
        """A new run keeps the methods and the manual ranges. `add` merges the test data in."""
        self._data.hold()
        old, own = self.calibration, self._data.experiment
        experiment = self.test_experiment if add else own

        def work(progress: Progress) -> Calibration:
            new = collect_ranges(experiment, progress)
            if old and add:
                return replace(old.merged(new, progress), experiment=old.experiment)
            return new.chosen_like(old, progress) if old else new

        self._replace("Calibrating", work)

    def load(self, path: Path, *, merge: bool = False) -> None:
        self._data.hold()
        old, experiment = self.calibration, self._data.experiment

        def work(progress: Progress) -> Calibration:
            # A file does not say what it was made on, so changes count from now.
            new = replace(load_calibration(experiment.model, path), experiment=experiment)
            if old and merge:
                return old.merged(new, progress)
            # A file with only ranges is applied to the current statistics.
            return new if new.samples or not old else old.with_choices_of(new)

        self._replace("Opening", work, is_kept=not merge)

    def choose(self, change: Callable[[Calibration, Progress], Calibration]) -> None:
        if old := self.calibration:
            self._replace("Choosing ranges", lambda progress: change(old, progress))

    def edit(self, change: Callable[[Calibration], Calibration]) -> None:
        """Applies a change to one tensor, which is quick enough to need no job."""
        if self.history:
            try:
                self.history.push(change(self.history.current))
            except OpscopeError as error:
                self.refuse(str(error))
            else:
                self._refresh()

    def refuse(self, reason: str) -> None:
        self.changed.emit()  # The controls return to the current values.
        self.jobs.say(reason, "error")

    def rescale(self, tensor: TensorId, span: Span) -> None:
        """Changes a stored range, which is an edit of the model, and checks the ranges again."""

        def done(result: Rescaled) -> None:
            self.rescaled = result
            self._set_aside.append((History(result.calibration), self.weights))  # for `follow`
            self._edits.apply(result.calibration.model, "changed range")

        self.jobs.start("Rescaling", partial(rescale, self._data.experiment, tensor, span), done)

    def can_move(self, steps: int) -> bool:
        if self.calibration and self.calibration.is_quantized:
            return self._edits.can_move(steps)
        return self.history is not None and self.history.can_move(steps)

    def move(self, steps: int) -> None:
        """Stored ranges are part of the model, so its history undoes them."""
        if self.calibration and self.calibration.is_quantized:
            self._edits.move(steps)
        elif self.history:
            self.history.move(steps)
            self._refresh()

    def _replace(
        self, title: str, make: Callable[[Progress], Calibration], *, is_kept: bool = False
    ) -> None:
        runtime, known = self.test_experiment.runtime, self.weights

        def work(progress: Progress) -> tuple[Calibration, list[WeightError]]:
            calibration, weights = make(progress), known
            # The results are cached, so that the window does not stall when it shows them.
            for row in report(calibration):
                progress(0, 0)
                if row.values:
                    row.values.band(BAND)
            # If unused weights cannot be read, only the weights table is lost.
            with suppress(OpscopeError):
                weights = known or weight_errors(calibration.model, runtime, progress)
            load_matplotlib()
            return calibration, weights

        def done(result: tuple[Calibration, list[WeightError]]) -> None:
            calibration, self.weights = result
            if self.history:
                self.history.push(calibration)
            else:
                self.history = History(calibration)
            if is_kept:
                self.history.mark_kept(calibration)
            self._refresh()

        self.jobs.start(title, work, done)

    def _refresh(self) -> None:
        self.rows = report(self.calibration) if self.calibration else []
        self.changed.emit()
