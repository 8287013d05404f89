"""The dialog that chooses a model's inputs, with a live preview."""

from dataclasses import replace

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QScrollArea,
    QWidget,
)

from opscope.engine.errors import InputError
from opscope.inspector.debugger import Snapshot
from opscope.inspector.inputs import InputChoice
from opscope.inspector.session.input_fields import takes_images
from opscope.inspector.session.input_preview import Preview, Previewer
from opscope.ui.core.bridge import Bridge, Job
from opscope.ui.widgets.layout import Grow, column, row

from .form import InputsForm
from .preview_pane import PreviewPane
from .ranking_pane import RankingPane

_TYPING_PAUSE_MS = 120


class InputsDialog(QDialog):
    """Files are read in a job, so that a busy debugger does not hold up the preview."""

    def __init__(self, bridge: Bridge, snapshot: Snapshot, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        model, subgraph, choice = snapshot.model, snapshot.graph.index, snapshot.choice
        self.setWindowTitle("Inputs")
        self.resize(940, 640)
        self._choice = choice
        self._previewer = Previewer(model, subgraph)
        self._bridge = bridge
        self._pending: Job | None = None
        self._accept_when_read = False
        self._pause = QTimer(self, singleShot=True, interval=_TYPING_PAUSE_MS)
        self._pause.timeout.connect(self._request)
        bridge.model_changed.connect(self.reject)

        self.form, self.pane = InputsForm(model, subgraph, choice), PreviewPane()
        self.form.changed.connect(self._on_edit)
        self.pane.sample_changed.connect(self._request)
        self.ranking = RankingPane(bridge, snapshot, self.choice)
        self.ranking.setVisible(takes_images(model, subgraph))
        self.ranking.adopted.connect(self.form.show_picture_settings)
        buttons = QDialogButtonBox()
        buttons.addButton("Cancel", QDialogButtonBox.ButtonRole.RejectRole).setAutoDefault(False)
        self.use_button = buttons.addButton("Use inputs", QDialogButtonBox.ButtonRole.AcceptRole)
        self.use_button.setProperty("primary", True)
        self.use_button.setDefault(True)
        buttons.accepted.connect(self._on_use)
        buttons.rejected.connect(self.reject)
        scroll = QScrollArea(widgetResizable=True)
        scroll.setMinimumWidth(420)
        scroll.setWidget(self.form)
        for panel in (self.form, self.pane, self.ranking):
            panel.setProperty("surface", True)
            panel.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        buttons.setContentsMargins(16, 10, 16, 10)
        body = row(
            Grow(scroll, 6), Grow(column(Grow(self.pane), self.ranking, spacing=0), 5), spacing=1
        )
        column(Grow(body), buttons, on=self, spacing=0)
        self._request()

    def choice(self) -> InputChoice:
        return self._choice

    @property
    def is_reading(self) -> bool:
        return self._pause.isActive() or self._pending is not None

    def done(self, result: int) -> None:
        self._pause.stop()
        self._drop_request()
        self.ranking.clear()
        super().done(result)

    def _on_edit(self) -> None:
        self._drop_request()
        self._accept_when_read = False
        self.use_button.setEnabled(True)
        self.ranking.try_button.setEnabled(False)
        self.pane.mark_stale()
        self._pause.start()

    def _on_use(self) -> None:
        """The user may press Enter before the preview of the typed text has arrived."""
        if self.is_reading:
            self._accept_when_read = True
        else:
            self.accept()

    def _request(self) -> None:
        self._drop_request()
        try:
            before, self._choice = self._choice, self.form.choice()
        except InputError as error:
            self._show(Preview(error=str(error)))
            return
        if replace(before, preprocessing=self._choice.preprocessing) != self._choice:
            self.ranking.clear()
        self.pane.mark_stale()
        previewer, choice, index = self._previewer, self._choice, self.pane.pager.value() - 1
        self._pending = self._bridge.start_job(
            lambda _: previewer.preview(choice, index),
            self._show,
            on_error=lambda error: self._show(Preview(error=error)),
        )

    def _drop_request(self) -> None:
        if self._pending:
            self._pending.cancel()
        self._pending = None

    def _show(self, preview: Preview) -> None:
        self._pending = None
        self.pane.show_preview(preview)
        self.use_button.setEnabled(preview.is_usable)
        self.ranking.try_button.setEnabled(preview.count > 1)
        accepts, self._accept_when_read = self._accept_when_read, False
        if accepts and preview.is_usable:
            self.accept()
