"""One page of the tensor panel, with the hint and the message that can cover it."""

from PySide6.QtCore import QTimer
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QGridLayout, QPushButton, QWidget

from opscope.ui.core.theme import theme, translucent
from opscope.ui.widgets.layout import empty_page
from opscope.ui.widgets.text import Hint, PlainLabel, set_role

from .tab import Tab

_GOOD_NEWS_MILLISECONDS = 4000


class _Veil(QWidget):
    """Fades the widgets beneath it, and blocks the mouse from them."""

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), translucent(theme().surface, 0.65))


class Page(QWidget):
    """Shows a tab, or the reason why the tab has nothing to show."""

    def __init__(self, tab: Tab) -> None:
        super().__init__()
        self.tab, self.hint, self.veil = tab, Hint(), _Veil()
        self.run_button = QPushButton("Run to this tensor")
        self._absence = empty_page(self.hint, self.run_button)
        layers = QGridLayout(self)
        layers.setContentsMargins(0, 0, 0, 0)
        for layer in (tab, self._absence, self.veil):
            layers.addWidget(layer, 0, 0)
        self.show_reason("")

    def show_reason(self, reason: str | None, *, can_run: bool = False) -> None:
        """Shows the reason in place of the tab. None shows the tab again."""
        self.hint.setText(reason or "")
        self.run_button.setVisible(can_run)
        self._absence.setVisible(reason is not None)
        self.tab.setVisible(reason is None)
        self.veil.hide()


class OutcomeMessage(PlainLabel):
    """The outcome of an edit or an export. An error stays until it is clicked or outdated."""

    def __init__(self) -> None:
        super().__init__(wrap=True)
        self.setProperty("surface", True)
        self.setContentsMargins(10, 4, 10, 5)
        self._timer = QTimer(self, singleShot=True, interval=_GOOD_NEWS_MILLISECONDS)
        self._timer.timeout.connect(self.hide)

    def report_error(self, text: str) -> None:
        self._say(text, "error")

    def report_progress(self, text: str) -> None:
        self._say(text, "muted")

    def report_success(self, text: str) -> None:
        self._say(text, "good")
        self._timer.start()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.hide()

    def _say(self, text: str, role: str) -> None:
        self._timer.stop()
        set_role(self, role)
        self.setText(text)
        self.show()
