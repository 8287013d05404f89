"""The tabs beside the chart: tensors, weights, methods, sensitivity and notes."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QPlainTextEdit, QTabWidget

from opscope.inspector.analyses.calibration import Calibration, columns
from opscope.inspector.analyses.calibration.evaluation import Trial
from opscope.inspector.analyses.calibration.outcome import QuantizationResult
from opscope.inspector.analyses.calibration.report import RangeVerdict, TensorRange
from opscope.inspector.analyses.calibration.wording import all_notes
from opscope.inspector.text.columns import Column, Icon
from opscope.ui.widgets.rows import RowsView

from .measurements import Measurements
from .session import CalibrationState

_WIDTHS = {
    "Op": 168, "Range": 124, "Observed": 124, "Scale": 76, "Zero": 50, "Levels": 58, "Clipped": 64,
    "SNR": 68, "Method": 136, "Verdict": 84, "Tensor": 320, "Accuracy": 160, "Top-1 agrees": 104,
    "Channels": 72, "Spread": 64, "Gain": 68,
}  # fmt: skip
_TENSORS = (
    columns.WRITER, columns.VERDICT, columns.RANGE, columns.SCALE, columns.ZERO_POINT,
    columns.CLIPPED, columns.LEVELS, columns.SNR, columns.OBSERVED, columns.METHOD, columns.NAME,
)  # fmt: skip


def _view(
    figures: Sequence[Column], hint: str, key: Callable[[Any], object], **first: Any
) -> RowsView:
    """`first` styles the first column."""
    made = [replace(c, width=_WIDTHS.get(c.title, 92)) for c in figures]
    made = [replace(c, colour=_colour) if c.title == columns.VERDICT.title else c for c in made]
    view = RowsView(
        [replace(made[0], **first), *made[1:]], key, hint=hint, leads_to_debug=key is _tensor_id
    )
    view.horizontalHeader().setStretchLastSection(figures[-1] is columns.NAME)
    return view


def _colour(row: TensorRange) -> str | None:
    if row.is_faulty:
        return "danger"
    return "warning" if row.verdict is RangeVerdict.TOO_WIDE else None


def _badge(row: TensorRange) -> Icon | None:
    if colour := _colour(row):
        return ("warning", colour)
    return ("edit", "accent") if row.is_manual else None


def _tensor_id(row: Any) -> object:
    return row.tensor.id


class ResultTabs(QTabWidget):
    tensor_chosen = Signal(object)  # TensorId
    tensor_opened = Signal(object)

    def __init__(self, session: CalibrationState) -> None:
        super().__init__()
        self._session = session
        self.tensors = _view(
            _TENSORS, "The model has no real-valued activation.", _tensor_id, icon=_badge,
            tooltip=columns.NAME.cell,
        )  # fmt: skip
        self.weights = _view(columns.WEIGHTS, "No op has constant weights.", _tensor_id)
        self.methods = _view(
            columns.TRIALS, "Press Try all methods to rank them. Then click one to use it.", id,
            icon=self._tick, tooltip=lambda _: "Click to use this method on every tensor",
        )  # fmt: skip
        self.sensitivity = _view(
            columns.SENSITIVITIES, "Press Sensitivity to see which tensor costs most.", _tensor_id
        )
        self.notes = QPlainTextEdit(readOnly=True)
        self.notes.setPlaceholderText("Nothing to note: every sample was read.")
        self._pages = {
            "Tensors": self.tensors,
            "Weights": self.weights,
            "Methods": self.methods,
            "Sensitivity": self.sensitivity,
            "Notes": self.notes,
        }
        for title, page in self._pages.items():
            self.addTab(page, title)
        for view in (self.tensors, self.weights, self.sensitivity):
            view.chosen.connect(lambda row: self.tensor_chosen.emit(row.tensor.id))
            view.opened.connect(lambda row: self.tensor_opened.emit(row.tensor.id))
        self.methods.chosen.connect(self._use)
        session.tab_wanted.connect(lambda title: self.setCurrentWidget(self._pages[title]))

    def show_results(
        self, calibration: Calibration, measured: Measurements, outcome: QuantizationResult | None
    ) -> None:
        session, is_stored = self._session, calibration.is_quantized
        self.tensors.setColumnHidden(_TENSORS.index(columns.VERDICT), not is_stored)
        self.tensors.setColumnHidden(_TENSORS.index(columns.METHOD), is_stored)
        self.tensors.set_rows(session.rows)
        self.weights.set_rows(session.weights)
        self.methods.set_rows(measured.trials)
        self.sensitivity.set_rows(measured.ranking)
        if not any(map(self._tick, measured.trials)):
            # Clear the selection, so that a click on the same row works again.
            self.methods.select_key(None)
        for view in (self.methods, self.sensitivity):
            self.setTabVisible(self.indexOf(view), not is_stored)
        is_stale = measured.ranking and measured.ranked is not calibration
        title = "Sensitivity (earlier ranges)" if is_stale else "Sensitivity"
        self.setTabText(self.indexOf(self.sensitivity), title)
        notes = all_notes(calibration, session.rows, outcome, measured.evaluation)
        self.notes.setPlainText("\n".join(f"• {note}" for note in notes))
        self.setTabText(self.indexOf(self.notes), f"Notes  {len(notes):,}" if notes else "Notes")

    def _tick(self, trial: Trial) -> Icon | None:
        current = self._session.calibration
        is_used = current and current.choices == trial.calibration.choices
        return ("check", "good") if is_used else None

    def _use(self, trial: Trial) -> None:
        if not self._session.jobs.is_busy:
            self._session.edit(lambda _: trial.calibration)
