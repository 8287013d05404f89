"""Likely faults, each a click from its place."""

from collections.abc import Callable
from itertools import chain

from PySide6.QtWidgets import QCheckBox

from opscope.inspector.analyses.findings import LiveChecker, LiveFindings
from opscope.inspector.checks.finding import Finding, marks_of, tally
from opscope.inspector.debugger import Debugger, Snapshot
from opscope.inspector.graph.annotation import badge_annotation
from opscope.inspector.graph.diagram import Spot
from opscope.inspector.text.columns import Column, Icon
from opscope.ui.core.context import WindowContext
from opscope.ui.core.workspace import Panel
from opscope.ui.widgets.buttons import push_button
from opscope.ui.widgets.layout import Grow, bar, column, empty_page, pages, splitter
from opscope.ui.widgets.rows import RowsView
from opscope.ui.widgets.text import ElidedLabel, Hint, PlainLabel, set_role

from .details import FindingDetails

_PORTION_SECONDS = 0.008  # the longest that a step waits, apart from one op's check
_LOOKS_FOR = (
    "NaN, wrong preprocessing, heavy clipping, constant outputs, crushed concatenations, "
    "bad scales, wrong sizes and ops that cannot run would be listed here."
)


def _severity_icon(finding: Finding) -> Icon:
    return ("error", "danger") if finding.severity == "error" else ("warning", "warning")


_COLUMNS = (
    Column("Finding", lambda f: f.title, width=220, icon=_severity_icon, help="Errors come first"),
    Column("Place", lambda f: f.where, width=190, help="Click a row to go there"),
    Column("What is wrong", lambda f: f.problem, colour=lambda _: "muted"),
)


class FindingsPanel(Panel):
    def __init__(self, context: WindowContext) -> None:
        super().__init__(context)
        self.findings: list[Finding] = []
        self._checker = LiveChecker(fp16=False)
        self._asked_about: object = None
        self._checked: list[Finding] | None = None  # None until the model has been checked
        self.summary, self.scope = PlainLabel(), ElidedLabel(role="muted")
        self.fp16 = QCheckBox("Check fp16")
        self.fp16.setToolTip("Also find values that float16 cannot hold, as on a GPU or an NPU")
        self.table = RowsView(_COLUMNS, key=lambda finding: finding.key, leads_to_debug=True)
        self.details = FindingDetails(context.remedies)
        self.hint = Hint("Open a model to see its likely faults.")
        self.run_button = push_button(
            "Run and check", "Continue the run, and check the values of every op"
        )
        self.inputs_button = push_button(
            "Choose inputs…", "A real input shows faults that random values cannot"
        )
        empty = empty_page(self.hint, self.run_button, self.inputs_button)
        self._pages = pages(empty, splitter(self.table, self.details, [6000, 4000]))
        top = bar(self.summary, Grow(self.scope), self.fp16, spacing=10, height=34)
        column(top, Grow(self._pages), on=self, spacing=0)
        self.run_button.hide()
        self.inputs_button.hide()

        self.fp16.toggled.connect(self._start_afresh)
        self.table.chosen.connect(self.details.show_finding)
        for signal in (self.table.chosen, self.table.clicked):
            signal.connect(lambda: self._go_to_current(context.reveal))
        for signal in (self.table.opened, self.details.show_button.clicked):
            signal.connect(self._debug_current)
        self.inputs_button.clicked.connect(context.choose_inputs)
        self.run_button.clicked.connect(lambda: self.bridge.do(Debugger.resume))
        self.bridge.model_changed.connect(self._on_model)
        self.bridge.changed.connect(self._on_change)
        context.findings_changed.connect(self._gather)
        self._start_afresh()

    def _on_model(self) -> None:
        self._checked = None
        self._list([])
        self.summary.clear()
        self.scope.clear()
        self.hint.setText("Checking the model…")
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._checker, self._asked_about = LiveChecker(fp16=self.fp16.isChecked()), None
        if self.bridge.snapshot:
            self._on_change(self.bridge.snapshot)

    def _on_change(self, snapshot: Snapshot) -> None:
        self.run_button.setVisible(not (snapshot.finished or snapshot.moving))
        self.inputs_button.setVisible(snapshot.sample.is_random)
        frontier = None if snapshot.moving else (len(snapshot.events), snapshot.error)
        if self._asked_about != (snapshot.run_number, frontier):
            self._asked_about = snapshot.run_number, frontier
            if snapshot.stop.kind == "step":  # A check may run the op again.
                self.bridge.after_pause(self._ask)
            else:
                self._ask()

    def _ask(self) -> None:
        checker = self._checker
        self.bridge.ask(
            self,
            lambda debugger: checker.advance(debugger, _PORTION_SECONDS),
            self._show,
            self.scope.setText,
        )

    def _show(self, report: LiveFindings) -> None:
        self._checked = report.findings
        self.scope.setText(report.scope)
        self.hint.setText(_LOOKS_FOR)
        self._gather()
        if report.is_behind:
            self._ask()

    def _gather(self) -> None:
        """Lists the checker's findings together with those of the other workspaces."""
        if self._checked is None:
            return
        reported = chain.from_iterable(self.context.reported.values())
        findings = sorted([*self._checked, *reported], key=lambda found: found.severity != "error")
        self.summary.setText(tally(findings) if findings else "No findings")
        set_role(self.summary, findings[0].severity if findings else "good")
        if findings != self.findings:
            self._list(findings)

    def _list(self, findings: list[Finding]) -> None:
        self.findings = findings
        self.table.set_rows(findings)
        if findings:
            if self.table.current_row is None:
                self.table.select_key(findings[0].key)
            self.details.show_finding(self.table.current_row)
        self._pages.setCurrentIndex(bool(findings))
        self.context.annotate(badge_annotation("Findings", marks_of(findings)))
        self.count_changed.emit(len(findings))

    def _debug_current(self) -> None:
        finding: Finding | None = self.table.current_row
        if finding and finding.target and finding not in (self._checked or ()):
            self.context.open_reported(finding)
        else:
            self._go_to_current(self.context.debug)

    def _go_to_current(self, show: Callable[[Spot], None]) -> None:
        finding: Finding | None = self.table.current_row
        if finding is None or (target := finding.target) is None:
            return
        if (event := finding.event) is None:
            show(target)
        else:  # Going to the event finds the right iteration of a loop.
            self.bridge.do(lambda d: d.go_to(event), lambda _: show(target))
