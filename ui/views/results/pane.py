"""Debug's corner for the input and the result, which follows the run and its edits."""

from PySide6.QtWidgets import QCheckBox, QSpinBox, QWidget

from opscope.inspector.debugger.result_preview import Overlay, ResultPreview, ResultPreviewer
from opscope.inspector.decoding import Boxes, Classes, Keypoints, Mask, OutputPicture
from opscope.inspector.decoding.parts import parts_of
from opscope.ui.core.context import WindowContext
from opscope.ui.views.lists.outputs import OutputsPanel
from opscope.ui.widgets.buttons import link_button
from opscope.ui.widgets.layout import STRETCH, Grow, bar, column, pages, row
from opscope.ui.widgets.text import ElidedLabel, set_role, with_tooltip

from .canvas import ResultCanvas
from .decoding_button import DecodingButton
from .parts_list import PartsList, show_source

_MOST_CHANNELS = 99_999


class ResultPane(QWidget):
    def __init__(self, context: WindowContext) -> None:
        super().__init__()
        self._bridge = bridge = context.bridge
        self._previewer = ResultPreviewer()
        self._moment: object = None
        self.canvas, self.outputs = ResultCanvas(bridge), OutputsPanel(context)
        self.parts, self.kind = PartsList(self.canvas), DecodingButton(bridge)
        self.caption = ElidedLabel(role="muted")
        self.caption.setContentsMargins(8, 2, 8, 2)
        self.finish = link_button("Run", "Run on to the outputs")
        self.overlay = with_tooltip(QCheckBox("Overlay"), "Lay the selected tensor over the input")
        self.channel = QSpinBox(minimum=-1, maximum=_MOST_CHANNELS, value=-1)
        self.channel.setSpecialValueText("all")
        self.channel.setAccessibleName("Channel of the overlay")
        with_tooltip(self.channel, "The channel to lay over the input").hide()
        self._lists = pages(self.outputs, self.parts)
        self._body = row(Grow(self.canvas, 2), Grow(self._lists, 3), spacing=1)
        top = bar(self.kind, self.finish, STRETCH, self.overlay, self.channel)
        column(top, Grow(self._body), self.caption, on=self, spacing=0)

        self.parts.opened.connect(lambda part: show_source(context, part))
        self.finish.clicked.connect(lambda: bridge.do(lambda debugger: debugger.resume()))
        self.overlay.toggled.connect(self.channel.setVisible)
        self.overlay.toggled.connect(self._refresh)
        self.channel.valueChanged.connect(self._refresh)
        bridge.changed.connect(self._refresh)
        bridge.tensor_changed.connect(self._refresh)

    def _refresh(self) -> None:
        snapshot, overlay = self._bridge.snapshot, None
        if snapshot is None:
            return
        if self.overlay.isChecked():
            channel = self.channel.value()
            overlay = Overlay(self._bridge.tensor, None if channel < 0 else channel)
        self.finish.setVisible(not (snapshot.finished or snapshot.error))
        run = (
            snapshot.run_number,
            snapshot.finished,
            snapshot.dataset.decoding,
            snapshot.moving and overlay,
        )
        if (moment := (run, overlay and (overlay, snapshot.cursor))) != self._moment:
            self._moment = moment
            self._bridge.ask(
                self,
                lambda debugger: self._previewer.preview(debugger, overlay),
                self._show,
                self._fail,
            )

    def _show(self, preview: ResultPreview) -> None:
        result = preview.reading.result if preview.reading else None
        has_places = isinstance(result, Boxes | Keypoints | Mask)
        self.canvas.show_result(preview.scene, result, preview.heat)
        # The list of outputs ranks classes itself, if they have names.
        snapshot = self._bridge.snapshot
        has_parts = has_places or (
            isinstance(result, Classes) and not (snapshot and snapshot.labels)
        )
        self.parts.set_rows(parts_of(result) if has_parts else ())
        self.parts.hint = str(result)
        self._lists.setCurrentWidget(self.parts if has_parts else self.outputs)
        self._body.setStretch(0, 3 if has_places or preview.heat is not None else 2)
        self._lists.setVisible(not isinstance(result, OutputPicture))
        self.overlay.setVisible(preview.scene.is_picture)
        self.kind.show_kind(
            result.kind if result else "", preview.reading.how if preview.reading else ""
        )
        self.caption.setText(preview.caption)
        set_role(self.caption, "warning" if preview.is_warning else "muted")

    def _fail(self, reason: str) -> None:
        self.canvas.clear()
        self._lists.setCurrentWidget(self.outputs)
        self._lists.show()
        self.caption.setText(reason)
        set_role(self.caption, "error")
