"""Opening, saving, exporting and quantizing, and the dialogs that they take."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from PySide6.QtWidgets import QMenu

from opscope.engine.errors import OpscopeError
from opscope.engine.model import Model
from opscope.inspector.analyses.calibration import Calibration, quantize, save_calibration
from opscope.inspector.analyses.calibration.outcome import QuantizationResult
from opscope.inspector.analyses.calibration.plan import QuantizationPlan
from opscope.inspector.analyses.calibration.quantizer import check_quantizable
from opscope.inspector.analyses.calibration.ranges_file import write_ranges
from opscope.inspector.analyses.calibration.report import write_report
from opscope.inspector.analyses.calibration.saved import SUFFIX
from opscope.ui.widgets.banner import Banner
from opscope.ui.widgets.files import ask_file, ask_save_path
from opscope.ui.widgets.job_bar import JobBar
from opscope.ui.widgets.questions import ask_what_to_do

from .session import CalibrationState


class _Format(NamedTuple):
    title: str
    kind: str
    ending: str
    write: Callable[[Calibration, Path], None]


_WHOLE = _Format("Save calibration", "Calibration", SUFFIX, save_calibration)
# These leave out types and float ops, so they do not count as saving the user's choices.
_EXPORTS = (
    _Format("Export ranges as JSON", "Ranges", "_ranges.json", write_ranges),
    _Format("Export table as CSV", "Table", "_ranges.csv", write_report),
)


def ask_where_to_save(
    jobs: JobBar, model: Model, title: str, kind: str, ending: str, then: Callable[[Path], None]
) -> None:
    """Suggests the model's name with this ending, and refuses the model's own file."""

    def unless_the_model(path: Path) -> None:
        if model.source and model.source.path and model.source.path.resolve() == path.resolve():
            jobs.say(f"{path.name} is the open model; choose another name.", "error")
        else:
            then(path)

    ask_save_path(jobs, title, unless_the_model, kind, Path(model.name).stem + ending)


class FileActions:
    def __init__(self, session: CalibrationState, banner: Banner, menu: QMenu) -> None:
        self._session, self._jobs, self._banner = session, session.jobs, banner
        self.outcome: QuantizationResult | None = None
        self._quantized: Calibration | None = None
        menu.addAction("Open calibration or ranges…", self.open)
        menu.addAction("Merge a saved calibration…", lambda: self.open(merge=True))
        menu.addAction("Add the present inputs", lambda: session.collect(add=True))
        menu.addSeparator()
        for format in (_WHOLE, *_EXPORTS):
            menu.addAction(f"{format.title}…", partial(self.save, format))

    @property
    def is_shipped(self) -> bool:
        """Whether `outcome` was quantized with the current ranges."""
        return self.outcome is not None and self._quantized is self._session.calibration

    def open(self, *, merge: bool = False) -> None:
        then = partial(self._session.load, merge=merge)
        ask_file(self._jobs, "Open calibration", then, f"Calibrations (*{SUFFIX} *.json)")

    def save(self, format: _Format = _WHOLE, *, then: Callable[[], object] = lambda: None) -> None:
        self._ask(format.title, format.kind, format.ending, partial(self._write, format, then))

    def quantize(self) -> None:
        if calibration := self._session.calibration:
            try:
                check_quantizable(calibration.model)
                QuantizationPlan(calibration).check()
            except OpscopeError as error:
                self._session.refuse(str(error))
            else:
                ending = f"_{calibration.settings.type}.tflite"
                self._ask("Quantize", "Model", ending, self.quantize_to)

    def quantize_to(self, path: Path) -> None:
        if not (history := self._session.history):
            return
        calibration, runtime = history.current, self._session.test_experiment.runtime

        def done(outcome: QuantizationResult) -> None:
            history.mark_kept(calibration)
            self._banner.hide()
            self.outcome, self._quantized = outcome, calibration
            if outcome.overrides or outcome.notes:
                self._session.tab_wanted.emit("Notes")
            words, role, check = str(outcome), "good", outcome.check
            if check and check.is_good:
                words += f" {check.verdict}"
            elif check:
                words, role = f"{words} It has not passed the check against float.", "warning"
                self._banner.post(check.verdict)
            self._say_written(calibration, words, role)

        work = partial(quantize, calibration, path, runtime=runtime)
        self._jobs.start("Quantizing", lambda progress: work(progress=progress), done)

    def _write(self, format: _Format, then: Callable[[], object], path: Path) -> None:
        if not (history := self._session.history):
            return
        calibration = history.current

        def done(_: None) -> None:
            if format is _WHOLE:
                history.mark_kept(calibration)
            self._say_written(calibration, f"Saved {path.name}.")
            then()

        self._jobs.start("Saving", lambda _: format.write(calibration, path), done)

    def _say_written(self, calibration: Calibration, words: str, role: str = "good") -> None:
        self._session.changed.emit()
        if change := self._session.change_since(calibration):
            self._jobs.say(f"{words} Its ranges are out of date: {change}.", "warning")
        else:
            self._jobs.say(words, role)

    def _ask(self, title: str, kind: str, ending: str, then: Callable[[Path], None]) -> None:
        if not (calibration := self._session.calibration):
            return
        ask = partial(ask_where_to_save, self._jobs, calibration.model, title, kind, ending, then)
        if ending != SUFFIX and (change := self._session.change_since(calibration)):
            question = f"These ranges are out of date: {change} since they were collected."
            again = self._session.collect
            ask_what_to_do(
                self._jobs, title, question, {"Calibrate again": again, "Use them anyway": ask}
            )
        else:
            ask()
