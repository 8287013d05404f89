"""Finds the sizes that are the same for every input that the model allows."""

from collections.abc import Callable, Mapping

from opscope.engine.execution.shape_inference import Planner, ShapeInference
from opscope.engine.model import Model, Shape, TensorId
from opscope.engine.rewrite import ModelEditor
from opscope.engine.rewrite.use_index import entry_points

_TRIAL_SIZE = 120  # a trial size with many divisors, so that most reshapes accept it


def dynamic_inputs(model: Model) -> dict[TensorId, Shape | None]:
    """The shapes of the dynamic inputs: -1 marks a dynamic size, and None an unknown rank."""
    states_ranks = any(tensor.has_rank for tensor in model.all_tensors())  # old files never do
    found: dict[TensorId, Shape | None] = {}
    for index in entry_points(model):
        for tensor in map(model.tensor, model.subgraphs[index].inputs):
            if -1 in tensor.dynamic_shape:
                found[tensor.id] = tensor.dynamic_shape
            elif states_ranks and not (tensor.shape or tensor.has_rank):
                found[tensor.id] = None
    return found


class StaticShapes:
    """With dynamic inputs, a size is static only if two trial sizes and the file agree on it."""

    def __init__(self, editor: ModelEditor, planner: Planner, tick: Callable[[], None]) -> None:
        self._editor = editor
        dynamic = dynamic_inputs(editor.model)
        # Size 1 squeezes and broadcasts unlike any other.
        self._small = self._large = ShapeInference(editor, planner, sized(dynamic, 1), tick)
        if dynamic:
            self._large = ShapeInference(editor, planner, sized(dynamic), tick)
        self._dynamic_axes = sum(2 if s is None else s.count(-1) for s in dynamic.values())
        self.macs = self._small.macs
        self.failures = {} if dynamic else self._small.failures

    def of(self, id: TensorId) -> Shape | None:
        """The tensor's shape, with -1 for each dynamic size. None if its rank is unknown."""
        tensor = self._editor.tensor(id)
        if self._editor.is_constant(id):
            return tensor.shape
        small, large = self._small.shapes.get(id), self._large.shapes.get(id)
        if not self._dynamic_axes:
            return small
        if small is None or large is None or len(small) != len(large):
            return None
        stated = tensor.dynamic_shape if len(tensor.shape) == len(small) else small
        return tuple(
            a if a == b and c != -1 else -1 for a, b, c in zip(small, large, stated, strict=True)
        )

    def static(self, id: TensorId) -> Shape | None:
        shape = self.of(id)
        return None if shape is None or -1 in shape else shape

    def alike(self, first: TensorId, second: TensorId) -> bool:
        """Whether two tensors always have the same shape. The op between them must not crop."""
        shape = self.of(first)
        if shape is None or shape != self.of(second):
            return False
        trials = (self._small.shapes, self._large.shapes)
        agree = all(shapes.get(first) == shapes.get(second) for shapes in trials)
        return -1 not in shape or (self._dynamic_axes == 1 and agree)

    def why_not_static(self, id: TensorId) -> str:
        label = self._editor.tensor(id).label
        if self.of(id) is not None:
            return f"the shape of {label} rests on a dynamic dimension"
        return f"the shape of {label} is not known until the model runs"


def sized(
    dynamic: Mapping[TensorId, Shape | None], size: int = _TRIAL_SIZE
) -> dict[TensorId, Shape]:
    """The inputs' shapes with every open size set to `size`."""
    unranked = () if size == 1 else (size,)
    return {
        id: unranked if shape is None else tuple(size if stated < 0 else stated for stated in shape)
        for id, shape in dynamic.items()
    }
