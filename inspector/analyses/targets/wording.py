"""A target's report as sentences and tables, for the terminal and the window."""

from collections.abc import Callable, Iterable
from typing import Any

from opscope.engine.remedy import Message, Remedy, remedies_of
from opscope.engine.words import capitalized, plural
from opscope.inspector.text.columns import Column, number_column
from opscope.inspector.text.units import format_bytes, format_count, format_nanoseconds

from .arena import Block
from .report import OpPlacement, Placed, TargetReport

_PLAN_MEMORY = Remedy("plan-memory", "Plan the memory", "--plan-memory -o OUT")
_WHOLE = "{:,}".format
_PLACES = {Placed.TARGET: "on the target", Placed.CPU: "on the CPU", Placed.REFUSED: "refused"}

# The rows are `OpPlacement`s.
OP_COLUMNS = (
    number_column("Op", lambda entry: entry.op.id, lambda id: id.number),
    Column("Name", lambda entry: entry.op.name),
    Column("Placed", lambda entry: entry.placed),
    number_column("Cycles", lambda entry: entry.cycles, _WHOLE, "Vela's estimate"),
    Column("Reason", lambda entry: entry.reason or None),
)
# The rows are `Crossing`s.
CROSSING_COLUMNS = (
    Column("Tensor", lambda crossing: crossing.tensor.label),
    Column("Type", lambda crossing: crossing.tensor.summary),
    number_column("From partition", lambda crossing: crossing.source),
    number_column("To partition", lambda crossing: crossing.destination),
    number_column("Bytes", lambda crossing: crossing.nbytes, _WHOLE),
)
# The rows are the arena's `Block`s.
BLOCK_COLUMNS = (
    number_column("Offset", lambda block: block.offset, _WHOLE),
    number_column("Bytes", lambda block: block.size, _WHOLE),
    number_column("From op", lambda block: block.first),
    number_column("To op", lambda block: block.last),
    Column("Tensor", lambda block: block.tensor.label),
)


def _format_seconds(seconds: float) -> str:
    return format_nanoseconds(seconds * 1e9)


def _figure(title: str, of: Callable[[TargetReport], Any], text: Callable[[Any], str]) -> Column:
    return number_column(
        title, lambda row: of(row[1]) if isinstance(row[1], TargetReport) else None, text
    )


def _verdict(result: object) -> str:
    if not isinstance(result, TargetReport):
        return "not checked"
    return "yes" if result.runs else "no"


def _time(report: TargetReport) -> str | None:
    basis = "estimated, NPU only" if report.cycles else "on this machine"
    return f"{_format_seconds(report.seconds)} {basis}" if report.seconds else None


# The rows are the items of `check_targets`.
SIDE_BY_SIDE_COLUMNS = (
    Column("Target", lambda row: row[0]),
    Column("Runs", lambda row: _verdict(row[1])),
    _figure("On target", lambda report: len(report.placed(Placed.TARGET)), _WHOLE),
    _figure("On CPU", lambda report: len(report.placed(Placed.CPU)), _WHOLE),
    _figure("Refused", lambda report: len(report.placed(Placed.REFUSED)), _WHOLE),
    _figure("RAM", lambda report: report.ram_bytes, format_bytes),
    _figure("Flash", lambda report: report.flash_bytes, format_bytes),
    _figure("Time", _time, str),
)


def headline(report: TargetReport) -> str:
    name, target = report.model.name, report.target
    if report.model.is_edited:  # The verdict is not about the file of that name.
        name = f"{name} (edited)"
    if report.problem:
        sentences = f"{name} does not run on {target}. {report.problem}"
        return Message(sentences, *remedies_of(report.problem))
    counts = ((len(report.placed(where)), words) for where, words in _PLACES.items())
    split = ", ".join(f"{plural(count, 'op')} {words}" for count, words in counts if count)
    if report.runs and report.ops and not report.placed(Placed.TARGET):
        return f"{name} runs, but {target} takes none of it: {split}."
    return f"{name} {'runs' if report.runs else 'does not run'} on {target}: {split or 'no ops'}."


def brief(report: TargetReport) -> list[str]:
    """Up to three short lines."""
    on_cpu, refused = (len(report.placed(where)) for where in (Placed.CPU, Placed.REFUSED))
    if report.problem and on_cpu:  # A tool that gives up places no op there.
        return ["Does not run", "Its CPU lacks a kernel"]
    if not report.runs:
        return ["Does not run", report.problem or f"It refuses {plural(refused, 'op')}"]
    count = plural(len(report.ops), "op")
    verdict = f"Runs; {on_cpu:,} of {count} on the CPU" if on_cpu else "Runs every op"
    sizes = (("RAM", report.ram_bytes), ("flash", report.flash_bytes))
    memory = ", ".join(f"{name} {format_bytes(size)}" for name, size in sizes if size)
    basis = "Measured on this machine" if report.arena else _time(report)
    return list(filter(None, (verdict, capitalized(memory), basis)))


def worst_first(entries: Iterable[OpPlacement]) -> list[OpPlacement]:
    """Refused ops, then those on the CPU, then those with a warning, then the rest."""
    return sorted(entries, key=lambda e: (-list(Placed).index(e.placed), not e.reason))


def block_sentence(block: Block) -> str:
    return (
        f"{block.size:,} bytes at {block.offset:,}, from op {block.first} to {block.last}: "
        f"{block.tensor.label}"
    )


def figures(report: TargetReport) -> list[str]:
    lines = []
    if arena := report.arena:
        lines.append(
            f"Arena: {arena.total:,} bytes, of which {arena.head:,} are the head (tensors and "
            f"scratch) and {arena.tail:,} the tail (the runtime's records)."
        )
        if arena.smallest > arena.total:
            lines.append(f"It needs {arena.smallest:,} bytes to start, while it plans its memory.")
        if spare := arena.spare:
            lines.append(Message(f"A memory plan may save {spare:,} bytes.", _PLAN_MEMORY))
    elif report.ram_bytes:
        lines.append(f"RAM: {report.ram_bytes:,} bytes.")
    if report.flash_bytes:
        lines.append(f"Flash: {report.flash_bytes:,} bytes.")
    if time := _time(report):
        cycles = f", {format_count(report.cycles)} cycles" if report.cycles else ""
        lines.append(f"Time: {time}{cycles}.")
    if report.crossings and report.places_every_op:
        parts = sum(part.placed == Placed.TARGET for part in report.partitions)
        size = format_bytes(sum(crossing.nbytes for crossing in report.crossings))
        lines.append(
            f"The target runs {plural(parts, 'partition')}, and {size} cross to or from the CPU."
        )
    return lines
