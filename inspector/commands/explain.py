"""`opscope explain`: the arithmetic behind one element."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from opscope.inspector.analyses.explain import Explanation, explain
from opscope.inspector.analyses.explain.derive import parse_index
from opscope.inspector.analyses.explain.explanation import Element, Terms, spell
from opscope.inspector.running.places import find_op, op_record
from opscope.inspector.text.columns import Column, number_column
from opscope.inspector.text.numbers import format_index

from .calls import call_options, open_sample
from .console import print_json, print_table, say, say_all
from .options import model_argument

_ROWS_SHOWN = 32


@click.command()
@model_argument
@click.option("--op", required=True, metavar="[SUBGRAPH:]OP", help="The op's number.")
@click.option(
    "--index", metavar="I[,J,…]", help="The element. [the first NaN, or else the largest]"
)
@click.option("--output", type=click.IntRange(0), default=0, metavar="N", help="Which of the op's.")
@click.option("--all-terms", is_flag=True, help=f"List more than {_ROWS_SHOWN} terms.")
@call_options
def command(
    model_path: Path,
    op: str,
    index: str | None,
    output: int,
    all_terms: bool,
    call: int,
    as_json: bool,
    **choice: Any,
) -> None:
    """Show how an op of MODEL computed one element of its output.

    --index gives a place on each axis, or one number into the flattened tensor.
    """
    place = None if index is None else parse_index(index)
    debugger = open_sample(model_path, **choice)
    found = find_op(debugger.model, op, debugger.subgraph)
    explanation = explain(debugger, found.id, place, output=output, call=call)
    if as_json:
        print_json(_as_json(explanation), debugger.model)
        return
    say_all(str(explanation).split("\n"))
    if terms := explanation.terms:
        _print_terms(terms, len(terms) if all_terms else min(len(terms), _ROWS_SHOWN))


def _print_terms(terms: Terms, count: int) -> None:
    def place(row: int) -> str:
        return format_index(terms.indices[row].tolist()) if terms.inside[row] else "padding"

    columns = [Column("Input at", place)]
    if terms.weight_indices is not None:
        columns.append(Column("Weight at", terms.weight_indices.__getitem__, format_index))
    for name in terms.columns:
        columns.append(number_column(name.capitalize(), partial(terms.cell, column=name), spell))
    if terms.chosen is not None:
        columns.append(Column("", lambda row: "←" if row == terms.chosen else None))
    print_table(columns, range(count), f"Terms, from tensor {terms.tensor.index}")
    if count < len(terms):
        say(f"… and {len(terms) - count:,} more; --all-terms lists them.")


def _as_json(explanation: Explanation) -> dict[str, Any]:
    op, terms = explanation.op, explanation.terms
    return {
        **op_record(op.id),
        "type": op.name,
        **_place(explanation.element),
        "value": explanation.value,
        "arithmetic": explanation.arithmetic,
        "steps": [
            {"key": step.key, "value": step.value, "text": step.text, "working": step.working}
            | (_place(step.element) if step.element else {})
            for step in explanation.steps
        ],
        "terms": [_term(terms, row) for row in range(len(terms))] if terms else [],
        "source": _place(explanation.source) if explanation.source else None,
        "notes": explanation.notes,
    }


def _place(element: Element) -> dict[str, Any]:
    return {"tensor": element.tensor.index, "index": element.at}


def _term(terms: Terms, row: int) -> dict[str, Any]:
    term = {"index": terms.indices[row], "padding": not terms.inside[row]}
    if terms.weight_indices is not None:
        term["weight_index"] = terms.weight_indices[row]
    return term | {column: terms.cell(row, column) for column in terms.columns}
