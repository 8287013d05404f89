"""What a finding is, and how findings are merged, counted and marked."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Literal, TypeAlias

from opscope.engine.model import Model, Op, OpId, Tensor, TensorId
from opscope.engine.words import plural

Kind: TypeAlias = str  # a stable name for scripts, listed in analyses/findings/registry.py
Severity: TypeAlias = Literal["error", "warning"]
_LONG_NAME = re.compile(r"(ensor \d+ ')([^']{24})[^']{12,}([^']{24})'")


@dataclass(frozen=True)
class Finding:
    kind: Kind
    severity: Severity
    title: str  # a few words
    problem: str  # sentences
    advice: str  # A `Message` gives the finding remedies.
    place: str  # "op 4 (CONV_2D)"
    op: OpId | None = None
    tensor: TensorId | None = None
    event: int | None = None  # where a run showed it; -1 is its input
    also: tuple[OpId, ...] = ()  # more ops with the same fault

    @property
    def key(self) -> tuple[Kind, OpId | TensorId | None]:
        """The same for one fault, whichever sample or iteration shows it."""
        return self.kind, self.target

    @property
    def target(self) -> OpId | TensorId | None:
        return self.tensor or self.op

    @property
    def stops_the_run(self) -> bool:
        return self.op is not None and self.kind in ("broken", "cannot-run")

    @property
    def where(self) -> str:
        return self.place + (f" and {len(self.also):,} more" if self.also else "")


def at_op(op: Op, kind: Kind, severity: Severity, title: str, problem: str, advice: str) -> Finding:
    return Finding(kind, severity, title, _shortened(problem), advice, op.label, op.id)


def at_tensor(
    model: Model,
    tensor: Tensor,
    kind: Kind,
    severity: Severity,
    title: str,
    problem: str,
    advice: str,
) -> Finding:
    """Its op is the one that writes the tensor, or else the first to read it."""
    graph = model.subgraphs[tensor.id.subgraph]
    op = graph.producers.get(tensor.id) or next(iter(graph.readers.get(tensor.id, ())), None)
    place = tensor.label + (f" of subgraph {graph.index}" if graph.index else "")
    if op and tensor.id in graph.producers:
        place = op.label
    problem, place = _shortened(problem), _shortened(place)
    return Finding(kind, severity, title, problem, advice, place, op.id if op else None, tensor.id)


def _shortened(text: str) -> str:
    """Converters join the names of all the ops that they fused, into hundreds of letters."""
    return _LONG_NAME.sub(r"\1\2…\3'", text)


def merged(
    findings: Iterable[Finding], key: Callable[[Finding], Hashable] = attrgetter("title")
) -> Iterator[Finding]:
    """Of those with one key, the first stands for them all."""
    groups: dict[Hashable, list[Finding]] = {}
    for finding in findings:
        groups.setdefault(key(finding), []).append(finding)
    for first, *rest in groups.values():
        others = dict.fromkeys(finding.op for finding in rest if finding.op != first.op)
        yield replace(first, also=tuple(op for op in others if op))


def tally(findings: Iterable[Finding]) -> str:
    """`1 error, 2 warnings`, or `none`."""
    counts = Counter(finding.severity for finding in findings)
    return ", ".join(plural(n, word) for word, n in sorted(counts.items())) or "none"


def marks_of(findings: Iterable[Finding]) -> dict[OpId, str]:
    """For each op with findings, a line for each."""
    lines: dict[OpId, list[str]] = {}
    for finding in findings:
        if finding.op:
            lines.setdefault(finding.op, []).append(f"{finding.title}. {finding.problem}")
        for op in finding.also:
            lines.setdefault(op, []).append(f"{finding.title}, as at {finding.place}.")
    return {op: "\n".join(texts) for op, texts in lines.items()}
