"""A sentence across the window, with buttons for what can be done about it."""

from collections.abc import Callable, Mapping

from PySide6.QtWidgets import QFrame

from opscope.ui.core.icons import icon
from opscope.ui.core.remedies import RemedyRegistry

from .buttons import ActionButtons, icon_button, link_button
from .layout import Grow, row
from .text import PlainLabel, SelectableText

_LONGEST = 600  # characters; a tensor's name can be of any length
_SYMBOLS = {"error": ("error", "danger"), "notice": ("info", "warning")}


class Banner(QFrame):
    def __init__(self, kind: str, remedies: RemedyRegistry) -> None:
        """`kind` is "error" or "notice"."""
        super().__init__()
        self._remedies = remedies
        self.setProperty("banner", kind)
        symbol = PlainLabel()
        symbol.setPixmap(icon(*_SYMBOLS[kind]).pixmap(16))
        self.label = SelectableText()
        self.buttons = ActionButtons(link_button)
        close = icon_button("close", "Dismiss")
        close.clicked.connect(self.hide)
        row(
            symbol,
            Grow(self.label),
            self.buttons,
            close,
            on=self,
            margins=(12, 3, 6, 3),
            spacing=10,
        )
        self.hide()

    def post(self, text: str, actions: Mapping[str, Callable[[], object]] | None = None) -> None:
        """The buttons are the text's remedies, and then `actions`."""
        self.buttons.offer({**self._remedies.actions(text), **(actions or {})})
        text, half = self._remedies.text(text), _LONGEST // 2
        self.label.setText(text if len(text) <= _LONGEST else f"{text[:half]}…{text[-half:]}")
        self.show()
