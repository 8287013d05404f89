"""What the ranges cost on the test data: an evaluation, the methods' trials and the ranking."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar
from weakref import WeakKeyDictionary

from opscope.inspector.analyses.calibration import Calibration
from opscope.inspector.analyses.calibration.evaluation import (
    Evaluation,
    Trial,
    simulate,
    try_methods,
)
from opscope.inspector.analyses.calibration.report import summary, suspects
from opscope.inspector.analyses.calibration.sensitivity import Sensitivity, rank_tensors

from .session import CalibrationState

T = TypeVar("T")


class Measurements:
    def __init__(self, session: CalibrationState) -> None:
        self._session = session
        self.forget()

    def forget(self) -> None:
        self.trials: list[Trial] = []
        self.ranking: list[Sensitivity] = []
        self.ranked: Calibration | None = None
        self.evaluation: Evaluation | None = None  # the latest, which may be of earlier ranges
        self._evaluations: WeakKeyDictionary[Calibration, Evaluation] = WeakKeyDictionary()

    def follow(self, calibration: Calibration) -> None:
        """Recalls this calibration's evaluation, and drops trials that do not apply to it."""
        self.evaluation = self._evaluations.get(calibration, self.evaluation)
        if self.trials and not calibration.is_like(self.trials[0].calibration):
            self.trials = []

    def evaluate(self) -> None:
        def keep(calibration: Calibration, evaluation: Evaluation) -> None:
            self.evaluation = self._evaluations[calibration] = evaluation

        self._measure("Simulating", simulate, keep)

    def try_methods(self) -> None:
        def keep(_: Calibration, trials: list[Trial]) -> None:
            self.trials = trials
            self._evaluations.update((trial.calibration, trial.evaluation) for trial in trials)
            self._session.tab_wanted.emit("Methods")

        self._measure("Trying methods", try_methods, keep)

    def rank(self) -> None:
        def keep(calibration: Calibration, ranking: list[Sensitivity]) -> None:
            self.ranked, self.ranking = calibration, ranking
            self._session.tab_wanted.emit("Sensitivity")

        self._measure("Ranking tensors", rank_tensors, keep)

    def out_of_date(self) -> list[str]:
        """A sentence for each result on show whose experiment has changed."""
        session = self._session
        results = {
            "ranges are": session.calibration,
            "methods' figures are": self.trials[0].evaluation if self.trials else None,
            "sensitivities are": self.ranking[0].evaluation if self.ranking else None,
        }
        changes = {name: session.change_since(result) for name, result in results.items() if result}
        return [f"The {name} out of date: {why}." for name, why in changes.items() if why]

    def status(self, calibration: Calibration) -> tuple[str, str]:
        """A sentence on how good the ranges are, and the role that colours it."""
        session = self._session
        if (rescaled := session.rescaled) and rescaled.calibration.model is calibration.model:
            return str(rescaled), "good" if rescaled.is_better else "warning"
        if evaluation := self._evaluations.get(calibration):
            if change := session.change_since(evaluation):
                return f"Out of date, since {change}; evaluate again. {evaluation}", "warning"
            return str(evaluation), ""
        if self.evaluation:
            return f"The ranges have changed; evaluate again. Before: {self.evaluation}", "muted"
        words = summary(calibration, session.rows)
        if flagged := suspects(session.rows):
            return f"{words} {flagged[0].finding}", "warning"
        return words, "muted"

    def _measure(
        self, title: str, analysis: Callable[..., T], keep: Callable[[Calibration, T], None]
    ) -> None:
        session, calibration = self._session, self._session.calibration
        assert calibration

        def done(result: T) -> None:
            keep(calibration, result)
            session.changed.emit()

        session.jobs.start(title, partial(analysis, calibration, session.test_experiment), done)
