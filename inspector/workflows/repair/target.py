"""Keeps a repair to the remedies that a target runs."""

from collections.abc import Hashable

from opscope.engine.limits import Limits
from opscope.engine.model import Model
from opscope.inspector.analyses.targets import TargetReport, check_target
from opscope.inspector.analyses.targets.report import Placed
from opscope.inspector.running.progress import Progress


class TargetGate:
    """Asks the target about each new mix of ops and types. New ranges alone move no op."""

    def __init__(self, target: str, limits: Limits, progress: Progress) -> None:
        self._target, self._limits, self._progress = target, limits, progress
        self._reports: dict[Hashable, TargetReport] = {}

    def objection(self, model: Model, start: Model) -> str:
        """A sentence, if the target takes less of `model` than of the starting point."""
        old, new = self._report(start), self._report(model)
        if len(new.placed(Placed.REFUSED)) > len(old.placed(Placed.REFUSED)) or new.runs < old.runs:
            return self.refusal(model)
        if (more := len(new.placed(Placed.CPU)) - len(old.placed(Placed.CPU))) > 0:
            return f"{self._target} would leave {more} more of its ops to the CPU."
        return ""

    def refusal(self, model: Model) -> str:
        """A sentence, if the model does not run on the target at all."""
        if (report := self._report(model)).runs:
            return ""
        cause = report.problem or next(
            f"{entry.op.name}: {entry.reason}" for entry in report.placed(Placed.REFUSED)
        )
        return f"It does not run on {self._target}. {cause}"

    def _report(self, model: Model) -> TargetReport:
        key = tuple(
            (op.name, *(model.tensor(id).type for id in (*op.present_inputs, *op.outputs)))
            for op in model.all_ops()
        )
        if key not in self._reports:
            self._reports[key] = check_target(
                model, self._target, limits=self._limits, progress=self._progress
            )
        return self._reports[key]
