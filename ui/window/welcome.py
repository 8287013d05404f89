"""What the window shows with no model open."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QPushButton, QWidget

from opscope.inspector.session.demos import DEMOS, Demo
from opscope.ui.core.icons import icon
from opscope.ui.widgets.buttons import link_button, push_button
from opscope.ui.widgets.layout import STRETCH, Grow, Item, column, row
from opscope.ui.widgets.text import ElidedLabel, PlainLabel

from .document import Document

_WIDTH = 720
_MOST_RECENT = 5


class Welcome(QWidget):
    def __init__(self, document: Document, recent: list[Path]) -> None:
        super().__init__()
        self.setProperty("surface", True)
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        self.open_button = push_button("Open a model…", primary=True)
        self.open_button.setMinimumHeight(34)
        self.open_button.clicked.connect(document.ask_for_model)
        self.demos = {key: _card(demo) for key, demo in DEMOS.items()}
        for key, card in self.demos.items():
            card.clicked.connect(partial(document.open_demo, key))
        logo = PlainLabel()
        logo.setPixmap(icon("opscope", "accent").pixmap(44))
        drop = PlainLabel("or drop a .tflite file, or a C array of one, here", role="muted")

        cards, page = list(self.demos.values()), QWidget(maximumWidth=_WIDTH)
        lines: list[Item] = [
            row(logo, PlainLabel("opscope", role="hero"), STRETCH, spacing=12),
            PlainLabel("Step through a .tflite model op by op, and see every tensor."),
            row(self.open_button, drop, STRETCH, margins=(0, 10, 0, 22), spacing=12),
            PlainLabel("TRY A DEMO", role="heading"),
            *(row(*cards[at : at + 2], spacing=12) for at in range(0, len(cards), 2)),
            14,
        ]
        if recent:
            lines.append(PlainLabel("RECENT", role="heading"))
        for path in recent[:_MOST_RECENT]:
            link = link_button(path.name, str(path))
            link.clicked.connect(partial(document.open_path, path))
            lines.append(row(link, Grow(ElidedLabel(str(path.parent), role="muted")), spacing=12))
        column(*lines, on=page, margins=(9, 9, 9, 9), spacing=10)
        column(Grow(None, 2), row(page), Grow(None, 3), on=self)


def _card(demo: Demo) -> QPushButton:
    card = QPushButton()
    card.setAccessibleName(demo.title)
    card.setCursor(Qt.CursorShape.PointingHandCursor)
    card.setProperty("card", True)
    card.setFixedHeight(84)
    summary = PlainLabel(demo.summary, role="muted", wrap=True)
    column(
        PlainLabel(demo.title, role="title"), summary, STRETCH, on=card, margins=(14, 12, 14, 12)
    )
    return card
