"""What the quantized model will be: the type that each op runs in, and each tensor's encoding.

The simulation and the real quantizer both work from this, so that they agree.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from opscope.engine.errors import InputError
from opscope.engine.model import Array, ElementType, Op, OpId, TensorId
from opscope.engine.model.layers import LAYERS
from opscope.inspector.text.numbers import Span

from .activations import require_float
from .calibration import Calibration, Choice
from .encoding import TYPES, Encoding, hull
from .weights import WeightedOp

INT8, INT16 = ElementType.INT8, ElementType.INT16
END_TYPES = ("float32", *map(str, TYPES))
_FOR_ZEROS = (-1.0, 1.0)  # the quantizer's own scale for them is so small that LiteRT aborts


@dataclass(frozen=True)
class EndTypes:
    """The types of a model's inputs and of its outputs. None follows the tensors' own ranges."""

    inputs: str | None = None
    outputs: str | None = None

    def __post_init__(self) -> None:
        for type in (self.inputs, self.outputs):
            if type is not None and type not in END_TYPES:
                raise InputError(f"Inputs and outputs can be {', '.join(END_TYPES)}, not '{type}'.")


class QuantizationPlan:
    def __init__(self, calibration: Calibration, end_types: EndTypes | None = None) -> None:
        self.calibration, self.model = calibration, calibration.model
        model, self._sharing = calibration.model, calibration.scale_groups
        self._shared: dict[TensorId, Choice | None] = {}
        # A subgraph that never ran, such as a branch that no sample took, stays in float.
        self.calibrated = {id.subgraph for id in calibration.seen}
        self.op_types: dict[OpId, ElementType] = {}
        self.quantized: set[TensorId] = set()
        for op in self._sharing.ops:
            tensors = self.tensors_of(op)
            types = {calibration.settings_of(id).type for id in tensors}
            has_kernel = INT16 not in types or self._sharing.takes_int16(op)
            if has_kernel and op.id.subgraph in self.calibrated:
                self.op_types[op.id] = INT16 if INT16 in types else INT8
                self.quantized.update(tensors)
        called = model.called_subgraphs
        self.entries = [g for i, g in model.subgraphs.items() if i in self.calibrated - called]
        # The model's own inputs and outputs, which are quantized whatever op reads or writes them.
        self.ends: set[TensorId] = set()
        self._asked: dict[TensorId, ElementType] = {}
        asked = end_types or EndTypes()
        for graph in self.entries:
            for ids, type in ((graph.inputs, asked.inputs), (graph.outputs, asked.outputs)):
                if type:
                    self._asked |= dict.fromkeys(ids, ElementType(type))
                # The quantizer gives all inputs one type, and all outputs one.
                if type != "float32" and calibration.float_parts.ends.isdisjoint(ids):
                    reals = self._sharing.among(ids)
                    self.ends.update(id for id in reals if model.tensor(id).type == "float32")
        self.quantized |= self.ends

    def tensors_of(self, op: Op) -> list[TensorId]:
        return self._sharing.among((*op.present_inputs, *op.outputs))

    def choice(self, tensor: TensorId) -> Choice | None:
        """The range in force: the widest in its group, where a follower's own does not count."""
        if tensor not in self._shared:
            group = self._sharing.group(tensor)
            self._shared |= dict.fromkeys(group, self._choice_of(group))
        return self._shared[tensor]

    def encoding(self, tensor: TensorId, type: ElementType | None = None) -> Encoding:
        """In the tensor's own type, or in the type of an op that reads or writes it."""
        choice = self.choice(tensor)
        if choice is None:
            raise InputError(self._why_no_range(tensor))
        settings = replace(choice.settings, type=type or choice.settings.type)
        if fixer := self._sharing.fixed_by(tensor):
            return self._sharing.fixed_encoding(fixer, settings.type)
        return settings.encode(portable_span(choice) if settings.type is INT16 else choice.span)

    def end_type(self, ends: Iterable[TensorId]) -> ElementType:
        """The quantizer gives all inputs one type, and all outputs one."""
        own = self.calibration.settings_of
        types = {self._asked.get(id) or own(id).type for id in ends if id in self.ends}
        return INT16 if INT16 in types else types.pop() if len(types) == 1 else INT8

    def input_scale(self, layer: WeightedOp) -> float | None:
        op = self.model.op(layer.op.id)
        source = op.inputs[LAYERS[op.code].input]
        known = source in self.calibration.activations
        return self.encoding(source, self.op_types[op.id]).scale if source and known else None

    def weight_limits(self, layer: WeightedOp) -> Array:
        limits = layer.limits(self.input_scale(layer))
        # LiteRT's own BATCH_MATMUL reads only the first scale, and says nothing of the others.
        return limits.max(keepdims=True) if layer.op.code == "BATCH_MATMUL" else limits

    def check(self) -> None:
        """Refuse what cannot be quantized, in a sentence."""
        require_float(self.model)
        if not self.op_types:
            raise InputError(f"{self.model.name} has no op left that the quantizer can take.")
        for tensor in sorted(self.quantized):
            self.encoding(tensor)

    def _choice_of(self, group: tuple[TensorId, ...]) -> Choice | None:
        calibration = self.calibration
        leaders = [id for id in group if id not in self._sharing.followers]
        if fixer := self._sharing.fixed_by(group[0]):
            settings = calibration.settings_of(group[0])
            return Choice(self._sharing.fixed_encoding(fixer, settings.type).span, settings)
        choices = [calibration.choices[id] for id in leaders if id in calibration.choices]
        if choices:
            span = hull(*(choice.span for choice in choices))
            return Choice(span if any(span) else _FOR_ZEROS, choices[0].settings)
        return None

    def _why_no_range(self, tensor: TensorId) -> str:
        label = self.model.tensor(tensor).label
        if sample := self.calibration.statistics_of(tensor).first_broken:
            return f"There is no range for {label}: it was NaN or infinite, first on {sample.name}."
        return f"There is no range for {label}: add one, or keep the ops around it in float."


def portable_span(choice: Choice) -> Span:
    """A range from which the quantizer's int8 recipe, which is not symmetric, gets this choice."""
    settings = choice.settings
    if settings.symmetric and settings.type is not INT16:
        return settings.encode(choice.span).span
    return choice.span
