"""Float against quantized, or any two versions of one network."""

from collections.abc import Iterator, Sequence

from opscope.engine.errors import InputError, OpscopeError
from opscope.engine.execution.backends import Runtime
from opscope.engine.execution.state import CallSite
from opscope.engine.model import Array, Entry, Model, Op
from opscope.engine.remedy import Message, Remedy, remedies_of
from opscope.engine.words import abridged, plural
from opscope.inspector.checks.input_ranges import misfit_inputs
from opscope.inspector.inputs import AnyInputs, Dataset, Sample, convert_sample, deciding_model
from opscope.inspector.measures.codec import holds_numbers, holds_reals
from opscope.inspector.modules import module_of
from opscope.inspector.running.experiment import Experiment
from opscope.inspector.running.progress import Progress, no_progress

from .blame import assign_blame
from .comparison import Comparison, run_comparison
from .input_loss import InputLoss
from .pairing import pair_models
from .recorded_runner import RecordedRunner, Stack
from .region_comparer import HAS_EFFECTS, ModelPass, RegionComparer
from .rescaled import Rescaled, find_rescaling
from .rows import GRAVE_DB, NOTABLE_DB, ONLY_CALLS, ComparedTensor, Observation
from .setup import ComparisonSetup, Unpaired


def compare_models(
    first: Model,
    second: Model,
    inputs: AnyInputs = None,
    *,
    names: tuple[str, str] | None = None,
    signature: Entry = None,
    runtime: Runtime | None = None,
    keep_state: bool = False,
    progress: Progress = no_progress,
) -> Comparison:
    """The more precise model is the reference; of two alike, the first.

    Ops are numbered as in `second`, and a `Dataset` holds inputs for `second`. `names` are what
    the result calls the two models, in place of their files' names.
    """
    entries = first.entry(signature).index, second.entry(signature).index
    names = distinct_names(*(names or (first.name, second.name)))
    setup = TwoModels(first, second, names, entries, runtime or Runtime())
    owner = second if isinstance(inputs, Dataset) else deciding_model(first, second, entries)
    experiment = Experiment.of(owner, inputs, signature, runtime, keep_state)
    return run_comparison(setup, experiment, progress)


class TwoModels(ComparisonSetup):
    kind = "models"
    is_shareable = True

    def __init__(
        self,
        first: Model,
        second: Model,
        names: tuple[str, str],
        entries: tuple[int, int],
        runtime: Runtime,
    ) -> None:
        super().__init__(second, entries[1])
        self.model_name = names[1]
        self._names_subject = _precision(second) <= _precision(first)
        reference, subject = first, second
        if not self._names_subject:
            reference, subject, names, entries = second, first, names[::-1], entries[::-1]
        self.reference_name, self.subject_name = names
        reference_entry, subject_entry = entries
        self._pairings = pair_models(subject, reference, (subject_entry, reference_entry))
        if rescaled := find_rescaling(self._pairings[subject_entry]):
            self._note_rescaling(rescaled)
            if rescaled.reference:
                reference = rescaled.reference
                self._pairings = pair_models(subject, reference, (subject_entry, reference_entry))
        self.reference = RecordedRunner(reference, reference_entry, runtime)
        self.subject = RecordedRunner(subject, subject_entry, runtime)
        self._entry = self._pairings[subject_entry]
        self._check_pairing()
        self.outputs = self._entry.outputs
        self._comparers = {
            index: [
                RegionComparer(pairing, r, names_subject=self._names_subject)
                for r in pairing.regions()
            ]
            for index, pairing in self._pairings.items()
        }
        self.rows = [row for comparer in self._all_comparers() for row in comparer.rows.values()]
        self.unpaired = list(self._unpaired())
        losses = {id: InputLoss.of(subject, subject.tensor(id)) for id in self._entry.inputs}
        self._input_losses = {id: loss for id, loss in losses.items() if loss}
        self._input_remedies: tuple[Remedy, ...] = ()
        self._is_random = False

    def run(self, sample: Sample, owner: Model, keep_state: bool) -> None:
        runners = {self.reference_name: self.reference, self.subject_name: self.subject}
        for name, runner in runners.items():
            runner.run(self._inputs_for(runner, sample, owner), keep_state)
            if runner.error:
                raise OpscopeError(f"{name}, on {sample.name}: {runner.error}") from runner.error

    def observe(self, only: ComparedTensor | None = None) -> Iterator[Observation]:
        for stack in self.subject.passes:
            reference_stack = self._reference_stack(stack)
            if reference_stack is None or reference_stack not in self.reference.passes:
                continue
            passes = _pass(self.reference, reference_stack), _pass(self.subject, stack)
            named = stack if self._names_subject else reference_stack
            subgraph = stack[-1].subgraph if stack else self.subject.graph.index
            for comparer in self._comparers[subgraph]:
                if only is None or only in comparer.rows.values():
                    yield from comparer.observe(*passes, named)

    def add_sample(self, sample: Sample, owner: Model) -> None:
        self._is_random |= sample.is_random
        if not self._input_losses:
            return
        values = self._inputs_for(self.reference, sample, owner)
        given = dict(zip(self.reference.graph.inputs, values, strict=True))
        for id, loss in self._input_losses.items():
            other = self._entry.inputs[id]
            loss.add(self.reference.model.dequantize(other, given[other]))
        is_lossy = any(loss.sums.snr_db < NOTABLE_DB for loss in self._input_losses.values())
        if is_lossy and owner is self.subject.model and not self._input_remedies:
            findings = misfit_inputs(owner, self.subject.graph, sample)
            self._input_remedies = remedies_of(*(finding.advice for finding in findings))

    def finish(self) -> None:
        assign_blame(list(self._all_comparers()))
        self._find_obstacles()
        for loss in self._input_losses.values():
            if not loss.sums.snr_db < NOTABLE_DB:
                continue
            found = loss.describe(self.subject_name, self._input_remedies)
            if loss.sums.snr_db < GRAVE_DB and not (self.fault or self._is_random):
                self.fault = Message(f"The input's range is to blame. {found}", *found.remedies)
            else:
                self.add_note(found)
        subject, reference = self.subject.graph, self.reference.graph
        for name, pairs, places in (
            ("inputs", self._entry.inputs, zip(subject.inputs, reference.inputs, strict=False)),
            ("outputs", self._entry.outputs, zip(subject.outputs, reference.outputs, strict=False)),
        ):
            if any(pairs.get(a, b) != b for a, b in places):
                self.add_note(f"The two models list their {name} in different orders.")
        matched = sum(len(pairing.ops) for pairing in self._pairings.values())
        if matched < len(self.unpaired) / 2:
            self.add_note(
                f"Only {plural(matched, 'op')} paired up: these may be different networks."
            )

    def _inputs_for(self, runner: RecordedRunner, sample: Sample, owner: Model) -> Sequence[Array]:
        """A sample that was made for `owner`, as the runner's model stores it."""
        fed = self.subject if owner is self.subject.model else self.reference
        if runner is fed:
            return sample.values
        entries = fed.graph.index, runner.graph.index
        return convert_sample(sample, owner, runner.model, entries).values

    def _note_rescaling(self, rescaled: Rescaled) -> None:
        found = f"{self.subject_name} holds channels at other scales, as equalization leaves them"
        if rescaled.reference:
            self.add_note(f"{found}. The reference was rescaled likewise, which keeps its outputs.")
        else:
            self.warning = f"{found}, so its inner ops differ by design. Judge it by the output."

    def _find_obstacles(self) -> None:
        outputs = map(self.subject.model.tensor, self.subject.graph.outputs)
        if lone := [t.label for t in outputs if t.id not in self.outputs and holds_numbers(t)]:
            self.add_obstacle(
                f"{self.reference_name} has no output to set against {abridged(lone, 1)}."
            )
        missed = [row for row in self.rows if row.unchecked not in ("", ONLY_CALLS, HAS_EFFECTS)]
        if missed:
            count = plural(len({row.op for row in missed}), "op")
            self.add_obstacle(f"{count} could not be measured, first {missed[0].label}.")

    def _check_pairing(self) -> None:
        subject, reference = self._entry.subject, self._entry.reference
        is_conversion = subject.is_conversion
        if len(subject.graph.inputs) != len(reference.graph.inputs):
            why = f"they take {len(reference.graph.inputs)} and {len(subject.graph.inputs)} inputs"
        elif all(map(is_conversion, self._entry.ops)) and not all(map(is_conversion, subject.ops)):
            why = "no op of one has a counterpart in the other"
        else:
            return
        raise InputError(
            f"Nothing pairs between {self.reference_name} and {self.subject_name}: {why}."
        )

    def _all_comparers(self) -> Iterator[RegionComparer]:
        return (comparer for comparers in self._comparers.values() for comparer in comparers)

    def _unpaired(self) -> Iterator[Unpaired]:
        hosts: dict[Op, Op | None] = {}
        for comparer in self._all_comparers():
            region = comparer.region
            hosts |= dict.fromkeys(region.ops, comparer.op)
            hosts |= dict.fromkeys(region.reference_ops, comparer.reference_op)
        for pairing in self._pairings.values():
            for name, structure, matched_ops in (
                (self.reference_name, pairing.reference, set(pairing.ops.values())),
                (self.subject_name, pairing.subject, set(pairing.ops)),
            ):
                for op in structure.ops:
                    if op not in matched_ops and not structure.is_conversion(op):
                        yield Unpaired(name, op, hosts.get(op), module_of(structure.model, op.id))

    def _reference_stack(self, stack: Stack) -> Stack | None:
        sites = []
        for site in stack:
            caller, called = self._pairings.get(site.op.subgraph), self._pairings.get(site.subgraph)
            other = caller.ops.get(self.subject.model.op(site.op)) if caller else None
            if not (other and called):
                return None
            sites.append(
                CallSite(other.id, called.reference.graph.index, site.role, site.iteration)
            )
        return tuple(sites)


def _pass(runner: RecordedRunner, stack: Stack) -> ModelPass:
    recorded = runner.passes[stack]
    return ModelPass(runner, recorded, recorded.readers(runner.model))


def _precision(model: Model) -> tuple[int, int]:
    """The fewest bits of any activation, and of any weights."""
    real = list(filter(holds_reals, model.all_tensors()))
    return (
        min((t.type.bits for t in real if not t.is_constant), default=64),
        min((t.type.bits for t in real if t.is_constant), default=64),
    )


def distinct_names(first: str, second: str) -> tuple[str, str]:
    return (first, second) if first != second else (f"{first} (first)", f"{second} (second)")
