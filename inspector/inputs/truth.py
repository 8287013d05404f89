"""Which class each sample belongs to, from folder names, a column or a file."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from opscope.engine.errors import InputError
from opscope.engine.remedy import Message
from opscope.inspector.text.remedies import CHOOSE_LABELS

from .arrays import StoredArray, classes_in, open_archive
from .labels import aligned
from .literals import read_literal
from .readers.archives import label_keys
from .tables import LABEL_HEADINGS, TextRow, class_number, folded, normalized_heading, read_rows

_WRITTEN_AS_FLOAT = re.compile(r"\d{1,6}\.\d+([eE]\+?0?\d)?|\d[eE]\+0?\d")


@dataclass(frozen=True)
class Truth:
    labels: Sequence[int | None]  # one for each sample
    class_names: tuple[str, ...] = ()  # by index
    notes: tuple[str, ...] = ()


def number_classes(given: Sequence[str], known: Sequence[str], count: int | None) -> Truth:
    """Give each sample's class, a name or a number, its index among the model's `count` outputs.

    Names are looked up in `known`; failing that, a full set of them goes in sorted order.
    """
    if count and not known and len(set(given) - {""}) > count:
        given = _spelled_alike(given)
    names = sorted(set(given) - {""})
    lookup = _lookup(known)
    indices = {name: lookup[key] for name in names if (key := normalized_heading(name)) in lookup}
    exact = set(names)  # Some models tell A from a.
    indices |= {name: at for at, name in reversed(list(enumerate(known))) if name in exact}
    ordered = aligned(names, count) if count else tuple(names)
    is_full_set = len(ordered) == count if count else len(names) > 1
    class_names, notes = tuple(known), []
    numbers = {name: number for name in names if (number := class_number(name)) is not None}
    if len(indices) < len(names):
        if 2 * len(numbers) > len(names):
            indices = numbers
            if count and sorted(numbers.values()) == list(range(1, count + 1)):
                indices = {name: number - 1 for name, number in numbers.items()}
                notes.append(f"The classes run from 1 to {count}, so class 1 is output 0.")
        elif is_full_set and all(ordered[at : at + 1] == (n,) for n, at in indices.items()):
            indices = {name: index for index, name in enumerate(ordered)}
            class_names = class_names or ordered
    indices = {name: index for name, index in indices.items() if not count or index < count}
    if count and (lost := [name for name in names if name not in indices]) and len(names) > 1:
        listed = ", ".join(f"'{name}'" for name in lost[:3]) + (", …" if lost[3:] else "")
        notes.append(
            Message(
                f"Cannot tell which of the model's {count} classes is meant by {listed}, so those "
                "samples have no label; name the classes in a labels file.",
                CHOOSE_LABELS,
            )
        )
    return Truth([indices.get(name) for name in given], class_names, tuple(notes))


def _spelled_alike(given: Sequence[str]) -> Sequence[str]:
    """With one spelling for each class, unless the choice would change their sorted order."""
    spelling = {normalized_heading(name): name for name in sorted(set(given))}
    if sorted(spelling.values()) != [spelling[key] for key in sorted(spelling)]:
        return given
    return [spelling[normalized_heading(name)] for name in given]


def _lookup(known: Sequence[str]) -> dict[str, int]:
    """Whole labels come before their synonyms, as in `tench, Tinca tinca`."""
    lookup: dict[str, int] = {}
    for index, label in enumerate(known):
        lookup.setdefault(normalized_heading(label), index)
    for index, label in enumerate(known):
        synset = re.match(r"(n\d{8})\s+(.*)", label)
        for synonym in (synset[1], *synset[2].split(",")) if synset else label.split(","):
            lookup.setdefault(normalized_heading(synonym), index)
    return lookup


def read_truth(path: Path, samples: Sequence[str]) -> list[str]:
    """Each sample's class as the file writes it; empty for a sample that it leaves out."""
    rows = _truth_rows(path)
    if not rows:
        raise InputError(f"{path.name} holds no labels.")
    width = max(len(row.cells) for row in rows)
    if width == 1:
        return _in_order(path, [row.cells[0] for row in rows], len(samples))
    index = _SampleIndex(samples)
    found = [[index.find(row.cell(column)) for row in rows] for column in range(width)]
    headings = (at for row in rows[:4] for at, c in enumerate(row.cells) if _heads_labels(c))
    label_column = next(headings, None)
    columns = [column for column in range(width) if column != label_column]
    name_column = max(columns, key=lambda column: len(set(found[column]) - {None}))
    if label_column is None:
        label_column = max(column for column in columns if column != name_column)
    if set(found[name_column]) == {None}:
        raise InputError(f"No row of {path.name} names a sample, such as {samples[0]}.")
    numbers = [row.cell(name_column) for row in rows if row.cell(name_column).isdecimal()]
    if numbers == [str(n + 1) for n in range(len(samples))] and index.is_positional:
        found[name_column] = [index.find(row.cell(name_column), base=1) for row in rows]
    classes = [""] * len(samples)
    for row, sample in zip(rows, found[name_column], strict=True):
        if sample is not None:
            label = row.cell(label_column)
            if classes[sample] not in ("", label):
                raise InputError(
                    f"Line {row.line} of {path.name} gives {samples[sample]} a second class."
                )
            classes[sample] = label
    return classes


def _truth_rows(path: Path) -> list[TextRow]:
    """An array, a list or a dict reads as the table that it stands for."""
    cells: Iterable[Iterable[object]]
    if path.suffix.lower() in (".npy", ".npz"):
        cells = zip(_stored_classes(path))
    elif (literal := read_literal(path)) is not None:
        cells = literal.items() if isinstance(literal, dict) else zip(literal)
    else:
        return [TextRow(line, list(map(_plain, row))) for line, row in read_rows(path)]
    return [TextRow(line, list(map(str, row))) for line, row in enumerate(cells, 1)]


def _plain(cell: str) -> str:
    """A whole number without the point or the exponent that np.savetxt gives it."""
    if _WRITTEN_AS_FLOAT.fullmatch(cell) and float(cell).is_integer():
        return str(int(float(cell)))
    return cell


def _stored_classes(path: Path) -> list[str]:
    arrays = open_archive(path) if path.suffix.lower() == ".npz" else {"": StoredArray(path)}
    keys = list(arrays) if len(arrays) == 1 else label_keys(arrays)
    if not keys:
        raise InputError(f"{path.name} has no array of classes, such as 'labels' or 'y_test'.")
    if (classes := classes_in(arrays[keys[0]].read())) is None:
        raise InputError(f"{path.name} holds fractions, NaN or infinity, which are no classes.")
    return classes


def _heads_labels(cell: str) -> bool:
    return normalized_heading(cell) in LABEL_HEADINGS


def _in_order(path: Path, cells: list[str], count: int) -> list[str]:
    header = next((at + 1 for at, cell in enumerate(cells[:4]) if _heads_labels(cell)), 0)
    if not header and len(cells) == count + 1 and cells[1].isdecimal() > cells[0].isdecimal():
        header = 1
    if len(cells) - header != count:
        raise InputError(
            f"{path.name} has {len(cells) - header} labels for {count} samples; "
            "give one a sample, or rows of a sample's name and its class."
        )
    return cells[header:]


class _SampleIndex:
    """Finds a sample by its path or the end of it, its stem, or its number in an array."""

    def __init__(self, samples: Sequence[str]) -> None:
        self._count = len(samples)
        self.is_positional = all(name.endswith("]") for name in samples)
        self._by_key: dict[str, int | None] = {}
        for position, name in enumerate(samples):
            for key in {*_tails(name), *_tails(name.removesuffix(PurePosixPath(name).suffix))}:
                self._by_key[key] = None if key in self._by_key else position

    def find(self, cell: str, base: int = 0) -> int | None:
        if self.is_positional and cell.isdecimal():
            return int(cell) - base if 0 <= int(cell) - base < self._count else None
        return next((self._by_key[key] for key in _tails(cell) if key in self._by_key), None)


def _tails(path: str) -> list[str]:
    parts = folded(path).replace("\\", "/").split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]
