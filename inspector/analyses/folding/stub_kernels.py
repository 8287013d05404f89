"""Made-up results for ops that cannot run, so that the ops around them can still be compared."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from opscope.engine.errors import KernelError
from opscope.engine.execution.resolvers import Unsupported
from opscope.engine.kernels.kernel import Kernel, Plan, Results
from opscope.engine.kernels.view import OpView
from opscope.engine.model import Array, Model, Op, OpId
from opscope.engine.model.graph import RANDOM_OPS
from opscope.engine.words import plural
from opscope.inspector.inputs.random_values import random_value

_MOST_NAMED = 3


class StubKernels:
    """A resolver for both models. The folded one gets the results that the original got."""

    def __init__(self, original: Model, folded: Model) -> None:
        self.ops: dict[Op, str] = {}  # of the original, each with its reason
        self._original, self._folded = original, folded
        self._shared = {op.id for op in original.all_ops()} & {op.id for op in folded.all_ops()}
        self._keys: set[OpId | str] = set()
        self._calls: dict[OpId | str, deque[tuple[tuple[Array | None, ...], Results]]] = {}
        self._pairs: list[tuple[Op, Array, Array]] = []
        self._seed = 0
        for op in original.all_ops():
            if op.code in RANDOM_OPS:
                self.add(op, "it draws random numbers")

    def add(self, op: Op, reason: str) -> None:
        self.ops[op] = reason.rstrip(".")
        self._keys.add(self._key(op))

    def notes(self) -> Iterator[str]:
        for op, reason in islice(self.ops.items(), _MOST_NAMED):
            yield (
                f"The model cannot be compared whole because of {op.label}: {reason}. "
                "Its inputs were compared, and random values stood in for its results."
            )
        if len(self.ops) > _MOST_NAMED:
            yield f"The same goes for {plural(len(self.ops) - _MOST_NAMED, 'more op')}."

    def take_inputs(self) -> Iterator[tuple[Op, Array, Array]]:
        """Each stub's inputs in the original and in the folded model, since the last call."""
        pairs, self._pairs, self._calls = self._pairs, [], {}
        return iter(pairs)

    def resolve(self, op: OpView) -> Kernel | Unsupported:
        recording = op.model is self._original
        if not (op.op in self.ops if recording else self._key(op.op) in self._keys):
            return Unsupported()

        def compute(*inputs: Array | None) -> Results:
            return (self._invent if recording else self._repeat)(op.op, inputs)

        return Kernel(op.op.name, lambda _: Plan((None,) * len(op.outputs), compute))

    def _key(self, op: Op) -> OpId | str:
        return op.id if op.id in self._shared else op.name  # an inlined op has a new id

    def _invent(self, op: Op, inputs: tuple[Array | None, ...]) -> Results:
        self._seed += 1
        restated = self._folded.subgraphs.get(op.id.subgraph)  # it has the fixed shapes
        results = []
        for tensor in map(self._original.tensor, op.outputs):
            shape = restated.tensors.get(tensor.id, tensor).shape if restated else tensor.shape
            results.append(random_value(self._original, replace(tensor, shape=shape), self._seed))
        self._calls.setdefault(self._key(op), deque()).append((inputs, tuple(results)))
        return tuple(results)

    def _repeat(self, op: Op, inputs: tuple[Array | None, ...]) -> Results:
        if not (calls := self._calls.get(self._key(op))):
            raise KernelError("it runs more often than in the original")
        expected, results = calls.popleft()
        pairs = zip(expected, inputs, strict=True)
        self._pairs += [(op, a, b) for a, b in pairs if a is not None and b is not None]
        return results
