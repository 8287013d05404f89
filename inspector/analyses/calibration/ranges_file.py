"""Ranges as the JSON that Google's quantizer reads: `{name: {"min": number, "max": number}}`."""

import json
import os
from collections import Counter, defaultdict
from typing import Any

from opscope.engine.errors import InputError
from opscope.engine.files import replace_atomically
from opscope.engine.model import Model, TensorId
from opscope.inspector.text.numbers import Span

from .activations import activations
from .calibration import Calibration, Choice
from .encoding import checked_span
from .methods import MANUAL, RangeOptions
from .plan import portable_span


def _unique_names(model: Model) -> dict[TensorId, str]:
    """A name that is missing or repeats gets the tensor's key, as in `add#s0_t7`."""
    tensors = list(model.all_tensors())
    uses = Counter(tensor.name for tensor in tensors)
    return {
        t.id: t.name if t.name and uses[t.name] == 1 else _tagged(t.name, t.id) for t in tensors
    }


def _tagged(name: str, id: TensorId) -> str:
    return f"{name}#{id.key}"


def write_ranges(calibration: Calibration, path: str | os.PathLike[str]) -> None:
    names, lines = _unique_names(calibration.model), []
    for id in calibration.ranges:
        low, high = portable_span(calibration.choices[id])
        lines.append(f"  {json.dumps(names[id])}: {json.dumps({'min': low, 'max': high})}")
    with replace_atomically(path) as file:
        file.write(("{\n" + ",\n".join(lines) + "\n}\n").encode())


def parse_ranges(model: Model, content: bytes, file: str) -> Calibration:
    entries = _entries(content, file)
    wanted = activations(model)
    by_name: defaultdict[str, list[TensorId]] = defaultdict(list)
    for graph in model.subgraphs.values():
        for tensor in graph.tensors.values():
            for name in {tensor.name, _tagged(tensor.name, tensor.id)}:
                by_name[name].append(tensor.id)
    choices: dict[TensorId, Choice] = {}
    # A name that several tensors bear goes first, so that one of their own can overrule it.
    for name in sorted(entries.keys() & by_name.keys(), key=lambda name: -len(by_name[name])):
        # Google's own files also list weights, and leave tensors that never ran empty.
        if (ids := [id for id in by_name[name] if id in wanted]) and entries[name] != {}:
            span = _span(entries[name], f"'{name}' in {file}")
            choices |= dict.fromkeys(ids, Choice(span, RangeOptions(MANUAL)))
    if not choices:
        raise InputError(f"{file} names no activation of {model.name}.")
    notes = []
    if unknown := [name for name in entries if name not in by_name]:
        more = f" or {len(unknown) - 1:,} more of the names" if unknown[1:] else ""
        notes.append(f"{model.name} has no tensor '{unknown[0]}'{more} in {file}.")
    return Calibration(model, choices=choices, settings=RangeOptions(MANUAL), notes=tuple(notes))


def _entries(content: bytes, file: str) -> dict[str, Any]:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found = dict(pairs)
        for key, value in pairs:
            if found[key] is not value and found[key] != value:
                raise InputError(f"{file} gives '{key}' twice, with different values.")
        return found

    try:
        entries = json.loads(content, object_pairs_hook=without_repeats, parse_int=float)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{file} is not valid JSON: see line {error.lineno}, column {error.colno}."
        ) from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file} is neither a saved calibration nor JSON in UTF-8.") from error
    entries = entries.get("model_qsvs", entries) if isinstance(entries, dict) else entries
    if not isinstance(entries, dict):
        raise InputError(f'{file} must map each tensor\'s name to {{"min": …, "max": …}}.')
    return entries


def _span(entry: Any, owner: str) -> Span:
    ends = []
    for key in ("min", "max"):
        end = entry.get(key) if isinstance(entry, dict) else None
        while isinstance(end, list) and len(end) == 1:  # Google's keep the tensor's rank
            end = end[0]
        if not isinstance(end, float):
            raise InputError(f'The range of {owner} needs one number for "{key}".')
        ends.append(end)
    return checked_span(ends[0], ends[1], owner)
