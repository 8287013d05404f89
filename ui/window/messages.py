"""The banners that tell of errors, of guesses about the input, and of edits."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from opscope.engine.execution.backends import Backend
from opscope.engine.execution.errors import OpError
from opscope.engine.execution.refusal import supply_outputs
from opscope.engine.model import Op
from opscope.engine.native.version import version_warning
from opscope.engine.remedy import Message, remedies_of
from opscope.inspector.debugger import Debugger, Snapshot
from opscope.ui.core.context import WindowContext
from opscope.ui.widgets.banner import Banner
from opscope.ui.widgets.files import open_dialog
from opscope.ui.widgets.layout import column

from .supply_dialog import SupplyDialog


class Messages(QWidget):
    def __init__(self, context: WindowContext) -> None:
        super().__init__()
        self._context, self._bridge = context, context.bridge
        context.remedies.register("supply", self._ask_for_outputs)
        self.error, self.stopped = (Banner("error", context.remedies) for _ in range(2))
        self.notice, self.input_notes, self.edits = (
            Banner("notice", context.remedies) for _ in range(3)
        )
        self._before: Snapshot | None = None
        column(
            self.error, self.stopped, self.notice, self.input_notes, self.edits, on=self, spacing=0
        )
        self._bridge.failed.connect(self.error.post)
        self._bridge.changed.connect(self._refresh)

    def _refresh(self, now: Snapshot) -> None:
        before, self._before = self._before, now
        is_new_data = before is None or before.dataset.load is not now.dataset.load
        if is_new_data:
            self.error.hide()
        if before is None or before.error is not now.error:
            self._tell_of_failure(now.error)
        if is_new_data or (before and _notes(before) != _notes(now)):
            self._tell_of_input(_notes(now))
        if before is None or before.edited != now.edited:
            self._tell_of_edits(now)
        is_new_runtime = before is None or before.runtime != now.runtime
        if is_new_runtime and now.runtime.backend != Backend.NUMPY and (old := version_warning()):
            self.notice.post(old)

    def _tell_of_failure(self, error: OpError | None) -> None:
        if error is None:
            self.stopped.hide()
            return
        self.stopped.post(Message(str(error), *remedies_of(error), supply_outputs(error.op)))

    def _ask_for_outputs(self, op: Op) -> None:
        open_dialog(SupplyDialog(self._bridge, op, self))

    def _tell_of_input(self, notes: str) -> None:
        if not notes:
            self.input_notes.hide()
            return
        context = self._context
        actions: dict[str, Callable[[], object]] = {"Choose inputs…": context.choose_inputs.emit}
        if (model := self._bridge.model) and model.is_decoder:
            actions["Type a prompt"] = lambda: context.workspace_requested.emit("generate")
        self.input_notes.post(notes, actions)

    def _tell_of_edits(self, now: Snapshot) -> None:
        names = ", ".join(dict.fromkeys(f"t{id.index}" for id in now.edited))
        if names:
            self.edits.post(
                f"This run is edited at {names}. Continue, and Outputs shows what that changed.",
                {"Back to the first run": lambda: self._bridge.do(Debugger.discard_edits)},
            )
        else:
            self.edits.hide()


def _notes(snapshot: Snapshot) -> str:
    notes = [*snapshot.sample.notes, *snapshot.skipped[:1]]
    if len(snapshot.skipped) > 1:
        notes.append(f"{len(snapshot.skipped) - 1:,} more could not be read.")
    # The banner always has a button for the inputs.
    return Message(" ".join(notes), *(r for r in remedies_of(*notes) if r.action != "inputs"))
