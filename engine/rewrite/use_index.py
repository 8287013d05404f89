"""How often each tensor, buffer and subgraph is used. Counting once keeps every edit cheap."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from functools import cached_property
from itertools import count

from opscope.engine.kernels.registry import NUMPY_KERNELS
from opscope.engine.model import Model, Op, Subgraph, Tensor, TensorId
from opscope.engine.model.graph import RANDOM_OPS

_KNOWN_OPS = frozenset(kernel.name for kernel in NUMPY_KERNELS)
_VALIDATION_PREFIX = "VALIDATION:"  # LiteRT's tools find such subgraphs by name


def is_unknown(op: Op) -> bool:
    """Whether this is a custom op whose behaviour opscope does not know."""
    return op.code == "STABLEHLO_CUSTOM_CALL" or (op.code == "CUSTOM" and op.name not in _KNOWN_OPS)


def tensors_held_by(op: Op) -> tuple[TensorId, ...]:
    return op.present_inputs + op.intermediates


def parameters_of(tensor: Tensor) -> tuple[TensorId, ...]:
    """The tensors that hold this one's block scales and zero points. No op reads them."""
    blocks = tensor.blocks
    return tuple(filter(None, (blocks.scales, blocks.zero_points))) if blocks else ()


def entry_points(model: Model) -> list[int]:
    return list(dict.fromkeys([0, *(signature.subgraph for signature in model.signatures)]))


def reachable(model: Model, roots: Iterable[int]) -> dict[int, Subgraph]:
    """These subgraphs, and all that they call."""
    found: dict[int, Subgraph] = {}
    waiting = list(roots)
    while waiting:
        if (index := waiting.pop()) not in found and index in model.subgraphs:
            found[index] = graph = model.subgraphs[index]
            waiting += [callee for op in graph.ops for callee in op.called_subgraphs]
    return found


def boundary_of(model: Model) -> tuple[set[TensorId], set[TensorId]]:
    """The inputs of all subgraphs, and the pinned tensors: those that callers know by position."""
    graphs = model.subgraphs.values()
    inputs = {id for graph in graphs for id in graph.inputs}
    named = ((*s.inputs.values(), *s.outputs.values()) for s in model.signatures)
    return inputs, inputs.union(*(graph.outputs for graph in graphs), *named)


class UseIndex:
    def __init__(self, model: Model) -> None:
        self.model = model
        graphs = model.subgraphs.values()
        tensors = list(model.all_tensors())
        self.inputs, self.pinned = boundary_of(model)
        self.uses = Counter(self.pinned)
        self.uses.update(id for op in model.all_ops() for id in tensors_held_by(op))
        self.uses.update(id for tensor in tensors for id in parameters_of(tensor))
        self.buffers = Counter(id(tensor.data) for tensor in tensors if tensor.data)
        self.op_types = Counter(op.name for op in model.all_ops())
        tools = [graph.index for graph in graphs if graph.name.startswith(_VALIDATION_PREFIX)]
        self.roots = [*entry_points(model), *tools]
        self.callers = Counter(self.roots)
        self.callers.update(index for op in model.all_ops() for index in op.called_subgraphs)
        self._effects_inside: dict[int, str | None] = {}
        self._indices: dict[int, Iterator[int]] = {}

    def of(self, model: Model) -> "UseIndex":
        """An index for a model that differs only in shapes. The two share their supply of ids."""
        twin = copy(self)
        twin.model = model
        return twin

    @cached_property
    def live(self) -> list[int]:
        """The subgraphs that can run."""
        return sorted(reachable(self.model, self.roots))

    @cached_property
    def unknown_op(self) -> Op | None:
        return next(filter(is_unknown, self.model.all_ops()), None)

    @cached_property
    def irregular(self) -> Mapping[int, str]:
        """The subgraphs that write a tensor twice or too late, each with a clause that says so."""
        found = {index: _irregularity(self.model.subgraphs[index]) for index in self.live}
        return {index: reason for index, reason in found.items() if reason}

    def fresh_index(self, subgraph: int) -> int:
        """An index that no op or tensor of the subgraph has."""
        if subgraph not in self._indices:
            graph = self.model.subgraphs[subgraph]
            taken = [*(op.id.index for op in graph.ops), *(id.index for id in graph.tensors)]
            self._indices[subgraph] = count(max(taken, default=-1) + 1)
        return next(self._indices[subgraph])

    def effects(self, op: Op, tensors: Iterable[Tensor]) -> str | None:
        """Why the op must run even if its results are known, or unwanted."""
        if op.invalid_reason:
            return op.invalid_reason
        if is_unknown(op):
            return "it is an unknown custom op, which may do more than compute its results"
        if op.code in RANDOM_OPS or op.code == "STABLEHLO_RNG_BIT_GENERATOR":
            return "it draws random numbers"
        for tensor in tensors:
            if tensor.invalid_reason:
                return f"{tensor.label} is unusable: {tensor.invalid_reason}"
            if tensor.is_variable or tensor.type.is_handle:
                return "it uses state"
        if (op.has_effects and op.code != "CUSTOM") or not op.outputs:
            return "it uses state"
        return next(filter(None, map(self._effects_in, op.called_subgraphs)), None)

    def _effects_in(self, index: int) -> str | None:
        if index not in self._effects_inside:
            ops = [op for graph in reachable(self.model, [index]).values() for op in graph.ops]
            culprit = next((op for op in ops if self._must_run(op, index)), None)
            reason = f"it calls {culprit.label}, which must go on running" if culprit else None
            self._effects_inside[index] = reason
        return self._effects_inside[index]

    def _must_run(self, op: Op, root: int) -> bool:
        if op.called_subgraphs and not op.has_effects and not op.invalid_reason:
            return root in op.called_subgraphs  # the caller checks the ops inside it
        return bool(self.effects(op, map(self.model.tensor, op.present_inputs + op.outputs)))


def _irregularity(graph: Subgraph) -> str | None:
    seen = set(graph.inputs)
    for op in graph.ops:
        seen.update(op.present_inputs)
        for id in op.outputs:
            tensor = graph.tensors[id]
            if (id in seen or tensor.is_constant) and not tensor.is_variable:
                return f"{op.label} overwrites {tensor.label}, or writes it after it is read"
            seen.add(id)
    return None
