"""Runs the checks: on a model as it opens, and on each event of a run."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from math import inf
from time import perf_counter

from opscope.engine.execution.backends import Runtime
from opscope.engine.execution.errors import NoKernelError
from opscope.engine.execution.trace import Event
from opscope.engine.model import Model
from opscope.inspector.checks.finding import Finding, merged
from opscope.inspector.checks.input_ranges import misfit_inputs
from opscope.inspector.debugger import Debugger
from opscope.inspector.debugger.non_finite import count_non_finite

from .fp16 import constants_beyond_fp16, results_beyond_fp16
from .outputs import flat_outputs
from .registry import (
    EVENT_CHECKS,
    MODEL_CHECKS,
    OP_CHECKS,
    REAL_INPUT_CHECKS,
    RUNTIME_CHECKS,
    ranked,
)
from .runnable import failed_op, is_broken
from .values import heavy_clipping


def find_faults(subject: Model | Debugger, *, fp16: bool = False) -> list[Finding]:
    """The likely faults of a model, or of a debugger's model and its run so far; worst first."""
    if isinstance(subject, Model):
        return check_model(subject, Runtime(), fp16=fp16)
    checker = RunChecker(subject, check_model(subject.model, subject.runtime, fp16=fp16), fp16=fp16)
    checker.proceed()
    return checker.findings()


def check_model(model: Model, runtime: Runtime, *, fp16: bool = False) -> list[Finding]:
    """What the file alone shows. Only `fp16` reads weights."""
    intact = (op for op in model.all_ops() if not is_broken(model, op))
    at_ops = filter(None, (check(model, op) for op in intact for check in OP_CHECKS))
    return ranked([
        *(finding for check in MODEL_CHECKS for finding in check(model)),
        *(finding for check in RUNTIME_CHECKS for finding in check(model, runtime)),
        *merged(at_ops),
        *(constants_beyond_fp16(model) if fp16 else ()),
    ])  # fmt: skip


class RunChecker:
    """Follows the debugger's present run, and looks at each of its events once.

    Random inputs clip and flatten in ways that real ones do not, so those checks leave them out.
    """

    def __init__(
        self, debugger: Debugger, of_model: Iterable[Finding], *, fp16: bool, clipping: bool = True
    ) -> None:
        """Checking `clipping` takes about as long as the run itself."""
        self.run, self.examined = debugger.run, 0
        self._is_random = debugger.sample.is_random
        self._fp16, self._clipping = fp16, clipping
        self._of_model = list(of_model)
        inputs = misfit_inputs(self.run.model, self.run.graph, debugger.sample)
        self._found = {finding.key: finding for finding in inputs}

    @property
    def is_behind(self) -> bool:
        return self.examined < len(self.run.events)

    def proceed(self, seconds: float = inf) -> None:
        """Look at new events: at least one, and then for about this long at most."""
        deadline = perf_counter() + seconds
        while self.is_behind:
            event = self.run.events[self.examined]
            for finding in filter(None, self._check(event)):
                self._found.setdefault(finding.key, replace(finding, event=event.number))
            self.examined += 1
            if self.run.finished and not (self.is_behind or self._is_random):
                self._found.update((finding.key, finding) for finding in flat_outputs(self.run))
            if perf_counter() > deadline:
                break

    def findings(self) -> list[Finding]:
        """The findings of the model, and those of the run so far."""
        run, error = self.run, self.run.error
        # An op whose outputs were supplied has run after all.
        standing = [
            finding
            for finding in self._of_model
            if finding.kind != "cannot-run"
            or not all(op in run.trace.first_events for op in (finding.op, *finding.also))
        ]
        if error and not (isinstance(error, NoKernelError) or is_broken(run.model, error.op)):
            failure = failed_op(run, error)
            standing = [*(f for f in standing if f.key != failure.key), failure]
        known = {finding.key for finding in standing}
        seen = (self._in_context(f) for key, f in self._found.items() if key not in known)
        return ranked([*standing, *seen])

    def _check(self, event: Event) -> Iterator[Finding | None]:
        if not event.op.called_subgraphs:  # the ops inside it have been looked at
            yield from (check(self.run, event) for check in EVENT_CHECKS)
            if self._fp16:
                yield results_beyond_fp16(self.run.model, event)
        if not self._is_random:
            yield from (check(self.run, event) for check in REAL_INPUT_CHECKS)
            if self._clipping:
                yield heavy_clipping(self.run, event)

    def _in_context(self, finding: Finding) -> Finding:
        remarks = [finding.problem]
        if finding.kind == "nan" and self.run.finished:
            outputs = map(self.run.latest_value, self.run.graph.outputs)
            if not any(map(count_non_finite, outputs)):
                remarks.append("A later op hides it, so the outputs look healthy.")
        if self._is_random and finding.kind not in ("input-range", "size"):
            remarks.append("The input was random: see whether a real one does the same.")
        return replace(finding, problem=" ".join(remarks))
