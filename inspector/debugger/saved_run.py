"""A run in a file, for a colleague who has the model. It holds values: none is recomputed."""

import json
import os
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from opscope.engine.arithmetic import Arithmetic
from opscope.engine.errors import InputError, OpscopeError
from opscope.engine.execution.backends import Backend, Runtime
from opscope.engine.execution.errors import OpError
from opscope.engine.execution.state import State
from opscope.engine.execution.substitutes import Record
from opscope.engine.files import note_read, replace_atomically
from opscope.engine.kernels.kernel import PastCall
from opscope.engine.model import Array, ElementType, Model, OpId, TensorId
from opscope.inspector.inputs import Decoding, Sample
from opscope.inspector.inputs.arrays import DAMAGE
from opscope.inspector.inputs.origin import Origin
from opscope.inspector.running.fingerprint import fingerprint

from .debugger import Debugger
from .dump import write_npz
from .run import Edit, Run

RUN_SUFFIX = ".opsrun"
_FORMAT, _VERSION = "opscope run", 1
_DAMAGE = (*DAMAGE, ArithmeticError, AttributeError, LookupError, OpscopeError)


def save_run(debugger: Debugger, path: str | os.PathLike[str]) -> None:
    runs = [debugger.run, *([debugger.original] if debugger.original else [])]
    start, label = debugger.run.start, debugger.sample.label
    past = {id: call.from_the_start() for id, call in start.past_calls.items()}
    manifest = {
        "format": _FORMAT,
        "version": _VERSION,
        "model": {"name": debugger.model.name, "sha256": fingerprint(debugger.model)},
        "subgraph": debugger.subgraph,
        "backend": debugger.runtime.backend,
        "arithmetic": debugger.runtime.arithmetic,
        "sample": {"name": debugger.sample.name, "label": None if label is None else int(label)},
        "random": [origin.is_random for origin in debugger.sample.origins],
        "variables": [k.hex() if isinstance(k, bytes) else _pair(k) for k in start.variables],
        "initialized": sorted(start.initialized),
        "past_calls": [[_pair(id), len(calls)] for id, calls in past.items()],
        "decoding": debugger.dataset.decoding.to_json(),
        "cursor": debugger.cursor,
        "runs": [_describe(run) for run in runs],
    }

    def arrays() -> Iterator[tuple[str, Array]]:
        yield "manifest", np.array(json.dumps(manifest).encode())
        yield from ((f"input{i}", value) for i, value in enumerate(debugger.sample.values))
        yield from ((f"variable{i}", value) for i, value in enumerate(start.variables.values()))
        for p, calls in enumerate(past.values()):
            for c, call in enumerate(calls):
                yield from (
                    (f"p{p}_c{c}_{i}", x) for i, x in enumerate(call.inputs) if x is not None
                )
        for r, run in enumerate(runs):
            yield from ((f"r{r}_edit{i}", edit.value) for i, edit in enumerate(run.edits))
            for e, record in enumerate(run.records()):
                yield from ((f"r{r}_e{e}_{i}", value) for i, value in enumerate(record.results))

    with replace_atomically(path, RUN_SUFFIX) as file:
        write_npz(file, arrays())


def _pair(id: OpId | TensorId) -> list[int]:
    return [id.subgraph, id.index]


def _describe(run: Run) -> dict[str, Any]:
    return {
        "edits": [{"after": edit.after, "tensor": _pair(edit.tensor)} for edit in run.edits],
        "events": [
            {
                "op": _pair(e.op.id),
                "backend": e.backend,
                "ns": e.nanoseconds,
                "updates": e.plan.updates,
            }
            for e in run.events
        ],
    }


def open_run(
    model: Model, path: str | os.PathLike[str], runtime: Runtime | None = None
) -> Debugger:
    name = Path(path).name
    note_read(Path(path), RUN_SUFFIX)
    try:
        if Path(path).exists() and not Path(path).is_file():  # opening a pipe may never end
            raise InputError(f"{name} is not a saved run.")
        with zipfile.ZipFile(path) as archive:
            arrays = _Arrays(archive, model)
            manifest = json.loads(arrays.read("manifest").item())
            _check(manifest, model, name)
            return _restore(model, manifest, arrays, runtime or Runtime())
    except OSError as error:
        raise InputError(f"Cannot open {path}: {error.strerror or error}.") from error
    except InputError:
        raise
    except MemoryError as error:
        raise InputError(f"Cannot open {path}: there is not enough memory.") from error
    except OpError as error:  # it may have been saved under higher limits
        raise InputError(f"Cannot open {path}: at {error.op.label}, {error.reason}.") from error
    except _DAMAGE as error:
        raise InputError(f"{name} is not a saved run, or it is damaged.") from error


class _Arrays:
    def __init__(self, archive: zipfile.ZipFile, model: Model) -> None:
        self._archive = archive
        self._model = model

    def read(self, key: str) -> Array:
        member = self._archive.getinfo(f"{key}.npy")
        if member.compress_type != zipfile.ZIP_STORED:
            raise ValueError("none of ours is compressed, and this one might unpack to any size")
        with self._archive.open(member) as file:
            array: Array = np.lib.format.read_array(file, allow_pickle=False)
        array.setflags(write=False)
        return array

    def value_of(self, id: TensorId, key: str) -> Array:
        """Checked here, so that nothing later has to doubt a value's type."""
        tensor, array = self._model.tensor(id), self.read(key)
        if tensor.type.is_float and array.dtype == np.float32:
            array = array.astype(tensor.type.dtype, copy=False)  # `write_npz` may have widened it
            array.setflags(write=False)
        if not (tensor.type.matches(array) or tensor.type is ElementType.RESOURCE):
            raise ValueError(f"{key} has the wrong type")
        return array


def _check(manifest: Any, model: Model, name: str) -> None:
    if manifest["format"] != _FORMAT:
        raise InputError(f"{name} is not a saved run.")
    if manifest["version"] > _VERSION:
        raise InputError(f"{name} was saved by a newer opscope; update to open it.")
    if manifest["model"]["sha256"] != fingerprint(model):
        raise InputError(
            f"{name} is a run of another model ({manifest['model']['name']}, as it was then); "
            "open that one first."
        )


def _restore(model: Model, manifest: Any, arrays: _Arrays, runtime: Runtime) -> Debugger:
    subgraph, about = int(manifest["subgraph"]), manifest["sample"]
    inputs = tuple(
        arrays.value_of(id, f"input{i}") for i, id in enumerate(model.subgraphs[subgraph].inputs)
    )
    label = None if about["label"] is None else int(about["label"])
    runtime = replace(
        runtime, backend=Backend(manifest["backend"]), arithmetic=Arithmetic(manifest["arithmetic"])
    )
    origins = tuple(Origin(bool(is_random)) for is_random in manifest["random"])
    sample = Sample(str(about["name"]), inputs, label, origins=origins)
    debugger = Debugger(model, sample, signature=subgraph, runtime=runtime)
    if "decoding" in manifest:
        debugger.read_outputs_as(Decoding.from_json(manifest["decoding"]))
    runs = [debugger.new_run(_starting_state(debugger, manifest, arrays))]
    runs += [runs[0].sibling() for _ in manifest["runs"][1:2]]
    for r, (run, saved) in enumerate(zip(runs, manifest["runs"], strict=True)):
        edits = []
        for i, edit in enumerate(saved["edits"]):
            id = model.tensor(TensorId(*edit["tensor"])).id
            edits.append(Edit(int(edit["after"]), id, arrays.value_of(id, f"r{r}_edit{i}")))
        run.replay(_records(model, saved["events"], arrays, f"r{r}"), edits)
    debugger.original = runs[1] if runs[1:] else None
    debugger.show(runs[0], int(manifest["cursor"]))
    return debugger


def _starting_state(debugger: Debugger, manifest: Any, arrays: _Arrays) -> State:
    """The state that earlier samples left to the saved run."""
    model, start = debugger.model, debugger.run.start.copy()
    start.initialized = set(manifest["initialized"])
    for i, key in enumerate(manifest["variables"]):
        if isinstance(key, str):
            start.variables[bytes.fromhex(key)] = arrays.read(f"variable{i}")
        else:
            start.variables[TensorId(*key)] = arrays.value_of(TensorId(*key), f"variable{i}")
    for p, (pair, count) in enumerate(manifest.get("past_calls", ())):
        op = model.op(OpId(*pair))
        for c in range(count):
            fed = (
                arrays.value_of(id, f"p{p}_c{c}_{i}") if id else None
                for i, id in enumerate(op.inputs)
            )
            start.past_calls[op.id] = PastCall(tuple(fed), start.past_calls.get(op.id))
    return start


def _records(model: Model, events: Any, arrays: _Arrays, run: str) -> Iterator[Record]:
    for e, event in enumerate(events):
        op, updates = model.op(OpId(*event["op"])), tuple(event["updates"])
        written: list[Any] = [*op.outputs, *(op.inputs[position] for position in updates)]
        results = tuple(arrays.value_of(id, f"{run}_e{e}_{i}") for i, id in enumerate(written))
        yield Record(op.id, str(event["backend"]), int(event["ns"]), updates, results)
