"""Editing and exporting the tensor on show."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QInputDialog

from opscope.engine.model import Array
from opscope.inspector.debugger import Debugger
from opscope.inspector.debugger.reading import read
from opscope.inspector.inputs import read_value
from opscope.inspector.tensors.edits import filled, with_element
from opscope.inspector.tensors.export import export
from opscope.inspector.tensors.value import TensorValue
from opscope.inspector.text.numbers import Index
from opscope.ui.core.bridge import Bridge
from opscope.ui.widgets.files import ask_file, ask_save_path, open_dialog

from .header import Header
from .page import OutcomeMessage
from .tab import Viewpoint

_FORMATS = {"npy": "NumPy array", "csv": "Spreadsheet", "png": "Picture"}


class TensorActions:
    def __init__(self, bridge: Bridge, header: Header, message: OutcomeMessage) -> None:
        self._bridge, self._header, self._message = bridge, header, message
        self._target: tuple[TensorValue, Viewpoint] | None = None
        header.edit.menu().addAction("Fill with a value…", self._fill)
        header.edit.menu().addAction("Replace from a file…", self._replace)
        for suffix, kind in _FORMATS.items():
            header.export.menu().addAction(f"{kind} (.{suffix})…", partial(self._export, suffix))

    def set_target(self, target: tuple[TensorValue, Viewpoint] | None) -> None:
        self._target = target
        for button in (self._header.edit, self._header.export):
            button.setEnabled(target is not None)

    def set_element(self, index: Index, text: str) -> None:
        if self._target:
            self._edit(self._target[0], lambda value: with_element(value, index, text))

    def _fill(self) -> None:
        if not self._target:
            return
        shown = self._target[0]
        units = ("real " if shown.dequantized else "stored ") if shown.is_quantized else ""
        dialog = QInputDialog(self._header)
        dialog.setWindowTitle("Fill the tensor")
        dialog.setLabelText(f"The {units}value for every element:")
        dialog.textValueSelected.connect(lambda text: self._edit(shown, partial(filled, text=text)))
        open_dialog(dialog)

    def _replace(self) -> None:
        if self._target:
            load = partial(self._load, self._target[0])
            ask_file(self._header, "Replace the tensor's values", load)

    def _load(self, shown: TensorValue, path: Path) -> None:
        self._edit(shown, lambda value: read_value(value.tensor, path, value.stored.shape))

    def _edit(self, shown: TensorValue, change: Callable[[TensorValue], Array]) -> None:
        def edit(debugger: Debugger) -> None:
            # Read afresh: an earlier edit may not have reached the screen yet.
            debugger.edit(shown.id, change(read(debugger, shown.id, dequantized=shown.dequantized)))

        done = "Changed. Step or continue to see what follows."
        self._bridge.do(
            edit, lambda _: self._message.report_success(done), self._message.report_error
        )

    def _export(self, suffix: str) -> None:
        if not self._target:
            return
        value, viewpoint = self._target
        save, name = partial(self._save, value, viewpoint), f"{value.id.key}.{suffix}"
        ask_save_path(self._header, "Export the tensor", save, _FORMATS[suffix], name)

    def _save(self, value: TensorValue, viewpoint: Viewpoint, path: Path) -> None:
        framing = viewpoint.framing(value)
        self._message.report_progress(f"Saving {path}…")
        self._bridge.start_job(
            lambda _: export(value, path, framing),
            lambda _: self._message.report_success(f"Saved {path}."),
            on_error=self._message.report_error,
        )
