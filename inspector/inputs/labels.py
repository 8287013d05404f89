"""Class labels: reading them, fitting them to a model, and ranking an output by them."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from opscope.engine.errors import InputError
from opscope.engine.model import Array

from .arrays import StoredArray, as_text
from .literals import labels_in, read_literal
from .roles import is_class_vector
from .tables import (
    INDEX_HEADINGS,
    LABEL_HEADINGS,
    class_number,
    content_lines,
    normalized_heading,
    read_rows,
)

_INDEXED = re.compile(r'"?(\d{1,6})"?(?:\s*[,;:|\t]\s*|[.)]?\s+)(\S.*)')
_HEADINGS = LABEL_HEADINGS | {"name", "names", "class names"}
_NAME_HEADINGS = ("display name", "class name", "name", "label", "class", "category")
_NUMBER_HEADINGS = ("index", "id", "idx", "class id", "class index", "label", "class", "")
_MOST_HEADER_LINES = 3
_IMAGENET_WITH_BACKGROUND = 1001


class ClassScore(NamedTuple):
    index: int  # type: ignore[assignment]  # hides tuple.index
    label: str  # empty when it is not known
    score: float


def read_labels(path: str | os.PathLike[str]) -> tuple[str, ...]:
    """From lines, a table, JSON or a Python literal. A skipped index has an empty label."""
    path = Path(path)
    if path.suffix.lower() == ".npy":
        return tuple(as_text(StoredArray(path).read()))
    if (literal := read_literal(path)) is not None:
        return labels_in(literal, path)
    lines = [line.strip().rstrip(",;\t ") for line in content_lines(path)]
    lines = list(filter(None, lines))
    is_table = path.suffix.lower() in (".csv", ".tsv")
    if indexed := (_by_headings(path) if is_table else None) or _indexed(lines):
        return tuple(indexed.get(index, "") for index in range(max(indexed) + 1))
    labels = list(map(_unquoted, lines))
    for at, label in enumerate(labels[:_MOST_HEADER_LINES]):
        # Further down than the first line it may be a class, unless the table is a spreadsheet's.
        if normalized_heading(label) in _HEADINGS and (at == 0 or is_table):
            labels = labels[at + 1 :]
            break
    if not labels:
        raise InputError(f"{path.name} holds no labels.")
    return tuple(labels)


def _by_headings(path: Path) -> dict[int, str] | None:
    """A table whose header tells the column of names from the column of indices."""
    rows = [row.cells for row in read_rows(path)]
    for at, header in enumerate(rows[:_MOST_HEADER_LINES]):
        headings, body = list(map(normalized_heading, header)), rows[at + 1 :]
        has_only_indices = all(len(row) == 1 and row[0].isdigit() for row in body)
        if has_only_indices and (body or at == 0) and headings[0] in INDEX_HEADINGS:
            raise InputError(f"{path.name} has the indices of classes, but no names.")
        names = next((name for name in _NAME_HEADINGS if name in headings), None)
        numbers = next((n for n in _NUMBER_HEADINGS if n in headings and n != names), None)
        if names is None or numbers is None or any(len(row) > len(header) for row in body):
            continue
        records = [dict(zip(headings, row, strict=False)) for row in body]
        pairs = ((class_number(record.get(numbers)), record.get(names, "")) for record in records)
        labels = {index: name for index, name in pairs if index is not None}
        if len(labels) == len(body) and any(labels.values()):
            return labels
    return None


def _indexed(lines: list[str]) -> dict[int, str] | None:
    matches = [_INDEXED.fullmatch(line) for line in lines]
    header = max((at + 1 for at, match in enumerate(matches) if not match), default=0)
    labels = {int(match[1]): _unquoted(match[2]) for match in matches[header:] if match}
    if header > _MOST_HEADER_LINES or len(labels) != len(lines) - header or len(labels) < 2:
        return None
    # "1 dollar", "5 dollars", "20 dollars" are names.
    return labels if min(labels) <= 1 and max(labels) < 2 * len(labels) else None


def _unquoted(text: str) -> str:
    is_quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "\"'"
    return text[1:-1].replace('""', '"').strip() if is_quoted else text


def aligned(labels: Sequence[str], count: int) -> tuple[str, ...]:
    """Labels for `count` classes, minding a background class and indices that start at 1."""
    if len(labels) + 1 == count == _IMAGENET_WITH_BACKGROUND:
        return ("background", *labels)
    if len(labels) == count + 1 and normalized_heading(labels[0]) in ("", "background", "dummy"):
        return tuple(labels[1:])
    return tuple(labels)


def top_classes(real: Array, labels: Sequence[str], count: int = 5) -> tuple[ClassScore, ...]:
    """Best first, NaN last. Empty when `real` is not a vector of scores."""
    if not is_class_vector(real.shape) or real.dtype.kind in "SUcb":
        return ()
    scores = real.reshape(-1).astype(np.float64)
    names = aligned(labels, scores.size)
    return tuple(
        ClassScore(index, names[index] if len(names) == scores.size else "", float(scores[index]))
        for index in np.argsort(-scores, kind="stable")[:count].tolist()
    )


def predicted_class(real: Array) -> int | None:
    """The best class of a vector of scores. None if it is no such vector, or holds NaN."""
    best = top_classes(real, (), 1)
    return best[0].index if best and not np.isnan(real.astype(np.float64)).any() else None
