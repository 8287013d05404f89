"""Applies patches. The editor holds only the differences, so trying a patch is cheap."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from opscope.engine.model import Model, Op, OpId, Tensor, TensorId

from .interface import with_interface
from .patch import LazyValue, Patch
from .use_index import UseIndex, boundary_of, parameters_of, tensors_held_by


class ModelEditor:
    def __init__(self, use_index: UseIndex) -> None:
        self.use_index = use_index
        self.model, self.inputs, self.pinned = use_index.model, use_index.inputs, use_index.pinned
        self.changed_ops: dict[OpId, Op | None] = {}  # None: removed
        self.changed_tensors: dict[TensorId, Tensor | None] = {}
        self.pending: dict[TensorId, LazyValue] = {}
        self.dropped: set[int] = set()  # subgraphs
        self.more_op_types: Counter[str] = Counter()
        # An op's sort key is that of the op whose place it took, followed by its own number.
        self._sort_keys: defaultdict[int, dict[OpId, tuple[int, ...]]] = defaultdict(dict)
        self._memory_plan: Mapping[TensorId, int] | None = None  # None keeps the model's
        self._values_token = self.model.values_token
        self._merged: dict[TensorId, TensorId] = {}
        self._rewired: dict[OpId, tuple[Op, Op]] = {}
        self._producers: dict[TensorId, OpId | None] = {}
        self._more_uses: Counter[TensorId] = Counter()
        self._more_callers: Counter[int] = Counter()

    # Looking

    def op(self, id: OpId) -> Op | None:
        """The op with its present inputs and outputs, or None if it was removed."""
        if id.subgraph in self.dropped:
            return None
        op = self.changed_ops[id] if id in self.changed_ops else self.original_op(id)
        merged = self._merged
        if op is None or not merged or merged.keys().isdisjoint(op.present_inputs + op.outputs):
            return op
        inputs = tuple(tensor and self.resolve(tensor) for tensor in op.inputs)
        outputs = tuple(map(self.resolve, op.outputs))
        source, known = self._rewired.get(id, (None, op))
        if source is not op or (known.inputs, known.outputs) != (inputs, outputs):
            self._rewired[id] = op, replace(op, inputs=inputs, outputs=outputs)
        return self._rewired[id][1]

    def original_op(self, id: OpId) -> Op | None:
        graph = self.model.subgraphs[id.subgraph]
        return None if (at := graph.positions.get(id)) is None else graph.ops[at]

    def ops(self, subgraph: int) -> Iterator[Op]:
        """The ops in order. Each is looked up in its turn, so edits may happen meanwhile."""
        positions = self.model.subgraphs[subgraph].positions
        keys = {id: (at,) for id, at in positions.items()} | self._sort_keys[subgraph]
        return filter(None, map(self.op, sorted(keys, key=keys.__getitem__)))

    def tensor(self, id: TensorId) -> Tensor:
        return self.changed_tensors.get(id) or self.model.tensor(id)

    def tensors_of(self, op: Op) -> dict[TensorId, Tensor]:
        tensors = {id: self.tensor(id) for id in tensors_held_by(op) + op.outputs}
        return tensors | {id: self.tensor(id) for t in tensors.values() for id in parameters_of(t)}

    def exists(self, id: TensorId) -> bool:
        if id in self.changed_tensors:
            return self.changed_tensors[id] is not None
        return id in self.model.subgraphs[id.subgraph].tensors

    def is_constant(self, id: TensorId) -> bool:
        tensor = self.tensor(id)
        fixed = tensor.is_constant or id in self.pending
        return fixed and not tensor.is_variable and id not in self.inputs

    def resolve(self, id: TensorId) -> TensorId:
        while id in self._merged:
            id = self._merged[id]
        return id

    def producer(self, id: TensorId) -> Op | None:
        if id in self._producers:
            op = self._producers[id]
            return self.op(op) if op else None
        original = self.model.subgraphs[id.subgraph].producers.get(id)
        return original and self.op(original.id)

    def uses(self, id: TensorId) -> int:
        return self.use_index.uses.get(id, 0) + self._more_uses.get(id, 0)

    def effects(self, op: Op) -> str | None:
        return self.use_index.effects(op, map(self.tensor, op.present_inputs + op.outputs))

    def is_dead(self, op: Op) -> bool:
        return not any(map(self.uses, op.outputs)) and not self.effects(op)

    def can_merge(self, result: TensorId, source: TensorId) -> bool:
        """A pinned result cannot be removed, so the source's producer must write it instead."""
        pinned = self.pinned
        return result not in pinned or (source not in pinned and self.producer(source) is not None)

    # Changing

    def new_tensor_id(self, subgraph: int) -> TensorId:
        return TensorId(subgraph, self.use_index.fresh_index(subgraph))

    def new_op_id(self, subgraph: int) -> OpId:
        return OpId(subgraph, self.use_index.fresh_index(subgraph))

    def fits(self, patch: Patch) -> bool:
        """False if an earlier patch has removed an op or a tensor that this one builds on."""
        return (
            all(map(self.op, patch.ops))
            and all(self.exists(self.resolve(id)) for id in patch.needs)
            and all(self.can_merge(result, self.resolve(source)) for result, source in patch.merges)
        )

    def apply(self, patch: Patch) -> list[TensorId]:
        """Apply a patch that fits, and return the tensors that were removed as a result."""
        old_ops = [op for id in patch.ops if (op := self.op(id))]
        unused = [id for tensor in patch.tensors for id in self._declare(tensor)]
        self.pending.update(patch.pending)
        if patch.inputs or patch.outputs or patch.metadata or patch.memory_plan:
            unused += self._change_interface(patch)
        # The new calls are counted first, so that a subgraph which is still called is not dropped.
        self._more_callers.update(index for op in patch.new_ops for index in op.called_subgraphs)
        unused += [id for op in old_ops for id in self._remove(op)]
        self._insert(patch.ops)
        gone = [self._merge(result, self.resolve(source)) for result, source in patch.merges]
        # An op that the patch only alters stays, even if nothing read its results before.
        kept = {id for op in patch.new_ops if op.id in patch.ops for id in op.outputs}
        gone += self.collect(id for id in unused if id not in kept)
        if patch.memory_plan is not None:
            self._memory_plan = patch.memory_plan
        if not patch.preserves_values:
            self._values_token = object()
        return gone

    def collect(self, candidates: Iterable[TensorId]) -> list[TensorId]:
        """Remove and return the candidates that nothing uses, and all that only they needed."""
        waiting, gone = list(candidates), []
        while waiting:
            id = self.resolve(waiting.pop())
            if id.subgraph in self.dropped:
                gone.append(id)
            elif self.uses(id) or not self.exists(id):
                continue
            elif producer := self.producer(id):
                waiting += self._remove(producer) if self.is_dead(producer) else ()
            else:
                waiting += (parameters := parameters_of(self.tensor(id)))
                self._more_uses.subtract(parameters)
                self.changed_tensors[id] = None
                gone.append(id)
        return gone

    def drop(self, subgraphs: Iterable[int]) -> list[TensorId]:
        """Remove these subgraphs, and those that only they call. Returns their tensors."""
        waiting, gone = list(subgraphs), list[TensorId]()
        while waiting:
            # A damaged op may name a subgraph that does not exist.
            if (index := waiting.pop()) in self.model.subgraphs and index not in self.dropped:
                ops = list(self.ops(index))
                self.dropped.add(index)
                gone += self.model.subgraphs[index].tensors
                waiting += [callee for op in ops for callee in self._forget(op)]
        return gone

    def _forget(self, op: Op) -> list[int]:
        """Stop counting the op, and return the subgraphs that nothing calls any more."""
        self.more_op_types[op.name] -= 1
        self._more_callers.subtract(called := op.called_subgraphs)
        return [
            index
            for index in called
            if not self.use_index.callers[index] + self._more_callers[index]
        ]

    def _remove(self, op: Op) -> list[TensorId]:
        """Remove the op, and return the tensors that may now be unused."""
        self._memory_plan = {}  # a plan is wrong once the tensors' lifetimes change
        self.changed_ops[op.id] = None
        self._producers.update(dict.fromkeys(op.outputs))
        self._more_uses.subtract(tensors_held_by(op))
        return [*tensors_held_by(op), *op.outputs, *self.drop(self._forget(op))]

    def _insert(self, replacements: Mapping[OpId, Sequence[Op]]) -> None:
        places = [(self._sort_key(id), ops) for id, ops in replacements.items()]
        for place, ops in places:
            for number, op in enumerate(ops):
                self.changed_ops[op.id] = op
                self.more_op_types[op.name] += 1
                self._producers.update(dict.fromkeys(op.outputs, op.id))
                self._more_uses.update(map(self.resolve, tensors_held_by(op)))
                self._sort_keys[op.id.subgraph][op.id] = (*place, number)

    def _sort_key(self, id: OpId) -> tuple[int, ...]:
        moved = self._sort_keys[id.subgraph].get(id)
        return moved or (self.model.subgraphs[id.subgraph].positions[id],)

    def _declare(self, tensor: Tensor) -> Sequence[TensorId]:
        """Add or replace the tensor, and return the tensors that may now be unused."""
        old = self.tensor(tensor.id) if self.exists(tensor.id) else None
        self.changed_tensors[tensor.id] = tensor
        self.pending.pop(tensor.id, None)
        self._more_uses.update(parameters_of(tensor))
        if old is None:
            return [tensor.id]
        if old.arena_offset is not None and old.nbytes != tensor.nbytes:
            self._memory_plan = {}
        self._more_uses.subtract(parameters_of(old))
        return parameters_of(old)

    def _change_interface(self, patch: Patch) -> set[TensorId]:
        """Return the tensors that are no longer inputs or outputs."""
        self.model, before = with_interface(self.model, patch), self.pinned
        self.inputs, self.pinned = boundary_of(self.model)
        self._more_uses.update(self.pinned)
        self._more_uses.subtract(before)
        if self.pinned != before:
            self._memory_plan = {}
        return before - self.pinned

    def _merge(self, result: TensorId, source: TensorId) -> TensorId:
        gone, kept = result, source
        if result in self.pinned:
            producer = self.producer(source)
            assert producer
            gone, kept, self._producers[result] = source, result, producer.id
        self._more_uses[kept] += self.uses(gone)
        self._merged[gone], self.changed_tensors[gone] = kept, None
        return gone

    # The result

    def build(self, progress: Callable[[int, int], None] = lambda *_: None) -> Model:
        """Make the edited model. The pending constants are computed now."""
        tensors = {
            index: dict(graph.tensors)
            for index, graph in self.model.subgraphs.items()
            if index not in self.dropped
        }
        for done, (id, tensor) in enumerate(self.changed_tensors.items()):
            progress(done, len(self.changed_tensors))
            if id.subgraph in self.dropped:
                continue
            if tensor is None:
                tensors[id.subgraph].pop(id, None)
            else:
                pending = self.pending.get(id)
                tensors[id.subgraph][id] = tensor.holding(pending.value) if pending else tensor
        if (plan := self._memory_plan) is not None:
            for own in tensors.values():
                moved = [t for t in own.values() if t.arena_offset != plan.get(t.id)]
                own.update({t.id: replace(t, arena_offset=plan.get(t.id)) for t in moved})
        graphs = {
            index: replace(self.model.subgraphs[index], tensors=own, ops=tuple(self.ops(index)))
            for index, own in tensors.items()
        }
        return replace(
            self.model, subgraphs=graphs, is_edited=True, values_token=self._values_token
        )


def patched(model: Model, patch: Patch) -> Model:
    editor = ModelEditor(UseIndex(model))
    editor.apply(patch)
    return editor.build()
