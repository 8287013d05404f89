"""The Folding panel's widgets, and where they go."""

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QWidget

from opscope.ui.core.bridge import Bridge
from opscope.ui.widgets.buttons import icon_button, link_button, push_button
from opscope.ui.widgets.job_bar import JobBar
from opscope.ui.widgets.layout import Grow, bar, column, empty_page, pages, splitter
from opscope.ui.widgets.text import Hint, SelectableText, set_role

from .details import FoldDetails
from .preview import BeforeAndAfter
from .rows import FoldsTable


class FoldingView(QWidget):
    def __init__(self, bridge: Bridge) -> None:
        super().__init__()
        self.apply_all = push_button("Apply all", "Apply every recommended fold", primary=True)
        self.undo = icon_button("undo", "Undo the last edit of the model (Ctrl+Z)")
        self.redo = icon_button("redo", "Redo them (Ctrl+Shift+Z)")
        self.fix = push_button(
            "Fix shapes…", "Give each dynamic input one shape, so that more can fold"
        )
        self.watch = push_button(
            "Watch SELECTs", "Run a dataset, and find conditions that never vary"
        )
        self.check = push_button("Check", "Run the original and the folded model, and compare them")
        self.save = push_button("Save as…", "Check the folded model, and save it if it passes")
        self.look = push_button("Look again", "Search the model for folds")
        self.open_saved = link_button("Open it", "Open the saved model beside the unfolded one")
        self.jobs = JobBar(bridge)
        self.verdict = SelectableText()
        self.table, self.details, self.hint = FoldsTable(), FoldDetails(bridge), Hint()
        self._verdict_bar = bar(Grow(self.verdict), self.open_saved)
        self._verdict_bar.setProperty("bar", "foot")
        self.apply_all.setMinimumWidth(230)  # Its words change, and its neighbours must not move.
        self.graphs = BeforeAndAfter(bridge)
        listing = splitter(self.table, self.details, [5000, 5000], stacked=True)
        self._pages = pages(empty_page(self.hint, self.look, symbol="fold"), listing)
        body = splitter(self._pages, self.graphs, [3400, 6600])
        tools = self.apply_all, self.undo, self.redo, self.fix, self.watch
        top = bar(*tools, Grow(self.jobs), self.check, self.save)
        column(top, Grow(body), self._verdict_bar, on=self, spacing=0)
        self.show_verdict("")

    def show_hint(self, text: str) -> None:
        self.table.set_rows([])
        self.hint.setText(text)
        self._pages.setCurrentIndex(0)

    def show_table(self) -> None:
        with QSignalBlocker(self.table):  # getting the focus would choose the first row
            self._pages.setCurrentIndex(1)
        self.table.select_key(None)

    def show_verdict(self, text: str, role: str = "good") -> None:
        self.verdict.setText(text)
        self.open_saved.hide()
        set_role(self.verdict, role)
        self._verdict_bar.setVisible(bool(text))
