"""Hands files and arrays to a subgraph's inputs, and says what it had to assume."""

from collections.abc import Collection, Iterable, Mapping
from copy import copy
from pathlib import Path
from typing import TypeAlias, cast

import numpy as np

from opscope.engine.errors import InputError
from opscope.engine.model import Array, Model, Shape, Tensor, TensorId, describe_shape
from opscope.engine.remedy import Message
from opscope.inspector.text.remedies import use_shape

from .front_ends import FunctionFrontEnd, open_front_end
from .model_inputs import ModelInputs, input_name
from .origin import Origin, PreparedInputs
from .preprocessing import NO_PREPROCESSING, Preprocessing
from .random_values import random_value
from .readers import READERS, reader_of
from .readers.base import Assignment, Loaded, Reader
from .readers.pictures import PictureReader
from .readers.sentences import SentenceReader
from .state_inputs import chosen_state, feedback_proposal, named_state, zero_value
from .values import fitting_shape, stored_value

Given: TypeAlias = Path | Array
_NOTABLE_CLIPPING = 0.01


class OtherSizeError(InputError):
    """An array has the rank of its input, but another size. The model may run if resized."""

    def __init__(self, text: str, tensor: TensorId, name: str | None, shape: Shape) -> None:
        super().__init__(Message(text, use_shape(name, shape)))
        self.sizes = {tensor: shape}


class Feeder(ModelInputs):
    def __init__(
        self,
        model: Model,
        subgraph: int,
        preprocessing: Preprocessing = NO_PREPROCESSING,
        seed: int = 0,
        zeros: Iterable[str] = (),
        feedback: Iterable[tuple[str, str]] = (),
    ) -> None:
        super().__init__(model, subgraph)
        self._seed, self._front_end = seed, open_front_end(preprocessing)
        self._reads_sentences = preprocessing.tokenizer is not None
        self._chosen_state = chosen_state(self, zeros, feedback)
        self._named_state = named_state(model, subgraph)
        # The readers get a copy, since a reference cycle would keep a closed model in memory.
        inputs = copy(self)
        self._readers = {kind: kind(inputs, preprocessing, self._front_end) for kind in READERS}
        self._pictures = cast(PictureReader, self._readers[PictureReader])
        self.sentence_reader = cast(SentenceReader, self._readers[SentenceReader])

    def free(self, taken: Collection[TensorId]) -> list[Tensor]:
        return [t for t in self.tensors if t.id not in taken and t.id not in self._chosen_state]

    def free_for_samples(self, taken: Collection[TensorId]) -> list[Tensor]:
        """Inputs that hold state come last, since a dataset is seldom for them."""
        return sorted(self.free(taken), key=lambda tensor: tensor.id in self._named_state)

    def reader(self, path: Path) -> Reader:
        is_sentences = self._reads_sentences and path.suffix.lower() == ".txt"
        return self._readers[SentenceReader if is_sentences else reader_of(path)]

    def assign(self, items: Iterable[tuple[str | None, Given]]) -> Assignment:
        """Named items go to their inputs, and the others to the rest, in order."""
        assigned: Assignment = {}
        for name, given in sorted(items, key=lambda item: item[0] is None):
            if name is not None and self.named(name).id in assigned:
                raise InputError(f"Input '{name}' is given twice.")
            if not (wanted := self.free(assigned) if name is None else [self.by_name[name]]):
                called = given.name if isinstance(given, Path) else "the array"
                raise InputError(
                    f"There is no input left for {called}: the model has {len(self.tensors)}."
                )
            if isinstance(given, Path):
                assigned |= self.reader(given).assign(given, wanted)
            else:
                assigned[wanted[0].id] = Loaded(given, "the array")
        return assigned

    def feed(self, assigned: Mapping[TensorId, Path | Loaded]) -> PreparedInputs:
        """The stored value of every input, and notes for the user."""
        # With no input at all, the whole sample is random, and so is its state.
        unnamed = {
            id: at for id, at in self._named_state.items() if assigned and id not in assigned
        }
        state, left_out = {**unnamed, **self._chosen_state}, self.free(assigned)
        origins = {
            t.id: Origin(t.id not in assigned and t.id not in state, t.id in state, state.get(t.id))
            for t in self.tensors
        }
        sources = self._through_front_end(assigned)
        values = tuple(self._value(t, sources.get(t.id), origins[t.id]) for t in self.tensors)
        notes = [note for origin in origins.values() for note in origin.notes]
        if assigned and (offer := feedback_proposal(self, left_out, unnamed)):
            notes.append(offer)
        if left_out := [tensor for tensor in left_out if tensor.id not in state]:
            listed = self.quoted(*left_out)
            notes.append(
                f"No input was given for {listed}: using random values, seed {self._seed}."
            )
            notes += [
                f"{self.quoted(tensor)} is dynamic, and was made {describe_shape(tensor.shape)}: "
                "give an input for another size."
                for tensor in left_out
                if -1 in tensor.dynamic_shape[1:]
            ]
        in_order = tuple(origins[tensor.id] for tensor in self.tensors)
        return PreparedInputs(values, tuple(dict.fromkeys(notes)), in_order)

    def _through_front_end(self, assigned: Mapping[TensorId, Path | Loaded]) -> Assignment:
        """The sound reader calls the front end itself. Without sound, the first input gets it."""
        sources = dict(assigned)
        if self._front_end is None or not sources or any(map(self._is_sound, sources.values())):
            return sources
        if not isinstance(self._front_end, FunctionFrontEnd):
            raise InputError("A .tflite front end takes sound; for other files use a .py file.")
        tensor = next(tensor for tensor in self.tensors if tensor.id in sources)
        source = sources[tensor.id]
        if isinstance(source, Path):
            source = Loaded(self.reader(source).unprocessed(source, tensor), source.name)
        called = f"the front end's result for {source.source}"
        return sources | {tensor.id: Loaded(self._front_end(source.array), called, is_final=True)}

    def _is_sound(self, source: Path | Loaded) -> bool:
        return self.reader(source).is_recording if isinstance(source, Path) else bool(source.place)

    def _value(self, tensor: Tensor, source: Path | Loaded | None, origin: Origin) -> Array:
        if source is None and tensor.invalid_reason:  # so that the model opens; no op will read it
            return np.zeros(0, tensor.type.dtype)
        if source is None and origin.is_state:
            return stored_value(tensor, zero_value(tensor), "zeros")
        if source is None:
            return stored_value(tensor, random_value(self.model, tensor, self._seed), "random")
        if isinstance(source, Path):
            source = self.reader(source).load(source, tensor)
        if not source.is_final:
            source = self._pictures.as_pixels(source, tensor)
        origin.source = source.place
        origin.notes += source.notes
        return self._store(tensor, self._interpret(tensor, source, origin), source.source, origin)

    def _interpret(self, tensor: Tensor, loaded: Loaded, origin: Origin) -> Array:
        """Settle whether integers of another type are real values or stored ones."""
        array = loaded.array
        is_foreign = array.dtype.kind in "iu" and array.dtype != tensor.type.dtype
        if is_foreign and tensor.is_quantized and not loaded.is_final:
            meaning = "real values, and quantized" if loaded.is_text else "stored values"
            origin.notes.append(f"Whole numbers for {self.quoted(tensor)} were taken as {meaning}.")
            return array.astype(np.float64) if loaded.is_text else array
        return array

    def _store(self, tensor: Tensor, given: Array, source: str, origin: Origin) -> Array:
        try:
            value = stored_value(tensor, given, source)
        except InputError as error:
            # The same sizes in another order are a wrong layout, which no resizing mends.
            is_resized = given.ndim == len(tensor.shape) and given.size not in (0, tensor.size)
            if is_resized and fitting_shape(tensor, given.shape) is None:
                name = input_name(self.model, tensor.id) if len(self.tensors) > 1 else None
                raise OtherSizeError(str(error), tensor.id, name, given.shape) from error
            raise
        if tensor.shape and value.shape != tensor.shape:
            origin.notes.append(
                f"{self.quoted(tensor)} was resized to {describe_shape(value.shape)}."
            )
        if given.dtype.kind == "f" and given.size and tensor.is_quantized and tensor.quantization:
            low, high = tensor.quantization.real_range(tensor.type)
            step, origin.real = abs(tensor.quantization.scale), given.reshape(value.shape)
            if np.isnan(given).any():
                origin.notes.append(
                    f"NaN for {self.quoted(tensor)} became 0 when it was quantized."
                )
            with np.errstate(over="ignore"):  # the range may be beyond the given type
                origin.clipped = float(np.mean((given < low - step) | (given > high + step)))
            if origin.clipped > _NOTABLE_CLIPPING:
                origin.notes.append(
                    f"Values for {self.quoted(tensor)} lie outside its range of {low:.4g} to "
                    f"{high:.4g}, and were clipped."
                )
        return value
