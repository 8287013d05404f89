"""The fields of an extraction: which ops, in which formats, and where."""

from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QComboBox, QFormLayout, QLineEdit, QWidget

from opscope.engine.errors import InputError
from opscope.engine.model import Model, Op, OpId
from opscope.inspector.analyses.extract.capture import op_range
from opscope.inspector.debugger import Snapshot
from opscope.inspector.text.c_source import c_identifier
from opscope.ui.views.inputs.path_field import PathField
from opscope.ui.widgets.layout import STRETCH, row
from opscope.ui.widgets.text import ElidedLabel

_FORMATS = {
    "npy": ("NumPy (.npy)", "One .npy file for each vector"),
    "c": ("C header", "vectors.h, with every vector and the model as arrays"),
    "hex": ("$readmemh (.hex)", "One file for each vector, an element a line, for Verilog"),
}


class ExtractForm(QWidget):
    changed = Signal()

    def __init__(self, snapshot: Snapshot | None, selected: OpId | None) -> None:
        super().__init__()
        self._snapshot = snapshot
        self._ops: tuple[Op, ...] = ()
        self.first, self.last = _op_box("The first op to save"), _op_box("The last op to save")
        self.boxes = {key: QCheckBox(text) for key, (text, _) in _FORMATS.items()}
        for key, (_, tip) in _FORMATS.items():
            self.boxes[key].setToolTip(tip)
        self.name = QLineEdit()
        self.name.setToolTip("Begins each identifier in the C header")
        self.name.setEnabled(False)
        self.path = PathField(None, "A new folder, or that of an earlier extraction", folders=True)
        self.path.setToolTip("It is made if need be. No other file in it is overwritten.")
        self.values = ElidedLabel(role="muted")
        self.boxes["npy"].setChecked(True)
        if snapshot:
            self._fill(snapshot, selected)
        rows = QFormLayout(self)
        rows.setContentsMargins(0, 4, 0, 4)
        rows.setSpacing(8)
        rows.addRow("From op", self.first)
        rows.addRow("To op", self.last)
        rows.addRow("Sample", self.values)
        rows.addRow("Formats", row(*self.boxes.values(), STRETCH, spacing=16))
        rows.addRow("C prefix", self.name)
        rows.addRow("Folder", self.path)

        self.first.currentIndexChanged.connect(self._move_first)
        self.last.currentIndexChanged.connect(self._move_last)
        self.boxes["c"].toggled.connect(self.name.setEnabled)
        self.path.changed.connect(self.changed)

    def ops(self) -> tuple[Op, ...]:
        if not (self._snapshot and self._ops):
            raise InputError("Open a model that has ops first.")
        first, last = (self._ops[box.currentIndex()] for box in (self.first, self.last))
        return op_range(self._snapshot.model, first, last)

    def formats(self) -> list[str]:
        return [key for key, box in self.boxes.items() if box.isChecked()]

    def folder(self) -> Path:
        if self.path.path is None:
            raise InputError("Choose a folder to save into.")
        return self.path.path

    def _fill(self, snapshot: Snapshot, selected: OpId | None) -> None:
        model = snapshot.model
        graph = model.subgraphs[selected.subgraph] if selected else snapshot.graph
        self._ops = graph.ops
        titles = [_title(model, op) for op in graph.ops]
        for box in (self.first, self.last):
            box.addItems(titles)
            box.setCurrentIndex(graph.positions[selected] if selected else 0)
        stem, runtime = Path(model.name).stem, snapshot.runtime
        self.name.setPlaceholderText(c_identifier(stem))
        edited = ", with your edits" if snapshot.edited else ""
        self.values.setText(f"{snapshot.sample.name}{edited} · {runtime.arithmetic} arithmetic")
        self.path.edit.setText(str(Path(f"{c_identifier(stem)}_vectors").absolute()))

    def _move_first(self, position: int) -> None:
        self.last.setCurrentIndex(max(position, self.last.currentIndex()))
        self.changed.emit()

    def _move_last(self, position: int) -> None:
        self.first.setCurrentIndex(min(position, self.first.currentIndex()))
        self.changed.emit()


def _title(model: Model, op: Op) -> str:
    output = f"   {model.tensor(op.outputs[0]).name}" if op.outputs else ""
    return f"{op.id.index}  {op.title}{output}"


def _op_box(tip: str) -> QComboBox:
    box = QComboBox(maxVisibleItems=20, minimumContentsLength=30)
    box.setToolTip(tip)
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    return box
