"""A subgraph's ops as a tree of modules, in which any module can stand for all that it holds."""

import heapq
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, reduce
from itertools import groupby, takewhile
from threading import Lock
from typing import TypeAlias
from weakref import WeakKeyDictionary

from opscope.engine.model import Model, Op, OpId

from .names import Stack, dotted, read_origins
from .paths import module_stacks

DECODERS = ("DEQUANTIZE", "DENSIFY")
_FEWEST_REPEATS = 3
_FEWEST_LOOSE_OPS, _FEWEST_OPS_TO_TIDY = 5, 40
_WRAPPER_SHARE = 0.8  # of all ops
_NUMBERED = re.compile(r"(.*?)_?(\d*)")


@dataclass(eq=False)
class Group:
    """The ops of one module, of a run of like modules, or of none. No path leaves it and returns.

    A module that is called twice, or whose ops are interleaved with others, is several groups.
    """

    stack: Stack  # for a run, that of the module around it
    label: str  # what it adds to the path of its parent
    children: list["Member"] = field(repr=False)  # each after those that it reads from
    repeats: int = 0  # for a run, how many modules it holds
    is_module: bool = True  # A run is not, and nor are ops that no module claims.
    parent: "Group | None" = field(default=None, repr=False)

    @cached_property
    def ops(self) -> tuple[Op, ...]:
        held = (child.ops if isinstance(child, Group) else (child,) for child in self.children)
        return tuple(op for ops in held for op in ops)

    @cached_property
    def op_ids(self) -> frozenset[OpId]:
        return frozenset(op.id for op in self.ops)

    @property
    def subgraph(self) -> int:
        return self.ops[0].id.subgraph

    @cached_property
    def last_op(self) -> Op:
        """The last to run, whose output is the module's as a rule."""
        return max(self.ops, key=lambda op: op.id.index)

    @property
    def title(self) -> str:
        """A bare number says little, so an item of a Sequential also gives its class."""
        return f"{self.label} · {self.kind}" if self.label.isdigit() and self.kind else self.label

    @cached_property
    def path(self) -> str:
        """For a run, such as `Layer_0–11`, this is a name but not any op's module."""
        return ".".join(filter(None, [dotted(self.stack), "" if self.is_module else self.label]))

    @property
    def kind(self) -> str:
        """The class in the source, if the names record it."""
        first = self.children[0]
        if self.repeats and isinstance(first, Group):
            return first.kind
        return self.stack[-1].kind if self.stack else ""

    def lineage(self) -> list["Group"]:
        """From the outermost module down to this one. The root is no module."""
        return [*self.parent.lineage(), self] if self.parent else []

    def walk(self) -> Iterator["Group"]:
        """The groups inside, each before its own."""
        for child in self.children:
            if isinstance(child, Group):
                yield child
                yield from child.walk()


Member: TypeAlias = Group | Op


class ModuleTree:
    def __init__(self, model: Model, subgraph: int) -> None:
        self.graph = graph = model.subgraphs[subgraph]
        stacks = module_stacks(model)
        self.stacks = {op: stacks[op.id] for op in graph.ops}
        keys = model.signature_keys(subgraph)
        self.is_entry = bool(keys) or subgraph == 0
        # A called subgraph, such as a composite's, may lie wholly in one module.
        named = [] if self.is_entry else list(filter(None, self.stacks.values()))
        self._shared = reduce(_common_start, named) if named else ()
        members: list[Member] = [*graph.ops]
        if _shares_a_module(self.stacks):
            self._sources = {op: self._sources_of(op) for op in graph.ops}
            self._adopt_unnamed()
            members = self._gather_loose(_unwrap(self._split(graph.ops, 0), len(graph.ops)))
        title = (
            next(iter(keys), None) or dotted(self._shared) or graph.name or f"subgraph {subgraph}"
        )
        self.root = Group((), title, members, is_module=False)
        self.holders: dict[OpId, Group] = {}  # the innermost group around each op
        self._link(self.root)

    def way_to(self, op: OpId) -> list[Group]:
        """The groups around an op, the outermost first."""
        return self.holders[op].lineage() if op in self.holders else []

    def caption(self, op: Op) -> str:
        """The part of an op's path that no box around it names."""
        holder = self.holders[op.id]
        return dotted(self.stacks[op][max(len(holder.stack), len(self._shared)) :])

    def _link(self, group: Group) -> None:
        for child in group.children:
            if isinstance(child, Group):
                child.parent = group
                self._link(child)
            else:
                self.holders[child.id] = group

    def _sources_of(self, op: Op) -> list[Op]:
        """Only earlier ops count, so that a damaged model's cycle does no harm."""
        graph = self.graph
        sources = filter(None, map(graph.producers.get, op.present_inputs))
        return [source for source in sources if graph.positions[source.id] < graph.positions[op.id]]

    def _is_decoder(self, op: Op) -> bool:
        return op.code in DECODERS and self.graph.static_tensors.issuperset(op.outputs)

    def _adopt_unnamed(self) -> None:
        """An op that lost its name joins the module that it lies in; a decoder joins its reader."""
        graph, stacks = self.graph, self.stacks
        lost = dict.fromkeys(
            op
            for op in graph.ops
            if not stacks[op] and not any(read_origins(graph.tensors[t].name) for t in op.outputs)
        )
        readers = {
            op: [reader for id in op.outputs for reader in graph.readers.get(id, ())] for op in lost
        }

        def nearest(ops: Iterator[Op], links: Mapping[Op, list[Op]]) -> dict[Op, set[Stack]]:
            found: dict[Op, set[Stack]] = {}
            for op in ops:
                found[op] = set().union(*(found.get(o, {stacks[o]}) for o in links[op]))
            return found

        before, after = nearest(iter(lost), self._sources), nearest(reversed(lost), readers)
        for op in lost:
            shared = (_common_start(a, b) for a in before[op] for b in after[op])
            stacks[op] = max(shared, key=lambda stack: (len(stack), stack), default=())
        for op in reversed(graph.ops):
            if op.outputs and self._is_decoder(op) and op.outputs[0] in graph.readers:
                stacks[op] = stacks[graph.readers[op.outputs[0]][0]]

    def _gather_loose(self, members: list[Member]) -> list[Member]:
        """Boxes long stretches of ops in no module, which would crowd the modules out of view."""
        in_modules = sum(len(member.ops) for member in members if isinstance(member, Group))
        if in_modules < max(len(self.graph.ops) / 2, _FEWEST_OPS_TO_TIDY):
            return members
        gathered: list[Member] = []
        for is_loose, stretch in groupby(
            members, lambda m: isinstance(m, Op) and not self.stacks[m]
        ):
            part = list(stretch)
            numbers = [
                op.id.index for op in part if isinstance(op, Op) and not self._is_decoder(op)
            ]
            if is_loose and len(numbers) >= _FEWEST_LOOSE_OPS:
                part = [Group((), f"ops {min(numbers)}–{max(numbers)}", part, is_module=False)]
            gathered += part
        return gathered

    def _split(self, ops: tuple[Op, ...] | list[Op], depth: int) -> list[Member]:
        modules: dict[object, list[Op]] = {}
        for op in ops:
            stack = self.stacks[op]
            modules.setdefault(stack[depth] if len(stack) > depth else op, []).append(op)
        if len(modules) == len(ops):
            return [*ops]
        members: list[Member] = []
        for part in _schedule(list(modules.values()), ops, self._sources):
            if len(part) < 2 or sum(not self._is_decoder(op) for op in part) < 2:
                members += part
                continue
            stack, children = self.stacks[part[0]][: depth + 1], self._split(part, depth + 1)
            only = children[0] if len(children) == 1 else None
            if isinstance(only, Group) and not only.repeats:  # a box around one box says nothing
                stack, children = only.stack, only.children
            elif isinstance(only, Group) and len(part) < _WRAPPER_SHARE * len(self.graph.ops):
                children = only.children  # The module is the box of its run already.
            members.append(Group(stack, dotted(stack[depth:]), children))
        return _gather_repeats(members, depth)


def module_tree(model: Model, subgraph: int = 0) -> ModuleTree:
    """Every thread gets the same tree, so that its groups can be compared by identity."""
    with _lock:
        trees = _trees.setdefault(model, {})
        if subgraph not in trees:
            trees[subgraph] = ModuleTree(model, subgraph)
        return trees[subgraph]


_trees: WeakKeyDictionary[Model, dict[int, ModuleTree]] = WeakKeyDictionary()
_lock = Lock()


def _shares_a_module(stacks: Mapping[Op, Stack]) -> bool:
    outermost = [stack[0] for stack in stacks.values() if stack]
    return len(set(outermost)) < len(outermost)


def _common_start(a: Stack, b: Stack) -> Stack:
    return tuple(x for x, _ in takewhile(lambda pair: pair[0] == pair[1], zip(a, b, strict=False)))


def _schedule(
    modules: list[list[Op]], ops: tuple[Op, ...] | list[Op], sources: Mapping[Op, list[Op]]
) -> Iterator[list[Op]]:
    """Each module after those that it reads from. Where there is no such order, one is split."""
    owner = {op: at for at, module in enumerate(modules) for op in module}
    waits, waiting = [0] * len(modules), dict[Op, list[int]]()
    for op, at in owner.items():
        for source in sources[op]:
            if owner.get(source, at) != at:
                waits[at] += 1
                waiting.setdefault(source, []).append(at)
    ready = [at for at, count in enumerate(waits) if not count]
    left, in_order = set(ops), iter(ops)
    while left:
        # The earliest op that is left can always go, so each turn makes progress.
        at = heapq.heappop(ready) if ready else owner[next(op for op in in_order if op in left)]
        part = []
        for op in modules[at]:
            if op in left and left.isdisjoint(sources[op]):
                left.remove(op)
                part.append(op)
                for other in waiting.get(op, ()):
                    waits[other] -= 1
                    if not waits[other]:
                        heapq.heappush(ready, other)
        if part:
            yield part


def _unwrap(members: list[Member], op_count: int) -> list[Member]:
    """A box around nearly everything says nothing, and folded it would leave nothing to see."""
    modules = [member for member in members if isinstance(member, Group)]
    for module in modules:
        is_a_layer = any(m is not module and m.kind == module.kind != "" for m in modules)
        if len(module.ops) >= _WRAPPER_SHARE * op_count and not (module.repeats or is_a_layer):
            at = members.index(module)
            return [*members[:at], *_unwrap(module.children, op_count), *members[at + 1 :]]
    return members


def _gather_repeats(members: list[Member], depth: int) -> list[Member]:
    """Puts `Layer_0`, `Layer_1`… into one group, with any loose ops that lie between them."""
    runs: list[list[tuple[int, Group]]] = []
    for at, member in enumerate(members):
        if isinstance(member, Group):
            if not (runs and _follows(runs[-1][-1][1], member, depth)):
                runs.append([])
            runs[-1].append((at, member))
    for run in reversed(runs):
        (start, first), (end, last) = run[0], run[-1]
        if len(run) >= _FEWEST_REPEATS:
            (stem, low), (_, high) = _stem(first, depth), _stem(last, depth)
            label = f"{stem}_{low}–{high}" if stem else f"{low}–{high}"
            members[start : end + 1] = [
                Group(
                    first.stack[:depth], label, members[start : end + 1], len(run), is_module=False
                )
            ]
    return members


def _follows(before: Group, after: Group, depth: int) -> bool:
    (stem, number), (next_stem, next_number) = _stem(before, depth), _stem(after, depth)
    is_alike = stem == next_stem and before.stack[depth].kind == after.stack[depth].kind
    return is_alike and number < next_number


def _stem(group: Group, depth: int) -> tuple[str, int]:
    """Keras leaves the number off the first of a kind."""
    parts = _NUMBERED.fullmatch(group.stack[depth].name)
    return (parts[1], int(parts[2][:9] or 0)) if parts else (group.stack[depth].name, 0)
