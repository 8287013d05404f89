"""A subgraph as pairing sees it: without what a converter adds, drops or merely encodes."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable

import numpy as np

from opscope.engine.errors import ModelError
from opscope.engine.model import Array, Model, Op, Shape, Subgraph, TensorId
from opscope.engine.model.graph import LOOP_OPS
from opscope.inspector.measures.codec import holds_reals

_CONVERSIONS = ("QUANTIZE", "DEQUANTIZE", "DENSIFY")
# With one computed input, each of these is an op that converters fuse into a neighbour.
_FUSABLE = frozenset({
    "ADD", "DIV", "EXPAND_DIMS", "MAXIMUM", "MINIMUM", "MUL", "PAD", "RELU", "RELU6",
    "RELU_0_TO_1", "RELU_N1_TO_1", "RESHAPE", "SQUEEZE", "SUB",
})  # fmt: skip


class Structure:
    def __init__(self, model: Model, subgraph: int, passed_constants: Collection[int] = ()) -> None:
        """The inputs at the positions `passed_constants` count as the subgraph's own weights."""
        self.model = model
        self.graph = graph = model.subgraphs[subgraph]
        static = graph.static_tensors
        passed = {id for position, id in enumerate(graph.inputs) if position in passed_constants}
        self.inputs = tuple(id for id in graph.inputs if id not in passed)
        self.outputs = tuple(id for id in graph.outputs if id not in passed)
        self.computed = frozenset({*self.inputs, *graph.producers} - static)
        # Ops that only prepare weights count as part of the op that uses them.
        self.ops = [op for op in graph.ops if not (op.outputs and static.issuperset(op.outputs))]
        self.is_dynamic = any(-1 in tensor.dynamic_shape for tensor in graph.tensors.values())
        self._name_counts = Counter(graph.tensors[id].name for id in graph.producers)

    def is_conversion(self, op: Op) -> bool:
        if len(op.present_inputs) != 1 or len(op.outputs) != 1:
            return False
        ends = map(self.model.tensor, (*op.present_inputs, *op.outputs))
        return op.code in _CONVERSIONS or (op.code == "CAST" and all(t.type.is_float for t in ends))

    def is_fusable(self, op: Op) -> bool:
        return op.code in _FUSABLE and len(self.sources(op)) == 1

    def sources(self, op: Op) -> list[TensorId]:
        """Its computed inputs. Shapes count only alone, since one file may have folded them."""
        computed = [id for id in op.present_inputs if id in self.computed]
        return [id for id in computed if holds_reals(self.model.tensor(id))] or computed

    def passed_constants(self, op: Op) -> set[int]:
        """Where a loop hands constants round unchanged. Another file may keep them in its body."""
        if op.code not in LOOP_OPS:
            return set()
        body = self.model.subgraphs.get(op.options["body_subgraph_index"])
        rounds = zip(op.inputs, body.inputs, body.outputs, strict=False) if body else ()
        return {
            position
            for position, (given, before, after) in enumerate(rounds)
            if before == after and given not in self.computed
        }

    def results(self, op: Op) -> list[TensorId]:
        passed = self.passed_constants(op)
        return [id for position, id in enumerate(op.outputs) if position not in passed]

    def feeds_softmax(self, id: TensorId) -> bool:
        """Directly, or through a conversion or a reshape."""
        readers = list(self.graph.readers.get(id, ()))
        passing = [op for op in readers if self.is_conversion(op) or op.code == "RESHAPE"]
        readers += (
            r for op in passing for out in op.outputs for r in self.graph.readers.get(out, ())
        )
        return any(op.code == "SOFTMAX" for op in readers)

    def origin(self, id: TensorId, skips: Callable[[Op], bool] | None = None) -> TensorId:
        """The tensor before any conversions, and before the ops that `skips` accepts."""
        position = len(self.graph.ops)
        while (op := self.graph.producers.get(id)) and self.graph.positions[op.id] < position:
            position = self.graph.positions[op.id]  # a damaged file may hold a cycle
            if self.is_conversion(op):
                id = op.present_inputs[0]
            elif skips and skips(op):
                id = self.sources(op)[0]
            else:
                break
        return id

    def shape(self, id: TensorId) -> Shape:
        return tuple(size for size in self.model.tensor(id).shape if size != 1)

    def fits(self, id: TensorId, other: "Structure", other_id: TensorId) -> bool:
        """Whether two tensors may have one shape. A file stores anything for a dynamic size."""
        if self.shape(id) == other.shape(other_id):
            return True
        if not (self.is_dynamic or other.is_dynamic):
            return False
        shapes = self.model.tensor(id).dynamic_shape, other.model.tensor(other_id).dynamic_shape
        first, second = (Counter(size for size in shape if size > 1) for shape in shapes)
        open_first, open_second = (shape.count(-1) for shape in shapes)
        if (self.is_dynamic and not shapes[0]) or (other.is_dynamic and not shapes[1]):
            return True  # even the rank may be unknown
        return (
            open_first + open_second > 0
            and (second - first).total() <= open_first
            and (first - second).total() <= open_second
        )

    def is_same_kind(self, op: Op, other: "Structure", other_op: Op) -> bool:
        results = self.results(op), other.results(other_op)
        if op.name != other_op.name or len(results[0]) != len(results[1]):
            return False
        return all(self.fits(a, other, b) for a, b in zip(*results, strict=True))

    def unique_name(self, op: Op) -> str:
        """Of its first output; empty where it tells nothing."""
        name = self.model.tensor(op.outputs[0]).name if op.outputs else ""
        return name if self._name_counts[name] == 1 else ""

    def constant(self, id: TensorId | None) -> Array | None:
        """The real values of an input that is a constant, or a conversion of one."""
        if id is None or id in self.computed:
            return None
        tensor = self.model.tensor(self.origin(id))
        if not tensor.is_constant or tensor.is_variable or tensor.type.dtype.kind in "Sc":
            return None
        try:
            return np.asarray(self.model.dequantize(tensor.id, tensor.value), np.float32)
        except (ModelError, ValueError):  # running the op will say what is wrong with it
            return None


def ops_behind(
    graph: Subgraph, last: Collection[Op], stops: Callable[[TensorId], bool]
) -> tuple[Op, ...]:
    """`last` and the ops that lead up to it, in execution order.

    The walk goes back as far as constants and the tensors that `stops` accepts.
    """
    found, pending = set(last), list(last)
    while pending:
        for id in pending.pop().present_inputs:
            writer = graph.producers.get(id)
            if writer and writer not in found and not (id in graph.static_tensors or stops(id)):
                found.add(writer)
                pending.append(writer)
    return tuple(sorted(found, key=lambda op: graph.positions[op.id]))


def is_full_precision(structure: Structure, ops: Iterable[Op]) -> bool:
    """Whether the ops write only float32, and read no weights that are stored in fewer bits."""
    for op in ops:
        read = (i if i in structure.computed else structure.origin(i) for i in op.present_inputs)
        for tensor in map(structure.model.tensor, (*read, *op.outputs)):
            if holds_reals(tensor) and not (tensor.type.is_float and tensor.type.bits >= 32):
                return False
    return True
