"""One tensor: its histogram, with the range as two handles and two typed limits."""

from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QCheckBox, QLineEdit, QWidget

from opscope.engine.errors import InputError
from opscope.engine.model import Op
from opscope.inspector.analyses.calibration import Calibration, columns
from opscope.inspector.analyses.calibration.methods import RangeOptions
from opscope.inspector.analyses.calibration.report import TensorRange, preview
from opscope.inspector.analyses.calibration.statistics import SampleRef
from opscope.inspector.analyses.calibration.wording import describe_fit, describe_row
from opscope.inspector.modules.paths import readable_name
from opscope.inspector.tensors.edits import parse_number
from opscope.inspector.text.numbers import format_number
from opscope.ui.plots.histogram import HistogramPlot, Series
from opscope.ui.plots.ranges import RangePlot
from opscope.ui.views.tensors.controls import tool_button
from opscope.ui.widgets.buttons import link_button
from opscope.ui.widgets.layout import STRETCH, Grow, column, pages, row
from opscope.ui.widgets.text import ElidedLabel, PlainLabel, set_role, with_tooltip

from .controls import SettingsBox
from .session import CalibrationState


class TensorDetail(QWidget):
    sample_wanted = Signal(object, object)  # TensorId, SampleRef

    def __init__(self, session: CalibrationState) -> None:
        super().__init__()
        self._session = session
        self.row: TensorRange | None = None
        self.title = ElidedLabel()
        self.name = ElidedLabel(role="muted", elide=Qt.TextElideMode.ElideMiddle)
        self.log = tool_button("Log", "Count on a logarithmic axis, so tails show", checkable=True)
        self.by_channel = tool_button("Channels", "The range of each channel", checkable=True)
        self.histogram, self.channels = HistogramPlot("No finite value was seen."), RangePlot()
        self.histogram.margins.setTop(18)
        self.histogram.add_axis_title("Real value")
        self.limits = tuple(
            with_tooltip(QLineEdit(), f"The {end} end of the range") for end in ("low", "high")
        )
        self.settings = SettingsBox("this tensor")
        self.keep_float = with_tooltip(
            QCheckBox("Op in float"), "Do not quantize the op that writes it"
        )
        self.figures, self.remark = ElidedLabel(), PlainLabel(role="muted", wrap=True)
        self.samples = {words: link_button(words) for words in ("Min", "Max", "NaN ›")}
        self.debug = link_button("Show in Debug ›", "Run to this tensor in the debugger (Ctrl+D)")
        self._plots = pages(self.histogram, self.channels)
        self.title.setStyleSheet("font-weight: bold")
        for field in self.limits:
            field.setFixedWidth(78)
        low, high = self.limits
        heading = row(Grow(self.title), self.keep_float, self.by_channel, self.log)
        to = PlainLabel("to", role="muted")
        ends = row(low, to, high, STRETCH, *self.samples.values(), spacing=8)
        below = self.figures, ends, row(self.settings, STRETCH, self.debug), self.remark
        above = heading, self.name
        column(*above, Grow(self._plots), *below, on=self, margins=(8, 2, 8, 4), spacing=3)
        self.log.toggled.connect(self.histogram.set_logarithmic)
        self.log.setChecked(True)
        self.by_channel.toggled.connect(self._show_plot)
        self.histogram.handles_moved.connect(self._preview)
        self.histogram.handles_released.connect(self._set_range)
        self.channels.hovered.connect(self._describe_channel)
        for field in self.limits:
            field.editingFinished.connect(self._take_typed)
        for at, button in enumerate(self.samples.values()):
            button.clicked.connect(partial(self._want_sample, at))
        self.settings.method_chosen.connect(self._choose)
        self.settings.type_chosen.connect(self._choose)
        self.keep_float.clicked.connect(self._keep_float)

    def show_row(self, row: TensorRange, calibration: Calibration) -> None:
        is_new = self.row is None or self.row.statistics is not row.statistics
        self.row, values = row, row.values
        is_idle = not self._session.jobs.is_busy
        can_move = bool(row.can_rescale or (row.settings and not row.fixed_by)) and is_idle
        self.title.setText(columns.WRITER.cell(row))
        self.name.setText(readable_name(calibration.model, row.tensor) or row.tensor.label)
        with_tooltip(self.name, row.tensor.label)
        self.keep_float.setVisible(_can_float(row.op, calibration))
        self.keep_float.setChecked(bool(row.op and row.op.id in calibration.float_ops))
        self.keep_float.setEnabled(is_idle)
        self.settings.setVisible(row.settings is not None)
        self.settings.setEnabled(is_idle)
        if row.settings:
            self.settings.show_settings(row.settings, has_statistics=bool(values) and can_move)
        for field in self.limits:
            field.setEnabled(can_move)
        if is_new or row.settings is None:
            step = row.encoding.scale if row.encoding and not row.settings else None
            self._series = [Series(values.distribution().histogram(step))] if values else []
        shaded = None if can_move else row.span
        self.histogram.show_series(self._series, shaded, covering=(0, *(row.span or ())))
        self.histogram.set_handles(row.span if can_move and values else None)
        if channels := values and values.channel_ranges():
            self.channels.show_ranges(channels, row.span)
        self.by_channel.setEnabled(bool(channels))
        self._show_plot()
        self._show_samples(row)
        self._show_figures(row)
        self.remark.setText(describe_row(row, calibration))
        set_role(self.remark, "error" if row.is_faulty else "warning" if row.finding else "muted")

    def _show_plot(self) -> None:
        by_channel = self.by_channel.isChecked() and self.by_channel.isEnabled()
        self._plots.setCurrentWidget(self.channels if by_channel else self.histogram)
        self.log.setEnabled(not by_channel)

    def _show_samples(self, row: TensorRange) -> None:
        extremes = (row.values.least, row.values.greatest) if row.values else ()
        self._samples: list[SampleRef | None] = [None, None, row.statistics.first_broken]
        for at, (words, extreme) in enumerate(zip(self.samples, extremes, strict=False)):
            self._samples[at] = extreme.sample
            self.samples[words].setText(f"{words} {format_number(extreme.value, 4)} ›")
        for button, sample in zip(self.samples.values(), self._samples, strict=True):
            button.setVisible(sample is not None)
            with_tooltip(button, f"Load {sample.name} and run to here" if sample else "")

    def _show_figures(self, row: TensorRange) -> None:
        for at, field in enumerate(self.limits):
            field.setText(format_number(row.span[at]) if row.span else "")
            field.setCursorPosition(0)
        self.figures.setText(describe_fit(row))

    def _describe_channel(self, channel: int) -> None:
        if self.row:
            ranges = self.channels.ranges
            text = describe_fit(self.row) if channel < 0 else ranges.describe(channel)
            self.figures.setText(text)

    def _preview(self, low: float, high: float) -> None:
        if self.row:
            self._show_figures(preview(self.row, (low, high)))

    def _take_typed(self) -> None:
        if not (self.row and self.row.span and any(field.isModified() for field in self.limits)):
            return
        try:  # An unedited limit keeps the digits that its field does not show.
            low, high = (
                parse_number(field.text()) if field.isModified() else end
                for field, end in zip(self.limits, self.row.span, strict=True)
            )
        except InputError as error:
            self._session.refuse(str(error))
        else:
            self._set_range(low, high)

    def _set_range(self, low: float, high: float) -> None:
        if (row := self.row) and row.can_rescale:
            self._session.rescale(row.tensor.id, (low, high))
        elif row:
            id = row.tensor.id
            self._session.edit(lambda c: c.with_range(id, *preview(row, (low, high)).span or ()))

    def _choose(self, settings: RangeOptions) -> None:
        if row := self.row:
            self._session.edit(lambda c: c.chosen_by(settings, c.scale_groups.group(row.tensor.id)))

    def _keep_float(self) -> None:
        if self.row and (op := self.row.op):
            self._session.edit(lambda c: c.with_float_ops(c.float_ops ^ {op.id}))

    def _want_sample(self, at: int, *_: object) -> None:
        if self.row:
            self.sample_wanted.emit(self.row.tensor.id, self._samples[at])


def _can_float(op: Op | None, calibration: Calibration) -> bool:
    if op is None or calibration.is_quantized:
        return False
    return op.id in calibration.float_ops or op in calibration.scale_groups.ops
