"""The small controls above and below a tensor's views."""

from collections.abc import Collection, Sequence

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import (
    QComboBox,
    QSizePolicy,
    QSpinBox,
    QToolButton,
    QWidget,
)

from opscope.engine.model import Shape
from opscope.inspector.tensors.slicing import Slice, long_axes
from opscope.ui.core.icons import icon
from opscope.ui.widgets.layout import STRETCH, column, row
from opscope.ui.widgets.text import PlainLabel


def tool_button(
    text: str, tip: str, *, checkable: bool = False, icon_name: str = ""
) -> QToolButton:
    button = QToolButton()
    button.setText(text)
    button.setToolTip(tip)
    button.setCheckable(checkable)
    button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    if icon_name:
        button.setIcon(icon(icon_name))
    return button


class Switch(QWidget):
    """A row of buttons, of which exactly one is checked."""

    chosen = Signal(str)

    def __init__(self, tips: dict[str, str]) -> None:
        super().__init__()
        self.buttons = {name: tool_button(name, tip, checkable=True) for name, tip in tips.items()}
        for name, button in self.buttons.items():
            button.setAutoExclusive(True)
            button.clicked.connect(lambda _=False, name=name: self.chosen.emit(name))
        row(*self.buttons.values(), on=self, spacing=0)

    def offer(self, names: Collection[str], current: str) -> None:
        self.buttons[current].setChecked(True)
        for name, button in self.buttons.items():
            button.setVisible(name in names)
        self.setVisible(len(names) > 1)


class AxisBox(QComboBox):
    chosen = Signal(int)

    def __init__(self, role: str, tip: str) -> None:
        super().__init__()
        self._role = role
        self._axes: Sequence[int] = ()
        self.setToolTip(tip)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.activated.connect(lambda at: self.chosen.emit(self._axes[at]))

    def offer(self, shape: Shape, current: int) -> None:
        axes = sorted({current, *long_axes(shape)})
        if axes != self._axes:
            self._axes = axes
            self.clear()
            self.addItems([f"{self._role} {axis}" for axis in axes])
        self.setCurrentIndex(axes.index(current))
        self.setVisible(len(axes) > 1)


class SliceBar(QWidget):
    """The leading controls, and then a spin box for each axis that is not shown."""

    moved = Signal(int, int)  # the axis, and the place along it

    def __init__(self, *leading: QWidget) -> None:
        super().__init__()
        self.boxes: list[QSpinBox] = []
        self._labels: list[PlainLabel] = []
        self._numbers = QWidget()
        self._row = row(STRETCH, on=self._numbers, spacing=4)
        self._first_line = row(*leading, STRETCH, self._numbers, spacing=4)
        self._lines = column(self._first_line, on=self, spacing=3)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def offer(self, cut: Slice, channel_axis: int) -> None:
        while len(self.boxes) < len(cut.shape):
            self._add_axis(len(self.boxes))
        free = set(long_axes(cut.shape)) - set(cut.axes)
        line = self._lines if len(free) > 1 else self._first_line
        if line.indexOf(self._numbers) < 0:
            line.addWidget(self._numbers)
        for axis, (label, box) in enumerate(zip(self._labels, self.boxes, strict=True)):
            if axis in free:
                label.setText("Channel" if axis == channel_axis else f"Axis {axis}")
                box.setToolTip(f"0 to {cut.shape[axis] - 1}, along axis {axis}")
                with QSignalBlocker(box):
                    box.setMaximum(cut.shape[axis] - 1)
                    box.setValue(cut.at[axis])
            label.setVisible(axis in free)
            box.setVisible(axis in free)

    def _add_axis(self, axis: int) -> None:
        label, box = PlainLabel(role="muted"), QSpinBox()
        box.setKeyboardTracking(False)
        box.setMinimumWidth(54)
        box.valueChanged.connect(lambda place: self.moved.emit(axis, place))
        self._labels.append(label)
        self.boxes.append(box)
        self._row.addWidget(label)
        self._row.addWidget(box)
