"""What the panel's tabs have in common."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from opscope.inspector.debugger import Debugger
from opscope.inspector.tensors.pictures import Framing, Style
from opscope.inspector.tensors.slicing import Slice, channel_axis
from opscope.inspector.tensors.value import TensorValue
from opscope.inspector.text.numbers import Index, Span
from opscope.ui.widgets.buttons import link_button
from opscope.ui.widgets.layout import Grow, column, row
from opscope.ui.widgets.text import ElidedLabel

Question = Callable[[Debugger, TensorValue], Any]


@dataclass
class Viewpoint:
    """The user's last slice and limits for one tensor. All tabs share them."""

    at: Index = ()
    chosen_channel_axis: int | None = None
    style: Style | None = None
    limits: Span | None = None
    table_axes: tuple[int, ...] = ()

    def channel_axis(self, value: TensorValue) -> int:
        chosen = self.chosen_channel_axis
        return chosen if chosen is not None and chosen < value.stored.ndim else channel_axis(value)

    def framing(self, value: TensorValue, room: tuple[int, int] | None = None) -> Framing:
        return Framing(self.channel_axis(value), self.style, self.at, self.limits, room)


class Tab(QWidget):
    outdated = Signal()  # a control was changed, so the question must be asked again
    element_picked = Signal()
    explanation_requested = Signal()  # of the picked element
    failed = Signal(str)

    value: TensorValue  # set, with `viewpoint`, before each `present`; never empty
    viewpoint: Viewpoint

    def __init__(self) -> None:
        super().__init__()
        self.readout = ElidedLabel(role="muted")
        self.readout.setFixedHeight(18)
        self.body = column(on=self, margins=(10, 5, 10, 4), spacing=4)

    def end_with_explain_link(self) -> None:
        """Adds the readout and the Explain link, for a tab in which elements can be picked."""
        self.explain_link = link_button("Explain ›", "How the op computed this element")
        self.explain_link.setFixedHeight(self.readout.height())
        self.explain_link.clicked.connect(self.explanation_requested)
        self.body.addLayout(row(Grow(self.readout), self.explain_link))

    def question(self, viewpoint: Viewpoint) -> Question:
        """Returns the function that computes the tab. It runs on the worker, so uses no widget."""
        raise NotImplementedError

    def present(self, answer: Any) -> None:
        raise NotImplementedError

    def look(self, **changes: Any) -> None:
        """Change the viewpoint, and draw anew."""
        for field, setting in changes.items():
            setattr(self.viewpoint, field, setting)
        self.outdated.emit()

    def move_along(self, axis: int, place: int) -> None:
        self.look(
            at=Slice.through(self.value.stored.shape, (axis,), self.viewpoint.at).index(place)
        )

    def pick(self, index: Index) -> None:
        self.viewpoint.at = index
        self.readout.setText(self.value.describe(index))
        self.element_picked.emit()
