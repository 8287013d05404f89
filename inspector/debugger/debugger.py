"""The debugger: which model runs on which sample, and the values at the cursor."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from opscope.engine.errors import InputError
from opscope.engine.execution.backends import Runtime
from opscope.engine.execution.interpreter import checked_value
from opscope.engine.execution.state import State
from opscope.engine.execution.store import ValueStore
from opscope.engine.execution.trace import Event
from opscope.engine.model import Array, Entry, Model, OpId, TensorId
from opscope.engine.words import plural
from opscope.inspector.inputs import AnyInputs, Decoding, InputChoice, Sample, Skipped, as_dataset
from opscope.inspector.inputs.feedback import fed_back
from opscope.inspector.measures.clipping import Clipping
from opscope.inspector.running.experiment import Experiment
from opscope.inspector.running.places import find_op, find_tensor

from .editing import edit_at
from .kept_state import Carried, KeptState
from .run import Machine, Run
from .snapshot import Snapshot, Stop
from .stepper import Stepper


class Debugger(Stepper):
    """Begins a run for each sample or edit. `Stepper` has the moves and the breakpoints."""

    def __init__(
        self,
        model: Model,
        inputs: AnyInputs = None,
        *,
        signature: Entry = None,
        runtime: Runtime | None = None,
        keep_state: bool = False,
    ) -> None:
        super().__init__(model.entry(signature).index)
        self.keep_state = keep_state  # variables carry over from one sample to the next
        self._machine = Machine(model, runtime or Runtime())
        self.start_on(inputs)

    @property
    def model(self) -> Model:
        return self._machine.model

    @property
    def runtime(self) -> Runtime:
        return self._machine.runtime

    @property
    def experiment(self) -> Experiment:
        return Experiment(self.model, self.dataset, self.subgraph, self.runtime, self.keep_state)

    # What runs

    def set_inputs(self, inputs: AnyInputs) -> None:
        """Like `start_on`, but with `keep_state` the variables carry over from the present run."""
        carried = None
        if self.keep_state:
            # A run that has not begun, such as that on the first random input, leaves no trace.
            carried = self._left_by_run() if self.run.events else self._carried_in
        self.start_on(inputs, carried)

    def start_on(self, inputs: AnyInputs, first: Carried | None = None) -> None:
        """Start on the first readable sample. If there is none it raises, and nothing changes."""
        first = first or Carried(State())
        choice = inputs if isinstance(inputs, InputChoice) else InputChoice()
        dataset = as_dataset(self.model, inputs, self.subgraph)
        labels = choice.stated_labels(self.model, self.subgraph) or dataset.class_names
        skipped: list[Skipped] = []
        index, sample = next(dataset.stream(skipped.append))
        self._begin_run(first, sample)
        self._kept_state = KeptState(self._machine, dataset, self.subgraph, first)
        self.sample_index, self.skipped = index, list(map(str, skipped))
        self.choice, self.dataset, self.labels = choice, dataset, labels
        self._inputs = inputs

    def read_outputs_as(self, decoding: Decoding) -> None:
        """The run stays as it is."""
        self.choice = replace(self.choice, decoding=decoding)
        self.dataset = replace(self.dataset, decoding=decoding)

    def select_sample(self, index: int) -> None:
        """Start on another sample. An unreadable one raises, and nothing changes."""
        self.begin_sample(index, self.dataset.sample(index))

    def begin_sample(self, index: int, sample: Sample) -> None:
        """The next sample goes on from this run, edits included. A jump replays those before it."""
        if not self.experiment.keep_state:
            carried = Carried(State())
        elif index == self.sample_index + 1:
            carried = self._left_by_run()
        else:
            carried = self._kept_state.before(index, sample)
        self._begin_run(carried, sample)
        self.sample_index = index

    @property
    def _carried_in(self) -> Carried:
        return Carried(self.run.start.between_runs(), self._previous_outputs)

    def _left_by_run(self) -> Carried:
        """Finishes the run, since half of one would leave some variables a sample behind."""
        run, takes_feedback = self.run, self.sample.takes_feedback
        while (self.model.has_state or takes_feedback) and run.step():
            pass
        if not run.finished:
            left = run.error.state_left(run.state) if run.error else None
            return Carried(left, self._previous_outputs) if left else self._carried_in
        ids = run.graph.outputs if takes_feedback else ()
        values = (run.latest_value(id) for id in ids)
        outputs = tuple(np.empty(0) if value is None else value for value in values)
        return Carried(run.state.between_runs(), outputs)

    def move_to_sample(self, index: int, *, step: int = 1) -> Stop:
        """Show the same op on another sample. Unreadable ones are passed over, by `step`."""
        event = self.event
        if not self._select_readable_sample(index, step):
            self.select_sample(index)  # raises, with the cause
        return self.run_to(event.op.id) if event else self.stop

    def _begin_next_sample(self) -> bool:
        return self._select_readable_sample(self.sample_index + 1, 1)

    def _select_readable_sample(self, first: int, step: int) -> bool:
        for index in range(first, len(self.dataset) if step > 0 else -1, step):
            try:
                self.select_sample(index)
            except InputError as error:
                reason = str(Skipped(index, self.dataset.names[index], str(error)))
                if reason not in self.skipped:
                    self.skipped.append(reason)
            else:
                return True
        return False

    def set_model(self, model: Model) -> None:
        """Swap in an edit of the model. Ids survive edits, so breakpoints do.

        If it changes the shape of an input, the samples are read again. While they do not fit,
        random values stand in.
        """
        machine = self._machine.like(model, self.runtime)
        if not self._changes_input_shapes(model):
            self._replace_machine(machine, Carried(State()))
            return
        inputs, index, decoding = self._inputs, self.sample_index, self.dataset.decoding
        self._machine = machine
        try:
            self.start_on(inputs)
            self.select_sample(index)
        except InputError:
            self.start_on(None)
        self._inputs = inputs
        self.read_outputs_as(decoding)

    def _changes_input_shapes(self, model: Model) -> bool:
        graphs = model.subgraphs[self.subgraph], self.run.graph
        new, old = ([g.tensors[id].dynamic_shape for id in g.inputs] for g in graphs)
        is_resized = new != old and model.source is not None and model.source is self.model.source
        is_fixed_or_freed = [-1 in shape for shape in new] != [-1 in shape for shape in old]
        return len(new) == len(old) and (is_resized or is_fixed_or_freed)

    def set_runtime(self, runtime: Runtime) -> None:
        first = self._kept_state.first if self.experiment.keep_state else self._carried_in
        self._replace_machine(self._machine.like(self.model, runtime), first)

    def _replace_machine(self, machine: Machine, first: Carried) -> None:
        machine.interpreter.start(self.sample.values, self.subgraph)  # raises if they do not fit
        self._machine = machine
        self._kept_state = KeptState(machine, self.dataset, self.subgraph, first)
        if self.experiment.keep_state:
            first = self._kept_state.before(self.sample_index, self.sample)
        self._begin_run(first, self._sample_as_read)

    def restart(self) -> None:
        """Run this sample afresh, from the state that it began with."""
        self._begin_run(self._carried_in, self._sample_as_read)

    def reset_state(self) -> None:
        """Restart with every variable back at its initial value."""
        self._begin_run(Carried(State()), self._sample_as_read)

    def _begin_run(self, before: Carried, sample: Sample) -> None:
        interpreter = self._machine.interpreter
        interpreter.state = before.state.between_runs()
        fed = fed_back(self.model, self.subgraph, sample, before.outputs)
        interpreter.start(fed.values, self.subgraph, keep_state=True)
        self.sample, self._sample_as_read, self._previous_outputs = fed, sample, before.outputs
        self.original = None
        self.show(self.new_run(interpreter.state), -1)

    def new_run(self, start: State) -> Run:
        return Run(self._machine, start, ValueStore(self.runtime.limits.trace_bytes))

    # Values

    def value(self, tensor: TensorId | int | str, *, real: bool = False) -> Array | None:
        """Stored values at the cursor, or dequantized ones. None if it is not computed yet."""
        id = find_tensor(self.model, tensor, self.subgraph).id
        stored = self.run.value(id, self.cursor)
        return self.model.dequantize(id, stored) if real and stored is not None else stored

    @property
    def outputs(self) -> list[Array | None]:
        return [self.value(id) for id in self.run.graph.outputs]

    @property
    def original_outputs(self) -> list[Array | None]:
        """What the run gave before any edit."""
        first = self.original or self.run
        return [first.latest_value(id) for id in first.graph.outputs]

    def producing_event(self, tensor: TensorId) -> Event | None:
        """The event that gave the tensor its value at the cursor; None if no op did."""
        return self.run.producing_event(tensor, self.cursor)

    def clipping(self, tensor: TensorId | int | str) -> Clipping | None:
        tensor = find_tensor(self.model, tensor, self.subgraph).id
        event = self.producing_event(tensor)
        return self.run.clipping(event) if event and event.op.outputs[:1] == (tensor,) else None

    def edit(self, tensor: TensorId | int | str, value: Array) -> None:
        """Branch off just after the tensor got its value. The first run is kept as `original`."""
        tensor = find_tensor(self.model, tensor, self.subgraph).id
        edit = edit_at(self.run, self.cursor, tensor, np.asarray(value))
        branch = self.run.branch(edit)
        if branch.is_argument(tensor):
            branch.step()  # an argument shows from the first op of its subgraph on
        self.original = self.original or self.run
        self.show(branch, len(branch.events) - 1)
        if self.blocking:
            self.proceed()

    def discard_edits(self) -> None:
        if original := self.original:
            self.original = None
            self.show(original, min(self.cursor, len(original.events) - 1))

    def supply_outputs(self, op: OpId | int, values: Sequence[Array]) -> None:
        """Use these stored values in place of running the op, and go on from there."""
        target = find_op(self.model, op, self.subgraph)
        if len(values) != len(target.outputs):
            raise InputError(
                f"Give {plural(len(target.outputs), 'output')} for {target.label}, "
                f"not {len(values)}."
            )
        self._machine.supplied.outputs[target.id] = tuple(
            checked_value(self.model.tensor(id), np.asarray(value), "Output")
            for id, value in zip(target.outputs, values, strict=True)
        )
        self._machine.interpreter.dispatcher.forget(target)
        if any(site.op == target.id for site in self.run.state.frames[-1].stack):
            self.restart()  # the run is inside the op
        elif self.run.error and self.run.error.op is target:
            self.run.error = None
            self.go_to(self.cursor)

    def snapshot(self) -> Snapshot:
        run = self.run
        return Snapshot(
            model=self.model,
            graph=run.graph,
            runtime=self.runtime,
            choice=self.choice,
            dataset=self.dataset,
            labels=self.labels,
            sample=self.sample,
            sample_index=self.sample_index,
            skipped=tuple(self.skipped),
            keep_state=self.keep_state,
            run_number=self.run_number,
            events=tuple(run.events),
            first_events=dict(run.trace.first_events),
            cursor=self.cursor,
            resized=dict(run.trace.resized),
            edited=tuple(edit.tensor for edit in run.edits),
            breakpoints=tuple(self.breakpoints),
            finished=run.finished,
            moving=self.moving,
            stop=self.stop,
            error=run.error,
        )
