"""Where a quantized model departs from the ranges that it was made from."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from opscope.engine.model import Model, Op, Tensor
from opscope.engine.words import plural
from opscope.inspector.running.places import op_record
from opscope.inspector.text.numbers import Span
from opscope.inspector.text.units import format_bytes

from .activations import tensor_record
from .encoding import Encoding, format_span
from .plan import QuantizationPlan
from .self_check import SelfCheck


@dataclass(frozen=True)
class Override:
    tensor: Tensor  # in the float model
    op: Op | None
    asked: Span
    got: Span
    reason: str  # a clause

    def __str__(self) -> str:
        asked, got = format_span(self.asked), format_span(self.got)
        return f"The range of {self.tensor.label} is {got}, not {asked}: {self.reason}."


@dataclass(frozen=True)
class QuantizationResult:
    path: Path
    size: int  # bytes
    quantized_ops: int
    float_ops: tuple[Op, ...]  # in the float model
    overrides: tuple[Override, ...]
    notes: tuple[str, ...]
    check: SelfCheck | None = None  # None if there were only ranges, and no samples

    def __str__(self) -> str:
        ops = f"{plural(self.quantized_ops, 'op')} quantized, {len(self.float_ops):,} in float"
        return f"Wrote {self.path.name}: {format_bytes(self.size)}, {ops}."

    def record(self) -> dict[str, Any]:
        return {
            "output": self.path,
            "bytes": self.size,
            "quantized_ops": self.quantized_ops,
            "float_ops": [op_record(op.id) for op in self.float_ops],
            "overrides": [
                tensor_record(o.tensor, o.op) | {"asked": o.asked, "got": o.got, "reason": o.reason}
                for o in self.overrides
            ],
            "check": self.check and self.check.record(),
        }


def describe_outcome(
    plan: QuantizationPlan, made: Model, path: Path, check: SelfCheck | None
) -> QuantizationResult:
    """In `made`, each tensor is named by the key that it has in the float model."""
    calibration = plan.calibration
    by_key = {t.name: t for t in made.all_tensors()}
    overrides = []
    for id in calibration.ranges:
        found, (asked, settings) = by_key.get(id.key), calibration.choices[id]
        if found and found.is_quantized:
            got = Encoding.stored_in(found)
            wanted = Encoding.of(asked, found.type, settings.symmetric)
            moves = (abs(a - b) for a, b in zip(got.span, wanted.span, strict=True))
            if any(move > 1.01 * got.scale for move in moves):
                tensor = plan.model.tensor(id)
                op, reason = calibration.activations[id], _reason(plan, tensor)
                overrides.append(Override(tensor, op, asked, got.span, reason))
    unquantized = (op for op in plan.model.all_ops() if op.id not in plan.op_types)
    left = [op for op in unquantized if plan.tensors_of(op) and op.code != "SHAPE"]
    notes = (*calibration.warnings(), *_float_notes(plan, left))
    size, count = path.stat().st_size, len(plan.op_types)
    return QuantizationResult(path, size, count, tuple(left), tuple(overrides), notes, check)


def count_by_name(ops: Iterable[Op]) -> str:
    """`3 × ADD, 1 × MUL`."""
    counts = Counter(op.name for op in ops)
    return ", ".join(f"{count} × {name}" for name, count in counts.most_common())


def _reason(plan: QuantizationPlan, tensor: Tensor) -> str:
    scale_groups = plan.calibration.scale_groups
    if fixer := scale_groups.fixed_by(tensor.id):
        return f"{fixer.label} fixes it"
    if others := [id for id in scale_groups.group(tensor.id) if id != tensor.id]:
        leader = next((id for id in others if id not in scale_groups.followers), others[0])
        return f"it must share a scale with tensor {leader.index}"
    is_zero = not any(plan.calibration.choices[tensor.id].span)
    return "a range cannot be empty" if is_zero else "the quantizer changed it"


def _float_notes(plan: QuantizationPlan, left: list[Op]) -> list[str]:
    needed = plan.calibration.float_parts
    unasked = [op for op in left if op.id not in plan.calibration.float_ops | needed.ops]
    never_run = sorted({op.id.subgraph for op in unasked} - plan.calibrated)
    # A subgraph that only such a one calls needs no line of its own.
    callers = (op for op in plan.model.all_ops() if op.id.subgraph in never_run)
    inner = {index for op in callers for index in op.called_subgraphs}
    names = {one.subgraph: f"Signature '{one.key}'" for one in plan.model.signatures}
    notes = [
        f"{names.get(index, f'Subgraph {index}')} has no ranges, so it stays in float."
        for index in never_run
        if index not in inner
    ]
    notes += needed.notes
    if listed := count_by_name(op for op in unasked if op.id.subgraph in plan.calibrated):
        notes.append(f"The quantizer does not take these ops, so they stay in float: {listed}.")
    return notes
