"""Tables of text as people save them: any common separator, a title, a header, empty rows."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from opscope.engine.errors import InputError
from opscope.engine.model import Array

from .arrays import reading

_CLASS_NUMBER = re.compile(r"(\d{1,6})(\.0*)?")
LABEL_HEADINGS = frozenset({
    "label", "labels", "class", "classes", "class id", "class index", "class name", "category",
    "target", "truth", "ground truth",
})  # fmt: skip
INDEX_HEADINGS = frozenset({"index", "idx", "id"})
_FIRST_INDEX_HEADINGS = INDEX_HEADINGS | {"", "row", "sample", "unnamed: 0"}
_TIME_HEADING = re.compile(r"(time|timestamp|t)\b")
_TOTALS = frozenset({"total", "totals", "grand total", "sum"})
_AVERAGES = frozenset({"average", "mean"})  # These are also common names of classes.
_COLUMN_SURVEY = 200  # rows that decide which columns hold numbers


class TextRow(NamedTuple):
    line: int
    cells: list[str]

    def cell(self, column: int) -> str:
        """Empty where the row is too short."""
        return self.cells[column] if column < len(self.cells) else ""


def class_number(value: object) -> int | None:
    """The number in text such as `7` or `7.0`."""
    match = _CLASS_NUMBER.fullmatch(str(value))
    return int(match[1]) if match else None


def normalized_heading(name: str) -> str:
    """A name without the differences that people do not mean: case, underscores and spacing."""
    return " ".join(folded(name).replace("_", " ").split())


def folded(text: str) -> str:
    """Without case, and with one spelling of an accent: macOS stores file names with the other."""
    return unicodedata.normalize("NFKC", text).casefold()


def read_lines(path: Path) -> list[str]:
    with reading(path):
        return path.read_text("utf-8-sig").split("\n")


def content_lines(path: Path) -> list[str]:
    """Comments, Excel's hint of the separator and Markdown's fences become empty lines."""
    marks = ("# ", "sep=", "```")
    return ["" if line.lstrip().startswith(marks) else line for line in read_lines(path)]


def read_rows(path: Path) -> list[TextRow]:
    """The rows that hold something, without comments and trailing empty cells."""
    lines = [(number, line) for number, line in enumerate(content_lines(path), 1) if line.strip()]
    last = [line for _, line in lines[-_COLUMN_SURVEY:]]
    separator = next((s for s in "\t;|," if 2 * sum(s in line for line in last) > len(last)), None)
    if separator is None:  # one column, which may hold spaces unless it is a run of numbers
        spaced = bool(last) and all(_is_number(word) for word in last[-1].split())
        separator = " " if spaced and "," not in "".join(last[-2:]) else ","
    rows = []
    for number, line in lines:
        # The reader takes the second line only if the first ends inside a quoted cell.
        reader = csv.reader([line.strip(" "), ""], delimiter=separator, skipinitialspace=True)
        try:
            cells = next(reader)
        except csv.Error as error:
            raise InputError(f"Cannot read line {number} of {path.name}: {error}.") from error
        if reader.line_num > 1:
            raise InputError(
                f"Line {number} of {path.name} ends inside a quote; keep each row on one line."
            )
        cells = [cell.strip() for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            rows.append(TextRow(number, cells))
    return rows


def _is_number(cell: str) -> bool:
    try:
        float(_as_python(cell))
    except ValueError:
        return False
    return "_" not in cell


def _as_python(cell: str) -> str:
    return cell.replace(",", ".").replace("−", "-")


class NumberTable:
    """The numbers of a table, apart from its header and its columns of labels, indices or times.

    `size` is how many values the reader wants, which settles whether a column of indices is data.
    """

    def __init__(self, path: Path, size: int) -> None:
        self._name = path.name
        rows = read_rows(path)
        numeric = [row for row in rows if any(map(_is_number, row.cells))]
        if not numeric:
            raise InputError(f"{path.name} holds no numbers.")
        widths = Counter(len(row.cells) for row in numeric)
        self._width = max(widths, key=lambda width: (widths[width], width))
        survey = [row for row in numeric if len(row.cells) == self._width][-_COLUMN_SURVEY:]
        self.columns = [
            column
            for column in range(self._width)
            if 2 * sum(_is_number(row.cells[column]) for row in survey) >= len(survey)
        ]
        if not self.columns:
            raise InputError(f"{path.name} has no column of numbers.")
        start = next((at for at in range(len(rows)) if self._starts_data(rows, at)), 0)
        self.rows = rows[start:]
        headings = self._headings(rows[:start])
        self._label_column = self._find_labels(headings)
        self.columns = [column for column in self.columns if column != self._label_column]
        while len(self.rows) > 1 and self._ends_with_totals():
            self.rows.pop()
        counters = [column for column in self.columns if self._counts_rows(column, headings, size)]
        if counters:
            self.columns.remove(counters[0])
        surveyed = (row.cells[column] for row in survey for column in self.columns)
        self._has_points = any("." in cell and _is_number(cell) for cell in surveyed)

    @property
    def labels(self) -> list[str] | None:
        if (column := self._label_column) is None:
            return None
        return [row.cell(column) for row in self.rows]

    def numbers(self, rows: Sequence[TextRow], ragged: bool = False) -> Array:
        """The rows' values, flat: int64 if each is written as a whole number, else float64."""
        cells: list[str] = []
        for line, row in rows:
            if len(row) == self._width:
                row = [row[column] for column in self.columns]
            elif not (ragged and len(self.columns) == self._width):
                raise InputError(
                    f"Line {line} of {self._name} has {len(row)} cells, not {self._width}."
                )
            for cell in row:
                # Beside decimal points, a comma might group thousands.
                if not _is_number(cell) or (self._has_points and "," in cell):
                    raise InputError(
                        f"Line {line} of {self._name} has '{cell}' where a plain number should be."
                    )
            cells += map(_as_python, row)
        try:
            return np.array([int(cell) for cell in cells], np.int64)
        except (ValueError, OverflowError):
            return np.array([float(cell) for cell in cells])

    def _starts_data(self, rows: list[TextRow], at: int) -> bool:
        cells = rows[at].cells
        if len(cells) != self._width:
            return all(map(_is_number, cells))
        if at + 1 < len(rows) and self._width > 1:  # pandas heads columns with their numbers
            counted = [str(number) for number in range(self._width)]
            has_fractions = any("." in cell for cell in rows[at + 1].cells)
            if cells == ["", *counted[:-1]] or (cells == counted and has_fractions):
                return False
        return 2 * sum(_is_number(cells[column]) for column in self.columns) >= len(self.columns)

    def _headings(self, above: list[TextRow]) -> list[str]:
        """The nearest row above the data, or the one above a row of units if that names labels."""
        fitting = [
            list(map(normalized_heading, r.cells))
            for r in above[:-3:-1]
            if len(r.cells) == self._width
        ]
        named = [row for row in fitting if not LABEL_HEADINGS.isdisjoint(row)]
        return next(iter(named or fitting), [])

    def _find_labels(self, headings: list[str]) -> int | None:
        if headings:
            named = [column for column, name in enumerate(headings) if name in LABEL_HEADINGS]
            if named:
                return named[0]
        return None if self._width - 1 in self.columns else self._width - 1

    def _ends_with_totals(self) -> bool:
        """Whether the last row has a word such as `Total`, which is no value of its column."""
        for column, cell in enumerate(self.rows[-1].cells):
            words = _TOTALS if column == self._label_column else _TOTALS | _AVERAGES
            if normalized_heading(cell.rstrip(":")) in words:
                return all(row.cell(column) != cell for row in self.rows[:-1])
        return False

    def _counts_rows(self, column: int, headings: list[str], size: int) -> bool:
        """Whether it holds indices or times. Only the first column may do so without a heading."""
        is_first, count = column == self.columns[0], len(self.columns)
        heading = headings[column] if headings else None
        if heading in (_FIRST_INDEX_HEADINGS if is_first else INDEX_HEADINGS):
            return count not in (1, size)
        if size % count == 0 or size % (count - 1):
            return False
        if heading and _TIME_HEADING.match(heading):
            return True
        found = [row.cell(column) for row in self.rows] if is_first else []
        return len(found) > 1 and any(
            found == [str(number) for number in range(base, base + len(found))] for base in (0, 1)
        )
