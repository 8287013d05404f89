"""Corrects the quantizer's result, whose tensors are named by their keys in the float model."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from opscope.engine.errors import ModelError
from opscope.engine.model import ElementType, Model, Signature, Subgraph, Tensor, TensorId
from opscope.engine.model.layers import LAYERS
from opscope.engine.rewrite import ModelEditor, Patch, UseIndex, patched

from .plan import QuantizationPlan

KEY = re.compile(r"s\d+_t\d+")
_FLOAT = ElementType.FLOAT32


def fixed_up(made: Model, float_model: Model, plan: QuantizationPlan) -> Model:
    """`float_model` is the model that the quantizer was given."""
    editor = ModelEditor(UseIndex(made))
    for before, after in zip(float_model.subgraphs.values(), made.subgraphs.values(), strict=True):
        editor.apply(_rewiring(after, before, plan))
        editor.apply(Patch(tensors=list(_retyped_parts(editor, after.index))))
    return with_signatures_of(editor.build(), float_model)


def with_flat_biases(model: Model) -> Model:
    """The quantizer puts a bias's scales on axis 0, but PyTorch's converter may write 1×1×1×N."""

    def is_only_a_bias(tensor: Tensor) -> bool:
        readers = model.subgraphs[tensor.id.subgraph].readers.get(tensor.id, ())
        return bool(readers) and all(
            op.code in LAYERS and LAYERS[op.code].roles.get(op.inputs.index(tensor.id)) == "bias"
            for op in readers
        )

    flat = [
        replace(tensor, shape=(tensor.size,), shape_signature=None)
        for tensor in model.all_tensors()
        if tensor.is_constant and len(tensor.shape) > 1 and is_only_a_bias(tensor)
    ]
    return patched(model, Patch(tensors=flat)) if flat else model


def with_signatures_of(made: Model, float_model: Model) -> Model:
    graphs = dict(zip(float_model.subgraphs, made.subgraphs.values(), strict=True))
    signatures = []
    for old in float_model.signatures:
        before, after = float_model.subgraphs[old.subgraph], graphs[old.subgraph]
        inputs = _moved(old.inputs, before.inputs, after.inputs)
        outputs = _moved(old.outputs, before.outputs, after.outputs)
        signatures.append(Signature(old.key, after.index, inputs, outputs))
    return replace(made, signatures=tuple(signatures))


def _rewiring(graph: Subgraph, before: Subgraph, plan: QuantizationPlan) -> Patch:
    """The quantizer may mix up the float and integer forms of an output that an op also reads."""
    forms: defaultdict[str, dict[ElementType, TensorId]] = defaultdict(dict)
    for id in (*graph.inputs, *graph.producers):
        if key := KEY.match(graph.tensors[id].name):
            forms[key[0]].setdefault(graph.tensors[id].type, id)

    def in_form(id: TensorId, original: TensorId | None, type: ElementType) -> TensorId:
        is_real = original in plan.calibration.activations
        if not (original and is_real) or before.tensors[original].type is not _FLOAT:
            return id
        if graph.tensors[id].type is type:
            return id
        if type not in forms[original.key]:
            label = plan.model.tensor(original).label
            raise ModelError(
                f"The quantizer made no {type} form of {label}; keep the ops around it in float."
            )
        return forms[original.key][type]

    originals = {op.outputs[0].key: op for op in before.ops if op.outputs}

    ops = {}
    for op in graph.ops:
        if op.outputs and (old := originals.get(graph.tensors[op.outputs[0]].name)):
            pairs, type = zip(op.inputs, old.inputs, strict=True), plan.op_types.get(old.id, _FLOAT)
            inputs = tuple(id and in_form(id, was, type) for id, was in pairs)
            if inputs != op.inputs:
                ops[op.id] = [replace(op, inputs=inputs)]
    end_type = plan.end_type(before.outputs)
    outputs = {
        id: [in_form(id, was, end_type if was in plan.ends else _FLOAT)]
        for id, was in zip(graph.outputs, before.outputs, strict=True)
    }
    return Patch(ops=ops, outputs=outputs)


def _retyped_parts(editor: ModelEditor, subgraph: int) -> Iterator[Tensor]:
    """The quantizer leaves a part that nothing reads in float, though its op writes integers."""
    for op in editor.ops(subgraph):
        if op.code in ("SPLIT", "SPLIT_V", "UNPACK"):
            whole = editor.tensor(op.present_inputs[op.code == "SPLIT"])
            for part in map(editor.tensor, op.outputs):
                if part.type is not whole.type:
                    yield replace(part, type=whole.type, quantization=whole.quantization)


def _moved(
    aliases: Mapping[str, TensorId], before: Sequence[TensorId], after: Sequence[TensorId]
) -> dict[str, TensorId]:
    return {alias: after[before.index(id)] for alias, id in aliases.items() if id in before}
