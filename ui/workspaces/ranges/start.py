"""What the panel shows before there is a calibration."""

from PySide6.QtWidgets import QLabel, QWidget

from opscope.engine.words import plural
from opscope.inspector.analyses.calibration.activations import is_quantized
from opscope.inspector.debugger import Snapshot
from opscope.ui.core.calibration_data import CalibrationData
from opscope.ui.widgets.buttons import push_button
from opscope.ui.widgets.layout import empty_page, row
from opscope.ui.widgets.text import Hint

_FLOAT = (
    "Run a dataset through the model to see the range of every activation.\n"
    "Then adjust the ranges, measure what they cost, and make an int8 model.\n"
    "Or press Repair, below, and opscope searches for the best one."
)
_QUANTIZED = (
    "This model is quantized already.\n"
    "Run a dataset through it to see which ranges are too narrow or too wide."
)
_NO_DATA = (
    "\nThe present inputs are random, so choose real samples first: a few hundred are enough."
)


class StartPage(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.hint = Hint()
        self.calibrate = push_button("", "Run every sample of the calibration data", primary=True)
        self.choose = push_button("Choose samples…", "A folder, or an .npy, .npz, .bin or .csv")
        self.open = push_button("Open calibration…", "A saved calibration, or ranges as JSON")
        row(empty_page(self.hint, self.calibrate, self.choose, self.open, symbol="ranges"), on=self)

    def show_only_buttons(self, is_short: bool) -> None:
        for label in self.findChildren(QLabel):
            label.setVisible(not is_short)

    def offer(self, snapshot: Snapshot | None, data: CalibrationData) -> None:
        has_data = bool(snapshot and (data.choice or not snapshot.sample.is_all_random))
        self.calibrate.setVisible(has_data)
        self.choose.setProperty("primary", not has_data)
        self.choose.style().polish(self.choose)
        for button in (self.choose, self.open):
            button.setVisible(snapshot is not None)
        if snapshot is None:
            self.hint.setText("Open a model to calibrate it.")
            return
        is_stored = is_quantized(snapshot.model)
        self.hint.setText((_QUANTIZED if is_stored else _FLOAT) + ("" if has_data else _NO_DATA))
        verb = "Check ranges" if is_stored else "Calibrate"
        self.calibrate.setText(f"{verb} on {plural(len(data.experiment.dataset), 'sample')}")
