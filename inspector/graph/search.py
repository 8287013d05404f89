"""Finding modules, ops and tensors by path, type, name or index."""

import heapq
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from opscope.engine.model import Model, Op, OpId, Subgraph, Tensor, TensorId
from opscope.inspector.modules import Group, module_of, module_tree, shorten
from opscope.inspector.modules.attention import is_attention
from opscope.inspector.modules.matching import match_modules
from opscope.inspector.modules.names import Stack
from opscope.inspector.modules.paths import readable_name

from .diagram import Spot

_INDEX = re.compile(r"(#|op|tensor|t)?\s*#?([0-9]{1,10})")
_LONGEST_PATH = 48


class Match(NamedTuple):
    target: Spot
    title: str
    detail: str


class Matches(NamedTuple):
    best: list[Match]
    total: int
    ops: frozenset[OpId] = frozenset()  # to highlight: of every match, listed or not


class SearchIndex:
    """`#12` is an op, `t34` a tensor, `12` either, and `layers.3.mlp` a module.

    Any other word must occur in the name. After a module, the words look for ops inside it.
    """

    def __init__(self, model: Model) -> None:
        self._model = model
        keys = {signature.subgraph: signature.key for signature in model.signatures}
        self._places = {at: keys.get(at, f"subgraph {at}") for at in model.subgraphs if at}
        aliases: dict[TensorId, str] = {}
        for signature in model.signatures:
            for alias, id in (*signature.inputs.items(), *signature.outputs.items()):
                aliases[id] = f"{aliases.get(id, '')} {alias}"
        self._entries: list[tuple[Op | Tensor, str, str]] = [
            (op, op.title.casefold(), _other_names(op, graph))
            for graph in model.subgraphs.values()
            for op in graph.ops
        ]
        self._entries += [
            (tensor, tensor.name.casefold(), aliases.get(tensor.id, "").casefold())
            for tensor in model.all_tensors()
        ]
        self._modules: dict[Stack, list[Group | Op]] = {}  # the outermost boxes or ops of each
        for index in model.subgraphs:
            tree = module_tree(model, index)
            for group in (tree.root, *tree.root.walk()):
                for child in group.children:
                    stack = child.stack if isinstance(child, Group) else tree.stacks[child]
                    for depth in range(len(group.stack), len(stack)):
                        self._modules.setdefault(stack[: depth + 1], []).append(child)

    def find(self, query: str, limit: int = 200, subgraph: int = 0) -> Matches:
        """Among equally good matches, those in `subgraph` come first."""
        query = query.strip().casefold()
        if not query:
            return Matches([], 0)
        scored = [(score, self._entries[at][0]) for score, at in self._score(query)]
        is_index = _INDEX.fullmatch(query)
        is_exact, members = (False, []) if is_index else self._in_modules(query)
        ranks: dict[Group | Op | Tensor, float] = dict.fromkeys(members, 1.5 if is_exact else 2.5)
        for module, its_members in self._modules.items():
            if query in module[-1].name.casefold() and not is_index:
                ranks.update((member, 2.6) for member in its_members if member not in ranks)
        for score, item in scored:
            ranks[item] = min(score, ranks.get(item, score))

        def order(item: Group | Op | Tensor) -> tuple[float, bool]:
            return ranks[item], (item if isinstance(item, Group) else item.id).subgraph != subgraph

        best = heapq.nsmallest(limit, ranks, key=order)
        # Fused ops carry the names of other modules, so a path alone says where a module is.
        lit = (item for item in ranks if not (is_exact and isinstance(item, Tensor)))
        ops = frozenset(op.id for item in lit for op in self._ops_of(item))
        return Matches([self._match(item) for item in best], len(ranks), ops)

    def _in_modules(self, query: str) -> tuple[bool, list[Group | Op]]:
        """Whether the path was typed in full, and what it names."""
        path, *words = query.split()
        if modules := match_modules(self._modules, query):
            words = []
        modules = modules or match_modules(self._modules, path)
        is_exact = bool(modules)
        modules = modules or match_modules(self._modules, path, partial=True)
        members = [member for module in modules for member in self._modules[module]]
        if words:
            inside = {op for member in members for op in self._ops_of(member)}
            members = [
                item
                for item, name, extra in self._entries
                if isinstance(item, Op) and item in inside and _has_words(words, name, extra)
            ]
        return is_exact and bool(members), members

    def _ops_of(self, item: Group | Op | Tensor) -> Sequence[Op]:
        if not isinstance(item, Tensor):
            return item.ops if isinstance(item, Group) else [item]
        graph = self._model.subgraphs[item.id.subgraph]
        writer = graph.producers.get(item.id)
        return [writer] if writer else graph.readers.get(item.id, ())

    def _score(self, query: str) -> Iterator[tuple[int, int]]:
        words = query.split()
        numbered = _INDEX.fullmatch(query)
        prefix, index = (numbered[1] or "", int(numbered[2])) if numbered else ("", None)
        wanted = Tensor if prefix.startswith("t") else Op if prefix else object
        for at, (item, name, extra) in enumerate(self._entries):
            if item.id.index == index and isinstance(item, wanted):
                yield 0, at
            elif _has_words(words, name, extra):
                yield (1 if name == query else 2 if isinstance(item, Op) else 3), at

    def _match(self, item: Group | Op | Tensor) -> Match:
        target = item if isinstance(item, Group) else item.id
        place = self._places.get(target.subgraph, "")
        if isinstance(item, Group):
            title, details = shorten(item.path, _LONGEST_PATH), [f"{len(item.ops):,} ops"]
        elif isinstance(item, Tensor):
            title, details = f"t{item.id.index}  {readable_name(self._model, item)}", [item.summary]
        else:
            module = shorten(module_of(self._model, item.id) or "", _LONGEST_PATH // 2)
            title = f"#{item.id.index}  {item.title}  {module}".strip()
            details = [self._model.tensor(id).summary for id in item.outputs[:1]]
        return Match(target, title, " · ".join(filter(None, [*details, place])))


def _other_names(op: Op, graph: Subgraph) -> str:
    if is_attention(op, graph):
        return "attention map"
    return "" if op.activation == "NONE" else op.activation.casefold()


def _has_words(words: list[str], name: str, extra: str) -> bool:
    return all(word in name or word in extra for word in words)
