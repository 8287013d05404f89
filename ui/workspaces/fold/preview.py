"""The graph before any fold, beside the graph with the folds in question."""

from collections.abc import Sequence, Set

from PySide6.QtCore import Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from opscope.engine.model import Model, OpId
from opscope.engine.words import plural
from opscope.inspector.analyses.folding import Folds, Suggestion
from opscope.inspector.graph.annotation import Annotation, OpRegion, Tone
from opscope.inspector.graph.diagram import Target
from opscope.ui.core.bridge import Bridge, Job
from opscope.ui.views.graph.panel import GraphPanel
from opscope.ui.widgets.layout import Grow, bar, column, row, splitter
from opscope.ui.widgets.text import ElidedLabel, PlainLabel


class CaptionedGraph(QWidget):
    def __init__(self, title: str, bridge: Bridge) -> None:
        super().__init__()
        self.model: Model | None = None
        self.caption, self.graph = ElidedLabel(role="muted"), GraphPanel(bridge)
        heading = bar(PlainLabel(title, role="heading"), Grow(self.caption))
        column(heading, Grow(self.graph), on=self, spacing=0)

    def show_model(self, model: Model, subgraph: int, remark: str = "") -> None:
        self.model = model
        self.graph.set_model(model, subgraph)
        ops = {op.id for op in model.all_ops()}
        self.graph.set_progress(ops, None, None)  # Ops that have not run would be drawn pale.
        self.caption.setText(plural(len(ops), "op") + remark)


class BeforeAndAfter(QWidget):
    """It works only while it is on show."""

    selected = Signal(object)  # an OpId or a TensorId

    def __init__(self, bridge: Bridge) -> None:
        super().__init__()
        self._bridge = bridge
        self._job: Job | None = None
        self._wanted: tuple[Model, Folds, Sequence[Suggestion], Set[OpId]] | None = None
        self.before, self.after = CaptionedGraph("BEFORE", bridge), CaptionedGraph("AFTER", bridge)
        row(splitter(self.before, self.after, [5000, 5000]), on=self)
        for side in (self.before, self.after):
            side.graph.selected.connect(self.selected)

    def preview(
        self, original: Model, folds: Folds, chosen: Sequence[Suggestion], ops: Set[OpId]
    ) -> None:
        """`ops` are those to look at."""
        self._wanted = original, folds, chosen, ops
        if self.isVisible():
            self._make()

    def showEvent(self, event: QShowEvent) -> None:
        self._make()

    def _make(self) -> None:
        if not (self._wanted and self._bridge.snapshot):
            return
        (original, folds, chosen, ops), self._wanted = self._wanted, None
        subgraph = self._bridge.snapshot.graph.index

        def show(folded: Model) -> None:
            remark = f", with {plural(len(chosen), 'fold')} not yet applied" if chosen else ""
            self.before.show_model(original, subgraph)
            self.after.show_model(folded, subgraph, remark)
            gone = {op.id for op in original.all_ops() if not folded.has(op.id)}
            region = OpRegion(gone, "removed", Tone.WARNING)
            self.before.graph.set_annotations([Annotation("Removed", regions=(region,))])
            if first := min(filter(original.has, ops or gone), default=None):
                self.before.graph.reveal(first)
                self.after.graph.reveal(_next_survivor(original, folded, first))

        if self._job:
            self._job.cancel()
        self._job = self._bridge.start_job(
            lambda progress: folds.apply(chosen, progress),
            show,
            on_error=self.after.caption.setText,
        )


def _next_survivor(original: Model, folded: Model, op: OpId) -> Target | None:
    graph = original.subgraphs[op.subgraph]
    return next((o.id for o in graph.ops[graph.positions[op] :] if folded.has(o.id)), None)
