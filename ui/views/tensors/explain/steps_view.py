"""A derivation's steps, as text that can be selected and copied."""

from html import escape
from itertools import starmap

from PySide6.QtCore import QEvent, QUrl, Signal
from PySide6.QtWidgets import QTextBrowser

from opscope.inspector.analyses.explain import Explanation
from opscope.inspector.analyses.explain.explanation import DerivationStep
from opscope.ui.core.theme import theme

_MILESTONES = ("accumulator", "result")
_LINE = 52  # letters that fit the panel at its usual width


class StepsView(QTextBrowser):
    element_chosen = Signal(object)  # Element
    terms_requested = Signal()

    _explanation: Explanation | None = None  # Qt sends events before `__init__` has finished.

    def __init__(self) -> None:
        super().__init__(openLinks=False)
        self.document().setDocumentMargin(0)
        self.anchorClicked.connect(self._follow)

    def show_steps(self, explanation: Explanation) -> None:
        """The view keeps its place within one op, so that neighbours can be compared."""
        same_op = self._explanation is not None and self._explanation.op is explanation.op
        bar, self._explanation = self.verticalScrollBar(), explanation
        place = bar.value() if same_op else 0
        style = f"color:{theme().warning}; margin:0 0 5px 0"
        notes = (f"<p style='{style}'>{escape(note)}</p>" for note in explanation.notes)
        self.setHtml("".join((*notes, *starmap(_step, enumerate(explanation.steps)))))
        bar.setValue(place)

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.PaletteChange and self._explanation:
            self.show_steps(self._explanation)
        return super().event(event)

    def _follow(self, link: QUrl) -> None:
        assert self._explanation
        if element := self._explanation.steps[int(link.toString())].element:
            self.element_chosen.emit(element)
        else:
            self.terms_requested.emit()


def _step(number: int, step: DerivationStep) -> str:
    """Each step is its own table, so that one long value does not narrow the other steps."""
    colours, is_milestone = theme(), step.key in _MILESTONES
    link = str(step.element or ("show" if step.key == "sum" else ""))
    detail = f"<span style='color:{colours.muted}; font-size:12px'>{escape(step.working)}"
    if link:
        style = f"color:{colours.accent}; text-decoration:none"
        detail += " · " if step.working else ""
        detail += f"<a href='{number}' style='{style}'>{link.replace(' ', '&nbsp;')}</a>"
    detail += "</span>"
    fits = len(step.title + step.working + link + step.text) <= _LINE
    beside, below = (detail, "") if fits else ("", f"<tr><td colspan=2>{detail}</td></tr>")
    style = f"font-weight:{600 if is_milestone else 400}"
    return (
        f"<table width=100% cellspacing=0 cellpadding=1 style='margin-bottom:3px'"
        f"{f' bgcolor={colours.raised!r}' if is_milestone else ''}>"
        f"<tr><td><span style='{style}'>{escape(step.title)}</span>&nbsp; {beside}</td>"
        f"<td align=right style='{style}; color:{colours.warning if step.warns else colours.text}'>"
        f"{escape(step.text)}</td></tr>{below}</table>"
    )
