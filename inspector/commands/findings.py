"""Findings as `info` and `run` print them."""

import shutil
import sys
import textwrap
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import click

from opscope.engine.remedy import with_commands
from opscope.inspector.checks.finding import Finding, tally
from opscope.inspector.running.places import op_record

from .options import Decorator

fp16_option: Decorator = click.option(
    "--fp16", is_flag=True, help="Also find values that float16 cannot hold."
)
_MOST_OF_A_KIND = 5
_WIDEST = 100


def describe_finding(finding: Finding) -> dict[str, Any]:
    target = finding.target
    return {
        "kind": finding.kind,
        "severity": finding.severity,
        "subgraph": target.subgraph if target else None,
        "op": finding.op.index if finding.op else None,
        "tensor": finding.tensor.index if finding.tensor else None,
        "title": finding.title,
        "problem": finding.problem,
        "advice": finding.advice,
        "also": [op_record(op) for op in finding.also],
    }


def finding_lines(findings: Sequence[Finding]) -> Iterator[str]:
    yield f"Findings: {tally(findings)}"
    for _, group in groupby(findings, lambda finding: (finding.severity, finding.kind)):
        alike = list(group)
        for finding in alike[:_MOST_OF_A_KIND]:
            yield f"  {finding.severity}: {finding.title} at {finding.where}"
            yield from _indented(finding.problem)
            yield from _indented(f"What to do: {with_commands(finding.advice)}")
        if rest := alike[_MOST_OF_A_KIND:]:
            yield f"  And {len(rest):,} more like these, from {rest[0].place}; --json lists all."


def _indented(text: str) -> list[str]:
    """Wraps the text for a terminal. A file or a pipe gets it on one line."""
    if not sys.stdout.isatty():
        return [f"    {text}"]
    width = min(shutil.get_terminal_size().columns, _WIDEST) - 4
    return [f"    {line}" for line in textwrap.wrap(text, max(width, 20), break_on_hyphens=False)]
