"""An extraction: made from a run, checked, and saved."""

import json
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from opscope.engine.errors import InputError
from opscope.engine.model import Array, OpId
from opscope.inspector.debugger import Debugger
from opscope.inspector.inputs.extractions import FORMAT, MANIFEST
from opscope.inspector.running.places import find_op
from opscope.inspector.running.progress import Progress, no_progress
from opscope.inspector.text.c_source import c_identifier

from . import manifest
from .c_header import header_pieces
from .capture import Capture, capture
from .checks import LitertCheck, expect_self_contained, run_in_litert
from .encodings import hex_pieces, npy_pieces
from .folder import save_folder
from .vectors import Vectors

FORMATS = ("npy", "c", "hex")
_ENCODINGS = {"npy": npy_pieces, "hex": hex_pieces}


class GoldenVectors:
    """`tflite` is the extracted model's file. `vectors` are stored values, by name."""

    def __init__(self, capture: Capture, progress: Progress = no_progress) -> None:
        expect_self_contained(capture)
        self.tflite = capture.excerpt.serialize()
        self._capture, self._vectors = capture, Vectors(capture, progress)
        self.vectors: Mapping[str, Array] = {
            name: vector.values for name, vector in self._vectors.by_name.items()
        }
        self.notes = tuple(self._vectors.notes)

    @cached_property
    def verdict(self) -> LitertCheck:
        """Whether LiteRT, running the extracted model, gives the captured outputs."""
        return run_in_litert(self._capture)

    def save(
        self,
        folder: str | os.PathLike[str],
        formats: Collection[str] = ("npy",),
        *,
        name: str | None = None,
        progress: Progress = no_progress,
    ) -> dict[str, Any]:
        """Returns the manifest. `name` begins each C identifier; by default it is the model's."""
        formats = {formats} if isinstance(formats, str) else set(formats)
        if unknown := formats - set(FORMATS):
            raise InputError(f"'{min(unknown)}' is not a format; use {', '.join(FORMATS)}.")
        source = self._capture.source
        files: dict[str, Callable[[], Iterable[bytes]]] = {"model.tflite": lambda: [self.tflite]}
        for suffix in sorted(formats & _ENCODINGS.keys()):
            for vector in self._vectors.by_name.values():
                files[f"{vector.name}.{suffix}"] = partial(_ENCODINGS[suffix], vector)
        if "c" in formats:
            files["vectors.h"] = partial(self._header, c_identifier(name or Path(source.name).stem))
        files[MANIFEST] = lambda: [f"{json.dumps(described, indent=1)}\n".encode()]
        described = manifest.describe(self._capture, self._vectors, self.verdict, list(files))
        save_folder(Path(folder), files, source.source.path if source.source else None, progress)
        return described

    def _header(self, prefix: str) -> Iterator[bytes]:
        capture = self._capture
        preamble = (
            f"{FORMAT}, version {manifest.VERSION}",
            f"From {capture.title} in {capture.source.name}, on the sample '{capture.sample}'.",
            f"Arithmetic: {capture.runtime.arithmetic}. Arrays are flat, the last axis fastest.",
            self.verdict.message,
            *self.notes,
        )
        return map(str.encode, header_pieces(prefix, preamble, self.tflite, self._vectors))


def extract(
    debugger: Debugger,
    first: OpId | int,
    last: OpId | int | None = None,
    *,
    call: int | None = None,
) -> GoldenVectors:
    """One op, or those from `first` to `last`, on the debugger's sample. It runs on as needed.

    `call` counts, from 0, the times that the ops run in a loop.
    """
    start = find_op(debugger.model, first, debugger.subgraph)
    end = start if last is None else find_op(debugger.model, last, start.id.subgraph)
    return GoldenVectors(capture(debugger, start, end, call))
