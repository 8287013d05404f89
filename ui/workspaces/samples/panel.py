"""Runs every sample, alone or beside a related model, and leads from each into Debug."""

from dataclasses import replace

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QComboBox, QFrame

from opscope.inspector.analyses.samples import Rival, SampleRow, SampleTable, run_samples
from opscope.inspector.analyses.samples.recording import Timeline, timeline
from opscope.inspector.debugger import Debugger
from opscope.inspector.decoding.parts import Part
from opscope.inspector.running.progress import Progress
from opscope.ui.core.context import DEBUG, WindowContext
from opscope.ui.core.workspace import Panel
from opscope.ui.views.inputs.ranking_pane import RankingPane
from opscope.ui.views.results.decoding_button import DecodingButton
from opscope.ui.views.results.parts_list import show_source
from opscope.ui.widgets.buttons import icon_button, link_button, push_button
from opscope.ui.widgets.job_bar import JobBar
from opscope.ui.widgets.layout import Grow, bar, column, empty_page, pages, row
from opscope.ui.widgets.text import Hint, SelectableText, with_tooltip

from .results import SampleResults

_RANKING_WIDTH = 620
_HINT = (
    "Give the model pictures, sound or arrays, to see each input beside its result.\n"
    "With a folder for each class, you also get the accuracy and the samples that go wrong."
)


class SamplesPanel(Panel):
    def __init__(self, context: WindowContext) -> None:
        super().__init__(context)
        self._change = ""  # why the results are out of date
        self._sample = -1  # the debugger's, when it was last seen
        self._rivals: list[Rival | None] = [None]
        self.ranking: RankingPane | None = None
        self.job, self.results = JobBar(self.bridge), SampleResults(self.bridge)
        self.kind = DecodingButton(self.bridge)
        self.again = icon_button("restart", "Run all samples again")
        self.beside = with_tooltip(QComboBox(), "A model that this one was made from or into")
        self.beside.setAccessibleName("The other model")
        self.beside.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.beside.setMaximumWidth(380)
        self.inputs_button = push_button("Choose inputs…", primary=True)
        self.warning, self.warning_text = QFrame(), SelectableText()
        self.warning.setProperty("banner", "notice")
        self.remedy = link_button("")
        row(Grow(self.warning_text), self.remedy, on=self.warning, margins=(12, 6, 12, 6))
        self._pages = pages(
            empty_page(Hint(_HINT), self.inputs_button, symbol="samples"), self.results
        )
        top = bar(self.kind, self.beside, self.again, Grow(self.job))
        self._column = column(top, self.warning, Grow(self._pages), on=self, spacing=0)

        self.again.clicked.connect(self.start)
        self.beside.activated.connect(self.start)
        self.inputs_button.clicked.connect(context.choose_inputs)
        self.remedy.clicked.connect(self._apply_remedy)
        self.results.opened.connect(self._step)
        self.results.gallery.clicked.connect(self._hand_to_debugger)
        self.job.busy_changed.connect(self._refresh)
        self.bridge.changed.connect(self._refresh)
        self._refresh()

    @property
    def is_settled(self) -> bool:
        return self.results.gallery.thumbnails.is_idle

    def showEvent(self, event: QShowEvent) -> None:
        self._list_rivals()
        self._refresh()

    def start(self) -> None:
        if not (snapshot := self.bridge.snapshot):
            return
        experiment, rival = snapshot.experiment, self._rivals[max(self.beside.currentIndex(), 0)]

        def work(progress: Progress) -> tuple[SampleTable, Timeline | None]:
            labels = snapshot.choice.stated_labels(experiment.model, experiment.subgraph)
            table = run_samples(experiment, labels, rival, progress)
            return table, timeline(table)

        self._show(SampleTable.pending(experiment), None)
        self.job.start("Running", work, lambda made: self._show(*made))

    def _show(self, table: SampleTable, recording: Timeline | None) -> None:
        self._change, is_first = "", self.results.table is None
        self._close_ranking()
        self.results.show_table(table, recording)
        self.kind.show_kind(table.kind, table.how)
        if table.has_run:
            self.job.say(table.summary, "")
            with_tooltip(self.job.label, "\n".join([table.summary, *table.skipped[:10]]))
        self._refresh()
        if is_first and self.isVisible():
            self.results.setFocus()

    def _refresh(self) -> None:
        snapshot, table = self.bridge.snapshot, self.results.table
        if snapshot is None:
            return
        if snapshot.sample_index != self._sample:
            self._sample = snapshot.sample_index
            self.results.follow_debugger(self._sample)
        self._change = table.change_since(snapshot.experiment) if table else ""
        self._pages.setCurrentIndex(table is not None)
        self.setFocusProxy(self.results if table else self.inputs_button)
        # Results for other samples, or in another reading, are of no use to keep.
        is_unwanted = table is None or table.experiment.dataset is not snapshot.dataset
        if self.isVisible() and is_unwanted and not snapshot.sample.is_all_random:
            self.start()
            return
        finding = table.near_chance if table and table.has_run else None
        if self._change:
            self._warn(f"These results are out of date, since {self._change}.", "Run again")
        elif table and finding:
            remedy = "Try preprocessing" if table.has_pictures else "Change inputs…"
            self._warn(f"{finding.problem} {finding.advice}", remedy)
        else:
            self.warning.hide()

    def _warn(self, text: str, remedy: str) -> None:
        self.warning_text.setText(text)
        self.remedy.setText(remedy)
        self.warning.show()

    def _apply_remedy(self) -> None:
        snapshot, table = self.bridge.snapshot, self.results.table
        if self._change:
            self.start()
        elif snapshot and table and table.has_pictures:
            self._close_ranking()
            self.ranking = RankingPane(self.bridge, snapshot, lambda: snapshot.choice)
            self.ranking.setContentsMargins(0, 8, 0, 0)
            self.ranking.setMaximumWidth(_RANKING_WIDTH)
            self.ranking.adopt_button.clicked.connect(self._adopt)
            self.ranking.table.opened.connect(self._adopt)
            self._column.insertWidget(2, self.ranking)
            self.ranking.try_button.click()
        else:
            self.context.choose_inputs.emit()

    def _adopt(self) -> None:
        if trial := self.ranking and self.ranking.table.current_row:
            chosen = trial.preprocessing
            self.bridge.do(lambda d: d.start_on(replace(d.choice, preprocessing=chosen)))

    def _close_ranking(self) -> None:
        if self.ranking:
            self.ranking.clear()
            self.ranking.hide()
            self.ranking = None

    def _list_rivals(self) -> None:
        chosen, parent = self._rivals[max(self.beside.currentIndex(), 0)], self.context.parent_model
        children = (Rival(model, is_reference=False) for model in self.context.child_models())
        self._rivals = [None, *([Rival(parent)] if parent else []), *children]
        self.beside.clear()
        for rival in self._rivals:
            relation = "parent" if rival and rival.is_reference else "child"
            self.beside.addItem(f"Beside {rival.model.name} ({relation})" if rival else "Alone")
        first_choice = chosen if self.results.table else self._rivals[bool(parent)]
        self.beside.setCurrentIndex(
            self._rivals.index(first_choice) if first_choice in self._rivals else 0
        )
        self.beside.setVisible(len(self._rivals) > 1)

    def _hand_to_debugger(self) -> None:
        """The tile that was clicked becomes the sample of every workspace."""
        table, sample = self.results.table, self.results.gallery.current_row

        def select(debugger: Debugger) -> None:
            is_listed = table and table.experiment.dataset is debugger.dataset
            if is_listed and sample and sample.number != debugger.sample_index:
                debugger.select_sample(sample.number)

        self.bridge.do(select)

    def _step(self, sample: SampleRow, part: Part | None) -> None:
        snapshot, table = self.bridge.snapshot, self.results.table
        if not (snapshot and table):
            return
        if table.experiment.dataset.names != snapshot.dataset.names:
            self.context.notice.emit("The debugger has other inputs now, without this sample.")
        elif part and part.source and snapshot.model.has(part.source.tensor):
            show_source(self.context, part, sample.number)
        else:

            def begin(debugger: Debugger) -> None:
                if debugger.sample_index != sample.number:
                    debugger.select_sample(sample.number)
                debugger.resume()

            self.bridge.do(begin, lambda _: self.context.workspace_requested.emit(DEBUG))
