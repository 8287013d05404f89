"""Laying out subgraphs without freezing the window."""

from threading import Lock

from PySide6.QtCore import QObject, Signal

from opscope.engine.model import Model, Subgraph
from opscope.inspector.graph.geometry import GraphLayout
from opscope.inspector.graph.layouter import Layouter
from opscope.ui.core.bridge import Bridge, Job

_MOST_OPS_AT_ONCE = 400  # A graph this small is laid out within two frames, so it needs no job.


class LayoutLoader(QObject):
    """Answers only the newest request."""

    loaded = Signal(object)

    def __init__(self, bridge: Bridge, parent: QObject) -> None:
        super().__init__(parent)
        self._bridge = bridge
        self._layouters: dict[Subgraph, Layouter] = {}
        self._lock = Lock()  # A cancelled job may still be using a layouter.
        self._job: Job | None = None

    @property
    def is_busy(self) -> bool:
        return self._job is not None

    def forget(self) -> None:
        self._cancel()
        self._layouters, self._lock = {}, Lock()

    def request(self, model: Model, subgraph: int, unfolded: frozenset[str] | None) -> None:
        """`unfolded` holds the paths of modules. With None, the graph's size decides."""
        self._cancel()
        graph, layouters, lock = model.subgraphs[subgraph], self._layouters, self._lock

        def lay_out(_: object = None) -> GraphLayout:
            with lock:
                if graph not in layouters:
                    layouters[graph] = Layouter(model, subgraph)
                layouter = layouters[graph]
                return layouter.lay_out(layouter.opening() if unfolded is None else unfolded)

        def work() -> int:
            return (
                layouters[graph].work_for(unfolded or ()) if graph in layouters else len(graph.ops)
            )

        def end() -> None:
            if self._job is job:
                self._job = None
                if job.cancelled:  # The bridge cancels every job when its own model changes.
                    self.request(model, subgraph, unfolded)

        if not lock.locked() and work() <= _MOST_OPS_AT_ONCE:
            self.loaded.emit(lay_out())
        else:
            job = self._job = self._bridge.start_job(lay_out, self.loaded.emit, on_end=end)

    def prepare(self, graph: Subgraph, unfolded: frozenset[str]) -> None:
        """Does the work of a request that is likely to come, if it is little. Nothing is shown."""
        layouter = self._layouters.get(graph)
        is_free = not (self.is_busy or self._lock.locked())
        if layouter and is_free and layouter.work_for(unfolded) <= _MOST_OPS_AT_ONCE:
            layouter.lay_out(unfolded)

    def _cancel(self) -> None:
        if self._job:
            self._job.cancel()
        self._job = None
