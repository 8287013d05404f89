"""Outputs that carry no information."""

from collections.abc import Iterator
from dataclasses import replace

from opscope.engine.execution.trace import Event
from opscope.engine.model import Array, Model, Tensor, TensorId
from opscope.engine.rewrite.use_index import entry_points
from opscope.inspector.checks.finding import Finding, at_tensor
from opscope.inspector.debugger.run import Run

TITLE = "Constant output"
_ENOUGH_VALUES = 4  # two or three scores can tie by chance


def outputs_of_constants(model: Model) -> Iterator[Finding]:
    """Only if no output depends on an input: one constant among others may hold anchors."""
    for graph in map(model.subgraphs.__getitem__, entry_points(model)):
        if graph.inputs and graph.outputs and graph.static_tensors.issuperset(graph.outputs):
            output = model.tensor(graph.outputs[0])
            problem = f"No input reaches {output.label}: it comes from constants alone."
            advice = "The export froze the input, or named the wrong output. Export it again."
            yield at_tensor(model, output, "constant-output", "warning", TITLE, problem, advice)


def flat_outputs(run: Run) -> Iterator[Finding]:
    """Outputs with one value throughout, each placed at the op where the values collapsed."""
    model = run.model
    for output in map(model.tensor, run.graph.outputs):
        event = _producing_event(run, output.id, len(run.events) - 1)
        if not (event and is_signal(model, output)):
            continue
        stored = event.outputs[event.op.outputs.index(output.id)]
        if not _is_flat(stored):
            continue
        event, collapsed = _collapse(run, event, output.id)
        problem = (
            f"All {stored.size:,} values of {output.label} are "
            f"{model.dequantize(output.id, stored).flat[0]:.6g}. They become alike at this op."
        )
        advice = "Look at its inputs, weights and range, and at how the input was preprocessed."
        tensor = model.tensor(collapsed)
        finding = at_tensor(model, tensor, "constant-output", "warning", TITLE, problem, advice)
        yield replace(finding, event=event.number)


def is_signal(model: Model, output: Tensor) -> bool:
    """False for class numbers, counts and a custom op's detections, which may rightly repeat."""
    graph = model.subgraphs[output.id.subgraph]
    op = graph.producers.get(output.id)
    is_computed = op is not None and op.code != "CUSTOM" and output.id not in graph.static_tensors
    return is_computed and (output.type.is_float or output.is_quantized)


def _is_flat(stored: Array | None) -> bool:
    if stored is None or stored.size < _ENOUGH_VALUES:
        return False
    return bool((stored == stored.flat[0]).all())


def _producing_event(run: Run, id: TensorId, at: int) -> Event | None:
    """None for a variable, which an op updates but does not have as an output."""
    return run.producing_event(id, at) if id in run.graph.producers else None


def _collapse(run: Run, event: Event, tensor: TensorId) -> tuple[Event, TensorId]:
    """Walk back for as long as an op's first computed input is flat too."""
    while True:
        given = zip(event.op.inputs, event.inputs, strict=True)
        computed = ((id, value) for id, value in given if id not in run.graph.static_tensors)
        id, value = next(computed, (None, None))
        earlier = _producing_event(run, id, event.number - 1) if id and _is_flat(value) else None
        if not (id and earlier):
            return event, tensor
        event, tensor = earlier, id
