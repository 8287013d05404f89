"""What runs here, but goes wrong or falls back to the CPU on a device."""

import re
from collections.abc import Iterator

from opscope.engine.arithmetic import Arithmetic
from opscope.engine.execution.backends import Runtime
from opscope.engine.micro_faults import micro_fault
from opscope.engine.model import Model, Op, Subgraph, TensorId
from opscope.engine.model.graph import CONVERSION_OPS
from opscope.inspector.checks.discarding import READS_ONLY_SHAPE
from opscope.inspector.checks.finding import Finding, at_op, merged

_SIZED_BY_DATA = frozenset({"UNIQUE", "WHERE"})
# The inputs whose values set the size of the output.
_SIZE_INPUTS = {
    "BROADCAST_TO": (1,), "FILL": (0,), "MIRROR_PAD": (1,), "NON_MAX_SUPPRESSION_V4": (2,),
    "NON_MAX_SUPPRESSION_V5": (2,), "ONE_HOT": (1,), "PAD": (1,), "PADV2": (1,), "RANGE": (0, 1, 2),
    "RESHAPE": (1,), "RESIZE_BILINEAR": (1,), "RESIZE_NEAREST_NEIGHBOR": (1,), "SCATTER_ND": (2,),
    "SEGMENT_SUM": (1,), "SLICE": (2,), "SPARSE_TO_DENSE": (1,), "SPLIT_V": (1,),
    "STRIDED_SLICE": (1, 2, 3), "TILE": (1,), "TOPK_V2": (1,),
}  # fmt: skip
_TAKES_BOUNDS = frozenset({"RANGE", "STRIDED_SLICE"})  # both bounds may move, with the size fixed
_ARRAY_NAME = re.compile(r"\w+\s*\[(?!\[)")  # a name such as face_alignment aligns nothing


def float_ops(model: Model) -> Iterator[Finding]:
    """Float ops between integer ops. Those at the start or the end of a model are usual."""
    found = []
    for graph in model.subgraphs.values():
        after = _floats_beside_integers(graph, forwards=True)
        before = _floats_beside_integers(graph, forwards=False) if after else set()
        found += [_float_op(op) for op in graph.ops if op in after and op in before]
    return merged(found)


def _floats_beside_integers(graph: Subgraph, *, forwards: bool) -> set[Op]:
    """The float ops that an integer op feeds, or with `forwards` off, those that feed one."""
    reached: set[TensorId] = set()
    floats: set[Op] = set()
    for op in graph.ops if forwards else reversed(graph.ops):
        inputs = [id for id in op.present_inputs if id not in graph.static_tensors]
        near, far = (inputs, op.outputs) if forwards else (op.outputs, inputs)
        tensors = [graph.tensors[id] for id in (*inputs, *op.outputs)]
        computes = bool(inputs) and op.code not in CONVERSION_OPS | READS_ONLY_SHAPE
        is_float = any(tensor.type.is_float for tensor in tensors)
        if computes and not is_float and any(tensor.is_quantized for tensor in tensors):
            reached.update(far)
        elif not reached.isdisjoint(near) and op.code not in READS_ONLY_SHAPE:
            reached.update(far)
            # A CAST of indices to float only prepares them for a QUANTIZE.
            if computes and is_float and op.code != "CAST":
                floats.add(op)
    return floats


def _float_op(op: Op) -> Finding:
    problem = (
        "It runs in float between integer ops, so an integer NPU or DSP leaves it to the CPU, "
        "and the values are converted on the way there and back."
    )
    advice = (
        "Unless it was kept in float on purpose, replace it with an op that has an integer "
        "kernel, and quantize again."
    )
    return at_op(op, "float-op", "warning", "Float op in an integer model", problem, advice)


def sizes_from_values(model: Model) -> Iterator[Finding]:
    """Ops whose output's size follows the values of an input, and not just its shape."""
    found = []
    for graph in model.subgraphs.values():
        # The arguments of a loop's body are as likely to be counters and shapes as data.
        data = set() if graph.index in model.called_subgraphs else set(graph.inputs)
        resized: set[TensorId] = set()
        for op in graph.ops:
            if not resized.isdisjoint(op.present_inputs):
                resized.update(op.outputs)  # only the first op of a chain is the cause
            elif _is_sized_by(graph, op, data):
                found.append(_dynamic_size(op))
                resized.update(op.outputs)
            if op.code not in READS_ONLY_SHAPE and not data.isdisjoint(op.present_inputs):
                data.update(op.outputs)
    return merged(found)


def _is_sized_by(graph: Subgraph, op: Op, data: set[TensorId]) -> bool:
    if op.code in _SIZED_BY_DATA:
        return not graph.static_tensors.issuperset(op.present_inputs)
    sizes = [id for at, id in enumerate(op.inputs) if at in _SIZE_INPUTS.get(op.code, ())]
    is_fixed = all(-1 not in graph.tensors[id].dynamic_shape for id in op.outputs)
    return not data.isdisjoint(sizes) and not (op.code in _TAKES_BOUNDS and is_fixed)


def _dynamic_size(op: Op) -> Finding:
    problem = (
        "The size of its output depends on the values of its input, so it is not known until the "
        "op runs. TFLite Micro, and delegates that need static shapes, refuse such a tensor."
    )
    advice = (
        "Keep the size fixed: mask values with SELECT_V2 instead of picking them out, take a "
        "constant number with TOPK_V2, or do this step in the app."
    )
    return at_op(op, "dynamic-size", "warning", "Size depends on values", problem, advice)


def unaligned_array(model: Model) -> Iterator[Finding]:
    """The declaration that `xxd -i` writes lets the compiler put the model at any address."""
    declaration = model.source.c_declaration if model.source else ""
    if not declaration or "align" in _ARRAY_NAME.sub("", declaration).lower():
        return
    problem = (
        f"It is declared as `{declaration}`, with no alignment. The runtime reads numbers in "
        "place, so at an odd address a microcontroller faults or gets wrong weights."
    )
    if not re.search(r"\bconst(expr)?\b", declaration):
        problem += " Without const, the array is also copied from flash to RAM."
    advice = "Declare it as `alignas(16) const unsigned char`."
    yield Finding("c-array", "warning", "Array without alignment", problem, advice, "the C array")


def wrong_in_micro(model: Model, runtime: Runtime) -> Iterator[Finding]:
    """Only for a model that is meant for TFLite Micro, by its arithmetic or as a C array."""
    is_for_micro = runtime.arithmetic is Arithmetic.TFLM or (
        model.source and model.source.c_declaration
    )
    found = (
        at_op(op, "device", "warning", "The device will differ", fault.problem, fault.remedy)
        for op in (model.all_ops() if is_for_micro else ())
        if (fault := micro_fault(model, op))
    )
    return merged(found, lambda finding: finding.problem)
