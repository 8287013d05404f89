"""A CONCATENATION has one scale, so an input with a small range keeps few levels beside a wide one.

This is how a quantized YOLO loses its scores, from 0 to 1, beside boxes that are in pixels.
"""

from collections.abc import Iterator

from opscope.engine.execution.trace import Event
from opscope.engine.model import Array, Model, Op, Tensor
from opscope.engine.remedy import Message
from opscope.inspector.checks.finding import Finding, at_op
from opscope.inspector.debugger.run import Run
from opscope.inspector.text.remedies import REPAIR

_PASS_RANGE_ON = frozenset({"EXPAND_DIMS", "QUANTIZE", "RESHAPE", "SQUEEZE", "TRANSPOSE"})
_LONGEST_CHAIN = 8
_FEW_LEVELS = 16  # for a range that the file states
_FEW_LEVELS_SEEN = 3  # for one sample's values, which may be quiet by chance
_MANY_LEVELS_SEEN = 64
_ENOUGH_VALUES = 32
_ONLY_ZEROS = 1e-3  # converters give a range this small to a tensor that stays at 0
_ADVICE = Message(
    "Bring the inputs to like ranges before joining them (divide boxes by the image's size), make "
    "them separate outputs, or leave this op in float.",
    REPAIR,
)


def crushed_by_scales(model: Model) -> Iterator[Finding]:
    """Where the file shows that an input had a range of its own before it was rescaled."""
    for op in model.all_ops():
        if not ((output := _joined(model, op)) and output.quantization):
            continue
        sources = (_source(model, model.tensor(id)) for id in op.present_inputs)
        for position, source in enumerate(sources):
            if source.is_constant or not (source.is_quantized and source.quantization):
                continue
            low, high = source.quantization.real_range(source.type)
            levels = (high - low) / output.quantization.scale + 1
            if high - low > _ONLY_ZEROS and levels < _FEW_LEVELS:
                spread = f"has the range {low:.3g} to {high:.3g}"
                yield _finding(op, output, position, spread, round(levels))
                break


def crushed_in_run(run: Run, event: Event) -> Finding | None:
    """Where the converter gave the joined scale straight to the op that computes an input."""
    model, op = run.model, event.op
    if not ((output := _joined(model, op)) and output.quantization):
        return None
    levels = [_levels(value) for value in event.inputs]
    if max(levels, default=0) < _MANY_LEVELS_SEEN:
        return None
    for position, (id, value) in enumerate(zip(op.inputs, event.inputs, strict=True)):
        if not id or value is None or value.size < _ENOUGH_VALUES:
            continue
        if levels[position] > _FEW_LEVELS_SEEN:
            continue
        producer = run.producing_event(_source(model, model.tensor(id)).id, event.number)
        if producer and _had_detail(model, producer):
            real = model.dequantize(id, value)
            spread = f"runs from {real.min():.3g} to {real.max():.3g}"
            return _finding(op, output, position, spread, levels[position])
    return None


def _joined(model: Model, op: Op) -> Tensor | None:
    if op.code != "CONCATENATION" or len(op.inputs) < 2 or not op.outputs:
        return None
    output = model.tensor(op.outputs[0])
    is_scaled = output.is_quantized and output.quantization and output.quantization.scale > 0
    return output if is_scaled else None


def _source(model: Model, tensor: Tensor) -> Tensor:
    """The quantized tensor that this one only rearranges or rescales."""
    producers = model.subgraphs[tensor.id.subgraph].producers
    for _ in range(_LONGEST_CHAIN):
        op = producers.get(tensor.id)
        if not (op and op.code in _PASS_RANGE_ON and op.present_inputs):
            break
        if not (before := model.tensor(op.present_inputs[0])).is_quantized:
            break
        tensor = before
    return tensor


def _had_detail(model: Model, event: Event) -> bool:
    """Whether a computing op took in values that varied."""
    return event.plan.stages is not None and any(
        id and not model.tensor(id).is_constant and _levels(value) >= _FEW_LEVELS
        for id, value in zip(event.op.inputs, event.inputs, strict=True)
    )


def _levels(stored: Array | None) -> int:
    if stored is None or not stored.size or stored.dtype.kind not in "iu":
        return 0
    return int(stored.max()) - int(stored.min()) + 1


def _finding(op: Op, output: Tensor, position: int, spread: str, levels: int) -> Finding:
    assert output.quantization
    low, high = output.quantization.real_range(output.type)
    step = output.quantization.scale
    problem = (
        f"Its input {position} {spread}, but shares the range {low:.4g} to {high:.4g}, in steps of "
        f"{step:.3g}. That leaves it {levels} of {2**output.type.bits:,} levels."
    )
    return at_op(op, "concatenation", "warning", "An input is crushed", problem, _ADVICE)
