"""The menu that corrects how the outputs are read."""

from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtWidgets import QInputDialog, QMenu, QPushButton

from opscope.inspector.debugger.decoded import set_decoding
from opscope.inspector.inputs.output_reading import AUTO, GUESSED, KINDS, Decoding
from opscope.ui.core.bridge import Bridge
from opscope.ui.widgets.files import ask_file, open_dialog
from opscope.ui.widgets.text import with_tooltip

_TITLES = {AUTO: "Guess", "yolo-v5": "YOLO v5 head", "yolo-v8": "YOLO v8 head"}
_SHARES = {"min_score": "Least score", "max_overlap": "Most overlap of raw boxes"}


class DecodingButton(QPushButton):
    def __init__(self, bridge: Bridge) -> None:
        super().__init__()
        self._bridge = bridge
        self.choices = QMenu(self)
        self.choices.aboutToShow.connect(self._fill)
        self.setMenu(self.choices)
        self.setAccessibleName("Read the outputs as")
        self.show_kind("", "")

    def show_kind(self, kind: str, how: str) -> None:
        self.setText(kind.capitalize() or "Read as")
        with_tooltip(self, f"{how}\nChoose how the outputs are read.".strip())

    @property
    def _decoding(self) -> Decoding:
        return self._bridge.snapshot.dataset.decoding if self._bridge.snapshot else GUESSED

    def _fill(self) -> None:
        menu, now = self.choices, self._decoding
        menu.clear()
        for kind in KINDS:
            title = _TITLES.get(kind, kind.capitalize())
            action = menu.addAction(title, partial(self._set, kind=kind))
            action.setCheckable(True)
            action.setChecked(kind == now.kind)
        menu.addAction("By a Python file…", self._ask_for_file)
        menu.addSeparator()
        for name, title in _SHARES.items():
            menu.addAction(f"{title}: {getattr(now, name):g}…", partial(self._ask_for_share, name))

    def _set(self, **changes: Any) -> None:
        now = self._decoding
        # Inside the command, so that the bridge reports a choice that is refused.
        self._bridge.do(lambda debugger: set_decoding(debugger, replace(now, **changes)))

    def _ask_for_file(self) -> None:
        title = "Choose a decoder (its code will run)"
        ask_file(self, title, lambda path: self._set(kind=path), "Python files (*.py)")

    def _ask_for_share(self, name: str) -> None:
        dialog = QInputDialog(self)
        dialog.setWindowTitle(_SHARES[name])
        dialog.setLabelText(f"{_SHARES[name]}, from 0 to 1:")
        dialog.setDoubleRange(0, 1)
        dialog.setDoubleDecimals(3)
        dialog.setDoubleStep(0.05)
        dialog.setDoubleValue(getattr(self._decoding, name))
        dialog.doubleValueSelected.connect(lambda share: self._set(**{name: share}))
        open_dialog(dialog)
