"""A target's report, drawn on the graph."""

from opscope.inspector.graph.annotation import (
    Annotation,
    Badge,
    Categories,
    Category,
    EdgeLabel,
    Glyph,
    OpRegion,
    Scale,
    Tone,
)
from opscope.inspector.text.units import format_bytes, format_count

from .report import Placed, TargetReport

PLACEMENT, CYCLES = "Placement", "Estimated cycles"


def placement(report: TargetReport) -> Annotation:
    """Partitions are outlined only where the target shares the model with the CPU."""
    categories = {
        Placed.TARGET: Category(report.target, Tone.GOOD),
        Placed.CPU: Category("CPU", Tone.WARNING),
        Placed.REFUSED: Category("Refused", Tone.DANGER),
    }
    is_shared = report.placed(Placed.CPU) and report.places_every_op
    parts = [part for part in report.partitions if is_shared and part.placed == Placed.TARGET]
    largest = max((crossing.nbytes for crossing in report.crossings), default=0) or 1
    return Annotation(
        PLACEMENT,
        Categories({entry.op.id: categories[entry.placed] for entry in report.ops}),
        badges={
            entry.op.id: Badge(entry.reason, Glyph.CROSS, Tone.DANGER)
            if entry.placed == Placed.REFUSED
            else Badge(entry.reason)
            for entry in report.ops
            if entry.reason and entry.placed != Placed.CPU
        },
        regions=tuple(
            OpRegion({op.id for op in part.ops}, f"Partition {number}", Tone.GOOD)
            for number, part in enumerate(parts, 1)
        ),
        edges={
            crossing.tensor.id: EdgeLabel(format_bytes(crossing.nbytes), crossing.nbytes / largest)
            for crossing in report.crossings
        },
    )


def cycles(report: TargetReport) -> Annotation:
    counts = {entry.op.id: entry.cycles for entry in report.ops if entry.cycles is not None}
    return Annotation(CYCLES, Scale(counts, format_count))
