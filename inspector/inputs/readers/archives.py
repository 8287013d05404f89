"""NumPy's .npz files: which arrays are the inputs, and which the classes."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from opscope.engine.errors import InputError
from opscope.engine.model import Array, Tensor
from opscope.inspector.inputs.arrays import StoredArray, as_text, classes_in, open_archive
from opscope.inspector.inputs.values import fitting_shape

from .arrays import stacked_samples
from .base import Assignment, Loaded, Reader, SampleSource

_NAMES_KEYS = ("class_names", "label_names", "target_names")
_LABEL_WORDS = frozenset({"y", "ys", "label", "labels", "target", "targets", "truth"})
_SPLITS = ("test", "testing", "val", "valid", "validation", "dev", "eval", "train", "training")


class NpzReader(Reader):
    suffixes = frozenset({".npz"})

    @staticmethod
    def array(path: Path, tensor: Tensor) -> Array:
        arrays = open_archive(path)
        for key in (tensor.id.key, tensor.name, *(arrays if len(arrays) == 1 else ())):
            if key in arrays:
                return arrays[key].read()
        raise InputError(f"{path.name} has no array named {tensor.id.key} for {tensor.label}.")

    def assign(self, path: Path, free: list[Tensor]) -> Assignment:
        arrays = open_archive(path)
        return {
            tensor.id: Loaded(arrays[key].read(), f"'{key}' in {path.name}")
            for tensor, key in self._input_keys(path, arrays, free).items()
        }

    def samples(self, path: Path, free: list[Tensor]) -> SampleSource:
        arrays = open_archive(path)
        keys = self._input_keys(path, arrays, free)
        source = stacked_samples(
            path, {tensor: arrays[key] for tensor, key in keys.items()}, bool(self.front_end)
        )
        first, rest = next(iter(keys.values())), [k for k in arrays if k not in keys.values()]
        if names := next((key for key in rest if key in _NAMES_KEYS), None):
            source = replace(source, class_names=tuple(as_text(arrays[names].read())))
        if any(_split(key) not in ("", _split(first)) for key in rest):
            source = replace(source, notes=(f"The samples are '{first}' of {path.name}.",))
        key = next((key for key in label_keys(rest) if _split(key) == _split(first)), None)
        if first == "arr_0" and rest == ["arr_1"]:  # np.savez(file, x, y)
            key = rest[0]
        if key is None or (classes := classes_in(arrays[key].read())) is None:
            return source
        if len(classes) != len(source.names):
            raise InputError(
                f"{path.name} has {len(classes)} labels for {len(source.names)} samples."
            )
        return replace(source, classes=[classes])

    def _input_keys(
        self, path: Path, arrays: Mapping[str, StoredArray], free: list[Tensor]
    ) -> dict[Tensor, str]:
        """By name; else in the order of np.savez; else the one array that can be the samples."""
        by_name = self.inputs.by_name
        if named := {by_name[key]: key for key in arrays if by_name.get(key) in free}:
            return named
        others = {*label_keys(arrays), *_NAMES_KEYS}
        rest = [key for key in arrays if key not in others] or list(arrays)
        if rest == [f"arr_{position}" for position in range(len(rest))] and len(rest) <= len(free):
            return dict(zip(free, rest, strict=False))
        likely = rest if len(rest) == 1 else [key for key in rest if _fits(free[0], arrays[key])]
        splits = [_split(key) for key in likely]
        if splits and all(splits):
            likely = [key for key in likely if _split(key) == min(splits, key=_SPLITS.index)]
        if len(likely) == 1 and (len(free) == 1 or len(rest) == 1 or all(splits)):
            return {free[0]: likely[0]}
        held = ", ".join(f"'{key}'" for key in rest[:6]) + (", …" if rest[6:] else "")
        listed = self.inputs.quoted(*self.inputs.tensors)
        raise InputError(f"{path.name} holds {held}, but the inputs are named {listed}.")


def label_keys(keys: Iterable[str]) -> list[str]:
    """The keys that name classes. A test set's come first."""
    found = [key for key in keys if _LABEL_WORDS & {*_words(key)} and key not in _NAMES_KEYS]
    return sorted(found, key=lambda key: ("", *_SPLITS).index(_split(key)))


def _words(key: str) -> list[str]:
    """The words in a key such as x_test, testX or Xtest."""
    spaced = re.sub(f"(?i)({'|'.join(sorted(_SPLITS, key=len, reverse=True))})", r" \1 ", key)
    return re.findall("[a-z]+", spaced.lower())


def _split(key: str) -> str:
    """The part of a dataset that the key names, such as test or train; empty if it names none."""
    return next((word for word in _words(key) if word in _SPLITS), "")


def _fits(tensor: Tensor, array: StoredArray) -> bool:
    return any(fitting_shape(tensor, shape) is not None for shape in (array.shape, array.shape[1:]))
