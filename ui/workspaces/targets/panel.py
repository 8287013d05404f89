"""The targets side by side, and for one of them its ops, the graph and its costs."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QApplication, QComboBox, QSplitter

from opscope.inspector.analyses.targets import (
    TargetReport,
    annotations,
    check_target,
    ethos,
    firmware,
    micro,
    wording,
)
from opscope.inspector.analyses.targets.memory_plan import MemoryPlan, plan_memory
from opscope.inspector.running.progress import Progress
from opscope.ui.core.context import WindowContext
from opscope.ui.core.workspace import GraphSlot, Panel
from opscope.ui.widgets.buttons import menu_button, push_button
from opscope.ui.widgets.files import ask_save_path
from opscope.ui.widgets.job_bar import JobBar
from opscope.ui.widgets.layout import Grow, bar, column
from opscope.ui.widgets.text import ElidedLabel, set_role, with_tooltip

from .cards import Cards
from .checks import Checks
from .costs import CostsPage
from .placements import Placements

_WIDTHS = (370, 450, 394)
_MOST_BYTES_UNASKED = 32 * 2**20  # Compiling a larger model for every target takes minutes.


class TargetsPanel(Panel):
    """It asks the targets only once it is on show."""

    def __init__(self, context: WindowContext) -> None:
        super().__init__(context)
        self.checks, self.jobs = Checks(self.bridge), JobBar(self.bridge)
        self._shown: object = ()  # the answer on show
        self._has_asked = False
        self._colors_outside: str | None = None  # what coloured the graph in other workspaces
        self.cards, self.headline = Cards(), ElidedLabel()
        self.sizes = with_tooltip(QComboBox(), "The NPU's multiply-accumulates a cycle")
        self.sizes.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.plan = push_button("Plan the memory", "Make a copy of the model with a smaller arena")
        self.export, self.export_menu = menu_button("Export", "What the firmware needs")
        self.export_menu.addAction("The model as a C array…", self.export_c_array)
        self.export_menu.addAction("The op resolver's lines…", self.export_resolver)
        self.export_menu.addAction("Copy the op resolver's lines", self._copy_resolver)
        self.placements, self.graph_slot = Placements(context), GraphSlot()
        self.costs = CostsPage(context)
        body = QSplitter(childrenCollapsible=False)
        for part in (self.placements, self.graph_slot, self.costs):
            body.addWidget(part)
        body.setStretchFactor(1, 1)
        body.setSizes(_WIDTHS)
        controls = Grow(self.checks.jobs, 2), self.sizes, self.plan, self.export
        top = bar(Grow(self.headline, 3), *controls, height=38)
        self._work_bar = bar(Grow(self.jobs))
        self._work_bar.hide()
        column(self.cards, top, self._work_bar, Grow(body), on=self, spacing=0)
        self.setFocusProxy(self.cards.current)

        self.cards.chosen.connect(self._choose)
        self.sizes.textActivated.connect(self._choose_size)
        self.plan.clicked.connect(self.plan_memory)
        self.checks.changed.connect(self._refresh)
        self.checks.jobs.busy_changed.connect(self._refresh)
        self.jobs.busy_changed.connect(self._work_bar.show)
        self.costs.budgets.changed.connect(self._refresh)
        self.bridge.model_changed.connect(self._forget)
        self._refresh()

    @property
    def target(self) -> str:
        return self.cards.current.text()

    @property
    def report(self) -> TargetReport | None:
        answer = self.checks.answers.get(self.target)
        return answer if isinstance(answer, TargetReport) else None

    def showEvent(self, event: QShowEvent) -> None:
        if self.context.colored_by != annotations.PLACEMENT:
            self._colors_outside = self.context.colored_by
        if annotations.PLACEMENT in self.context.annotations:
            self.context.color_by(annotations.PLACEMENT)
            self._reveal_chosen_op()
        self._ask_all()

    def hideEvent(self, event: QHideEvent) -> None:
        if self.context.colored_by == annotations.PLACEMENT:
            self.context.color_by(self._colors_outside)

    def layout_settings(self) -> dict[str, str]:
        budgets = self.costs.budgets
        return {"target": self.target, "ram": budgets.ram.text(), "flash": budgets.flash.text()}

    def set_layout(self, stored: Mapping[str, str]) -> None:
        self.costs.budgets.ram.setText(stored.get("ram", ""))
        self.costs.budgets.flash.setText(stored.get("flash", ""))
        target = stored.get("target", micro.NAME)
        for card in self.cards.all:
            if target in (card.text(), *ethos.sizes_of(card.text())):
                card.setText(target)
                card.setChecked(True)
        self._refresh()

    # Checking

    def _ask_all(self) -> None:
        if not self._has_asked and self.isVisible() and (model := self.bridge.model):
            self._has_asked = True
            if not (model.source and model.source.size > _MOST_BYTES_UNASKED):
                self.checks.ask([self.target, *(card.text() for card in self.cards.all)])

    def _forget(self) -> None:
        self._has_asked = False
        self.jobs.cancel()
        self._work_bar.hide()
        self.checks.forget()
        self._ask_all()

    def _choose(self) -> None:
        self._work_bar.setVisible(self.jobs.is_busy)
        self.checks.ask([self.target])

    def _choose_size(self, target: str) -> None:
        self.cards.current.setText(target)
        self._choose()

    def _refresh(self) -> None:
        checks, report, budgets = self.checks, self.report, self.costs.budgets
        for card in self.cards.all:
            answer = checks.answers.get(card.text())
            is_over = isinstance(answer, TargetReport) and budgets.is_exceeded_by(answer)
            is_waiting = checks.is_waiting_for(card.text())
            card.show_answer(answer, is_waiting=is_waiting, is_over_budget=is_over)
        checks.jobs.setVisible(checks.jobs.is_busy or bool(checks.jobs.label.text()))
        self.costs.show_verdict(report)
        answer = checks.answers.get(self.target)
        if (shown := (self.target, answer or self.cards.current.lines[0])) != self._shown:
            self._shown = shown
            self._show_answer(wording.headline(report) if report else str(shown[1]))

    def _show_answer(self, headline: str) -> None:
        report, sizes = self.report, ethos.sizes_of(self.target)
        self.setFocusProxy(self.cards.current)
        self.headline.setText(headline)
        set_role(self.headline, "muted" if not report else "" if report.runs else "error")
        self.sizes.clear()
        self.sizes.addItems(sizes)
        self.sizes.setCurrentText(self.target)
        self.sizes.setVisible(bool(sizes))
        for button in (self.plan, self.export):
            button.setVisible(self.target == micro.NAME)
        self.plan.setEnabled(bool(report and report.arena and report.runs))
        self.export.setEnabled(report is not None)
        self.placements.show_report(report, headline)
        self.costs.show_report(report)
        self._annotate()

    def _annotate(self) -> None:
        context, report = self.context, self.report
        context.withdraw_annotation(annotations.CYCLES)
        if report is None:
            context.withdraw_annotation(annotations.PLACEMENT)
            return
        context.annotate(annotations.placement(report), show=self.isVisible())
        if report.cycles:
            context.annotate(annotations.cycles(report))
        self._reveal_chosen_op()

    def _reveal_chosen_op(self) -> None:
        if self.isVisible() and (entry := self.placements.table.current_row):
            self.context.reveal_requested.emit(entry.op.id)

    # For the firmware

    def plan_memory(self) -> None:
        def adopt(plan: MemoryPlan) -> None:
            self.jobs.say(str(plan), "")
            if sum(plan.after) < sum(plan.before):
                self.context.open_child(
                    plan.model, "memory-planned", workspace="targets", note=str(plan)
                )

        if now := self.bridge.snapshot:
            work = partial(plan_memory, now.model, now.runtime.limits)
            self.jobs.start("Planning the memory", work, adopt)

    def export_c_array(self) -> None:
        self._export("Save the model as a C array", "C headers", ".h", firmware.save_c_array)

    def export_resolver(self) -> None:
        self._export("Save the op resolver's lines", "C++", "_ops.inc", firmware.save_resolver)

    def _copy_resolver(self) -> None:
        if report := self.report:
            QApplication.clipboard().setText("\n".join(firmware.resolver_lines(report)) + "\n")
            self.context.notice.emit("Copied the op resolver's lines.")

    def _export(
        self, title: str, kind: str, ending: str, save: Callable[[TargetReport, Path], None]
    ) -> None:
        if not (now := self.bridge.snapshot):
            return

        def write(path: Path, progress: Progress) -> str:
            """A command can ask for this before TFLite Micro has answered."""
            limits = now.runtime.limits
            report = check_target(now.model, micro.NAME, limits=limits, progress=progress)
            save(report, path)
            return f"Saved {path}." + ("" if report.runs else f" {wording.headline(report)}")

        def start(path: Path) -> None:
            self.jobs.start("Saving", partial(write, path), partial(self.jobs.say, role=""))

        ask_save_path(self, title, start, kind, Path(now.model.name).stem + ending)
