"""Runs the float model with its values rounded as the quantized one would round them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from opscope.engine.execution.backends import Runtime
from opscope.engine.execution.interpreter import Interpreter, read_only
from opscope.engine.execution.resolvers import Resolver, Unsupported
from opscope.engine.kernels.kernel import Kernel, Plan, Results
from opscope.engine.kernels.view import OpView
from opscope.engine.model import Array, ElementType, Model, OpId, TensorId
from opscope.engine.rewrite import Patch, patched
from opscope.inspector.running.experiment import SampleRun
from opscope.inspector.text.numbers import finite_span

from .encoding import Encoding
from .float_model import with_float32_constants
from .plan import QuantizationPlan
from .scale_groups import JOINING_OPS
from .weights import HIGHEST, layers


@dataclass
class RoundingPoints:
    """Where values are rounded: as an op writes or reads them, or at the model's own ends."""

    by_op: dict[tuple[OpId, TensorId], Encoding] = field(default_factory=dict)
    at_ends: dict[TensorId, Encoding] = field(default_factory=dict)


class Simulator:
    """`rounding` may change between runs, and no op is prepared again."""

    def __init__(
        self, model: Model, runtime: Runtime, rounding: RoundingPoints | None = None
    ) -> None:
        self.rounding = rounding or RoundingPoints()
        self._inner: Resolver = runtime.resolver()
        self._interpreter = Interpreter(model, self, runtime.arithmetic, runtime.limits)

    def resolve(self, op: OpView) -> Kernel | Unsupported:
        kernel, called = self._inner.resolve(op), op.op
        if isinstance(kernel, Unsupported):
            return kernel

        def rounded(id: TensorId | None, value: Array) -> Array:
            return _rounded(self.rounding.by_op.get((called.id, id)) if id else None, value)

        def evaluate(plan: Plan, *inputs: Array) -> Results:
            results = kernel.eval(plan, *map(rounded, called.inputs, inputs))
            return (*map(rounded, called.outputs, results), *results[len(called.outputs) :])

        return replace(kernel, eval=evaluate, wrapped=kernel)

    def outputs(self, run: SampleRun) -> Results:
        graph, ends = self._interpreter.model.subgraphs[run.subgraph], self.rounding.at_ends
        values = tuple(map(_rounded, map(ends.get, graph.inputs), run.sample.values))
        outputs = run._replace(sample=replace(run.sample, values=values)).outputs(self._interpreter)
        return tuple(map(_rounded, map(ends.get, graph.outputs), outputs))


def _rounded(encoding: Encoding | None, value: Array) -> Array:
    return read_only(encoding.round(value)) if encoding else value


def simulator(plan: QuantizationPlan, runtime: Runtime) -> Simulator:
    plan.check()
    float_model = with_float32_constants(plan.model, plan.op_types, runtime)
    rounding = RoundingPoints()
    for ends in (side for graph in plan.entries for side in (graph.inputs, graph.outputs)):
        type = plan.end_type(ends)
        rounding.at_ends |= {id: plan.encoding(id, type) for id in ends if id in plan.ends}
    arrives: dict[TensorId, ElementType] = {}  # an op of the same type need not round again
    for op in map(plan.model.op, plan.op_types):
        type = plan.op_types[op.id]
        for id in plan.tensors_of(op):
            if id in op.outputs or arrives.get(id) is not type:
                rounding.by_op[op.id, id] = plan.encoding(id, type)
        arrives |= dict.fromkeys(op.outputs, type)
    constants = dict(_rounded_constants(plan, float_model))
    return Simulator(with_values(float_model, constants), runtime, rounding)


def _rounded_constants(
    plan: QuantizationPlan, float_model: Model
) -> Iterator[tuple[TensorId, Array]]:
    others = dict(plan.op_types)  # those that are no layer with constant weights
    for layer in layers(float_model, plan.op_types):
        limits, input_scale = plan.weight_limits(layer), plan.input_scale(layer)
        yield layer.weights.id, layer.rounded(limits)
        if (bias := layer.bias) and input_scale and bias.size == limits.size:
            scales = limits.astype(np.float64).reshape(bias.shape) * input_scale / HIGHEST
            yield bias.id, (np.rint(bias.value / scales) * scales).astype(np.float32)
        del others[layer.op.id]
    for id, type in others.items():
        op = float_model.op(id)
        for tensor in map(float_model.tensor, op.present_inputs):
            if tensor.is_constant and tensor.type.is_float:
                if op.code in JOINING_OPS:
                    encoding = plan.encoding(op.outputs[0], type)
                else:
                    encoding = Encoding.of(finite_span(tensor.value) or (0, 0), type)
                yield tensor.id, encoding.round(tensor.value)


def with_values(model: Model, constants: Mapping[TensorId, Array]) -> Model:
    tensors = [model.tensor(id).holding(value) for id, value in constants.items()]
    return patched(model, Patch(tensors=tensors))
