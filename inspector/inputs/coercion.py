"""Whatever a Python user passes for inputs, as a dataset."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeAlias

import numpy as np

from opscope.engine.errors import InputError
from opscope.engine.model import Array, Model, Tensor

from .choice import InputChoice
from .dataset import Dataset
from .samples import Inputs, Sample, make_sample
from .values import fitting_shape, is_resizable

AnyInputs: TypeAlias = Inputs | Sample | InputChoice | Dataset


def as_dataset(model: Model, inputs: AnyInputs, subgraph: int = 0) -> Dataset:
    """One sample, from a path or an array for each input: alone, in order or by name.

    Or many: a folder, a file or arrays with samples along axis 0, or for a model with one input
    a list of samples. None stands for random values.
    """
    if isinstance(inputs, Dataset):
        return inputs
    if isinstance(inputs, Sample):
        return Dataset.of([inputs])
    if inputs is None or isinstance(inputs, InputChoice):
        return (inputs or InputChoice()).open(model, subgraph)
    tensors = [model.tensor(id) for id in model.subgraphs[subgraph].inputs]
    if isinstance(inputs, str | os.PathLike):
        return _at_path(model, Path(inputs), subgraph, tensors)
    if samples := _split_into_samples(inputs, tensors):
        return _read_on_demand(model, samples, subgraph)
    return Dataset.of([make_sample(model, inputs, subgraph=subgraph)])


def _at_path(model: Model, path: Path, subgraph: int, tensors: list[Tensor]) -> Dataset:
    if path.is_dir():
        return InputChoice(data=path).open(model, subgraph)
    if not any(map(is_resizable, tensors)):
        with suppress(InputError):
            if len(dataset := InputChoice(data=path).open(model, subgraph)) > 1:
                return dataset
    return InputChoice(((None, path),)).open(model, subgraph)


def _split_into_samples(inputs: Inputs, tensors: list[Tensor]) -> list[Inputs]:
    """The samples that `inputs` holds; empty if it is a single one."""
    if not isinstance(inputs, Mapping | list | tuple):
        return list(_stacked_samples([inputs], tensors))
    items = list(inputs.values() if isinstance(inputs, Mapping) else inputs)
    if not all(isinstance(item, str | os.PathLike | np.ndarray) for item in items):
        return []
    if len(items) > len(tensors) == 1 and not isinstance(inputs, Mapping):
        return list(items)
    shapes = [item.shape for item in items if isinstance(item, np.ndarray)]
    if all(any(fitting_shape(t, shape) for t in tensors) for shape in shapes):
        return []  # a batch, where the model takes one
    rows = _stacked_samples(items, tensors)
    return [dict(zip(inputs, r, strict=True)) if isinstance(inputs, Mapping) else r for r in rows]


def _stacked_samples(arrays: Sequence[object], tensors: list[Tensor]) -> list[tuple[Array, ...]]:
    """The arrays' rows, if each array is too large for one sample and its rows fit an input."""
    stacks = [
        array
        for array in arrays
        if isinstance(array, np.ndarray)
        and array.ndim
        and not any(t.shape == array.shape or is_resizable(t) for t in tensors)
        and any(fitting_shape(t, array.shape[1:]) == t.shape for t in tensors)
    ]
    if len(stacks) < len(arrays) or len({len(stack) for stack in stacks}) != 1:
        return []
    return [tuple(np.asarray(stack[at]) for stack in stacks) for at in range(len(stacks[0]))]


def _read_on_demand(model: Model, samples: list[Inputs], subgraph: int) -> Dataset:
    names = tuple(
        Path(sample).name if isinstance(sample, str | os.PathLike) else f"array[{index}]"
        for index, sample in enumerate(samples)
    )
    return Dataset(
        names,
        (None,) * len(names),
        lambda index: make_sample(model, samples[index], subgraph=subgraph).fed,
    )
