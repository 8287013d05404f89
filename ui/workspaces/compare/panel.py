"""Compares the open model with another, with its source, with other kernels, or with a device."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtGui import QShowEvent

from opscope.engine.model import Model
from opscope.inspector.analyses.compare import Comparison, wording
from opscope.inspector.analyses.compare.debugging import change_since, name_of
from opscope.inspector.analyses.compare.findings import comparison_findings
from opscope.inspector.analyses.compare.records import save_csv, save_json
from opscope.inspector.checks.finding import Finding
from opscope.inspector.running.experiment import Experiment
from opscope.inspector.running.progress import Progress
from opscope.inspector.session.demos import twin_of
from opscope.ui.core.context import WindowContext
from opscope.ui.core.workspace import Panel
from opscope.ui.plots.canvas import load_matplotlib
from opscope.ui.widgets.buttons import icon_button, link_button, menu_button, push_button
from opscope.ui.widgets.files import ask_save_path
from opscope.ui.widgets.job_bar import JobBar
from opscope.ui.widgets.layout import Grow, bar, column, empty_page, pages
from opscope.ui.widgets.text import Hint, PlainLabel

from .results import Results
from .sources import Sources, Work

_HINT = (
    "Which op lost the accuracy? Choose the float or the quantized version under Model.\n"
    "Did the conversion change it? Choose its ONNX file or a PyTorch recording under Source.\n"
    "Why does the device give other numbers? Try a Backend, or its dumped tensors under Device."
)


class ComparePanel(Panel):
    def __init__(self, context: WindowContext) -> None:
        super().__init__(context)
        self._work: Work | None = None
        self._basis: Experiment | None = None  # the debugger's, when the results were made
        self._change = ""  # why they are out of date
        self.sources = Sources(self.bridge)
        self.job = JobBar(self.bridge)
        self.results = Results(context)
        self.again = icon_button(
            "restart", "Compare again, with the files and inputs as they are now"
        )
        self.export, self.export_menu = menu_button(
            "Export", "A report for a colleague, or the numbers"
        )
        self.hint = Hint()
        self.start_button = push_button("", "The same network at another precision", primary=True)
        self.inputs_button = link_button(
            "Choose inputs…", "Real data shows what random values cannot"
        )
        choice = PlainLabel("Against", role="muted"), self.sources, self.again
        top = bar(*choice, Grow(self.job), self.inputs_button, self.export)
        self._pages = pages(
            empty_page(self.hint, self.start_button, symbol="compare"), self.results
        )
        self._pages.setProperty("surface", True)
        column(top, Grow(self._pages), on=self, spacing=0)

        for title, suffix, save in (
            ("HTML report", "html", _save_report),
            ("CSV table", "csv", lambda comparison, path, _: save_csv(comparison, path)),
            ("JSON", "json", lambda comparison, path, _: save_json(comparison, path)),
        ):
            self.export_menu.addAction(f"{title}…", partial(self._export, title, suffix, save))
        self.sources.chosen.connect(self._start)
        self.again.clicked.connect(lambda: self._start(self._work))
        self.start_button.clicked.connect(
            lambda: self._compare_with_twin() if self._twin else self.sources.model.click()
        )
        self.inputs_button.clicked.connect(context.choose_inputs)
        context.parent_comparison_requested.connect(self._compare_with_twin)
        self.job.busy_changed.connect(self._refresh)
        self.bridge.model_changed.connect(self._start_afresh)
        self.bridge.changed.connect(self._refresh)
        self._refresh()

    def showEvent(self, event: QShowEvent) -> None:
        """For a demo, opening the panel starts the comparison."""
        self._refresh()
        if self._work is None and not self.context.parent_model:
            self._compare_with_twin()

    @property
    def _twin(self) -> Path | Model | None:
        """The obvious model to compare with: the parent, or a demo's other precision."""
        model = self.bridge.model
        demo = twin_of(model.source.path) if model and model.source else None
        return self.context.parent_model or demo

    def _name(self, model: Model) -> str:
        """A child that was made in the window has its parent's file, so it goes by what it is."""
        history = self.context.edits.history
        nouns = history.steps[0].changes if history else ()  # such as "repaired model"
        return nouns[0] if nouns else name_of(model)

    def _compare_with_twin(self) -> None:
        if twin := self._twin:
            self.sources.choose_model(twin)

    def _start_afresh(self) -> None:
        self.job.cancel()
        self.job.say("")
        self._work = self._basis = None
        self.results.clear()
        self._report([])
        if self.isVisible() and not self.context.parent_model:
            self._compare_with_twin()

    def _start(self, work: Work | None) -> None:
        snapshot = self.bridge.snapshot
        if not (work and snapshot):
            return
        name = self._name(snapshot.model)

        def compare(progress: Progress) -> Comparison:
            comparison = work(snapshot, name, progress)
            load_matplotlib()
            return comparison

        def show(comparison: Comparison) -> None:
            self._basis, self._change = snapshot.experiment, ""
            self.results.show_comparison(comparison, snapshot.dataset)
            self.job.say(wording.title(comparison))
            self._report(comparison_findings(comparison))
            self._refresh()

        self._work = work
        self.job.start("Comparing", compare, show)

    def _refresh(self) -> None:
        snapshot, comparison = self.bridge.snapshot, self.results.comparison
        is_busy, twin = self.job.is_busy, self._twin
        self.sources.setEnabled(snapshot is not None)
        self.again.setEnabled(self._work is not None and not is_busy)
        self.export.setEnabled(comparison is not None and not is_busy)
        self.inputs_button.setVisible(snapshot is not None and snapshot.sample.is_random)
        self.start_button.setVisible(snapshot is not None and not is_busy)
        self.start_button.setText(f"Compare with {twin.name if twin else 'another model…'}")
        idle = _HINT if snapshot else "Open a model to compare it."
        self.hint.setText("Running the reference and the subject…" if is_busy else idle)
        self._pages.setCurrentIndex(comparison is not None)
        if snapshot and comparison and self._basis and not is_busy:
            change = change_since(comparison, self._basis, snapshot.experiment)
            if change != self._change:
                self._change = change
                self._report([] if change else comparison_findings(comparison))
                stale = f"These results are out of date, since {change}: compare again."
                self.job.say(*(stale, "warning") if change else (wording.title(comparison),))

    def _report(self, findings: list[Finding]) -> None:
        self.context.report("compare", findings, self.results.open_finding)
        self.count_changed.emit(len(findings))

    def _export(
        self, title: str, suffix: str, save: Callable[[Comparison, Path, Progress], None]
    ) -> None:
        comparison = self.results.comparison
        assert comparison

        def write(path: Path) -> None:
            work = partial(save, comparison, path)
            self.job.start("Saving", work, lambda _: self.job.say(f"Saved {path}.", "good"))

        name = f"{Path(comparison.setup.model.name).stem}-comparison.{suffix}"
        ask_save_path(self, "Export the comparison", write, title, name)


def _save_report(comparison: Comparison, path: Path, progress: Progress) -> None:
    """The report is imported late, because it imports matplotlib, which is slow."""
    from opscope.inspector.analyses.compare.report import save_report

    save_report(comparison, path, progress)
