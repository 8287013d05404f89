"""Findings over a dataset: each fault once, with how many samples show it."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from opscope.inspector.checks.finding import Finding
from opscope.inspector.debugger import Debugger

from .registry import ABOUT_TARGETS, ranked
from .run_checker import RunChecker, check_model
from .unresponsive_outputs import Response, UnresponsiveOutputs

_CLIPPING_SAMPLES = 16  # spread over the dataset, since measuring doubles a sample's time


@dataclass
class _Seen:
    """A finding as the first sample showed it, and how many samples show it."""

    finding: Finding
    sample: str
    count: int = 0


class Examined(NamedTuple):
    sample: str
    findings: list[Finding]
    has_clipping_measured: bool
    response: Response | None


class DatasetChecker:
    def __init__(self, debugger: Debugger, *, fp16: bool = False) -> None:
        self._debugger, self._fp16 = debugger, fp16
        of_model = check_model(debugger.model, debugger.runtime, fp16=fp16)
        self._of_model = [finding for finding in of_model if finding.kind not in ABOUT_TARGETS]
        self._seen: dict[object, _Seen] = {}
        self._samples = self._measured = 0
        self._unresponsive = UnresponsiveOutputs(debugger.model, debugger.subgraph)

    def examine(self) -> Examined:
        """Look at the debugger's run, once it has stopped. Nothing is counted until `add`."""
        debugger, sample = self._debugger, self._debugger.sample
        # This picks `_CLIPPING_SAMPLES` of the indices, evenly spaced.
        remainder = debugger.sample_index * _CLIPPING_SAMPLES % len(debugger.dataset)
        measures = remainder < _CLIPPING_SAMPLES or debugger.stop.kind != "end"
        checker = RunChecker(debugger, self._of_model, fp16=self._fp16, clipping=measures)
        checker.proceed()
        run = debugger.run
        response = self._unresponsive.response(run, sample) if run.finished else None
        return Examined(sample.name, checker.findings(), measures, response)

    def add(self, examined: Examined) -> None:
        self._samples += 1
        self._measured += examined.has_clipping_measured
        for finding in examined.findings:
            self._seen.setdefault(finding.key, _Seen(finding, examined.sample)).count += 1
        if examined.response:
            self._unresponsive.add(examined.response)

    def findings(self) -> list[Finding]:
        """Each fault is worded as the first sample showed it."""
        findings = [
            self._counted(seen)
            for seen in self._seen.values()
            # A blank sample may rightly give a blank output.
            if seen.finding.kind != "constant-output" or 2 * seen.count >= self._samples
        ]
        is_explained = any(finding.kind == "constant-output" for finding in findings)
        return ranked([*findings, *(() if is_explained else self._unresponsive.findings())])

    def _counted(self, seen: _Seen) -> Finding:
        finding = seen.finding
        if len(self._debugger.dataset) == 1 or finding in self._of_model:
            return finding
        is_sampled = finding.kind == "clipping" and self._measured < self._samples
        among = f"{self._measured} samples measured" if is_sampled else f"{self._samples:,} samples"
        counted = f"That is for {seen.sample}; it shows in {seen.count:,} of {among}."
        return replace(finding, problem=f"{finding.problem} {counted}")
