"""Finds the attention scores of a call, and the token that each of their indices stands for."""

from collections.abc import Iterator

from opscope.engine.model import Op, TensorId
from opscope.inspector.text.tokens import AxisLabels

from .conventions import Call, DecoderSignatures

# Ops between the product of queries and keys and its softmax, which leave each score in its place.
_ON_SCORES = frozenset({"ADD", "MUL", "DIV", "TANH", "SELECT", "SELECT_V2", "CAST", "RESHAPE"})


def is_attention(decoder: DecoderSignatures, call: Call, op: Op) -> bool:
    return op.code == "SOFTMAX" and any(_has_map_shape(decoder, call, id) for id in op.outputs)


def score_labels(
    decoder: DecoderSignatures, call: Call, tensor: TensorId, keys: tuple[str, ...]
) -> AxisLabels:
    """Empty, unless the tensor is an attention map, or scores or a mask that lead to one."""
    ops = decoder.model.subgraphs[tensor.subgraph].ops
    softmaxes = (op for op in ops if is_attention(decoder, call, op))
    if not any(tensor in _scores(decoder, call, op) for op in softmaxes):
        return {}
    shape, width = decoder.model.tensor(tensor).shape, decoder.width(call.signature)
    return {
        len(shape) - 2: _padded(keys[call.start :], width) * (shape[-2] // width),
        len(shape) - 1: _padded(keys, decoder.length),
    }


def _padded(labels: tuple[str, ...], size: int) -> tuple[str, ...]:
    return labels + ("",) * (size - len(labels))


def _has_map_shape(decoder: DecoderSignatures, call: Call, id: TensorId) -> bool:
    shape = decoder.model.tensor(id).shape
    is_whole = len(shape) > 1 and shape[-2] % decoder.width(call.signature) == 0
    return is_whole and shape[-1] == decoder.length


def _scores(decoder: DecoderSignatures, call: Call, softmax: Op) -> Iterator[TensorId]:
    """A softmax's result, and the scores and masks that lead to it."""
    producers = decoder.model.subgraphs[softmax.id.subgraph].producers
    found = [*softmax.outputs, *softmax.present_inputs]
    for id in found:
        if _has_map_shape(decoder, call, id):
            yield id
            if (op := producers.get(id)) and op.code in (*_ON_SCORES, "CONCATENATION"):
                found += [source for source in op.present_inputs if source not in found]
