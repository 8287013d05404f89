"""Labels that were saved as JSON, or printed from Python. Nothing is run."""

import ast
import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from opscope.engine.errors import InputError

from .tables import class_number, content_lines

# Comments and an assignment may come first, as in a .py file.
_START = re.compile(r"(?:\s*(?:#|//).*\n)*\s*(?:\w+\s*=\s*)?(?=[\[{])")
_WRAPPERS = ("id2label", "label2id", "labels", "names", "classes", "class_names", "categories")


def read_literal(path: Path) -> list[Any] | dict[Any, Any] | None:
    """The list or the dict that a file holds. None for other text."""
    text = "\n".join(content_lines(path))
    if start := _START.match(text):
        text = text[start.end() :].strip()
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                if isinstance(found := parse(text), list | dict):
                    return found
    # A plain list of labels may begin with one such as [UNK].
    if path.suffix.lower() == ".json" or (start and re.match(r"""[\[{]\s*["']|\{\s*\d""", text)):
        raise InputError(f"Cannot read {path.name}: it is no whole JSON or Python list or dict.")
    return None


def labels_in(literal: Any, path: Path) -> tuple[str, ...]:
    """From a list of names, a dict either way round, or records with an id and a name."""
    if isinstance(literal, dict):
        inner = (literal[key] for key in _WRAPPERS if isinstance(literal.get(key), list | dict))
        literal = next(inner, literal)
    pairs = list(literal.items() if isinstance(literal, dict) else enumerate(literal))
    # Keras maps names to indices, and its names are often the numbers of folders.
    is_by_name = all(type(key) is str and type(value) is int for key, value in pairs)
    if is_by_name or any(class_number(key) is None for key, _ in pairs):
        pairs = [(index, name) for name, index in pairs]
    labels: dict[int, str] = {}
    for index, name in pairs:
        if isinstance(name, dict):
            index, name = name.get("id", index), name.get("display_name", name.get("name"))
        elif isinstance(name, list | tuple) and name:
            name = name[-1]  # as in ["n01440764", "tench"]
        if (number := class_number(index)) is None or not isinstance(name, str | int):
            raise InputError(f"{path.name} does not give each class a number and a name.")
        if labels.setdefault(number, str(name)) != str(name):
            raise InputError(f"{path.name} gives class {number} two names.")
    if not labels:
        raise InputError(f"{path.name} holds no labels.")
    return tuple(labels.get(index, "") for index in range(max(labels) + 1))
