"""Gives the model and its source the same input, though each may want another layout."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from opscope.engine.errors import InputError
from opscope.engine.model import Array, Model, Shape, Subgraph, Tensor, describe_shape
from opscope.engine.model.types import fits_shape
from opscope.engine.words import plural
from opscope.inspector.inputs import AnyInputs, Dataset, Sample, as_dataset, make_sample
from opscope.inspector.inputs.model_inputs import input_names
from opscope.inspector.inputs.origin import PreparedInputs
from opscope.inspector.inputs.samples import real_inputs
from opscope.inspector.inputs.values import fitting_shape

from .files import RecordedSource, SourceInput, SourceModel

_POSITIONAL = re.compile(r"args_(\d+)")  # how litert-torch names the arguments of `forward`


def dataset_in_either_layout(model: Model, graph: Subgraph, inputs: AnyInputs) -> Dataset:
    """A model that was converted with channels last also takes arrays with channels first."""
    try:
        return _readable(as_dataset(model, inputs, graph.index))
    except InputError as error:
        moved = [len(model.tensor(id).shape) > 2 for id in graph.inputs]
        tensors = {id: _channels_first(model.tensor(id)) for id in compress(graph.inputs, moved)}
        transposed = replace(graph, tensors={**graph.tensors, **tensors})
        graphs = {**model.subgraphs, graph.index: transposed}
        try:
            dataset = _readable(as_dataset(replace(model, subgraphs=graphs), inputs, graph.index))
        except InputError:
            raise error from None

    def load(index: int) -> PreparedInputs:
        fed = dataset.load(index)
        values = (
            np.ascontiguousarray(np.moveaxis(value, 1, -1)) if is_moved else value
            for value, is_moved in zip(fed.values, moved, strict=True)
        )
        origins = tuple(replace(origin, real=None) for origin in fed.origins)
        return fed._replace(values=tuple(values), origins=origins)

    note = "The input has its channels first, as in the source; they were moved last for the model."
    return replace(dataset, load=load, notes=(*dataset.notes, note))


def _readable(dataset: Dataset) -> Dataset:
    next(dataset.stream())  # raises if no sample fits
    return dataset


def _channels_first(tensor: Tensor) -> Tensor:
    def moved(shape: Shape) -> Shape:
        return (shape[0], shape[-1], *shape[1:-1])

    signature = moved(tensor.dynamic_shape) if tensor.shape_signature else None
    return replace(tensor, shape=moved(tensor.shape), shape_signature=signature)


def recorded_sample(model: Model, graph: Subgraph, source: RecordedSource) -> Sample:
    """The input that the recording was made on."""
    values: dict[int, Array] = {}
    positions = _positions(model, graph, source)
    for position, value in zip(positions, source.recorded_inputs, strict=True):
        tensor = model.tensor(graph.inputs[position])
        is_moved = value.ndim > 2 and fitting_shape(tensor, value.shape) is None
        values[position] = np.moveaxis(value, 1, -1) if is_moved else value
    sample = make_sample(model, [values[at] for at in sorted(values)], subgraph=graph.index)
    return replace(sample, name=f"input of {source.name}")


def source_inputs(
    model: Model, graph: Subgraph, source: SourceModel, sample: Sample
) -> list[Array]:
    """A sample of the model's, as real values in the source's order and layout."""
    real = real_inputs(sample, model, graph.index)
    positions = _positions(model, graph, source) if source.inputs else []
    return [
        _in_layout(real[position], wanted, source.name)
        for position, wanted in zip(positions, source.inputs, strict=True)
    ]


def _positions(model: Model, graph: Subgraph, source: SourceModel) -> Sequence[int]:
    """For each input of the source, its position among the model's: by name, or else in order."""
    if len(source.inputs) != len(graph.inputs):
        raise InputError(
            f"{source.name} has {plural(len(source.inputs), 'input')}, "
            f"but {model.name} has {len(graph.inputs)}."
        )
    names = [input_names(model, id) for id in graph.inputs]
    by_name = {name: position for position, own in enumerate(names) for name in own}

    def argument_number(position: int) -> int:
        numbers = (found[1] for name in names[position] if (found := _POSITIONAL.search(name)))
        return int(next(numbers, position))

    named = {by_name.get(input.name) for input in source.inputs}
    rest = iter(sorted(set(range(len(names))) - named, key=argument_number))
    return [by_name[i.name] if i.name in by_name else next(rest) for i in source.inputs]


def _in_layout(value: Array, wanted: SourceInput, source_name: str) -> Array:
    moved = [np.moveaxis(value, -1, 1), np.moveaxis(value, 1, -1)] if value.ndim > 2 else []
    for array in (value, *moved, value[None]):
        if fits_shape(array.shape, wanted.shape):
            return np.array(array, order="C")
    if not wanted.shape:  # The file may not state the rank.
        return value
    raise InputError(
        f"Input '{wanted.name}' of {source_name} is {describe_shape(wanted.shape)}, "
        f"but the model's is {describe_shape(value.shape)}."
    )
