"""Check, and Save as. Nothing is saved before it has been checked."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from opscope.engine.words import plural
from opscope.inspector.analyses.folding import Verification, verify_folds
from opscope.inspector.running.experiment import Experiment
from opscope.inspector.running.progress import Progress
from opscope.ui.core.context import WindowContext
from opscope.ui.core.edits import ModelEdits
from opscope.ui.widgets.files import ask_save_path
from opscope.ui.widgets.text import set_role

from .view import FoldingView


def edits_summary(edits: ModelEdits) -> str:
    assert edits.history
    ends = (edits.history.steps[0], edits.history.current)
    before, after = (len(list(version.model.all_ops())) for version in ends)
    state = "not saved" if edits.unsaved_work() else "saved"
    ops = f": from {before:,} to {plural(after, 'op')}" if before != after else ""
    return f"{edits.changes}, {state}{ops}."


class Saver:
    def __init__(self, context: WindowContext, view: FoldingView) -> None:
        self._context, self._view = context, view
        self._saved: Path | None = None
        self._checked: Experiment | None = None  # what the verdict on show is about
        context.bridge.changed.connect(self._say_if_out_of_date)

    def ask_to_save(self, then: Callable[[], object] | None = None) -> None:
        """`then` is called once the model is saved."""
        source = (model := self._context.bridge.model) and model.source
        path = source.path if source and source.path else Path("model")
        suggestion = str(path.with_name(f"{path.stem}_folded.tflite"))
        save = partial(self.check, then=then)
        ask_save_path(self._view, "Save the folded model", save, "Models", suggestion)

    def check(self, path: Path | None = None, then: Callable[[], object] | None = None) -> None:
        """With a path, a model that passes is saved there."""
        context, view = self._context, self._view
        now, history = context.bridge.snapshot, context.edits.history
        assert now and history
        version = history.current

        def work(progress: Progress) -> Verification:
            check = verify_folds(
                version.baseline,
                version.model,
                now.dataset,
                signature=now.graph.index,
                runtime=now.runtime,
                progress=progress,
            )
            if path and check.passed:
                check.save(path)
            return check

        def show(check: Verification) -> None:
            outcome = ""
            if path and check.passed:
                history.mark_kept(version)
                outcome = f"Saved {path.name}."
            elif path:
                outcome = "Nothing was saved."
            role = "error" if not check.passed else "good" if check.whole else "warning"
            view.show_verdict(" ".join([outcome, check.summary, *check.notes]).strip(), role)
            view.jobs.say(edits_summary(context.edits))
            self._checked = now.experiment
            self._say_if_out_of_date()
            if path and check.passed:
                self._saved = path
                view.open_saved.show()
                context.work_changed.emit()
                if then:
                    then()

        view.show_verdict("")
        view.jobs.start("Checking", work, show)

    def open_saved(self) -> None:
        """This model goes back to before the folds, which makes it the parent of the saved one."""
        context, path = self._context, self._saved
        if path and (history := context.edits.history):
            baseline = history.current.baseline
            context.bridge.do(
                lambda debugger: debugger.set_model(baseline),
                lambda _: context.open_child(path, "folded"),
            )

    def _say_if_out_of_date(self) -> None:
        now, verdict = self._context.bridge.snapshot, self._view.verdict
        if self._checked and now and (change := now.experiment.change_since(self._checked)):
            self._checked = None
            if verdict.text():  # A change of model has cleared it already.
                verdict.setText(f"Out of date, since {change}. {verdict.text()}")
                set_role(verdict, "warning")
