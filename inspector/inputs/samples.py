"""One set of values for a model's inputs, made from files, arrays or nothing."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from opscope.engine.errors import InputError
from opscope.engine.model import Array, Model, Tensor, TensorId
from opscope.engine.words import plural

from .feeder import Feeder, Given
from .model_inputs import input_names, quantized_form
from .origin import Origin, PreparedInputs
from .values import stored_value

Input: TypeAlias = str | os.PathLike[str] | ArrayLike
Inputs: TypeAlias = Input | Sequence[Input] | Mapping[str, Input] | None


@dataclass(frozen=True, eq=False)
class Sample:
    name: str
    values: tuple[Array, ...]  # as stored, in the subgraph's input order
    label: int | None = None
    notes: tuple[str, ...] = ()  # what the user is told about how the values were made
    origins: tuple[Origin, ...] = ()  # of each value, where they are known

    @property
    def is_random(self) -> bool:
        """Whether any input was left out."""
        return any(origin.is_random for origin in self.origins)

    @property
    def is_all_random(self) -> bool:
        return self.is_random and all(o.is_random or o.is_state for o in self.origins)

    @property
    def takes_feedback(self) -> bool:
        """Whether an input takes an output of the previous sample, when state is kept."""
        return any(origin.fed_from is not None for origin in self.origins)

    @property
    def fed(self) -> PreparedInputs:
        return PreparedInputs(self.values, self.notes, self.origins)


def make_sample(model: Model, inputs: Inputs = None, *, subgraph: int = 0) -> Sample:
    """From a path or an array, several in input order, or a mapping by name or alias."""
    feeder = Feeder(model, subgraph)
    if inputs is None:
        items: list[tuple[str | None, Given]] = []
    elif isinstance(inputs, Mapping):
        items = [(name, _given(value)) for name, value in inputs.items()]
    elif isinstance(inputs, list | tuple) and (
        len(feeder.tensors) > 1
        or all(isinstance(v, str | os.PathLike | np.ndarray) for v in inputs)
    ):
        items = [(None, _given(value)) for value in inputs]
    else:
        items = [(None, _given(inputs))]
    values, notes, origins = feeder.feed(feeder.assign(items))
    return Sample(sample_name(given for _, given in items), values, None, notes, origins)


def _given(value: object) -> Given:
    if isinstance(value, str | os.PathLike):
        return Path(value)
    try:
        return np.asarray(value)
    except ValueError as error:
        raise InputError("An input must be a path or an array with rows of one length.") from error


def sample_name(sources: Iterable[Given]) -> str:
    names = dict.fromkeys(s.name if isinstance(s, Path) else "array" for s in sources)
    return ", ".join(names) or "random"


def deciding_model(first: Model, second: Model, subgraphs: tuple[int, int] = (0, 0)) -> Model:
    """Which of two models to open the inputs for: the one with quantized inputs, if only one."""

    def count_quantized(model: Model, subgraph: int) -> int:
        inputs = map(model.tensor, model.subgraphs[subgraph].inputs)
        return sum(quantized_form(model, tensor).type.is_integer for tensor in inputs)

    is_first = count_quantized(first, subgraphs[0]) > count_quantized(second, subgraphs[1])
    return first if is_first else second


def convert_sample(
    sample: Sample, source: Model, target: Model, subgraphs: tuple[int, int] = (0, 0)
) -> Sample:
    """The same real values, as `target` stores them. Inputs pair up by name, else by position.

    Where `source` has rounded or clipped an input, `target` gets it as it was given.
    """
    sources = source.subgraphs[subgraphs[0]].inputs
    targets = target.subgraphs[subgraphs[1]].inputs
    if len(sources) != len(targets):
        raise InputError(
            f"{source.name} has {plural(len(sources), 'input')}, "
            f"but {target.name} has {len(targets)}."
        )
    held = dict(zip(sources, sample.values, strict=True))
    reals = dict(zip(sources, real_inputs(sample, source, subgraphs[0]), strict=True))
    values = []
    for origin, id in zip(namesakes(source, sources, target, targets), targets, strict=True):
        old, new, value = source.tensor(origin), target.tensor(id), held[origin]
        if _encoding(old) != _encoding(new):
            value = reals[origin]
            if new.is_quantized or old.is_quantized:
                value = value.astype(np.float32)
        values.append(stored_value(new, value, f"the input of {source.name}"))
    origins = (Origin(is_random=sample.is_random),) * len(values)
    return replace(sample, values=tuple(values), origins=origins)


def real_inputs(sample: Sample, model: Model, subgraph: int) -> list[Array]:
    """Each input's real values. A quantized input has them as they were given, if that is known."""
    reals = []
    for id, stored, origin in zip_longest(
        model.subgraphs[subgraph].inputs, sample.values, sample.origins
    ):
        given, tensor = origin.real if origin else None, model.tensor(id)
        # Feedback, for one, replaces a sample's values and leaves its origins.
        if given is not None and np.array_equal(stored_value(tensor, given, sample.name), stored):
            reals.append(np.where(np.isnan(given), 0, given))
        else:
            reals.append(model.dequantize(id, stored))
    return reals


def _encoding(tensor: Tensor) -> object:
    return tensor.type, tensor.quantization if tensor.is_quantized else None


def namesakes(
    source: Model, sources: Sequence[TensorId], target: Model, targets: Sequence[TensorId]
) -> Sequence[TensorId]:
    """For each target, the source with its name. Unless all pair up, `sources` as they are."""
    by_name = {name: id for id in sources for name in input_names(source, id)}
    paired = [by_name[n] for id in targets for n in input_names(target, id) if n in by_name]
    paired = list(dict.fromkeys(paired))
    return paired if len(paired) == len(targets) else sources
