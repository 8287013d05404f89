"""Keeps the findings up to date with a debugger, a little at a time, as a window needs."""

from typing import NamedTuple

from opscope.inspector.checks.finding import Finding
from opscope.inspector.debugger import Debugger

from .run_checker import RunChecker, check_model


class LiveFindings(NamedTuple):
    findings: list[Finding]
    is_behind: bool  # there are events left to look at
    scope: str  # what was looked at, as a sentence


class LiveChecker:
    """For one model, on the thread that owns the debugger."""

    def __init__(self, *, fp16: bool) -> None:
        self._fp16 = fp16
        self._checker: RunChecker | None = None
        self._of_model: tuple[object, list[Finding]] | None = None

    def advance(self, debugger: Debugger, seconds: float) -> LiveFindings:
        """While the model runs it looks at no event, so that it slows nothing."""
        model, runtime = debugger.model, debugger.runtime
        if not self._of_model or self._of_model[0] is not runtime:
            self._of_model = runtime, check_model(model, runtime, fp16=self._fp16)
        if not self._checker or self._checker.run is not debugger.run:
            self._checker = RunChecker(debugger, self._of_model[1], fp16=self._fp16)
        if not debugger.moving:
            self._checker.proceed(seconds)
        is_behind = self._checker.is_behind and not debugger.moving
        return LiveFindings(self._checker.findings(), is_behind, _scope(debugger, self._checker))


def _scope(debugger: Debugger, checker: RunChecker) -> str:
    count, sample = checker.examined, debugger.sample
    if not count:
        return "Checked the model and its input. Run it to check the values too."
    if checker.is_behind:
        return f"Checking the run: {count:,} of {len(checker.run.events):,} ops…"
    extent = "the whole run" if checker.run.finished else "the run so far"
    if sample.is_random:
        return (
            f"Checked the model and {extent}. Clipping is judged only on real inputs, not random."
        )
    return f"Checked the model and {extent}, on {sample.name}."
