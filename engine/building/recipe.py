"""A model from a recipe: a TOML file that lists its tensors and ops."""

import os
import tomllib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from opscope.engine.execution.errors import OpError
from opscope.engine.limits import DEFAULT_LIMITS, Limits
from opscope.engine.model import Model, TensorId
from opscope.engine.model.graph import SUBGRAPH_LISTS

from .builder import GraphBuilder, ModelBuilder, check_builtin
from .recipe_entry import RecipeEntry, RecipeError, suggestion
from .recipe_tensors import Declaration, declare
from .shapes import infer_shapes

RECIPE_VERSION = 1
_GRAPH_KEYS = "inputs outputs tensors ops"
_MOST_RECIPE_BYTES = 64 * 2**20
_MOST_CONSTANT_BYTES = 2**31 - 1  # what one FlatBuffer holds


def load_recipe(path: str | os.PathLike[str], *, limits: Limits = DEFAULT_LIMITS) -> Model:
    """Build the model that a recipe file describes."""
    path = Path(path)
    try:
        with path.open("rb") as file:
            content = file.read(_MOST_RECIPE_BYTES + 1)
        if len(content) > _MOST_RECIPE_BYTES:
            raise RecipeError(f"{path.name} is not a recipe: it is over 64 MiB.")
        text = content.decode("utf-8-sig")
    except OSError as error:
        raise RecipeError(f"Cannot open {path}: {error.strerror}.") from error
    except UnicodeDecodeError:
        raise RecipeError(f"{path.name} is not a recipe: it is not UTF-8 text.") from None
    return parse_recipe(text, name=path.name, limits=limits)


def parse_recipe(text: str, *, name: str = "The recipe", limits: Limits = DEFAULT_LIMITS) -> Model:
    try:
        return _build(RecipeEntry(name, _parse_toml(text, name)), limits)
    except RecursionError:
        raise RecipeError(f"{name} nests its lists or tables too deeply.") from None
    except MemoryError:
        raise RecipeError(f"{name} needs more memory than there is.") from None


def _parse_toml(text: str, name: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except ValueError as error:
        raise RecipeError(f"{name} is not valid TOML: {error}.") from None


def _build(root: RecipeEntry, limits: Limits) -> Model:
    version = root.get("version", int)
    if version != RECIPE_VERSION:
        root.fail("version", f"this opscope reads version {RECIPE_VERSION}, not {version}")
    root.allow(f"version description subgraphs signatures {_GRAPH_KEYS}")
    builder = ModelBuilder(root.get("description", str, ""))
    graphs = {"main": _GraphRecipe(root, builder, limits)}
    for name, entry in root.named_children("subgraphs").items():
        if name in graphs:
            root.fail("subgraphs.main", "that is the name of the recipe's top level")
        entry.allow(_GRAPH_KEYS)
        graphs[name] = _GraphRecipe(entry, builder.subgraph(name), limits)
    _check_total_size([d for graph in graphs.values() for d in graph.declared.values()])
    indices = {name: index for index, name in enumerate(graphs)}
    for graph in graphs.values():
        graph.assemble(indices)
    for key, entry in root.named_children("signatures").items():
        _add_signature(builder, key, entry, graphs)
    missing = {
        graph.ids[name]
        for graph in graphs.values()
        for name, declared in graph.declared.items()
        if declared.shape is None
    }
    try:
        return infer_shapes(builder.build(), missing, limits)
    except OpError as error:
        id = error.op.id
        entry = list(graphs.values())[id.subgraph].entry
        entry.fail(f"ops[{id.index}] ({error.op.name})", error.reason)


def _check_total_size(tensors: list[Declaration]) -> None:
    total = 0
    for tensor in tensors:
        total += tensor.nbytes if tensor.filler else 0
        if total > _MOST_CONSTANT_BYTES:
            tensor.entry.fail("shape", "with it the constants pass 2 GiB, which a file cannot hold")


class _GraphRecipe:
    def __init__(self, entry: RecipeEntry, builder: GraphBuilder, limits: Limits) -> None:
        self.entry = entry
        self.declared = {n: declare(e, limits) for n, e in entry.named_children("tensors").items()}
        self.ids: dict[str, TensorId] = {}
        self.inputs: list[str] = entry.list_of("inputs", str, [])
        self.outputs: list[str] = entry.list_of("outputs", str)
        self._builder = builder
        self._with_values = {name for name, d in self.declared.items() if d.filler or d.variable}

    def assemble(self, subgraphs: Mapping[str, int]) -> None:
        if "" in self.declared:
            self.entry.fail("tensors", "a name cannot be empty, which means a left-out input")
        for name in self.inputs:
            self._check_declared(self.entry, "inputs", name)
            self.ids[name] = self.declared[name].add_input(self._builder, name)
            self._write(self.entry, "inputs", name)
        for name, declared in self.declared.items():
            if name not in self.ids:
                self.ids[name] = declared.add(self._builder, name)
        for op in self.entry.listed_children("ops"):
            self._add_op(op, subgraphs)
        self._builder.output(*(self._read(self.entry, "outputs", name) for name in self.outputs))

    def _add_op(self, op: RecipeEntry, subgraphs: Mapping[str, int]) -> None:
        custom = op.one_of("op custom") == "custom"
        own_keys = "custom options_hex" if custom else "op version intermediates"
        op.allow(f"inputs outputs options {own_keys}")
        inputs = [self._read(op, "inputs", n) if n else None for n in op.list_of("inputs", str, [])]
        outputs = [self._write(op, "outputs", name) for name in op.list_of("outputs", str, [])]
        if custom:
            with op.blaming("options"):
                self._builder.custom_op(op.get("custom", str), inputs, outputs, _custom_options(op))
            return
        code, version = op.get("op", str).upper(), op.get("version", int, None)
        with op.blaming("op"):
            check_builtin(code)
        if version is not None and not 1 <= version < 2**31:
            op.fail("version", "it must be 1 or more, and fit in 32 bits")
        names = op.list_of("intermediates", str, [])
        between = [self._write(op, "intermediates", name) for name in names]
        options = _builtin_options(op.child("options"), subgraphs)
        with op.blaming("options"):
            self._builder.op(code, inputs, outputs, options, version=version, intermediates=between)

    def _check_declared(self, entry: RecipeEntry, key: str, name: str) -> None:
        if name not in self.declared:
            entry.fail(key, f"there is no tensor {name!r}{suggestion(name, self.declared)}")

    def _read(self, entry: RecipeEntry, key: str, name: str) -> TensorId:
        self._check_declared(entry, key, name)
        if name not in self._with_values:
            entry.fail(key, f"{name!r} is not an input or a constant, and no earlier op writes it")
        return self.ids[name]

    def _write(self, entry: RecipeEntry, key: str, name: str) -> TensorId:
        self._check_declared(entry, key, name)
        if name in self._with_values:
            entry.fail(key, f"{name!r} already has a value")
        self._with_values.add(name)
        return self.ids[name]


def _custom_options(op: RecipeEntry) -> bytes | Mapping[str, Any]:
    if op.one_of("options options_hex") == "options":
        return op.child("options").table
    try:
        return bytes.fromhex(op.get("options_hex", str, ""))
    except ValueError:
        op.fail("options_hex", "it must be pairs of hexadecimal digits")


def _builtin_options(entry: RecipeEntry, subgraphs: Mapping[str, int]) -> dict[str, Any]:
    """The options, with each subgraph's name replaced by its number."""

    def index(key: str, name: str) -> int:
        return subgraphs[_known(entry, key, name, subgraphs, "a subgraph")]

    options = dict(entry.table)
    for key in entry.table:
        if key.endswith("subgraph_index"):
            options[key] = index(key, entry.get(key, str))
        elif key in SUBGRAPH_LISTS:
            options[key] = [index(key, name) for name in entry.list_of(key, str)]
    return options


def _add_signature(
    builder: ModelBuilder, key: str, entry: RecipeEntry, graphs: Mapping[str, _GraphRecipe]
) -> None:
    entry.allow("subgraph inputs outputs")
    name = _known(entry, "subgraph", entry.get("subgraph", str, "main"), graphs, "a subgraph")
    graph = graphs[name]

    def aliases(direction: str, names: list[str]) -> dict[str, TensorId]:
        if direction not in entry.table:
            return {name: graph.ids[name] for name in names}
        given, role = entry.child(direction), f"among the {direction} of '{name}'"
        return {a: graph.ids[_known(given, a, given.get(a, str), names, role)] for a in given.table}

    with entry.blaming("outputs"):
        builder.signature(key, aliases("inputs", graph.inputs), aliases("outputs", graph.outputs))


def _known(entry: RecipeEntry, key: str, name: str, known: Collection[str], role: str) -> str:
    if name not in known:
        entry.fail(key, f"{name!r} is not {role}{suggestion(name, known)}")
    return name
