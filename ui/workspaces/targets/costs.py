"""What the model costs on the chosen target: the figures, the budgets, and where memory goes."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QScrollArea, QSizePolicy, QTabWidget

from opscope.inspector.analyses.targets import TargetReport, wording
from opscope.ui.core.context import WindowContext
from opscope.ui.core.theme import theme
from opscope.ui.plots.canvas import Plot, load_matplotlib
from opscope.ui.views.memory.panel import MemoryPanel
from opscope.ui.widgets.layout import Grow, column, holder
from opscope.ui.widgets.rows import RowsView
from opscope.ui.widgets.text import ElidedLabel, SelectableText, set_role

from .arena_map import ArenaMap
from .budgets import Budgets

_LEAST_TABS_HEIGHT = 190  # With less room, the whole column scrolls.


class CostsPage(QScrollArea):
    def __init__(self, context: WindowContext) -> None:
        super().__init__(widgetResizable=True)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._bridge = context.bridge
        self.figures, self.verdict = SelectableText(), SelectableText()
        self.notes, self.budgets = SelectableText(role="caption"), Budgets()
        self.arena = ArenaMap()
        self.block = ElidedLabel(role="caption")
        self.block.setContentsMargins(10, 0, 10, 4)
        tensor, type, _, _, size = wording.CROSSING_COLUMNS
        self.crossings = RowsView(
            (tensor, replace(type, width=140, colour=lambda _: "muted"), replace(size, width=76)),
            leads_to_debug=True,
        )
        self._most_cycles = 1
        op, name, _, cycles, _ = wording.OP_COLUMNS
        cycles = replace(cycles, width=130, share=lambda entry: entry.cycles / self._most_cycles)
        self.cycles = RowsView((replace(op, width=46), name, cycles), leads_to_debug=True)
        self.live = MemoryPanel(context)
        self.tabs = QTabWidget()
        self.tabs.addTab(holder(column(Grow(self.arena), self.block, spacing=0)), "Arena")
        self.tabs.addTab(self.cycles, "Estimated cycles")
        self.tabs.addTab(self.crossings, "Crossings")
        self.tabs.addTab(self.live, "Live memory")
        self.tabs.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.tabs.setMinimumHeight(_LEAST_TABS_HEIGHT)
        parts = self.figures, self.notes, self.budgets, self.verdict
        summary = holder(column(*parts, margins=(10, 8, 10, 6), spacing=5), surface=True)
        self.setWidget(holder(column(summary, Grow(self.tabs), spacing=0), surface=True))

        self.arena.picked.connect(context.reveal)
        self.arena.opened.connect(context.go_to)
        self.cycles.chosen.connect(lambda entry: context.reveal(entry.op.id))
        self.cycles.opened.connect(lambda entry: context.go_to(entry.op.id))
        self.crossings.chosen.connect(lambda crossing: context.reveal(crossing.tensor.id))
        self.crossings.opened.connect(lambda crossing: context.go_to(crossing.tensor.id))
        context.bridge.tensor_changed.connect(self._follow_selection)
        context.bridge.start_job(lambda _: load_matplotlib(), self._prepare_plots)

    def show_report(self, report: TargetReport | None) -> None:
        """The tab that says most about this target comes to the front."""
        self.figures.show_text("\n".join(wording.figures(report)) if report else "")
        self.notes.show_text(" ".join(report.notes) if report else "")
        arena, crossings = (report.arena, report.crossings) if report else (None, ())
        self.arena.show_arena(arena)
        self.crossings.set_rows(sorted(crossings, key=lambda crossing: -crossing.nbytes))
        timed = [entry for entry in report.ops if entry.cycles] if report else []
        self._most_cycles = max((entry.cycles or 0 for entry in timed), default=1)
        self.cycles.set_rows(sorted(timed, key=lambda entry: -(entry.cycles or 0)))
        applies = arena is not None, bool(timed), bool(crossings), True
        for at, is_shown in enumerate(applies):
            self.tabs.setTabVisible(at, is_shown)
        self.tabs.setCurrentIndex(applies.index(True))
        self._follow_selection()

    def show_verdict(self, report: TargetReport | None) -> None:
        text, role = self.budgets.verdict(report) if report and report.runs else ("", "")
        self.verdict.show_text(text)
        set_role(self.verdict, role)

    def _prepare_plots(self, _: None) -> None:
        for plot in (self.arena, self.live.plot):
            self._bridge.after_pause(partial(_prepare, plot))

    def _follow_selection(self) -> None:
        self.arena.mark(self._bridge.tensor)
        hint = "Click a tensor to select it, and twice to step to it."
        block = self.arena.selected
        self.block.setText(wording.block_sentence(block) if block else hint)


def _prepare(plot: Plot) -> None:
    plot.prepare(theme())
