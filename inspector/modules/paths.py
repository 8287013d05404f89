"""Decides which module each op of a model came from."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import Any
from weakref import WeakKeyDictionary

from opscope.engine.model import Model, Op, OpId, Subgraph, Tensor

from .names import Mention, Stack, dotted, read_origins

# What the source calls the layers that own weights.
_CONVOLUTION = re.compile(r"conv(\dd|olution|transpose)|biasadd", re.IGNORECASE)
_LAYERS = {
    "CONV_2D": _CONVOLUTION,
    "CONV_3D": _CONVOLUTION,
    "TRANSPOSE_CONV": _CONVOLUTION,
    "DEPTHWISE_CONV_2D": re.compile(r"depthwise|(?-i:Conv\dd)|biasadd", re.IGNORECASE),
    "FULLY_CONNECTED": re.compile(r"linear|matmul|tensordot|einsum|biasadd", re.IGNORECASE),
}
_ACTIVATION = re.compile(r"relu|hardtanh", re.IGNORECASE)
_FOLDED_INTO_LAYERS = re.compile(r"relu|hardtanh|norm", re.IGNORECASE)

_known: WeakKeyDictionary[Model, Mapping[OpId, Stack]] = WeakKeyDictionary()


def module_stacks(model: Model) -> Mapping[OpId, Stack]:
    """Each op's module, level by level. The stack is empty if the names do not tell."""
    if model not in _known:
        origins = {id: o for g in model.subgraphs.values() for id, o in _choose_origins(g).items()}
        shared = _count_shared_scopes([o.stack for o in origins.values() if o and o.is_scope])
        _known[model] = {
            id: origin.stack[shared if origin.is_scope else 0 :] if origin else ()
            for id, origin in origins.items()
        }
    return _known[model]


def module_paths(model: Model) -> dict[OpId, str | None]:
    """Each op's module as a dotted path, such as `Layer_3.mlp.fc1`, or None."""
    return {id: dotted(stack) or None for id, stack in module_stacks(model).items()}


def module_of(model: Model, op: OpId | None) -> str | None:
    """One op's dotted path. A model's names are read only once, so this is cheap in a loop."""
    return dotted(module_stacks(model).get(op, ()) if op else ()) or None


def readable_name(model: Model, tensor: Tensor) -> str:
    """A tensor's name, or its module if the name is a PyTorch stack or joins several paths."""
    origins = read_origins(tensor.name)
    writer = model.subgraphs[tensor.id.subgraph].producers.get(tensor.id)
    if not origins or (origins[0].is_scope and not (writer and origins[1:])):
        return tensor.name
    module = module_of(model, writer.id) if writer else dotted(origins[0].stack)
    return module or origins[0].operation


def brief_name(model: Model, tensor: Tensor) -> str:
    """For where a path has no room: the module that writes the tensor, or the one that reads it."""
    graph, id = model.subgraphs[tensor.id.subgraph], tensor.id
    if read_origins(tensor.name) and id not in graph.inputs:
        ops = [graph.producers[id]] if id in graph.producers else graph.readers.get(id, ())
        modules = {module_of(model, op.id) for op in ops}
        if len(modules) == 1 and (module := modules.pop()):
            return module
    return readable_name(model, tensor)


def with_modules(record: Any, model: Model) -> Any:
    """A JSON record in which each entry that names an op also names its module."""
    if isinstance(record, list | tuple):
        return [with_modules(item, model) for item in record]
    if not isinstance(record, dict):
        return record
    named = {key: with_modules(value, model) for key, value in record.items()}
    if "subgraph" in named and "op" in named and "module" not in named:
        op = None if named["op"] is None else OpId(named["subgraph"], named["op"])
        named["module"] = module_of(model, op)
    return named


def _choose_origins(graph: Subgraph) -> dict[OpId, Mention | None]:
    named = {op: _origins_of(op, graph) for op in graph.ops}
    mentions: Counter[Stack] = Counter()
    if any(len(origins) > 1 for origins in named.values()):
        mentions.update(stack for origins in named.values() for stack in {o.stack for o in origins})
    return {op.id: _choose(op, origins, mentions) for op, origins in named.items()}


def _origins_of(op: Op, graph: Subgraph) -> list[Mention]:
    """A model's outputs lose their path, but a layer's weights may still have it."""
    for id in op.outputs:
        if origins := read_origins(graph.tensors[id].name):
            return origins
    for weights in filter(None, op.inputs[1:3] if op.code in _LAYERS else ()):
        origins = read_origins(graph.tensors[weights].name)
        if origins and weights in graph.static_tensors:
            return origins
    return []


def _choose(op: Op, origins: list[Mention], mentions: Counter[Stack]) -> Mention | None:
    if len(origins) < 2:
        return origins[0] if origins else None
    if layer := _LAYERS.get(op.code):
        # The converter merges equal constants, and their names with them. A layer that got in
        # that way is mentioned by many ops, and the op's own layer by few.
        if layers := [origin for origin in origins if layer.search(origin.operation)]:
            return min(layers, key=lambda origin: mentions[origin.stack])
        return next((origin for origin in origins if not _is_folded_in(origin)), origins[0])
    if op.activation != "NONE":
        return next((o for o in origins if not _ACTIVATION.search(o.operation)), origins[0])
    return origins[0]


def _is_folded_in(origin: Mention) -> bool:
    return bool(_FOLDED_INTO_LAYERS.search(f"{dotted(origin.stack)} {origin.operation}"))


def _count_shared_scopes(stacks: list[Stack]) -> int:
    """Scopes that every op is in name the model, and say nothing about any op."""
    distinct, shared = set(stacks), 0
    deepest = max(map(len, distinct), default=0)
    while shared < deepest - 1 and len({stack[shared : shared + 1] for stack in distinct}) == 1:
        shared += 1
    return shared
