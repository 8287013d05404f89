"""Tensors that were dumped on hardware: a folder of files, one .npz, or one serial log."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from opscope.engine.errors import InputError
from opscope.engine.model import Array, Model, Shape, Subgraph, Tensor, TensorId
from opscope.engine.words import plural
from opscope.inspector.inputs import InputChoice
from opscope.inspector.inputs.arrays import StoredArray, open_archive, reading
from opscope.inspector.inputs.readers import reader_of
from opscope.inspector.inputs.readers.arrays import NpyReader, RawReader
from opscope.inspector.inputs.readers.tables import TableReader
from opscope.inspector.inputs.values import fitting_shape, stored_value
from opscope.inspector.measures.codec import TensorCodec

from .device_names import TensorNames
from .device_text import (
    HEX_SUFFIXES,
    TEXT_SUFFIXES,
    Notation,
    PrintedBlock,
    notation_of,
    printed_values,
    read_blocks,
)
from .mixups import holds_stored_integers

_BINARY_SUFFIXES = NpyReader.suffixes | RawReader.suffixes
_MOST_LISTED = 4
_DECIDING_BLOCKS = 3


@dataclass(frozen=True)
class _Entry:
    called: str  # in a message
    tensor: TensorId | None
    read: Callable[[Tensor], Array]
    file: Path | None = None  # if that file can be given as an input
    may_repeat: bool = False  # another entry may hold the same tensor


class DeviceDump:
    """Finds each tensor's values, and reads them when they are asked for."""

    def __init__(self, path: Path, model: Model, graph: Subgraph) -> None:
        self.name = path.resolve().name
        self.notes: list[str] = []
        self._graph, self._names = graph, TensorNames(model, graph, path)
        self._texts: dict[Path, list[PrintedBlock]] = {}
        self._entries: dict[TensorId, list[_Entry]] = defaultdict(list)
        strays = []
        for entry in self._find_entries(path):
            if entry.tensor is None:
                strays.append(entry.called)
            elif entry.tensor in self and not entry.may_repeat:
                raise self._duplicate_error(entry.tensor, entry, "keep one")
            else:
                self._entries[entry.tensor].append(entry)
        listed = ", ".join(strays[:_MOST_LISTED]) + (", …" if strays[_MOST_LISTED:] else "")
        if not any(id in graph.producers for id in self._entries):
            raise InputError(
                f"Nothing in {self.name} is named after an op's output in {model.name}. Name each "
                "file, or head each tensor in a log, as in 12.bin, op3.txt or 'tensor 12'"
                + (f"; found {listed}." if strays else ".")
            )
        if strays:
            self._note(
                f"Left out {plural(len(strays), 'item')} of {self.name}, named after no single "
                f"input or op output of subgraph {graph.index}: {listed}."
            )

    def __contains__(self, id: TensorId) -> bool:
        return id in self._entries

    def input_choice(self) -> InputChoice | None:
        """Its inputs as files to feed the model, if it has them all in that form."""
        ids = self._graph.inputs
        files = [(id.key, file) for id in ids if id in self and (file := self._entries[id][0].file)]
        return InputChoice(tuple(files)) if len(files) == len(ids) else None

    def read(self, tensor: Tensor, shape: Shape | None = None) -> Array:
        """Stored values. `shape` is what the host's run made."""
        if shape is not None:
            tensor = replace(tensor, shape=shape, shape_signature=None, has_rank=True)
        first, *others = self._entries[tensor.id]
        value = self._stored(first, tensor)
        for other in others:
            if self._stored(other, tensor).tobytes() != value.tobytes():
                raise self._duplicate_error(tensor.id, other, "they differ, so keep one")
        return value

    def _stored(self, entry: _Entry, tensor: Tensor) -> Array:
        given, codec = entry.read(tensor), TensorCodec(tensor)
        if holds_stored_integers(tensor, given):
            given = given.astype(tensor.type.dtype)
            self._note(
                f"{self.name} holds stored integers as floats, and was read so. Taken as real "
                "values, they would be clipped or rounded."
            )
        elif given.dtype.kind == "f" and (limits := codec.real_range):
            step = codec.scale or 0
            if ((given < limits[0] - step) | (given > limits[1] + step)).any():
                self._note(
                    f"Values in {entry.called} lie outside the range of {tensor.label}, "
                    f"{limits[0]:.4g} to {limits[1]:.4g}, and were clipped."
                )
        if given.ndim > 2 and fitting_shape(tensor, given.shape) is None:
            channels_last = np.moveaxis(given, int(given.ndim == len(tensor.shape)), -1)
            if fitting_shape(tensor, channels_last.shape):
                given = channels_last
                self._note(f"{self.name} holds arrays in NCHW order, which were read so.")
        return stored_value(tensor, given, entry.called)

    def _note(self, sentence: str) -> None:
        if sentence not in self.notes:
            self.notes.append(sentence)

    def _duplicate_error(self, id: TensorId, second: _Entry, advice: str) -> InputError:
        both = f"{self._entries[id][0].called} and {second.called}"
        return InputError(f"{both} both stand for {self._graph.tensors[id].label}: {advice}.")

    def _find_entries(self, path: Path) -> Iterator[_Entry]:
        with reading(path):
            path.stat()
            files = sorted(path.rglob("*")) if path.is_dir() else [path]
        for file in files:
            # A name with slashes, used as a path, makes folders.
            place = Path(file.name) if file == path else file.relative_to(path)
            if not file.is_file() or file.name.startswith("."):
                continue
            called, suffix = place.as_posix(), file.suffix.lower()
            tensor = self._names.of_file(place.with_suffix("").as_posix())
            repeats = self._names.is_extraction  # which may write each tensor in two formats
            if suffix == ".npz" and file == path:
                yield from self._archive_entries(file)
            elif suffix in _BINARY_SUFFIXES:
                yield _Entry(called, tensor, partial(reader_of(file).array, file), file, repeats)
            elif suffix in TEXT_SUFFIXES or file == path:
                self._texts[file] = read_blocks(file, self._names.is_name)
                logged = list(self._log_entries(file))
                named = {entry.tensor for entry in logged} - {None}
                if named and (tensor is None or len(named) > 1):  # a log may be named by its date
                    yield from logged
                else:
                    yield _Entry(called, tensor, partial(self._read_text, file), None, repeats)

    def _archive_entries(self, path: Path) -> Iterator[_Entry]:
        def read(array: StoredArray, _: Tensor) -> Array:
            return array.read()

        for key, array in open_archive(path).items():
            id = self._names.of_file(key)
            is_input_key = id is not None and key in (id.key, self._graph.tensors[id].name)
            called = f"'{key}' in {self.name}"
            yield _Entry(called, id, partial(read, array), path if is_input_key else None)

    def _log_entries(self, path: Path) -> Iterator[_Entry]:
        blocks = []
        for block in self._texts[path]:
            id = self._names.of_heading(block.heading)
            # A lone number beside its text is a time or a size, unless the tensor has one value.
            is_lone = not block.body and len(block.inline) == 1 and len(block.inline[0]) < 8
            if not is_lone or (id and self._graph.tensors[id].size == 1):
                blocks.append((id, block))
        for id, block in self._one_inference(blocks, path):
            called = f"'{block.heading.strip(':= ')[:40]}' at line {block.line} of {path.name}"
            read = partial(self._read_block, block, path, called)
            yield _Entry(called, id, read, may_repeat=True)

    def _one_inference(
        self, blocks: list[tuple[TensorId | None, PrintedBlock]], path: Path
    ) -> list[tuple[TensorId | None, PrintedBlock]]:
        """A log that loops may begin or end within an inference: the first whole one counts."""
        named = [(id, block.heading.strip()) for id, block in blocks if id]
        if len(set(named)) == len(named):
            return blocks
        graph = self._graph
        order = {id: at for at, id in enumerate((*graph.inputs, *graph.producers))}
        start = min(named, key=lambda item: order[item[0]])
        runs: list[list[tuple[TensorId | None, PrintedBlock]]] = [[]]
        for id, block in blocks:
            if (id, block.heading.strip()) == start:
                runs.append([])
            runs[-1].append((id, block))
        chosen = max(runs, key=lambda run: len({id for id, _ in run} - {None}))
        self._note(
            f"{path.name} holds several inferences; the one from line {chosen[0][1].line} is used."
        )
        return chosen

    @cached_property
    def _usual_notation(self) -> Notation:
        """Hex may happen to hold no letter, so the dump's largest tensors decide."""
        blocks = (block for blocks in self._texts.values() for block in blocks)
        texts = sorted((block.inline + block.body for block in blocks), key=len, reverse=True)
        return next(filter(None, map(notation_of, texts[:_DECIDING_BLOCKS])), Notation.DECIMAL)

    def _read_block(self, block: PrintedBlock, path: Path, called: str, tensor: Tensor) -> Array:
        words = block.words_for(tensor)
        notation = notation_of(words)
        if notation is None and path.suffix.lower() in HEX_SUFFIXES:
            notation = Notation.HEX_WORDS
        elif notation is None or (
            notation is Notation.HEX_WORDS and self._usual_notation is Notation.HEX_RUN
        ):
            notation = self._usual_notation
        return printed_values(words, tensor, notation, called)

    def _read_text(self, path: Path, tensor: Tensor) -> Array:
        """A file of one tensor, whose lines of text are titles."""
        blocks = self._texts[path] or [PrintedBlock(0, "")]
        values = max(blocks, key=lambda block: len(block.inline + block.body))
        try:
            return self._read_block(values, path, path.name, tensor)
        except InputError:
            with suppress(InputError):  # a spreadsheet, with row numbers or decimal commas
                return stored_value(tensor, TableReader.array(path, tensor), path.name)
            raise
