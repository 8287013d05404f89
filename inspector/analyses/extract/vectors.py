"""The arrays and numbers of an extraction. Their names never come from the model's text."""

from dataclasses import dataclass, field

import numpy as np

from opscope.engine.execution.logging_resolver import KernelCall
from opscope.engine.kernels.fixed_point import Rescale, Rounding
from opscope.engine.kernels.requantize import Stages
from opscope.engine.model import Array, ElementType, Op, Tensor, TensorId
from opscope.engine.model.layers import LAYERS
from opscope.inspector.running.progress import Progress

from .capture import Capture


@dataclass(frozen=True, eq=False)
class Vector:
    name: str
    values: Array
    type: ElementType
    tensor: Tensor | None = None  # None for what exists only inside a kernel


@dataclass(eq=False)
class OpRecord:
    op: Op
    backend: str
    inputs: list[str | None]  # the names of vectors
    outputs: list[str | None]
    parameters: dict[str, int | str] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return f"op{self.op.id.index}"


class Vectors:
    def __init__(self, capture: Capture, progress: Progress) -> None:
        self.by_name: dict[str, Vector] = {}
        self.notes: list[str] = []
        self._capture = capture
        self._names: dict[TensorId, str] = {}
        self.inputs, self.outputs = (
            [self._tensor(f"{role}{at}", *item) for at, item in enumerate(values.items())]
            for role, values in (("input", capture.inputs), ("output", capture.outputs))
        )
        self.ops: list[OpRecord] = []
        for done, call in enumerate(capture.calls):
            progress(done, len(capture.calls))
            self.ops.append(self._record(call))
        if foreign := {call.backend for call in capture.calls} - {"numpy", "interpreter"}:
            self.notes.append(
                f"Ops computed by {' and '.join(sorted(foreign))} have no accumulators or "
                "multipliers: only the numpy backend shows them."
            )

    def _tensor(self, name: str, id: TensorId | None, values: Array | None) -> str | None:
        """Adds the tensor as a vector, and returns its name. A tensor keeps its first name."""
        if id is None or values is None:
            return None
        tensor = self._capture.source.tensor(id)
        if tensor.type.is_handle:
            return None
        if id not in self._names:
            self._names[id] = name
            self.by_name[name] = Vector(name, values, tensor.type, tensor)
        return self._names[id]

    def _add(self, name: str, values: Array, type: str) -> None:
        self.by_name[name] = Vector(name, values.astype(type), ElementType(type))

    def _record(self, call: KernelCall) -> OpRecord:
        op, record = call.op, OpRecord(call.op, call.backend, [], [])
        # Users' test code relies on these names, so the two exceptions keep numbered inputs.
        name, layout = record.name, LAYERS.get(op.code)
        is_named = op.code not in ("BATCH_MATMUL", "CONV_3D_TRANSPOSE")
        roles = {layout.weights: "weights", layout.bias: "bias"} if layout and is_named else {}
        for at, given in enumerate(zip(op.inputs, call.inputs, strict=True)):
            record.inputs.append(self._tensor(f"{name}_{roles.get(at, f'input{at}')}", *given))
        for at, result in enumerate(zip(op.outputs, call.outputs, strict=True)):
            record.outputs.append(self._tensor(f"{name}_output{at}", *result))
        for at, state in zip(call.plan.updates, call.new_state, strict=True):
            if source := record.inputs[at]:
                key, before = f"{name}_input{at}_after", self.by_name[source]
                self.by_name[key] = Vector(key, state, before.type, before.tensor)
        if call.plan.stages:
            with np.errstate(all="ignore"):
                self._add_stages(record, call, call.plan.stages(*call.inputs))
        return record

    def _add_stages(self, record: OpRecord, call: KernelCall, stages: Stages) -> None:
        accumulator, rescale = stages.accumulator, stages.rescale
        is_wide = rescale is not None and rescale.rounding is Rounding.WIDE
        is_wide |= any(value is not None and value.dtype == np.int64 for value in call.inputs)
        fits = np.array_equal(accumulator, accumulator.astype(np.int32))
        type = "int32" if fits and not is_wide else "int64"
        self._add(f"{record.name}_accumulator", accumulator, type)
        parameters = record.parameters
        parameters["activation_min"], parameters["activation_max"] = stages.clamp.limits
        for at, alignment in enumerate(call.plan.alignments):
            parameters[f"offset{at}"] = -alignment.zero_point
            if alignment.shift or alignment.rescale:
                parameters[f"left_shift{at}"] = alignment.shift
            if alignment.rescale:
                parameters[f"multiplier{at}"] = int(alignment.rescale.multiplier)
                parameters[f"shift{at}"] = int(alignment.rescale.shift)
        if rescale:
            parameters["rounding"] = rescale.rounding.value
            self._add_rescale(record.name, rescale, accumulator.shape[-1] if call.plan.macs else 1)
            if rescale.rounding is Rounding.REAL:
                self._note_real_multiplier(call.op)

    def _add_rescale(self, name: str, rescale: Rescale, channels: int) -> None:
        """A layer gets a value for each channel even if all are equal, as kernels expect."""
        for part, values, type in (
            ("multiplier", rescale.multiplier, "int32"),
            ("shift", rescale.shift, "int32"),
            ("real_multiplier", rescale.real, "float64"),
        ):
            self._add(f"{name}_{part}", np.resize(values, max(values.size, channels)), type)

    def _note_real_multiplier(self, op: Op) -> None:
        note = (
            f"LiteRT rescales {op.name} by the real multiplier, so the integer one can land a step "
            "away. For a fixed-point target, extract with the tflm arithmetic."
        )
        if note not in self.notes:
            self.notes.append(note)
