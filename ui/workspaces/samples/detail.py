"""The chosen sample, large, with each model's result."""

from itertools import zip_longest

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QWidget

from opscope.inspector.analyses.samples import SampleRow, SampleTable
from opscope.inspector.decoding.parts import parts_of
from opscope.inspector.decoding.scene import InputScene
from opscope.ui.core.bridge import Bridge
from opscope.ui.views.results.canvas import ResultCanvas
from opscope.ui.views.results.parts_list import PartsList
from opscope.ui.widgets.buttons import push_button
from opscope.ui.widgets.layout import Grow, bar, column, row
from opscope.ui.widgets.text import ElidedLabel

_LIST_HEIGHT = 108  # five classes


class _ModelResult(QWidget):
    def __init__(self, bridge: Bridge) -> None:
        super().__init__()
        self.model_name, self.canvas = ElidedLabel(role="muted"), ResultCanvas(bridge)
        self.model_name.setContentsMargins(8, 2, 8, 2)
        self.parts = PartsList(self.canvas)
        self.parts.setMaximumHeight(_LIST_HEIGHT)
        self.parts.setMinimumHeight(_LIST_HEIGHT // 5)
        column(self.model_name, Grow(self.canvas), self.parts, on=self, spacing=0)


class SampleDetail(QWidget):
    opened = Signal(object, object)  # the SampleRow, and a Part of its result or None

    def __init__(self, bridge: Bridge) -> None:
        super().__init__()
        self._bridge = bridge
        self._row: SampleRow | None = None
        self.title = ElidedLabel(elide=Qt.TextElideMode.ElideLeft)  # The true class comes last.
        self.step_button = push_button("Step in Debug", "Step this sample (Enter)", primary=True)
        self.sides = _ModelResult(bridge), _ModelResult(bridge)
        body = row(*map(Grow, self.sides), spacing=1)
        column(bar(Grow(self.title), self.step_button), Grow(body), on=self, spacing=0)
        self.step_button.clicked.connect(lambda: self.opened.emit(self._row, None))
        self.sides[0].parts.opened.connect(lambda part: self.opened.emit(self._row, part))

    def show_sample(self, table: SampleTable | None, sample: SampleRow | None) -> None:
        self._row = sample
        self.step_button.setEnabled(sample is not None)
        self.title.setText(table.heading(sample) if table and sample else "")
        answers, models = sample.answers if sample else (), table.models if table else []
        names = [model.name for model in models]
        if len(set(names)) < len(names):  # A child that has no file yet bears its parent's name.
            names = ["This model", "The other model"]
        self.sides[1].setVisible(len(models) > 1)
        results = [answer.result for answer in answers]
        for side, name, answer in zip_longest(self.sides, names, answers):
            side.model_name.setVisible(len(models) > 1)
            side.model_name.setText(name or "")
            side.parts.hint = answer.summary if answer else ""
            side.parts.set_rows(parts_of(answer.result if answer else None))

        def draw(scene: InputScene | None) -> None:
            for side, result in zip_longest(self.sides, results):
                if scene:
                    side.canvas.show_result(scene, result)
                else:
                    side.canvas.clear()

        self._bridge.ask(
            self,
            lambda _: table.scene(sample) if table and sample else None,
            draw,
            self.sides[0].canvas.clear,
        )
