"""Gives dynamic inputs a fixed shape."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from opscope.engine.building.operands import checked_shape
from opscope.engine.errors import InputError
from opscope.engine.execution.backends import Runtime
from opscope.engine.execution.shape_inference import ShapeInference
from opscope.engine.model import Model, Shape, Tensor, TensorId, describe_shape
from opscope.engine.model.types import fits_shape
from opscope.engine.rewrite import ModelEditor, Patch, UseIndex, patched
from opscope.engine.rewrite.use_index import entry_points
from opscope.inspector.inputs.model_inputs import input_name, input_names
from opscope.inspector.running.progress import Progress

from .driver import Driver
from .shapes import dynamic_inputs, sized

_WINDOWED = ("CONV_2D", "CONV_3D", "DEPTHWISE_CONV_2D", "AVERAGE_POOL_2D", "MAX_POOL_2D")


def parse_shape(text: str) -> Shape:
    """`1x24x24x3`, or with ×, commas or spaces between the sizes, and in brackets or not."""
    sizes = re.findall(r"[^x×,\s]+", text.strip().strip("[]()").lower())
    if not sizes and text.strip() in ("[]", "()"):
        return ()
    if not sizes or not all(re.fullmatch("[0-9]{1,10}", size) for size in sizes):
        raise InputError(f"'{text}' is not a shape such as 1x24x24x3.")
    return tuple(map(int, sizes))


def parse_named_shape(text: str) -> tuple[str | None, Shape]:
    """`[NAME=]1x24x24x3`"""
    name, _, sizes = text.rpartition("=")
    return name or None, parse_shape(sizes)


def assign_shapes(
    model: Model, given: Iterable[tuple[str | TensorId | None, Sequence[int]]]
) -> dict[TensorId, Shape]:
    """Named shapes go to their inputs, and the others to the remaining dynamic ones, in order."""
    inputs = [id for index in entry_points(model) for id in model.subgraphs[index].inputs]
    dynamic, sizes = dynamic_inputs(model), dict[TensorId, Shape]()
    for name, shape in sorted(given, key=lambda item: item[0] is None):
        if name is None:
            targets = [id for id in dynamic if id not in sizes][:1]
        else:
            targets = [id for id in inputs if name in (id, id.key, *input_names(model, id))]
        if not targets and name is None:
            raise InputError(
                f"There is no dynamic input left for the shape {describe_shape(shape)}."
            )
        if not targets:
            known = ", ".join(dict.fromkeys(f"'{input_name(model, id)}'" for id in inputs))
            raise InputError(f"The model has no input '{name}'; it has {known or 'none'}.")
        for id in targets:
            sizes[id] = _allowed(model, id, dynamic.get(id, model.tensor(id).shape), shape)
    return sizes


def _allowed(model: Model, id: TensorId, stated: Shape | None, shape: Sequence[int]) -> Shape:
    name = input_name(model, id)
    if min(shape, default=1) < 1:
        raise InputError(f"Each size of input '{name}' must be 1 or more, not {min(shape)}.")
    if stated is not None and not fits_shape(shape, stated):
        raise InputError(
            f"Input '{name}' takes {describe_shape(stated)}, not {describe_shape(shape)}: "
            "only a size shown as ? can be chosen."
        )
    return checked_shape(shape)


def describe_inputs(model: Model, ids: Iterable[TensorId]) -> str:
    """`'image' 1×24×24×1`"""
    return ", ".join(
        f"'{input_name(model, id)}' {describe_shape(model.tensor(id).shape)}" for id in ids
    )


def fix_input_shapes(
    model: Model, sizes: Mapping[TensorId, Shape], runtime: Runtime, progress: Progress
) -> Model:
    """The model with fixed input shapes, and with nothing folded."""
    use_index = UseIndex(model)
    driver = Driver(runtime, progress, use_index.op_types.total())
    return with_fixed_inputs(use_index, sizes, driver).model


def with_fixed_inputs(
    use_index: UseIndex, sizes: Mapping[TensorId, Shape], driver: Driver
) -> UseIndex:
    """Fix the inputs' shapes and update all others. Inputs not in `sizes` keep the file's."""
    model, editor, limits = use_index.model, ModelEditor(use_index), driver.runtime.limits
    if not (dynamic := dynamic_inputs(model)):
        return use_index
    found = ShapeInference(editor, driver.planner, sizes, driver.tick)

    def restated(tensor: Tensor) -> Tensor:
        shape = found.shapes.get(tensor.id)
        if tensor.id in dynamic:
            shape = sizes.get(tensor.id, tensor.shape)
            tensor = replace(tensor, has_rank=tensor.has_rank or dynamic[tensor.id] is None)
        if shape is None or shape == tensor.shape == tensor.dynamic_shape:
            return tensor
        tensor = replace(tensor, shape=shape, shape_signature=None)
        if tensor.nbytes > limits.tensor_bytes:
            raise InputError(
                f"With these input shapes {tensor.label} would be {tensor.summary}, "
                f"over the limit of {limits.tensor_bytes:,} bytes."
            )
        return tensor

    tensors = [new for old in model.all_tensors() if (new := restated(old)) is not old]
    fixed = patched(model, Patch(tensors=tensors, memory_plan={}, preserves_values=True))
    failures = found.failures
    if failures and all(shape == model.tensor(id).shape for id, shape in sizes.items()):
        # The file's sizes are not to blame for an op that fails at other sizes too.
        anyway = ShapeInference(editor, driver.planner, sized(dynamic), driver.tick).failures
        failures = {id: reason for id, reason in failures.items() if id not in anyway}
    for id, reason in failures.items():
        raise InputError(
            f"With {describe_inputs(fixed, dynamic)}, {model.op(id).label} cannot run: "
            f"{reason.rstrip('.')}. Give other sizes."
        )
    for op in fixed.all_ops():
        if op.code in _WINDOWED and any(0 in (found.shapes.get(id) or ()) for id in op.outputs):
            raise InputError(
                f"With {describe_inputs(fixed, dynamic)}, the input of {op.label} is smaller than "
                "its window. Give larger sizes."
            )
    return use_index.of(fixed)
