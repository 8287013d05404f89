"""One finding in full: what is wrong, and what to do."""

from PySide6.QtWidgets import QScrollArea

from opscope.inspector.checks.finding import Finding
from opscope.ui.core.remedies import RemedyRegistry
from opscope.ui.widgets.buttons import ActionButtons, push_button
from opscope.ui.widgets.layout import STRETCH, Grow, column, holder, row
from opscope.ui.widgets.text import PlainLabel, SelectableText


class FindingDetails(QScrollArea):
    def __init__(self, remedies: RemedyRegistry) -> None:
        super().__init__(widgetResizable=True)
        self._remedies = remedies
        self.title = PlainLabel(role="title", wrap=True)
        self.problem, self.advice = SelectableText(), SelectableText()
        self.show_button = push_button("Show in Debug", "Go to the moment that it happened")
        self.remedy_buttons = ActionButtons(push_button)
        top = row(Grow(self.title), self.show_button)
        advice = PlainLabel("WHAT TO DO", role="heading"), self.advice
        parts = top, self.problem, 6, *advice, row(self.remedy_buttons, STRETCH), STRETCH
        self.setWidget(holder(column(*parts, margins=(14, 6, 10, 6), spacing=4), surface=True))

    def show_finding(self, finding: Finding) -> None:
        self.title.setText(finding.title)
        self.problem.setText(finding.problem)
        self.advice.setText(self._remedies.text(finding.advice))
        self.remedy_buttons.offer(self._remedies.actions(finding.advice))
