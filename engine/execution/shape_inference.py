"""Infers a model's shapes for one size of its inputs, with the kernels' `prepare`.

The shapes in a file are only hints, and a called subgraph takes whatever its caller passes. So
nothing counts as known here unless it follows from the inputs.
"""

from collections.abc import Callable, Mapping, Sequence
from math import prod
from typing import NamedTuple, TypeAlias

import numpy as np

from opscope.engine.arithmetic import Arithmetic
from opscope.engine.errors import OpscopeError
from opscope.engine.kernels.kernel import run_plan
from opscope.engine.kernels.view import Operand, OpView, UnknownValueError
from opscope.engine.limits import DEFAULT_LIMITS
from opscope.engine.model import Array, Op, OpId, Shape, TensorId
from opscope.engine.model.graph import LOOP_OPS
from opscope.engine.rewrite import ModelEditor
from opscope.engine.rewrite.excerpt import cut_out
from opscope.engine.rewrite.use_index import is_unknown

from .backends import Backend, Runtime
from .resolvers import Unsupported

Shapes: TypeAlias = tuple[Shape | None, ...]
Values: TypeAlias = Sequence[Array | None]

UNPACKING_OPS = ("DEQUANTIZE", "DENSIFY")
_READS_ONLY_SHAPE = ("SHAPE", "RANK", "ZEROS_LIKE")
_SMALL = 64  # elements: shapes, axes and paddings are computed on the way, and nothing larger
_SMALL_IF_THOROUGH = 4096
_MOST_LOOP_OPS = 10_000  # that are followed through the iterations of all loops together
# The errors that kernels and NumPy raise for an invalid op.
REFUSALS = (OpscopeError, ArithmeticError, LookupError, TypeError, ValueError)


class InferredShapes(NamedTuple):
    shapes: Shapes
    values: Sequence[Array] = ()
    macs: int = 0
    failure: str | None = None


class Planner:
    """Gets output shapes from the kernels, and caches them between rounds.

    A `thorough` one computes larger values on the way, and from constants of any size.
    """

    def __init__(self, arithmetic: Arithmetic = Arithmetic.LITERT, thorough: bool = False) -> None:
        self._arithmetic, self._thorough = arithmetic, thorough
        self._resolver = Runtime(backend=Backend.NUMPY).resolver()
        self._known: dict[object, InferredShapes] = {}

    def plan(self, editor: ModelEditor, op: Op, shapes: Shapes, values: Values) -> InferredShapes:
        """`values` are those that earlier ops gave. Constants are read only if they are needed."""
        stored = [editor.tensor(id).data is not None for id in op.present_inputs]
        key = op, shapes, *stored, *(None if value is None else value.tobytes() for value in values)
        if key not in self._known:
            unknown = (None,) * len(op.outputs)
            try:
                outcome = self._ask(editor, op, shapes, values) or InferredShapes(unknown)
            except UnknownValueError:
                return InferredShapes(unknown)  # a later round may know it
            except REFUSALS as error:
                outcome = InferredShapes(unknown, failure=str(error))
            self._known[key] = outcome
        return self._known[key]

    def _ask(
        self, editor: ModelEditor, op: Op, shapes: Shapes, values: Values
    ) -> InferredShapes | None:
        model = cut_out(editor.model, [op], tensors := editor.tensors_of(op), (), op.outputs)
        operands = [
            Operand(tensors[id], shape or (), value) if id else None
            for id, shape, value in zip(op.inputs, shapes, values, strict=True)
        ]
        view = OpView(model, op, operands, self._arithmetic)
        if isinstance(kernel := self._resolver.resolve(view), Unsupported):
            return None
        plan = kernel.prepare(view)
        view.expect_outputs(len(plan.shapes))
        most = _SMALL_IF_THOROUGH if self._thorough else _SMALL
        small = all(shape is not None and prod(shape) <= most for shape in plan.shapes)
        if not small or (op.code in UNPACKING_OPS and not self._thorough) or editor.effects(op):
            return InferredShapes(plan.shapes, macs=plan.macs)
        given = _values(editor, op, values, any_size=self._thorough)
        if op.code in _READS_ONLY_SHAPE:
            given = [np.broadcast_to(np.zeros((), view.input(0).dtype), view.input(0).shape)]
        if any(id and value is None for id, value in zip(op.inputs, given, strict=True)):
            return InferredShapes(plan.shapes, macs=plan.macs)
        return InferredShapes(plan.shapes, run_plan(plan, *given), plan.macs)


def _values(
    editor: ModelEditor, op: Op, computed: Values, any_size: bool = False
) -> list[Array | None]:
    """The op's input values: those computed so far, and the small constants."""

    def stored(id: TensorId) -> Array | None:
        tensor = editor.tensor(id)
        is_small = any_size or (tensor.type.bits and tensor.size <= _SMALL and not tensor.sparsity)
        is_readable = tensor.is_constant and editor.is_constant(id) and not tensor.invalid_reason
        return tensor.value if is_small and is_readable else None

    pairs = zip(op.inputs, computed, strict=True)
    return [stored(id) if id and value is None else value for id, value in pairs]


class ShapeInference:
    """Inputs that are not in `sizes` have their declared shapes."""

    @np.errstate(all="ignore")
    def __init__(
        self,
        editor: ModelEditor,
        planner: Planner,
        sizes: Mapping[TensorId, Shape],
        tick: Callable[[], None] = lambda: None,
    ) -> None:
        self.shapes: dict[TensorId, Shape | None] = {}  # None if unknown, or if calls disagree
        self.macs: dict[OpId, int] = {}
        self.failures: dict[OpId, str] = {}
        self._editor, self._planner, self._tick = editor, planner, tick
        self._calls: dict[tuple[int, Shapes], Shapes] = {}
        self._active: list[int] = []
        self._loop_ops_left = _MOST_LOOP_OPS
        for index in editor.use_index.roots:
            inputs = editor.model.subgraphs[index].inputs
            self._call(index, tuple(sizes.get(id, editor.tensor(id).shape) for id in inputs))

    def _call(self, subgraph: int, arguments: Shapes) -> Shapes:
        """The shapes of the subgraph's results."""
        graph = self._editor.model.subgraphs[subgraph]
        if subgraph in self._active or len(arguments) != len(graph.inputs):
            arguments = (None,) * len(graph.inputs)
        if (key := (subgraph, arguments)) not in self._calls:
            self._calls[key] = (None,) * len(graph.outputs)
            if len(self._active) <= DEFAULT_LIMITS.call_depth:
                self._calls[key] = self._walk(subgraph, arguments)[0]
        return self._calls[key]

    def _walk(self, subgraph: int, arguments: Shapes, known: Values = ()) -> tuple[Shapes, Values]:
        """The results' shapes, and those of their values that follow from the `known` ones."""
        editor, graph = self._editor, self._editor.model.subgraphs[subgraph]
        shapes = dict(zip(graph.inputs, arguments, strict=True))
        values = dict(zip(graph.inputs, known, strict=False))

        def shape_of(id: TensorId | None) -> Shape | None:
            if id is None or id in shapes:
                return shapes[id] if id else ()
            tensor = editor.tensor(id)
            if tensor.invalid_reason or not (editor.is_constant(id) or tensor.is_variable):
                return None
            shapes[id] = tensor.shape
            return tensor.shape

        self._active.append(subgraph)
        for op in editor.ops(subgraph):
            self._tick()
            given = tuple(map(shape_of, op.inputs))
            outcome = self._outcome(op, given, [values.get(id) if id else None for id in op.inputs])
            shapes.update(zip(op.outputs, outcome.shapes, strict=True))
            values.update(zip(op.outputs, outcome.values, strict=False))
            if outcome.macs:
                self.macs[op.id] = outcome.macs
            if outcome.failure:
                self.failures[op.id] = outcome.failure
        self._active.pop()
        for id, shape in shapes.items():
            if self.shapes.setdefault(id, shape) != shape:
                self.shapes[id] = None
        return tuple(map(shape_of, graph.outputs)), list(map(values.get, graph.outputs))

    def _outcome(self, op: Op, given: Shapes, values: Values) -> InferredShapes:
        shapes: Shapes = ()
        if op.called_subgraphs and not op.invalid_reason:
            shapes = self._results_of_calls(op, given, values)
        elif op.code == "READ_VARIABLE" or is_unknown(op):
            shapes = self._as_declared(op, given)
        elif not (op.invalid_reason or None in given or self._takes_resource(op)):
            return self._planner.plan(self._editor, op, given, values)
        unknown = (None,) * len(op.outputs)
        return InferredShapes(shapes if len(shapes) == len(unknown) else unknown)

    def _takes_resource(self, op: Op) -> bool:
        return any(self._editor.tensor(id).type == "resource" for id in op.present_inputs)

    def _as_declared(self, op: Op, given: Shapes) -> Shapes:
        """For an op without a kernel: the file's shapes, if its inputs have their declared ones."""
        tensor = self._editor.tensor
        usual = all(s == tensor(id).shape for id, s in zip(op.inputs, given, strict=True) if id)
        if op.name.startswith("Flex") or not (usual or op.code == "READ_VARIABLE"):
            return ()  # TensorFlow sizes its results as it runs
        return tuple(
            t.shape if (t.shape or t.has_rank) and -1 not in t.dynamic_shape else None
            for t in map(tensor, op.outputs)
        )

    def _results_of_calls(self, op: Op, given: Shapes, values: Values) -> Shapes:
        if op.code in LOOP_OPS:
            body, before, first = op.options["body_subgraph_index"], None, given
            while given != before:
                before, given = given, _common(given, self._call(body, given))
            self._call(op.options["cond_subgraph_index"], given)
            changes_shapes = None in given and None not in first
            return (changes_shapes and self._after_counted_loop(op, first, values)) or given
        if op.code == "IF":
            branches = (op.options[f"{role}_subgraph_index"] for role in ("then", "else"))
            then, otherwise = (self._call(branch, given[1:]) for branch in branches)
            condition = next(iter(_values(self._editor, op, values)), None)
            if condition is not None and condition.size == 1:
                return then if condition.item() else otherwise
            return _common(then, otherwise)
        if op.code == "STABLEHLO_COMPOSITE":
            return self._call(op.called_subgraphs[0], given)
        for subgraph in op.called_subgraphs:
            self._call(subgraph, ())
        return ()

    def _after_counted_loop(self, op: Op, shapes: Shapes, values: Values) -> Shapes:
        """Follows each iteration, if constants and shapes decide how many there are."""
        condition, body = (op.options[f"{role}_subgraph_index"] for role in ("cond", "body"))
        graphs = [self._editor.model.subgraphs[index] for index in (condition, body)]
        if any(g.index in self._active or len(g.inputs) != len(shapes) for g in graphs):
            return ()
        values = _values(self._editor, op, values)
        while self._loop_ops_left > 0 and len(shapes) == len(op.inputs):
            self._loop_ops_left -= 1 + sum(len(graph.ops) for graph in graphs)
            goes_on = next(iter(self._walk(condition, shapes, values)[1]), None)
            if goes_on is None or goes_on.size != 1:
                break
            if not goes_on.item():
                return shapes
            shapes, values = self._walk(body, shapes, values)
        return ()


def _common(first: Shapes, second: Shapes) -> Shapes:
    if len(first) != len(second):
        return (None,) * len(first)
    return tuple(a if a == b else None for a, b in zip(first, second, strict=True))
