"""The model at a glance: its figures, its inputs and outputs, its cost, and its findings."""

from PySide6.QtGui import QShowEvent

from opscope.ui.core.context import WindowContext
from opscope.ui.core.workspace import Panel
from opscope.ui.views.findings.panel import FindingsPanel
from opscope.ui.widgets.layout import Grow, column, splitter

from .facts import Facts, gather_facts
from .figures import Figures
from .tables import Interface, Makeup


class OverviewPanel(Panel):
    """Only the findings are kept up to date while it is hidden."""

    def __init__(self, context: WindowContext) -> None:
        super().__init__(context)
        self._subject: object = None
        self.figures, self.interface, self.makeup = Figures(), Interface(context), Makeup(context)
        self.findings = FindingsPanel(context)
        facts = splitter(self.interface, self.makeup, [5200, 4800])
        body = splitter(facts, self.findings, [5600, 4400], stacked=True)
        column(self.figures, Grow(body), on=self, spacing=0)
        self.findings.count_changed.connect(self.count_changed)
        self.bridge.changed.connect(self._refresh)

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def _refresh(self) -> None:
        now = self.bridge.snapshot
        if now and self.isVisible() and not (now.moving and self._subject):
            subject = now.model, now.graph.index, now.resized
            if subject != self._subject:
                self._subject = subject
                self.bridge.ask(self, lambda _: gather_facts(now), self._show)

    def _show(self, facts: Facts) -> None:
        for part in (self.figures, self.interface, self.makeup):
            part.show_facts(facts)
