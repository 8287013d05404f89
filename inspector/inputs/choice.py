"""What the user chose to feed a model, as plain data that can be remembered."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from opscope.engine.errors import InputError, ModelError
from opscope.engine.format.metadata import output_labels
from opscope.engine.model import Model
from opscope.engine.remedy import Message
from opscope.engine.words import plural
from opscope.inspector.text.remedies import (
    CHOOSE_LABELS,
)

from .dataset import Dataset
from .feeder import Feeder
from .labels import aligned, read_labels
from .output_reading import GUESSED, Decoding
from .preprocessing import NO_PREPROCESSING, Preprocessing
from .readers.base import Assignment, SampleSource
from .roles import class_output
from .samples import sample_name
from .sources import open_source
from .truth import Truth, number_classes, read_truth

_VERSION = 1


@dataclass(frozen=True)
class InputChoice:
    """`files` fix some inputs, by name or in order; `data` feeds the rest, sample by sample.

    `zeros` names inputs that are all zeros. `feedback` pairs inputs with the outputs of the
    previous sample that they take; they begin as zeros, or as their file.
    """

    files: tuple[tuple[str | None, Path], ...] = ()
    data: Path | None = None
    preprocessing: Preprocessing = NO_PREPROCESSING
    labels: Path | None = None
    truth: Path | None = None
    seed: int = 0
    zeros: tuple[str, ...] = ()
    feedback: tuple[tuple[str, str], ...] = ()
    sentences: tuple[str, ...] = ()  # samples for a text encoder, in place of `data`
    decoding: Decoding = GUESSED

    def __post_init__(self) -> None:
        if isinstance(self.sentences, str):
            object.__setattr__(self, "sentences", (self.sentences,))

    @property
    def has_samples(self) -> bool:
        """Whether anything was given, so that not every input is random."""
        return bool(self.files or self.data or self.sentences)

    @property
    def paths(self) -> list[Path]:
        """Every file and folder that is read."""
        given = (self.data, self.labels, self.truth, *(path for _, path in self.files))
        helpers = self.preprocessing.front_end, self.preprocessing.tokenizer, self.decoding.file
        return [Path(p) for p in (*given, *helpers) if p and not callable(p)]

    def open(self, model: Model, subgraph: int = 0) -> Dataset:
        """Without `data`, a dataset of one sample, or of the windows of one recording."""
        feeder = Feeder(model, subgraph, self.preprocessing, self.seed, self.zeros, self.feedback)
        fixed = feeder.assign((name, Path(path)) for name, path in self.files)
        source = self._source(feeder, fixed)
        truth = self._truth(model, subgraph, source)
        return Dataset(
            tuple(source.names),
            tuple(truth.labels),
            lambda index: feeder.feed(fixed | source.load(index)),
            truth.class_names,
            (*source.notes, *truth.notes),
            self.preprocessing,
            source.is_stream or bool(self.feedback),
            self.decoding,
            source.axis_labels,
        )

    def _source(self, feeder: Feeder, fixed: Assignment) -> SampleSource:
        if self.sentences and self.data is not None:
            raise InputError("Give either sentences or a dataset, not both.")
        if self.sentences:
            return feeder.sentence_reader.sentences(self.sentences, feeder.free(fixed))
        if self.data is not None:
            if fixed and not self.preprocessing.front_end:  # one error, not one for each sample
                feeder.feed(fixed)
            strays = [path for path in self.paths if path != Path(self.data)]
            return open_source(Path(self.data), feeder, feeder.free_for_samples(fixed), strays)
        for id, path in fixed.items():
            if isinstance(path, Path) and (reader := feeder.reader(path)).is_recording:
                return reader.samples(path, [feeder.model.tensor(id)])
        return SampleSource([sample_name(Path(path) for _, path in self.files)], lambda _: {})

    def stated_labels(self, model: Model, subgraph: int) -> tuple[str, ...]:
        labels: tuple[str, ...] = ()
        if self.labels:
            labels = read_labels(self.labels)
        else:
            with suppress(ModelError):  # damaged metadata costs the names, not the run
                labels = output_labels(model, subgraph)
        output = class_output(model, subgraph, assume=True)
        return aligned(labels, output.size) if output and labels else labels

    def _truth(self, model: Model, subgraph: int, source: SampleSource) -> Truth:
        output = class_output(model, subgraph, assume=True)
        count = output.size if output else None
        known, notes = self.stated_labels(model, subgraph) or source.class_names, []
        if count and known and len(known) != count:
            if self.labels:
                notes.append(
                    f"{Path(self.labels).name} has {len(known)} labels, but the model has "
                    f"{count} classes, so they are not used."
                )
            known = ()
        readings: Sequence[Sequence[str]] = source.classes or [[""] * len(source.names)]
        if self.truth:
            readings = [read_truth(Path(self.truth), source.names)]
            if missing := list(readings[0]).count(""):
                notes.append(
                    f"{Path(self.truth).name} has no class for {plural(missing, 'sample')}."
                )
        truths = (number_classes(reading, known, count) for reading in readings)
        best = min(truths, key=lambda truth: list(truth.labels).count(None))
        if self.truth and set(best.labels) == {None}:
            raise InputError(
                Message(
                    f"Cannot match the classes in {Path(self.truth).name} to the model's; "
                    "use class numbers, or name the classes in a labels file.",
                    CHOOSE_LABELS,
                )
            )
        return replace(best, notes=(*notes, *best.notes))

    def to_json(self) -> dict[str, Any]:
        """Plain data for `json.dumps`. Paths are absolute, so that it holds in any folder."""
        return {
            "version": _VERSION,
            "files": [[name, _absolute(path)] for name, path in self.files],
            "data": _absolute(self.data),
            "preprocessing": self.preprocessing.to_json(),
            "labels": _absolute(self.labels),
            "truth": _absolute(self.truth),
            "seed": self.seed,
            "sentences": list(self.sentences),
            "zeros": list(self.zeros),
            "feedback": list(map(list, self.feedback)),
            "decoding": self.decoding.to_json(),
        }

    @classmethod
    def from_json(cls, stored: Any) -> "InputChoice":
        try:
            if stored["version"] > _VERSION:
                raise InputError("These inputs were saved by a newer version of opscope.")
            decoding = Decoding.from_json(stored["decoding"]) if "decoding" in stored else GUESSED
            return cls(
                files=tuple((name and str(name), Path(path)) for name, path in stored["files"]),
                data=_path(stored["data"]),
                preprocessing=Preprocessing(**stored["preprocessing"]),
                labels=_path(stored["labels"]),
                truth=_path(stored["truth"]),
                seed=int(stored["seed"]),
                zeros=tuple(map(str, stored.get("zeros", ()))),
                feedback=tuple((str(to), str(source)) for to, source in stored.get("feedback", ())),
                sentences=tuple(map(str, stored.get("sentences", ()))),
                decoding=decoding,
            )
        except (LookupError, TypeError, ValueError, OverflowError) as error:
            raise InputError("The saved choice of inputs is damaged.") from error


def _path(stored: str | None) -> Path | None:
    return None if stored is None else Path(stored)


def _absolute(path: Path | None) -> str | None:
    return None if path is None else str(Path(path).absolute())
