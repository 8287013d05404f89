"""The current sample's name, which opens the inputs dialog, and buttons for the other samples."""

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QSpinBox, QWidget

from opscope.inspector.debugger import Snapshot
from opscope.ui.core.bridge import Bridge
from opscope.ui.widgets.buttons import NameButton, action_button
from opscope.ui.widgets.layout import row
from opscope.ui.widgets.text import with_tooltip

from .actions import Actions
from .commands import INPUTS, NEXT_SAMPLE, PREVIOUS_SAMPLE

_INDEX_WIDTH = 52


class SamplePicker(QWidget):
    def __init__(self, bridge: Bridge, actions: Actions) -> None:
        super().__init__()
        self.name = NameButton(INPUTS.icon)
        self.name.clicked.connect(actions[INPUTS].trigger)
        self.previous = action_button(actions[PREVIOUS_SAMPLE])
        self.next = action_button(actions[NEXT_SAMPLE])
        self.index = with_tooltip(QSpinBox(), "The sample's index in the dataset; type another")
        self.index.setKeyboardTracking(False)
        self.index.setButtonSymbols(QSpinBox.ButtonSymbols.NoButtons)
        self.index.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.index.setFixedWidth(_INDEX_WIDTH)
        row(self.name, self.previous, self.index, self.next, on=self, spacing=0)
        self.index.valueChanged.connect(
            lambda index: bridge.do(lambda debugger: debugger.move_to_sample(index))
        )
        self.index.editingFinished.connect(self.index.clearFocus)
        bridge.changed.connect(self._refresh)

    def _refresh(self, snapshot: Snapshot) -> None:
        name, count = snapshot.sample.name, len(snapshot.dataset)
        place = f", one of {count:,}" if count > 1 else ""
        self.name.show_name(name, f"{name}{place}\n{INPUTS.help} ({INPUTS.keys})")
        self.index.setEnabled(count > 1)
        with QSignalBlocker(self.index):
            # Setting a value that the box already has would still lay the toolbar out again.
            if self.index.maximum() != count - 1:
                self.index.setMaximum(count - 1)
            if self.index.value() != snapshot.sample_index and not self.index.hasFocus():
                self.index.setValue(snapshot.sample_index)
