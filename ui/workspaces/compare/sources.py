"""The buttons that say what to compare the open model with."""

from collections.abc import Callable
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import TypeAlias

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QMenu, QWidget

from opscope.engine.model import Model
from opscope.inspector.analyses.compare import Comparison
from opscope.inspector.analyses.compare.backends import KERNEL_SETS, kernel_set_of
from opscope.inspector.analyses.compare.debugging import (
    against_device,
    against_kernels,
    against_model,
    against_source,
)
from opscope.inspector.debugger import Snapshot
from opscope.inspector.running.progress import Progress
from opscope.ui.core.bridge import Bridge
from opscope.ui.widgets.buttons import menu_button, push_button
from opscope.ui.widgets.files import ask_file, ask_folder
from opscope.ui.widgets.layout import row

Work: TypeAlias = Callable[[Snapshot, str, Progress], Comparison]  # The str is the model's name.


class Sources(QWidget):
    chosen = Signal(object)  # Work

    def __init__(self, bridge: Bridge) -> None:
        super().__init__()
        self._bridge = bridge
        self.model = push_button("Model…", "The float or the quantized version of this network")
        self.kernels, self.kernels_menu = menu_button(
            "Backend", "This model on two sets of kernels, op by op on the same inputs"
        )
        self.device, self.device_menu = menu_button(
            "Device", "Tensors dumped on hardware, named by their index or name"
        )
        self.source = push_button(
            "Source…", "What this model was converted from: an ONNX file, or a PyTorch recording"
        )
        self._other_pairs = QMenu("Two others", self)
        row(self.model, self.source, self.kernels, self.device, on=self)

        self.model.clicked.connect(self._ask_for_model)
        self.source.clicked.connect(self._ask_for_source)
        self.kernels_menu.aboutToShow.connect(self._list_kernels)
        self.device_menu.addAction("Folder of dumped tensors…", self._ask_for_dump_folder)
        self.device_menu.addAction("Serial log or .npz…", self._ask_for_dump_file)

    def choose_model(self, other: Path | Model) -> None:
        self._choose(against_model, other)

    def _choose(self, compare: Callable[..., Comparison], other: object) -> None:
        self.chosen.emit(partial(compare, other))

    def _ask_for_model(self) -> None:
        ask_file(self, "Compare with", self.choose_model, "Models (*.tflite *.lite *.litertlm)")

    def _ask_for_source(self) -> None:
        choose = partial(self._choose, against_source)
        ask_file(self, "Compare with the source", choose, "Sources (*.onnx *.npz)")

    def _ask_for_dump_folder(self) -> None:
        ask_folder(self, "Tensors from a device", partial(self._choose, against_device))

    def _ask_for_dump_file(self) -> None:
        choose = partial(self._choose, against_device)
        ask_file(self, "Tensors from a device", choose, "Dumps and logs (*.npz *.log *.txt)")

    def _list_kernels(self) -> None:
        """Those against the kernels in use come first."""
        assert self._bridge.snapshot
        own = kernel_set_of(self._bridge.snapshot.runtime)
        rest = [name for name in KERNEL_SETS if name != own]
        for menu, pairs in (
            (self.kernels_menu, [(own, name) for name in rest]),
            (self._other_pairs, list(combinations(rest, 2))),
        ):
            menu.clear()
            for names in pairs:
                choose = partial(self._choose, against_kernels, names)
                menu.addAction(f"{names[1]} against {names[0]}", choose)
        self.kernels_menu.addSeparator()
        self.kernels_menu.addMenu(self._other_pairs)
