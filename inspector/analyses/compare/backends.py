"""One model on two sets of kernels, each op fed identical inputs."""

from collections.abc import Iterator
from dataclasses import replace

from opscope.engine.arithmetic import Arithmetic
from opscope.engine.errors import InputError, ModelError
from opscope.engine.execution.backends import NATIVE_BACKENDS, Backend, Runtime
from opscope.engine.execution.errors import OpError
from opscope.engine.execution.logging_resolver import KernelCall
from opscope.engine.kernels.kernel import Results
from opscope.engine.model import Entry, Model, Subgraph
from opscope.engine.native.micro import MICRO
from opscope.engine.native.micro_verdict import micro_verdict
from opscope.engine.native.version import LITERT_VERSION, version_warning
from opscope.engine.words import abridged
from opscope.inspector.inputs import AnyInputs, Sample
from opscope.inspector.measures.codec import holds_numbers
from opscope.inspector.measures.differences import BETWEEN_KERNELS, IN_FLOAT16, summed_size
from opscope.inspector.running.experiment import Experiment
from opscope.inspector.running.progress import Progress, no_progress

from .comparison import Comparison, run_comparison
from .discarded import without_discarded_non_finite
from .recorded_runner import RecordedRunner, SubgraphCall
from .rows import ONLY_CALLS, ComparedTensor, Observation, real_pair
from .setup import ComparisonSetup

# What can be set against what: the backends, and NumPy with each other arithmetic.
KERNEL_SETS = {
    "numpy": (Backend.NUMPY, Arithmetic.LITERT),
    **{str(backend): (backend, Arithmetic.LITERT) for backend in NATIVE_BACKENDS},
    "tflm": (Backend.NUMPY, Arithmetic.TFLM),
    "single-rounding": (Backend.NUMPY, Arithmetic.SINGLE_ROUNDING),
}
_ROUNDING_ONLY = "tflm is only TFLite Micro's rounding. The backend tflite-micro has its kernels."


def kernel_set_of(runtime: Runtime) -> str:
    """Its name in `KERNEL_SETS`."""
    if runtime.backend not in (Backend.AUTO, Backend.NUMPY):
        return str(runtime.backend)
    return "numpy" if runtime.arithmetic == Arithmetic.LITERT else str(runtime.arithmetic)


def compare_backends(
    model: Model,
    reference: str,
    subject: str,
    inputs: AnyInputs = None,
    *,
    signature: Entry = None,
    runtime: Runtime | None = None,
    keep_state: bool = False,
    progress: Progress = no_progress,
) -> Comparison:
    """Each name is a backend other than auto, or the arithmetic tflm or single-rounding.

    `runtime` gives only its plugins and limits.
    """
    if reference == subject:
        raise InputError(f"{subject} is named twice: choose two sets of kernels that differ.")
    experiment = Experiment.of(model, inputs, signature, runtime, keep_state)
    setup = TwoBackends(model, model.entry(signature), (reference, subject), experiment.runtime)
    if Arithmetic.TFLM in (reference, subject):
        setup.add_note(_ROUNDING_ONLY)
        setup.warning = _micro_warning(model, experiment.runtime, progress)
    return run_comparison(setup, experiment, progress)


def _micro_warning(model: Model, runtime: Runtime, progress: Progress) -> str:
    """Equal rounding must not be taken to mean that the model runs on the device."""
    if not MICRO.is_installed:
        return "TFLite Micro is not installed, so whether it runs the model is not checked."
    try:
        verdict = micro_verdict(model, lambda *_: progress(0, 0), runtime.limits)
    except ModelError as error:
        return f"Whether TFLite Micro runs the model is not checked. {error}"
    if verdict.refused:
        ops = abridged([op.label for op in verdict.refused], 1)
        reason = next(iter(verdict.refused.values()))
        return f"The real runtime refuses {ops}. {reason} Only rounding is compared."
    return verdict.problem


class TwoBackends(ComparisonSetup):
    kind = "backends"

    def __init__(
        self, model: Model, graph: Subgraph, names: tuple[str, str], runtime: Runtime
    ) -> None:
        super().__init__(model, graph.index)
        self.reference_name, self.subject_name = names
        self._sides = {n: RecordedRunner(model, graph.index, runtime_of(n, runtime)) for n in names}
        self.reference, self.subject = self._sides.values()
        self.outputs = {id: id for id in graph.outputs}
        tolerance = IN_FLOAT16 if Backend.GPU_FP16 in names else BETWEEN_KERNELS
        self._rows = {
            op: [ComparedTensor.exact(op, model.tensor(id), tolerance) for id in op.outputs]
            for called in _reachable(model, graph)
            for op in called.ops
        }
        self.rows = [row for rows in self._rows.values() for row in rows]
        if any(KERNEL_SETS[name][0] not in (Backend.NUMPY, Backend.TFLITE_MICRO) for name in names):
            self.add_note(version_warning() or f"LiteRT is version {LITERT_VERSION}.")

    def run(self, sample: Sample, owner: Model, keep_state: bool) -> None:
        for name, runner in self._sides.items():
            runner.run(sample.values, keep_state)
            if runner.error:
                self.add_obstacle(f"The run on {name} ends early. {runner.error}")

    def observe(self, only: ComparedTensor | None = None) -> Iterator[Observation]:
        for stack in self.reference.passes | self.subject.passes:
            passes = [side.passes.get(stack, SubgraphCall()) for side in self._sides.values()]
            reference_pass, subject_pass = passes
            readers = reference_pass.readers(self.model)
            # Where the reference has stopped, the subject's inputs serve.
            for op, call in (subject_pass.calls | reference_pass.calls).items():
                if only and op is not only.op:
                    continue
                right, made, unchecked = self._run_alone(call, passes)
                terms = summed_size(self.model, call)
                for at, row in enumerate(self._rows[op]):
                    id, codecs = row.tensor, (row.codec, row.codec)
                    if not holds_numbers(row.codec.tensor):
                        yield Observation(row, stack, None, None, "its output is not numbers")
                        continue
                    expected = reference_pass.values.get(id)
                    cumulative = real_pair(codecs, expected, subject_pass.values.get(id))
                    local = None if unchecked else real_pair(codecs, right[at], made[at])
                    cumulative, local = (
                        without_discarded_non_finite(pair, readers, id, expected)
                        for pair in (cumulative, local)
                    )
                    why = "" if local else unchecked or "its two outputs differ in size"
                    yield Observation(row, stack, cumulative, local, why, terms=terms)

    def _run_alone(
        self, call: KernelCall, passes: list[SubgraphCall]
    ) -> tuple[Results, Results, str]:
        """Each side's outputs for the call's inputs, or else why there are none."""
        if call.op.called_subgraphs:
            return (), (), ONLY_CALLS
        results = []
        for (name, runner), recorded in zip(self._sides.items(), passes, strict=True):
            outputs, backend = call.outputs, call.backend
            try:
                if recorded.calls.get(call.op) is not call:
                    outputs, backend = runner.call(call.op, call.inputs)
            except OpError as error:
                self.add_obstacle(f"{name} cannot run every op.")
                return (), (), f"{name} cannot run it: {error.reason}"
            if backend.split()[0] != KERNEL_SETS[name][0]:
                return (), (), f"{name} does not run it, and {backend} stood in"
            results.append(outputs)
        return results[0], results[1], ""


def runtime_of(name: str, base: Runtime) -> Runtime:
    """The kernels of this name, with the plugins and limits of `base`."""
    if name not in KERNEL_SETS:
        raise InputError(f"'{name}' is not one of {', '.join(KERNEL_SETS)}.")
    backend, arithmetic = KERNEL_SETS[name]
    # An op that NumPy lacks goes unchecked, but need not end the run.
    backend = Backend.AUTO if backend == Backend.NUMPY else backend
    return replace(base, backend=backend, arithmetic=arithmetic)


def _reachable(model: Model, entry: Subgraph) -> list[Subgraph]:
    graphs = [entry]
    for graph in graphs:
        called = {index for op in graph.ops for index in op.called_subgraphs}
        graphs += [g for g in model.subgraphs.values() if g.index in called and g not in graphs]
    return graphs
