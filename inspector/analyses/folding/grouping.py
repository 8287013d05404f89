"""Groups folds that depend on each other into one suggestion."""

from collections.abc import Iterable, Sequence

from opscope.engine.model import TensorId
from opscope.inspector.graph.components import components

from .driver import AppliedFold


def groups(steps: Sequence[AppliedFold]) -> list[list[AppliedFold]]:
    """The groups of dependent folds, ordered by the first fold of each."""
    changed_by: dict[TensorId, int] = {}
    links = []
    for at, step in enumerate(steps):
        links += [(at, changed_by[id]) for id in step.involves if id in changed_by]
        changed_by.update(dict.fromkeys(step.changes, at))
    return [[steps[at] for at in part] for part in components(len(steps), links)]


class Prerequisites:
    """Finds the recommended groups that a further fold depends on, and must be applied with."""

    def __init__(self, recommended: Sequence[Sequence[AppliedFold]]) -> None:
        self._groups = recommended
        self._changed_by = {
            id: at for at, group in enumerate(recommended) for step in group for id in step.changes
        }

    def of(self, steps: Iterable[AppliedFold]) -> list[AppliedFold]:
        known = self._changed_by
        needed = {known[id] for step in steps for id in step.involves if id in known}
        return [step for at in needed for step in self._groups[at]]
