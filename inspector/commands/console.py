"""What commands print. Results go to stdout; notes, progress and errors to stderr."""

import json
import math
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from time import monotonic
from typing import Any

import click
import numpy as np

from opscope.engine.model import Model
from opscope.engine.remedy import Message, with_commands
from opscope.inspector.modules import with_modules
from opscope.inspector.running.progress import Progress, no_progress
from opscope.inspector.text.columns import Column

# Terminal escapes, line breaks, and marks that reverse the direction of text.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_ERASE_LINE = "\r\x1b[K"
_PIPE_WIDTH = 1000  # a file or a pipe gets each row on one line
_REDRAW_SECONDS = 0.1


def printable(text: object) -> str:
    return _CONTROLS.sub(
        lambda found: found[0].encode("unicode_escape").decode(), with_commands(text)
    )


def say(line: object = "") -> None:
    """One line of the result."""
    print(printable(line))


def tell(line: object) -> None:
    """One line about the work: a note, a warning or an error."""
    sys.stdout.flush()
    print(printable(line), file=sys.stderr)


def say_all(lines: Iterable[object]) -> None:
    for line in lines:
        say(line)


def tell_notes(notes: Iterable[object]) -> None:
    """Tells each note once in a command, however many samples or results repeat it."""
    told: set[object] = click.get_current_context().meta.setdefault("opscope.told", set())
    for note in notes:
        if note not in told:
            told.add(note)
            tell(note)


def print_json(data: object, model: Model | None = None) -> None:
    """One line of strict JSON. NaN and infinities, which JSON lacks, become null.

    With `model`, each entry that names one of its ops also names the op's module.
    """
    record = with_modules(data, model) if model else data
    print(json.dumps(_jsonable(record), allow_nan=False), flush=True)


def _jsonable(data: Any) -> Any:
    if isinstance(data, np.ndarray | np.generic):
        data = data.tolist()
    if isinstance(data, float):
        return data if math.isfinite(data) else None
    if isinstance(data, complex):
        return _jsonable([data.real, data.imag])
    if isinstance(data, Message):
        return with_commands(data)
    if isinstance(data, bytes):
        return data.decode(errors="replace")
    if isinstance(data, os.PathLike):
        return os.fspath(data)
    if isinstance(data, Mapping):
        return {key: _jsonable(value) for key, value in data.items()}
    return list(map(_jsonable, data)) if isinstance(data, list | tuple) else data


def print_table(columns: Sequence[Column], rows: Iterable[Any], title: str = "") -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for column in columns:
        heading = Text(printable(column.title))
        table.add_column(heading, justify="right" if column.numeric else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(column.cell(row))) for column in columns))
    console = Console(width=None if sys.stdout.isatty() else _PIPE_WIDTH)
    if title:
        console.print(Text(f"\n{printable(title)}", style="bold"))
    console.print(table)


@contextmanager
def progress_bar(description: str, *, shown: bool = True) -> Iterator[Progress]:
    """A callback for an analysis. It draws only when stderr is a terminal."""
    if not (shown and sys.stderr.isatty()):
        yield no_progress
        return
    from rich import progress
    from rich.console import Console

    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        auto_refresh=False,  # Its thread would keep the sample loop from forking workers.
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task(printable(description), total=None)
        drawn = 0.0

        def report(done: int, total: int) -> None:
            nonlocal drawn
            if monotonic() - drawn > _REDRAW_SECONDS:
                drawn = monotonic()
                bar.update(task, completed=done, total=total or None, refresh=True)

        yield report


@contextmanager
def status_line(text: str) -> Iterator[None]:
    """Shows the text in place of any progress bar, and then erases it. Only on a terminal."""
    terminal = sys.__stderr__  # A progress bar replaces `sys.stderr` while it is shown.
    if not (terminal and terminal.isatty()):
        yield
        return
    print(f"{_ERASE_LINE}{printable(text)}", end="", file=terminal, flush=True)
    try:
        yield
    finally:
        print(_ERASE_LINE, end="", file=terminal, flush=True)
