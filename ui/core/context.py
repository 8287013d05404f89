"""The state and signals that panels share. Panels never refer to each other or to the window."""

from collections.abc import Callable, Sequence, Set
from pathlib import Path

from PySide6.QtCore import QObject, QPoint, Signal

from opscope.engine.model import Model, OpId, TensorId
from opscope.inspector.checks.finding import Finding
from opscope.inspector.debugger import Debugger
from opscope.inspector.graph.annotation import Annotation
from opscope.inspector.graph.diagram import Spot
from opscope.inspector.modules import Group

from .bridge import Bridge
from .calibration_data import CalibrationData
from .edits import ModelEdits
from .remedies import RemedyRegistry

DEBUG = "debug"  # the name of the workspace that every result leads to


class WindowContext(QObject):
    # Panels emit these, and the window acts on them.
    notice = Signal(str)  # a sentence for the status bar
    offer = Signal(object, object)  # a sentence for a banner, and what its buttons do, by label
    work_changed = Signal()  # some work has become unsaved, or has been saved
    child_requested = Signal(object, str, bool, str, str)  # the arguments of `open_child`
    choose_inputs = Signal()
    choose_calibration_data = Signal()
    workspace_requested = Signal(str)  # by name
    menu_requested = Signal(object, QPoint)  # the graph's menu for an op, at a global position

    # The window listens to these.
    annotations_changed = Signal()
    findings_changed = Signal()
    parent_comparison_requested = Signal()
    repair_requested = Signal(object)  # the float model that this one was made from, or None
    annotation_wanted = Signal(object)  # a title, for one that is only worked out on request
    highlight_changed = Signal(object)
    reveal_requested = Signal(object)
    picture_requested = Signal()  # the tensor panel is to open its Picture tab
    element_requested = Signal(object)  # an Element, to put on show in the tensor panel

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.bridge = Bridge(self)
        self.edits = ModelEdits(self.bridge, self.notice.emit)
        self.calibration_data = CalibrationData(self.bridge)
        self.parent_model: Model | None = None  # the one that this model was made from
        self.child_models: Callable[[], list[Model]] = list  # the open ones made from this one
        self.reported: dict[str, Sequence[Finding]] = {}  # by the name of a workspace
        self._openers: dict[str, Callable[[Finding], None]] = {}
        self.remedies = RemedyRegistry()
        self.remedies.register("workspace", self.workspace_requested.emit)
        self.remedies.register("inputs", self.choose_inputs.emit)
        self.remedies.register("repair", self.repair)
        self.annotations: dict[str, Annotation] = {}
        self.colored_by: str | None = None  # a title
        self.bridge.model_changed.connect(self._forget_annotations)

    @property
    def shown_annotations(self) -> list[Annotation]:
        offered = self.annotations.values()
        return [one for one in offered if one.colors is None or one.title == self.colored_by]

    def annotate(self, annotation: Annotation, *, show: bool = False) -> None:
        """Puts it on the graph until the model changes, in place of any with the same title.

        One with colours is only listed under "Colour by", unless `show` chooses it.
        """
        self.annotations[annotation.title] = annotation
        self.color_by(annotation.title if show else self.colored_by)

    def withdraw_annotation(self, title: str) -> None:
        if self.annotations.pop(title, None):
            self.color_by(None if self.colored_by == title else self.colored_by)

    def color_by(self, title: str | None) -> None:
        self.colored_by = title
        self.annotations_changed.emit()

    def report(
        self, workspace: str, findings: Sequence[Finding], open: Callable[[Finding], None]
    ) -> None:
        """Lists what a workspace found in Overview, in place of what it reported before.

        `open` shows one in Debug. Only the workspace knows on which sample it is worst.
        """
        self._openers[workspace] = open
        if findings != self.reported.get(workspace, []):
            self.reported[workspace] = findings
            self.findings_changed.emit()

    def open_reported(self, finding: Finding) -> None:
        workspace = next(name for name, found in self.reported.items() if finding in found)
        self._openers[workspace](finding)

    def open_child(
        self,
        made: Path | Model,
        how: str,
        *,
        compare: bool = False,
        workspace: str = DEBUG,
        note: str = "",
    ) -> None:
        """Opens a model that was made from this one, on the same data. This one stays open.

        `how` is a word such as "quantized". A `Model` counts as unsaved work.
        """
        self.child_requested.emit(made, how, compare, workspace, note)

    def compare_with_parent(self) -> None:
        self.workspace_requested.emit("compare")
        self.parent_comparison_requested.emit()

    def repair(self, float_model: Model | None = None) -> None:
        self.workspace_requested.emit("ranges")
        self.repair_requested.emit(float_model)

    def set_highlight(self, ops: Set[OpId]) -> None:
        self.highlight_changed.emit(ops)

    def reveal(self, spot: Spot) -> None:
        """Selects the op, tensor or module and scrolls to it, without running anything."""
        self.reveal_requested.emit(spot)
        self.bridge.select(spot.last_op.id if isinstance(spot, Group) else spot)

    def debug(self, spot: Spot) -> None:
        """Like `reveal`, in the Debug workspace."""
        self.workspace_requested.emit(DEBUG)
        self.reveal(spot)

    def show_picture(self, tensor: TensorId) -> None:
        """Runs up to the tensor, and shows it as a picture."""
        self.picture_requested.emit()
        self.go_to(tensor)

    def go_to(self, target: OpId | TensorId, sample: int | None = None) -> None:
        """Runs up to the op or tensor on that sample, and shows its values in Debug."""

        def run(debugger: Debugger) -> None:
            if sample is not None and sample != debugger.sample_index:
                debugger.select_sample(sample)
            debugger.run_to(target)

        self.bridge.do(run, lambda _: self.debug(target))

    def _forget_annotations(self) -> None:
        self.annotations.clear()
        self.annotations_changed.emit()
