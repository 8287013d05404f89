"""A tensor's histogram, its statistics, and what was clipped."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout

from opscope.inspector.debugger import Debugger
from opscope.inspector.debugger.reading import main_input
from opscope.inspector.measures.clipping import Clipping
from opscope.inspector.tensors.histogram import histogram
from opscope.inspector.tensors.statistics import Statistics, statistics
from opscope.inspector.tensors.value import TensorValue
from opscope.inspector.tensors.wording import (
    NamedFigure,
    clipping_figure,
    figures,
    value_axis_title,
)
from opscope.ui.core.bridge import Bridge
from opscope.ui.plots.histogram import HistogramPlot, Series
from opscope.ui.widgets.layout import STRETCH, row
from opscope.ui.widgets.text import ElidedLabel, plain_tooltip, set_role

from .controls import tool_button
from .tab import Question, Tab, Viewpoint

Answer = tuple[Statistics, list[Series], str]  # with the title of the value axis

_NO_REMARK = NamedFigure("", "", level="muted")


class HistogramTab(Tab):
    def __init__(self, bridge: Bridge) -> None:
        super().__init__()
        self._bridge = bridge
        self._remark = _NO_REMARK
        self.plot = HistogramPlot("No value is finite.")
        self.plot.margins.setLeft(34)
        self.plot.margins.setTop(28)
        self.plot.hovered.connect(self._read_out)
        self.axis_title = self.plot.add_axis_title()
        self.with_input = tool_button("Input", "Draw the op's input too", checkable=True)
        self.with_input.toggled.connect(self.outdated)
        self.logarithmic = tool_button("Log", "Logarithmic counts", checkable=True)
        self.logarithmic.toggled.connect(self.plot.set_logarithmic)
        # On a linear axis, the zeros of a RELU would flatten every other bin.
        self.logarithmic.setChecked(True)
        corner = row(STRETCH, self.with_input, self.logarithmic, spacing=2, on=self.plot)
        corner.setAlignment(Qt.AlignmentFlag.AlignTop)

        self.cells = [(ElidedLabel(role="heading"), ElidedLabel()) for _ in range(8)]
        grid = QGridLayout()
        grid.setVerticalSpacing(0)
        grid.setRowMinimumHeight(2, 5)
        for at, (name, number) in enumerate(self.cells):
            grid.addWidget(name, at // 4 * 3, at % 4)
            grid.addWidget(number, at // 4 * 3 + 1, at % 4)
        self.body.addWidget(self.plot, 1)
        self.body.addLayout(grid)
        self.body.addWidget(self.readout)

    def question(self, viewpoint: Viewpoint) -> Question:
        with_input = self.with_input.isChecked()

        def measure(debugger: Debugger, value: TensorValue) -> Answer:
            source = main_input(debugger, value) if with_input else None
            series = [Series(histogram(value), "Output" if source else "")]
            if source:
                series.append(Series(histogram(source), "Input", "second", filled=False))
            return statistics(value), series, value_axis_title(value, source)

        return measure

    def present(self, answer: Answer) -> None:
        numbers, series, title = answer
        value = self.value
        self.plot.show_series(series, value.representable, "Representable")
        self.axis_title.setText(title if self.plot.series else "")
        self.with_input.setVisible(value.id in value.model.subgraphs[value.id.subgraph].producers)
        for (name, number), figure in zip(self.cells, figures(numbers), strict=True):
            name.setText(figure.name)
            _display(number, figure)
        self._show_clipping(None)
        # Clipping is a separate request, because it reruns the op and the plot need not wait.
        self._bridge.ask(self, lambda debugger: debugger.clipping(value.id), self._show_clipping)

    def _show_clipping(self, clipping: Clipping | None) -> None:
        self._remark = clipping_figure(clipping) if clipping else _NO_REMARK
        self._read_out("")

    def _read_out(self, hovered: str) -> None:
        _display(self.readout, _NO_REMARK._replace(text=hovered) if hovered else self._remark)


def _display(label: ElidedLabel, figure: NamedFigure) -> None:
    label.setText(figure.text)
    label.setToolTip(plain_tooltip(figure.detail))
    set_role(label, figure.level)
