"""Working out the shapes that a recipe leaves out, and checking the rest."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from math import prod

import numpy as np

from opscope.engine.errors import KernelError, ModelError
from opscope.engine.execution.errors import OpError
from opscope.engine.execution.shape_inference import Planner
from opscope.engine.limits import Limits
from opscope.engine.model import Array, Model, Op, Shape, Tensor, TensorId, describe_shape
from opscope.engine.model.types import fits_shape
from opscope.engine.rewrite import ModelEditor, UseIndex
from opscope.engine.words import plural

from .operands import checked_shape


def infer_shapes(model: Model, missing: Collection[TensorId], limits: Limits) -> Model:
    """Fill in the missing shapes and check the others. Raises OpError at an op that is wrong."""
    shapes = _Inference(model, missing, limits, dynamic_size=1).run()
    grown = shapes
    if any(t.shape_signature for t in model.all_tensors()):
        # A dimension is dynamic if it follows the inputs' dynamic ones.
        inference = _Inference(model, missing, limits, dynamic_size=2)
        with suppress(OpError):  # from an op that only takes the declared size
            inference.run()
        grown = {**shapes, **inference.shapes}

    def completed(tensor: Tensor) -> Tensor:
        if tensor.id not in missing or tensor.id not in shapes:
            return tensor
        shape, other = shapes[tensor.id], grown[tensor.id]
        if shape == other or len(shape) != len(other):
            return replace(tensor, shape=shape)
        signature = tuple(a if a == b else -1 for a, b in zip(shape, other, strict=True))
        return replace(tensor, shape=shape, shape_signature=signature)

    subgraphs = {
        index: replace(graph, tensors={id: completed(t) for id, t in graph.tensors.items()})
        for index, graph in model.subgraphs.items()
    }
    return replace(model, subgraphs=subgraphs)


class _Inference:
    def __init__(
        self, model: Model, missing: Collection[TensorId], limits: Limits, dynamic_size: int
    ) -> None:
        self._model = model
        self._limits = limits
        self._editor, self._planner = ModelEditor(UseIndex(model)), Planner(thorough=True)
        self._values: dict[TensorId, Array] = {}
        self.shapes: dict[TensorId, Shape] = {
            tensor.id: tuple(dynamic_size if size < 0 else size for size in tensor.dynamic_shape)
            for tensor in model.all_tensors()
            if tensor.id not in missing
        }

    @np.errstate(all="ignore")
    def run(self) -> Mapping[TensorId, Shape]:
        for graph in reversed(list(self._model.subgraphs.values())):  # callers tend to come first
            for op in graph.ops:
                try:
                    for id, shape in zip(op.outputs, self._output_shapes(op), strict=True):
                        self._settle(self._model.tensor(id), shape)
                except (KernelError, ModelError) as error:
                    raise OpError(op, str(error)) from error
        return self.shapes

    def _output_shapes(self, op: Op) -> tuple[Shape | None, ...]:
        if op.called_subgraphs:
            called = self._model.subgraphs[op.called_subgraphs[-1]]
            if len(called.outputs) != len(op.outputs):
                raise KernelError(
                    f"it has {plural(len(op.outputs), 'output')}, "
                    f"but subgraph '{called.name}' has {len(called.outputs)}"
                )
            pairs = zip(op.outputs, called.outputs, strict=True)
            return tuple(self.shapes.get(own, self.shapes.get(result)) for own, result in pairs)
        shapes = tuple(self.shapes[id] if id else () for id in op.inputs)
        values = [self._values.get(id) if id else None for id in op.inputs]
        outcome = self._planner.plan(self._editor, op, shapes, values)
        if outcome.failure:
            raise KernelError(outcome.failure)
        self._values.update(zip(op.outputs, outcome.values, strict=False))
        return outcome.shapes

    def _settle(self, tensor: Tensor, shape: Shape | None) -> None:
        if shape is None:
            if tensor.id not in self.shapes:
                raise KernelError(f"the shape of {tensor.name!r} cannot be worked out, so give it")
            return
        if tensor.id in self.shapes and not fits_shape(shape, tensor.dynamic_shape):
            raise KernelError(
                f"it makes {tensor.name!r} {describe_shape(shape)}, "
                f"but that is declared {describe_shape(tensor.dynamic_shape)}"
            )
        if prod(shape) * max(tensor.type.dtype.itemsize, 1) > self._limits.tensor_bytes:
            raise KernelError(
                f"{tensor.name!r} would be {tensor.type} {describe_shape(shape)}, "
                f"over the limit of {self._limits.tensor_bytes:,} bytes"
            )
        self.shapes[tensor.id] = checked_shape(shape)
