"""What quantizing each tensor alone costs at the output."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from opscope.engine.kernels.kernel import Results
from opscope.engine.model import Op, Tensor
from opscope.inspector.measures.agreement import OutputAgreement
from opscope.inspector.running.experiment import Experiment, SampleLoop
from opscope.inspector.running.progress import Progress, no_progress

from .activations import tensor_record
from .calibration import Calibration
from .evaluation import Evaluation, check_entry
from .float_model import with_float32_constants
from .plan import QuantizationPlan
from .simulation import RoundingPoints, Simulator, with_values
from .weights import layers, weights_of

# Every tensor takes a run of every sample, so a large model gets fewer of them.
_FEWEST_SAMPLES, _MOST_SAMPLES = 16, 200
_BUDGET, _OP_COST = 2 * 10**8, 2000  # in values computed


@dataclass(frozen=True)
class Sensitivity:
    tensor: Tensor
    op: Op | None  # that writes the activation, or reads the weights
    is_weights: bool
    evaluation: Evaluation

    def record(self) -> dict[str, Any]:
        about = tensor_record(self.tensor, self.op)
        return {**about, "weights": self.is_weights, **self.evaluation.record()}


def rank_tensors(
    calibration: Calibration, experiment: Experiment, progress: Progress = no_progress
) -> list[Sensitivity]:
    """Activations and weights, the most costly first."""
    plan, model = QuantizationPlan(calibration), calibration.model
    subgraph, runtime = experiment.subgraph, experiment.runtime
    check_entry(plan, subgraph)
    float_model = with_float32_constants(model, plan.op_types, runtime)
    shared = Simulator(float_model, runtime)

    def outputs(simulator: Simulator) -> Iterator[Results]:
        for run in runs:
            progress(len(found), total)
            yield simulator.outputs(run)

    def measure(simulator: Simulator) -> Evaluation:
        agreement = OutputAgreement(model, subgraph)
        for run, reference, subject in zip(runs, expected, outputs(simulator), strict=True):
            agreement.add_results(reference, subject, run.sample.label)
        return replace(Evaluation.of(agreement, loop), experiment=experiment)

    found: list[Sensitivity] = []
    tensors = [id for id in calibration.activations if id in plan.quantized]
    weighted = list(layers(float_model, plan.op_types))
    total = len(tensors) + len(weighted)
    work = total * sum(model.tensor(id).size + _OP_COST for id in calibration.activations)
    count = min(max(_BUDGET // work, _FEWEST_SAMPLES), _MOST_SAMPLES)
    runs = list(loop := SampleLoop(experiment.limited_to(count), needs_real_data=True))
    expected = list(outputs(shared))
    for id in tensors:
        encoding, writer = plan.encoding(id), calibration.activations[id]
        ops = [writer] if writer else model.subgraphs[id.subgraph].readers.get(id, ())
        shared.rounding = RoundingPoints({(op.id, id): encoding for op in ops})
        found.append(Sensitivity(model.tensor(id), writer, False, measure(shared)))
    for layer in weighted:
        rounded = {layer.weights.id: layer.rounded(plan.weight_limits(layer))}
        cost = measure(Simulator(with_values(float_model, rounded), runtime))
        op = model.op(layer.op.id)
        found.append(Sensitivity(weights_of(model, op), op, True, cost))
    return sorted(found, key=lambda one: one.evaluation.snr_db)
