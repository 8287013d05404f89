"""Labels that never render markup. By default, Qt would render a tensor named `<img …>`."""

from html import escape
from typing import TypeVar

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QLabel, QSizePolicy, QWidget

W = TypeVar("W", bound=QWidget)


def plain_tooltip(text: str) -> str:
    """Tooltips cannot be set to plain text, so escape it."""
    if not text:
        return ""
    spacing = "pre" if max(map(len, text.splitlines())) < 70 else "pre-wrap"
    return f"<p style='white-space:{spacing}'>{escape(text)}</p>"


def with_tooltip(widget: W, text: str) -> W:
    widget.setToolTip(plain_tooltip(text))
    return widget


def set_role(widget: QWidget, role: str) -> None:
    """Roles are styled in the style sheet: title, heading, muted, error, warning, good, mono."""
    if widget.property("role") != role:
        widget.setProperty("role", role)
        widget.style().unpolish(widget)
        widget.style().polish(widget)


class PlainLabel(QLabel):
    def __init__(self, text: str = "", *, role: str = "", wrap: bool = False) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setProperty("role", role)
        self.setWordWrap(wrap)
        self.setText(text)

    def show_text(self, text: str) -> None:
        """An empty label is hidden, so that it takes no room."""
        self.setText(text)
        self.setVisible(bool(text))


class ElidedLabel(PlainLabel):
    """One line that shortens itself rather than widen its panel. The tooltip has all of it."""

    def __init__(
        self,
        text: str = "",
        *,
        role: str = "",
        elide: Qt.TextElideMode = Qt.TextElideMode.ElideRight,
    ) -> None:
        self._line, self._elide = "", elide
        super().__init__(text, role=role)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)

    def text(self) -> str:
        return self._line

    def setText(self, text: str) -> None:
        """QLabel's own would lay out the whole window again, though no size depends on the text."""
        if (line := text.replace("\n", " ")) != self._line:
            self._line = line
            self.setAccessibleDescription(line)
            self.setToolTip(plain_tooltip(text))
            self.update()

    def clear(self) -> None:
        self.setText("")

    def minimumSizeHint(self) -> QSize:
        return QSize(0, super().minimumSizeHint().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        area = self.contentsRect()
        with QPainter(self) as painter:
            painter.setPen(self.palette().color(self.foregroundRole()))
            text = self.fontMetrics().elidedText(self.text(), self._elide, area.width())
            painter.drawText(area, int(self.alignment()), text)


class Hint(PlainLabel):
    """The text in the middle of an empty panel."""

    def __init__(self, text: str = "") -> None:
        super().__init__(text, role="muted", wrap=True)
        self.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.setMargin(16)


class SelectableText(PlainLabel):
    """A paragraph that the user can select and copy."""

    def __init__(self, *, role: str = "") -> None:
        super().__init__(role=role, wrap=True)
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.setMinimumWidth(1)  # A long tensor name must not widen the pane.
