"""One row in full: what it gains, the constants that result, and why it is right."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QScrollArea

from opscope.inspector.analyses.folding import Folds, wording
from opscope.ui.core.bridge import Bridge, Job
from opscope.ui.widgets.buttons import push_button
from opscope.ui.widgets.layout import Grow, column, holder, row
from opscope.ui.widgets.text import PlainLabel, SelectableText

from .rows import FoldRow


class FoldDetails(QScrollArea):
    def __init__(self, bridge: Bridge) -> None:
        super().__init__(widgetResizable=True)
        self._bridge = bridge
        self._preview: Job | None = None
        self.title = PlainLabel(role="title", wrap=True)
        self.caveat = SelectableText(role="warning")
        self.gain, self.reasons = SelectableText(), SelectableText()
        self.constants = SelectableText(role="mono")
        self.apply_button = push_button("Apply", "Apply only this fold (Enter)")
        self._headings: dict[PlainLabel, PlainLabel] = {
            self.constants: PlainLabel("RESULT", role="heading"),
            self.reasons: PlainLabel("WHY", role="heading"),
        }

        top = row(Grow(self.title), self.apply_button)
        top.setAlignment(self.apply_button, Qt.AlignmentFlag.AlignTop)
        lines = column(top, margins=(14, 10, 14, 10), spacing=4)
        for label in (self.gain, self.caveat, self.constants, self.reasons):
            if heading := self._headings.get(label):
                heading.setContentsMargins(0, 6, 0, 0)
                lines.addWidget(heading)
            lines.addWidget(label)
        lines.addStretch()
        self.setWidget(holder(lines, surface=True))

    def show_overview(self, folds: Folds) -> None:
        title, gain = wording.overview(folds)
        self._fill(title, gain, "\n".join(folds.notes))

    def show_row(self, row: FoldRow) -> None:
        if (suggestion := row.suggestion) is None:
            self._fill(row.advice.capitalize(), row.title)
            return
        gain = f"{wording.cost_summary(suggestion.cost)}."
        self._fill(row.title, gain, wording.caveat(suggestion), wording.reasons(suggestion))
        self.apply_button.show()
        self.apply_button.setText(
            "Fix shapes and apply" if suggestion.needs_fixed_shapes else "Apply"
        )
        if suggestion.constants:  # large ones have yet to be computed
            show = partial(self._set, self.constants)
            show("…")
            self._preview = self._bridge.start_job(
                lambda _: wording.constants(suggestion), show, on_error=show
            )

    def _fill(self, title: str, gain: str, caveat: str = "", reasons: str = "") -> None:
        if self._preview:
            self._preview.cancel()
        self.apply_button.hide()
        labels = (self.title, self.gain, self.caveat, self.reasons, self.constants)
        for label, text in zip(labels, (title, gain, caveat, reasons, ""), strict=True):
            self._set(label, text)

    def _set(self, label: PlainLabel, text: str) -> None:
        label.setText(text)
        for widget in filter(None, (label, self._headings.get(label))):
            widget.setVisible(bool(text))
