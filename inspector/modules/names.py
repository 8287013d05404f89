"""Reads the module stacks in one tensor's name.

TensorFlow and Keras write `model/dense/MatMul`: scopes, and then the op. litert-torch writes
`pkg.Encoder/pkg.Layer_0/pkg.Linear_fc1;`: a class and an attribute for each level. Both join the
names of fused ops with semicolons.
"""

import re
from functools import lru_cache
from typing import NamedTuple, TypeAlias

_TORCH_ROOT = re.compile(r"[\w.<>-]+\._*[A-Z]\w*")
_CALL_WRAPPER = re.compile(r"(Stateful)?PartitionedCall(_\d+)?|p?jit\(.*\)|XlaCallModule")
_KERAS_MODEL = re.compile(r"(model|functional|sequential)_\d+")
_NUMBER = re.compile(r"(?<=[._])\d+(?![a-z\d])")
_DEEPEST = 32  # levels, far more than any real model has
_VARIABLE_READ = re.compile(r"/[^/]+/ReadVariableOp.*")


class Level(NamedTuple):
    name: str  # the attribute or the scope; `Layer_3` for an item of a list whose name was lost
    kind: str = ""  # the class, which only litert-torch records


Stack: TypeAlias = tuple[Level, ...]  # the outermost module first


class Mention(NamedTuple):
    """One of the places in the source that a tensor's name mentions."""

    stack: Stack
    operation: str  # TensorFlow's op, or the class of the innermost PyTorch module
    is_scope: bool  # TensorFlow's stacks still begin with the name of the whole model


def read_origins(name: str) -> list[Mention]:
    if "/" not in name and "." not in name:
        return []
    return [origin for origin in map(_read_origin, name.split(";")) if origin]


def read_stacks(name: str) -> list[Stack]:
    """Every stack in a name, in order. In a fused op, the first is the last to be applied."""
    return [origin.stack for origin in read_origins(name)]


def dotted(stack: Stack) -> str:
    return ".".join(level.name for level in stack)


def shorten(path: str, width: int = 32) -> str:
    """Fits a dotted path in `width` characters. The layer's number is the last thing to go."""
    if len(path) <= width:
        return path
    parts = re.split(r"\.(?!\d)", path)  # `features.3` is one part
    numbered = [at for at, part in enumerate(parts) if _NUMBER.search(part)]
    if not numbered:
        tails = (".".join(parts[at:]) for at in range(1, len(parts)))
        return "…" + next((tail for tail in tails if len(tail) < width), path[1 - width :])
    # `model_1` is a wrapper that Keras numbered, and no layer.
    at = next((at for at in numbered if not _KERAS_MODEL.fullmatch(parts[at])), numbered[0])
    layer, *inner = parts[at:]
    brief = re.sub(r"^.*[a-z](?=[A-Z][a-z]+_\d+$)", "", layer)  # LlamaDecoderLayer_3 is Layer_3
    forms = [".".join([layer, *inner]), ".".join([brief, *inner])]
    forms += [f"{brief}…{'.'.join(inner[at:])}" for at in range(1, len(inner))]
    if fitting := next((form for form in forms if len(form) <= width), None):
        return fitting
    number = _NUMBER.search(brief)
    from_number = forms[-1][number.start() if number else 0 :]
    if len(from_number) < width:
        return "…" + forms[-1][1 - width :]
    return from_number[: width - 1] + "…"


@lru_cache(maxsize=1024)  # The names of fused ops mention the same places over and over.
def _read_origin(text: str) -> Mention | None:
    levels = text.split("/")
    if _TORCH_ROOT.fullmatch(levels[0]) and all("." in level for level in levels):
        return _read_torch_levels(levels)
    *scopes, operation = _VARIABLE_READ.sub("/ReadVariableOp", text).split("/")
    stack = tuple(Level(s) for s in scopes if s and not _CALL_WRAPPER.fullmatch(s))
    return Mention(stack[:_DEEPEST], operation, is_scope=True) if stack else None


def _read_torch_levels(levels: list[str]) -> Mention:
    stack: list[Level] = []
    parent = ""
    for depth, level in enumerate(levels):
        kind, _, attribute = level.rpartition(".")[2].lstrip("_").partition("_")
        # An exporter wraps the user's model, which is then the real root.
        if depth and "Exportable" not in parent:
            is_named = not attribute.isdigit() or (parent == "Sequential" and bool(stack))
            stack.append(
                Level(attribute if attribute and is_named else _item(kind, attribute), kind)
            )
        parent = kind
    return Mention(tuple(stack[:_DEEPEST]), parent, is_scope=False)


def _item(kind: str, number: str) -> str:
    return f"{kind}_{number}" if number else kind
