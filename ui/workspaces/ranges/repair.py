"""Runs a repair of the open model, and opens or saves what it made."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from threading import Event

from PySide6.QtCore import QObject, Signal

from opscope.engine.format.writer import save_model
from opscope.engine.model import Model
from opscope.inspector.running.progress import CancelledError, Progress
from opscope.inspector.workflows.repair.driver import run_repair
from opscope.inspector.workflows.repair.report import save_report
from opscope.inspector.workflows.repair.result import RepairResult
from opscope.inspector.workflows.repair.routes import mismatch
from opscope.inspector.workflows.repair.search import Attempt
from opscope.ui.core.context import WindowContext
from opscope.ui.widgets.job_bar import JobBar

from .files import ask_where_to_save
from .repair_bar import RepairBar
from .repair_view import RepairView


class RepairControl(QObject):
    shown_changed = Signal()  # `view` has appeared or gone
    finished = Signal()  # with a result
    _attempted = Signal(object, object)  # a run's stop event and an Attempt, from the job's thread

    def __init__(self, context: WindowContext, parent: QObject) -> None:
        super().__init__(parent)
        self._context = context
        self.jobs = JobBar(context.bridge)
        self.bar, self.view = RepairBar(self.jobs), RepairView()
        self.result: RepairResult | None = None
        self._is_taken = False  # the result's model has been opened or saved
        self._stop = Event()
        self.view.hide()
        # Cancelling a job drops its result, but a stopped repair gives its best model so far.
        self.jobs.cancel_button.setText("Stop")
        self.jobs.cancel_button.clicked.disconnect()
        self.jobs.cancel_button.clicked.connect(lambda: self._stop.set())
        self.jobs.busy_changed.connect(self._show_busy)
        self.bar.start.clicked.connect(lambda: self.start())
        self._attempted.connect(self._add)
        self.view.open.clicked.connect(self._open)
        self.view.save.clicked.connect(lambda: self.save(lambda: None))
        self.view.report.clicked.connect(self._save_report)
        self.view.attempts.chosen.connect(lambda attempt: context.set_highlight(set(attempt.ops)))
        self.view.attempts.opened.connect(self._debug)
        context.repair_requested.connect(self.start)
        context.bridge.changed.connect(self._say_if_out_of_date)
        context.calibration_data.changed.connect(self._say_if_out_of_date)

    def start(self, float_model: Model | None = None) -> None:
        """Test data that is not the calibration data gives the verdict."""
        now, data = self._context.bridge.snapshot, self._context.calibration_data
        if not now or self.jobs.is_busy:
            return
        if now.sample.is_all_random and not data.choice:
            self.jobs.say("A repair needs real samples: choose calibration data first.", "error")
            return
        has_tests = data.choice not in (None, now.choice) and len(now.dataset) > 1
        experiment, tests = data.experiment, now.dataset if has_tests else None
        float_model = float_model or self._context.parent_model
        if float_model and mismatch(now.model, float_model, experiment.subgraph):
            float_model = None
        options = replace(self.bar.options, float_model=float_model)
        self._stop = stop = Event()

        def work(progress: Progress) -> RepairResult:
            def unless_stopped(done: int, total: int) -> None:
                if stop.is_set():
                    raise CancelledError
                progress(done, total)

            on_attempt = partial(self._attempted.emit, stop)
            return run_repair(experiment, options, tests, unless_stopped, on_attempt)

        self.view.begin()
        self._set_shown(True)
        self.jobs.start("Repairing", work, self._finish)

    def unsaved_work(self) -> str | None:
        is_unsaved = self.result and self.result.kept and not self._is_taken
        return "a repaired model" if is_unsaved else None

    def save(self, then: Callable[[], object]) -> None:
        def saved() -> None:
            self._take()
            then()

        if result := self.result:
            write = partial(save_model, result.model)
            self._save("Save model", "Model", "_repaired.tflite", write, saved)

    def _add(self, run: Event, attempt: Attempt) -> None:
        if run is self._stop and self.jobs.is_busy:
            self.view.add(attempt)

    def _finish(self, result: RepairResult) -> None:
        self.result, self._is_taken = result, False
        self.view.show_result(result)
        self._set_shown(True)
        self.finished.emit()
        self._context.work_changed.emit()
        self._say_if_out_of_date()

    def _show_busy(self, is_busy: bool) -> None:
        for control in self.bar.controls:
            control.setEnabled(not is_busy)
        if not is_busy and self.result:  # a run that failed leaves the last result on show
            self.view.show_result(self.result)
        elif not is_busy:
            self._set_shown(False)

    def _set_shown(self, is_shown: bool) -> None:
        self.view.setVisible(is_shown)
        self.shown_changed.emit()

    def _say_if_out_of_date(self) -> None:
        if self.result and not self.jobs.is_busy:
            now = self._context.calibration_data.experiment
            if change := now.change_since(self.result.experiment):
                self.jobs.say(f"This repair is out of date: {change}.", "warning")
            elif self.jobs.label.text().startswith("This repair is out of date"):
                self.jobs.say("")

    def _open(self) -> None:
        if self.result:
            self._take()
            self._context.open_child(self.result.model, "repaired")

    def _take(self) -> None:
        self._is_taken = True
        self._context.work_changed.emit()

    def _debug(self, attempt: Attempt) -> None:
        model = self._context.bridge.model
        if model and (op := next(filter(model.has, attempt.ops), None)):
            self._context.go_to(op)

    def _save_report(self) -> None:
        if result := self.result:
            write = partial(save_report, result)
            self._save("Save report", "Page", "_repair.html", write, lambda: None)

    def _save(
        self,
        title: str,
        kind: str,
        ending: str,
        write: Callable[[Path], None],
        then: Callable[[], None],
    ) -> None:
        def start(path: Path) -> None:
            def done(_: None) -> None:
                self.jobs.say(f"Saved {path.name}.", "good")
                then()

            self.jobs.start("Saving", lambda _: write(path), done)

        assert self.result
        ask_where_to_save(self.jobs, self.result.experiment.model, title, kind, ending, start)
