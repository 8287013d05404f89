"""The dialog that saves ops as a model, with their golden vectors."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QDialog, QPushButton, QWidget

from opscope.engine.errors import InputError, OpscopeError
from opscope.inspector.analyses.extract import GoldenVectors
from opscope.inspector.analyses.extract.capture import Capture, capture, describe_range
from opscope.inspector.running.progress import Progress
from opscope.ui.core.context import WindowContext
from opscope.ui.widgets.job_bar import JobBar
from opscope.ui.widgets.layout import STRETCH, Grow, column, row
from opscope.ui.widgets.text import PlainLabel, SelectableText, set_role

from .form import ExtractForm

_PURPOSE = (
    "Save ops as a model of their own, with the values that they read and wrote. "
    "Quantized ops bring their accumulators, multipliers and shifts."
)
_VERDICT_ROLES = {"identical": "good", "rounding": "good"}


class ExtractDialog(QDialog):
    def __init__(self, context: WindowContext, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.setWindowTitle("Extract golden vectors")
        self._context, self._bridge = context, context.bridge
        self._is_closed = False  # A capture that arrives after that is dropped.
        self.form = ExtractForm(self._bridge.snapshot, self._bridge.op)
        self.status, self.notes = SelectableText(), SelectableText(role="muted")
        self.job = JobBar(self._bridge)
        self.close_button = QPushButton("Close", autoDefault=False)
        self.extract_button = QPushButton("Extract", default=True)
        self.extract_button.setProperty("primary", True)
        self.extract_button.setToolTip("Run as far as needed, save the files and check them")
        title = PlainLabel("Golden vectors", role="title")
        purpose = PlainLabel(_PURPOSE, role="muted", wrap=True)
        buttons = row(Grow(self.job), self.close_button, self.extract_button)
        parts = title, purpose, self.form, self.status, self.notes, STRETCH, buttons
        column(*parts, on=self, margins=(20, 16, 20, 14), spacing=10)
        self.resize(600, 430)

        self.form.changed.connect(self._review)
        self.job.busy_changed.connect(self._set_busy)
        self.close_button.clicked.connect(self.reject)
        self.extract_button.clicked.connect(self._capture)
        self._bridge.model_changed.connect(self.reject)
        self._review()

    def done(self, result: int) -> None:
        self._is_closed = True
        self.job.cancel()
        self._context.set_highlight(frozenset())
        super().done(result)

    def _review(self) -> None:
        try:
            ops = self.form.ops()
            self._context.set_highlight({op.id for op in ops})
            self.form.folder()
        except InputError as error:
            self._say(str(error), "warning")
            self.extract_button.setEnabled(False)
        else:
            self._say(f"Ready to save {describe_range(ops)}.", "muted")
            self.extract_button.setEnabled(True)

    def _say(self, text: str, role: str, notes: tuple[str, ...] = ()) -> None:
        self.status.setText(text)
        set_role(self.status, role)
        self.notes.setText("\n".join(notes))

    def _set_busy(self, busy: bool) -> None:
        self.form.setEnabled(not busy)
        self.extract_button.setEnabled(not busy)

    def _capture(self) -> None:
        ops = self.form.ops()
        self._set_busy(True)
        self._say("Running the ops…", "muted")

        def captured(taken: Capture) -> None:
            if not self._is_closed:
                self._save(taken)

        def failed(reason: str) -> None:
            if not self._is_closed:
                self._set_busy(False)
                self._say(reason, "error")

        self._bridge.do(lambda debugger: capture(debugger, ops[0], ops[-1]), captured, failed)

    def _save(self, taken: Capture) -> None:
        folder, formats, name = self.form.folder(), self.form.formats(), self.form.name.text()

        def work(progress: Progress) -> GoldenVectors | str:
            try:
                golden = GoldenVectors(taken, progress)
                golden.save(folder, formats, name=name, progress=progress)
            except OpscopeError as error:  # The message is too long for the job bar's single line.
                return str(error)
            return golden

        self._say("", "muted")
        self.job.start("Saving", work, partial(self._report, taken, folder))

    def _report(self, taken: Capture, folder: Path, result: GoldenVectors | str) -> None:
        if isinstance(result, str):
            self._say(result, "error")
            return
        saved, verdict = f"Saved {taken.title} in {folder}.", result.verdict
        role = _VERDICT_ROLES.get(verdict.kind, "warning")
        self._say(f"{saved}\n{verdict.message}", role, result.notes)
        self._context.notice.emit(saved)
