"""The top of the tensor panel: which tensor this is, its neighbours, and what can be done to it."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QMenu, QPushButton, QToolButton, QWidget

from opscope.engine.model import Op, TensorId, describe_shape
from opscope.inspector.debugger import Snapshot
from opscope.inspector.modules import shorten
from opscope.inspector.modules.paths import readable_name
from opscope.ui.widgets.layout import Grow, column, row
from opscope.ui.widgets.text import ElidedLabel, PlainLabel, plain_tooltip

from .controls import Switch, tool_button

REAL, STORED = "Real", "Stored"
_GAPS = 44  # the margins and spacing of the second line
_SHORTEST_LINK = 50
_MOST_LISTED = 200


class _OpLink(QPushButton):
    """A link to one op, or to a menu of several."""

    followed = Signal(object)

    def __init__(self, arrow: str, relation: str) -> None:
        super().__init__()
        self._arrow, self._relation = arrow, relation
        self._ops: Sequence[Op] = ()
        self.choices = QMenu(self)
        self.setProperty("link", True)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setMinimumWidth(_SHORTEST_LINK)
        self.clicked.connect(self._follow)

    def lead_to(self, ops: Sequence[Op], room: int) -> int:
        """Returns the width that it takes."""
        self._ops = ops[:_MOST_LISTED]
        self.setVisible(bool(ops))
        text = f"{self._arrow} {_title(ops[0]) if len(ops) == 1 else f'{len(ops)} readers'}"
        text = self.fontMetrics().elidedText(
            text, Qt.TextElideMode.ElideRight, max(room, _SHORTEST_LINK)
        )
        self.setText(text.replace("&", "&&"))
        self.setToolTip(plain_tooltip("\n".join(f"{self._relation} {op.label}" for op in ops[:10])))
        return self.fontMetrics().horizontalAdvance(text) if ops else 0

    def _follow(self) -> None:
        if len(self._ops) == 1:
            self.followed.emit(self._ops[0].id)
            return
        self.choices.clear()
        for op in self._ops:
            words = _title(op).replace("&", "&&")
            self.choices.addAction(words, partial(self.followed.emit, op.id))
        self.choices.popup(self.mapToGlobal(self.rect().bottomLeft()))


def _title(op: Op) -> str:
    return f"#{op.id.index} {op.title}"


class Header(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.name = ElidedLabel(elide=Qt.TextElideMode.ElideMiddle)
        self.name.setStyleSheet("font-weight: 600")
        self.edited = PlainLabel("edited", role="warning")
        self.summary = ElidedLabel(role="muted")
        self.units = Switch({REAL: "Dequantized values", STORED: "The integers as they are stored"})
        self.pin = tool_button(
            "Pin", "Keep this tensor while stepping", checkable=True, icon_name="pin"
        )
        self.edit = tool_button(
            "Edit", "Change the values, and run on from there", icon_name="edit"
        )
        self.export = tool_button("Export", "Export as .npy, .csv or PNG", icon_name="export")
        for button in (self.edit, self.export):
            button.setMenu(QMenu(button))
            button.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        self.producer, self.readers = _OpLink("←", "Written by"), _OpLink("→", "Read by")

        buttons = self.units, self.pin, self.edit, self.export
        first = row(Grow(self.name), self.edited, *buttons, spacing=2)
        second = row(Grow(self.summary), self.producer, self.readers, spacing=8)
        first.addStrut(26)  # Fixed heights keep the panel still as links and switches come and go.
        second.addStrut(21)
        column(first, second, on=self, margins=(10, 5, 8, 0), spacing=0)

    def describe(self, snapshot: Snapshot, id: TensorId, *, dequantized: bool) -> None:
        tensor, graph = snapshot.model.tensor(id), snapshot.model.subgraphs[id.subgraph]
        name = readable_name(snapshot.model, tensor)
        self.name.setText((name if name == tensor.name else shorten(name)) or tensor.label)
        self.name.setToolTip(plain_tooltip(tensor.label))
        self.edited.setVisible(id in snapshot.edited)
        self.summary.setText(
            f"{tensor.type} {describe_shape(snapshot.resized.get(id, tensor.shape))}"
        )
        has_units = tensor.is_quantized or tensor.blocks
        self.units.offer((REAL, STORED) if has_units else (), REAL if dequantized else STORED)
        producers = [graph.producers[id]] if id in graph.producers else []
        room = self.width() - self.fontMetrics().horizontalAdvance(self.summary.text()) - _GAPS
        room -= self.readers.lead_to(graph.readers.get(id, ()), room // 2 if producers else room)
        self.producer.lead_to(producers, room)
