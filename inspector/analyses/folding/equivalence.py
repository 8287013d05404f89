"""A model and its folded form, fed one sample after another. State carries over in both."""

from collections.abc import Mapping
from dataclasses import replace

from opscope.engine.errors import InputError, OpscopeError
from opscope.engine.execution.backends import Runtime
from opscope.engine.execution.errors import NoKernelError, OpError
from opscope.engine.execution.interpreter import Interpreter, checked_value
from opscope.engine.execution.resolvers import ResolverChain
from opscope.engine.execution.state import Frame, State
from opscope.engine.kernels.kernel import Results
from opscope.engine.model import Array, Model, Shape, TensorId, describe_shape
from opscope.engine.words import plural
from opscope.inspector.inputs import Dataset, Sample, Skipped
from opscope.inspector.measures.differences import AFTER_REWRITING, gap_between
from opscope.inspector.running.experiment import Experiment, SampleLoop
from opscope.inspector.running.progress import Progress

from .random_samples import random_samples
from .shapes import dynamic_inputs
from .stub_kernels import StubKernels


class EquivalenceChecker:
    def __init__(
        self, original: Model, folded: Model, runtime: Runtime, progress: Progress, total: int
    ) -> None:
        self._original, self._folded = original, replace(folded)  # stubs need distinct objects
        self.stubs = StubKernels(original, self._folded)
        self.largest = 0.0
        self.failure: str | None = None
        self.obstacle = ""  # why the last sample could not be used
        self.notes: list[str] = []
        self.reached: set[int] = set()  # the subgraphs that have been compared
        self._dynamic = dynamic_inputs(folded)
        self._runtime, self._progress, self._done, self._total = runtime, progress, 0, total
        self._before, self._after = self._interpreter(original), self._interpreter(self._folded)

    def tick(self) -> None:
        self._progress(min(self._done, self._total), self._total)

    def fail(self, reason: str) -> None:
        self.failure = self.failure or reason.rstrip(".")

    def try_given(self, subgraph: int, dataset: Dataset) -> int:
        """How many samples were compared."""

        def skip(sample: Skipped) -> None:
            self.obstacle = str(sample)

        experiment = Experiment(self._original, dataset, subgraph, self._runtime, keep_state=True)
        samples = (run.sample for run in SampleLoop(experiment, on_skip=skip))
        count = sum(self._fits(subgraph, s) and self._try(subgraph, s) for s in samples)
        if count < len(dataset) and not self.failure:
            unused = plural(len(dataset) - count, "given sample")
            self.notes.append(f"{unused} could not be used. {self.obstacle}")
        return count

    def try_random(self, subgraph: int, seed: int, known: Mapping[TensorId, Shape]) -> int:
        """If the original fails on every sample, the ops that fail get stubs for a second try."""
        for stub_failures in (False, True):
            graph = self._folded.subgraphs[subgraph]
            samples = random_samples(self._folded, graph, seed, known, self._dynamic)
            count = sum(self._try(subgraph, sample, stub_failures) for sample in samples)
            if count or subgraph in self.reached:
                break
        return count

    def _interpreter(self, model: Model) -> Interpreter:
        resolver = ResolverChain(self.stubs, self._runtime.resolver())
        return Interpreter(model, resolver, self._runtime.arithmetic, self._runtime.limits)

    def _fits(self, subgraph: int, sample: Sample) -> bool:
        inputs = map(self._folded.tensor, self._folded.subgraphs[subgraph].inputs)
        try:
            for tensor, value in zip(inputs, sample.values, strict=True):
                checked_value(tensor, value)
        except InputError as error:
            self.obstacle = str(error)
            return False
        return True

    def _try(self, subgraph: int, sample: Sample, stub_failures: bool = False) -> bool:
        if self.failure:
            return False
        self._done += 1
        try:
            expected, visited = self._run(self._before, subgraph, sample, stub_failures)
        except OpscopeError as error:
            self.obstacle = str(error)
            self._before.state, self._after.state = State(), State()
            self.stubs.take_inputs()
            return False
        try:
            results, _ = self._run(self._after, subgraph, sample, stub_failures=False)
        except OpscopeError as error:
            self.fail(f"the folded model stops on {sample.name}. {error}")
            return True
        self.reached |= visited
        for op, before, after in self.stubs.take_inputs():
            self._compare(before, after, f"an input of {op.label}", sample)
        outputs = map(self._folded.tensor, self._folded.subgraphs[subgraph].outputs)
        for tensor, before, after in zip(outputs, expected, results, strict=True):
            self._compare(before, after, f"output {tensor.label}", sample)
        return True

    def _run(
        self, interpreter: Interpreter, subgraph: int, sample: Sample, stub_failures: bool
    ) -> tuple[Results, set[int]]:
        # Not `start`: a called subgraph takes its caller's shapes, whatever it declares.
        graph, visited = interpreter.model.subgraphs[subgraph], {subgraph}
        arguments = dict(zip(graph.inputs, sample.values, strict=True))
        interpreter.state.frames = frames = [Frame(graph, sample.values, arguments)]
        while not interpreter.finished:
            self.tick()
            try:
                interpreter.step()
            except OpError as error:
                replaceable = stub_failures or isinstance(error, NoKernelError)
                if interpreter is self._after or not replaceable or error.op in self.stubs.ops:
                    raise
                self._stub(error)
            visited.add(frames[-1].graph.index)
        return interpreter.outputs, visited

    def _stub(self, error: OpError) -> None:
        if error.op.called_subgraphs:  # only the interpreter runs these
            raise error
        has_kernel = not isinstance(error, NoKernelError)
        self.stubs.add(error.op, error.reason if has_kernel else "no kernel here runs it")
        self._before.dispatcher.forget(error.op)
        if has_kernel:  # The folded model's interpreter may have prepared that kernel already.
            state, self._after = self._after.state, self._interpreter(self._folded)
            self._after.state = state

    def _compare(self, before: Array, after: Array, what: str, sample: Sample) -> None:
        _, gap, is_rounding = gap_between(before, after, AFTER_REWRITING)
        self.largest = max(self.largest, gap)
        if before.shape != after.shape:
            shapes = f"{describe_shape(after.shape)}, not {describe_shape(before.shape)}"
            self.fail(f"on {sample.name}, {what} is {shapes}")
        elif not is_rounding:
            self.fail(f"on {sample.name}, {what} differs by {gap:.3g}")
