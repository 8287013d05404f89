"""An op, its operands and its model, in words."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from opscope.engine.execution.trace import Event
from opscope.engine.format.custom_options import decode_custom_options
from opscope.engine.model import Model, Op, Shape, Tensor, TensorId
from opscope.inspector.text.units import format_count, format_nanoseconds

from .captions import constant_values, tensor_summary
from .kinds import operand_name

_LONGEST_OPTION = 200  # characters
_UNSET = ("quantized_bias_type", "float32")  # the schema's zero, which would mislead on an int8 op


class OperandDetails(NamedTuple):
    role: str
    tensor: Tensor
    summary: str  # type and shape, or a small constant's values
    detail: str  # mostly the quantization


def operand(role: str, tensor: Tensor, shapes: Mapping[TensorId, Shape]) -> OperandDetails:
    values = constant_values(tensor)
    summary = f"{tensor.type} = {values}" if values else tensor_summary(tensor, shapes)
    return OperandDetails(role, tensor, summary, _detail(tensor))


def operands(model: Model, op: Op, shapes: Mapping[TensorId, Shape]) -> Iterator[OperandDetails]:
    for at, id in enumerate(op.inputs):
        if id:
            role = "input" if len(op.inputs) == 1 else operand_name(op.code, at)
            yield operand(role, model.tensor(id), shapes)
    for at, id in enumerate(op.outputs):
        yield operand(
            "output" if len(op.outputs) == 1 else f"output {at}", model.tensor(id), shapes
        )


def _detail(tensor: Tensor) -> str:
    if tensor.invalid_reason:
        return f"unusable: {tensor.invalid_reason}"
    if tensor.blocks:
        return "quantized in blocks"
    if not (tensor.quantization and tensor.is_quantized):
        return "variable" if tensor.is_variable else ""
    quantization = tensor.quantization
    if quantization.per_axis:
        scales = quantization.scales
        return (
            f"{scales.size:,} scales on axis {quantization.axis}, "
            f"{scales.min():.3g} to {scales.max():.3g}"
        )
    # Nine digits give a float32 back exactly.
    return f"scale {quantization.scale:.9g}, zero point {quantization.zero_point}"


def options(op: Op) -> list[tuple[str, str]]:
    """A builtin op's table, or what can be read of a custom op's bytes."""
    decoded: Mapping[str, object] = op.options
    if op.custom_options:
        raw = {f"{len(op.custom_options):,} bytes": op.custom_options[:32].hex(" ")}
        decoded = decode_custom_options(op) or raw
    listed = ((key, _spelled(value)) for key, value in decoded.items() if value is not None)
    return [pair for pair in listed if pair != _UNSET]


def _spelled(value: object) -> str:
    if isinstance(value, bytes):
        text = value[: _LONGEST_OPTION + 1].decode(errors="backslashreplace")
    elif isinstance(value, list | tuple):
        text = f"[{', '.join(map(_spelled, value[:_LONGEST_OPTION]))}]"
    elif isinstance(value, bool | float):
        text = str(value).lower() if isinstance(value, bool) else f"{value:.7g}"
    else:
        text = str(value)
    return text if len(text) <= _LONGEST_OPTION else text[:_LONGEST_OPTION] + "…"


def op_facts(op: Op, event: Event | None) -> list[str]:
    facts = [op.activation] if op.activation != "NONE" else []
    facts += [f"version {op.version}"]
    if event is None:
        return [*facts, "not run yet"]
    facts.append(event.backend)
    if event.backend not in ("interpreter", "supplied"):
        facts.append(format_nanoseconds(event.nanoseconds))
    return [*facts, f"{format_count(event.plan.macs)} MACs"] if event.plan.macs else facts
