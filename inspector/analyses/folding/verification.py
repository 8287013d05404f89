"""Checks a folded model against its original. Only a model that passes can be saved."""

import os
from dataclasses import dataclass, field, replace

from opscope.engine.errors import InputError, OpscopeError
from opscope.engine.execution.backends import Backend, Runtime
from opscope.engine.execution.shape_inference import Planner, ShapeInference
from opscope.engine.files import replace_atomically
from opscope.engine.format.writer import save_model
from opscope.engine.model import Entry, Model
from opscope.engine.rewrite import ModelEditor, UseIndex
from opscope.engine.rewrite.use_index import entry_points
from opscope.engine.words import plural
from opscope.inspector.inputs import AnyInputs, Dataset, as_dataset
from opscope.inspector.running.progress import Progress, no_progress

from .equivalence import EquivalenceChecker
from .random_samples import random_count


@dataclass(frozen=True, eq=False)
class Verification:
    model: Model = field(repr=False)  # the folded one
    given_samples: int
    random_samples: int
    largest_difference: float  # in stored values
    whole: bool  # False if only the regions around some op could be compared
    failure: str | None
    notes: tuple[str, ...]

    @property
    def passed(self) -> bool:
        return self.failure is None

    @property
    def summary(self) -> str:
        if self.failure:
            return f"The check failed: {self.failure}."
        given = f"{plural(self.given_samples, 'given sample')} and " if self.given_samples else ""
        what = "both models" if self.whole else "the changed regions only,"
        gap = self.largest_difference
        return (
            f"Checked {what} on {given}{plural(self.random_samples, 'random sample')}: "
            f"the largest difference is {gap:.3g}{', within rounding' if gap else ''}."
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the folded model atomically. If the check failed it raises, and writes nothing."""
        if not self.passed:
            raise OpscopeError(f"{self.summary} Nothing was saved.")
        if self.model.source and self.model.source.is_whole_file and not self.model.is_edited:
            with replace_atomically(path) as file:
                file.write(self.model.source.content)
        else:
            save_model(self.model, path)


def verify_folds(
    original: Model,
    folded: Model,
    inputs: AnyInputs = None,
    *,
    signature: Entry = None,
    runtime: Runtime | None = None,
    seed: int = 0,
    progress: Progress = no_progress,
) -> Verification:
    """Compare the two on `inputs`, which are for `signature`, and on seeded random ones.

    Every signature is run, and so is each changed subgraph that no sample reached.
    """
    for index, graph in folded.subgraphs.items():
        before = original.subgraphs.get(index)
        if before is None or (graph.inputs, graph.outputs) != (before.inputs, before.outputs):
            raise InputError("The folded model must come from `apply` on the original's folds.")
    subgraph = original.entry(signature).index
    dataset = _open(inputs, original, folded, subgraph)
    entries = entry_points(folded)
    # Constants come from opscope's kernels, so other ones would differ by their own rounding.
    runtime = replace(runtime or Runtime(), backend=Backend.AUTO)
    total = len(dataset or ()) + sum(random_count(folded.subgraphs[index]) for index in entries)
    checker = EquivalenceChecker(original, folded, runtime, progress, total)
    given = checker.try_given(subgraph, dataset) if dataset else 0
    randoms = sum(checker.try_random(index, seed, {}) for index in entries)

    changed = [i for i, graph in folded.subgraphs.items() if graph.ops != original.subgraphs[i].ops]
    if unreached := [index for index in changed if index not in checker.reached]:
        editor = ModelEditor(UseIndex(folded))
        found = ShapeInference(editor, Planner(runtime.arithmetic), {}, checker.tick)
        known = {id: shape for id, shape in found.shapes.items() if shape is not None}
        checker.notes.append(
            f"The samples did not reach {plural(len(unreached), 'changed subgraph')}. "
            "Each was run on its own."
        )
        for index in unreached:
            if not checker.try_random(index, seed, known):
                checker.fail(
                    f"subgraph {index} has changed, but cannot be compared. {checker.obstacle}"
                )
    whole = not checker.stubs.ops and checker.reached.issuperset(entries)
    notes = (*checker.stubs.notes(), *checker.notes)
    return Verification(folded, given, randoms, checker.largest, whole, checker.failure, notes)


def _open(inputs: AnyInputs, original: Model, folded: Model, subgraph: int) -> Dataset | None:
    """The given inputs as a dataset, or None if all of them are random."""
    try:
        _, first = next((dataset := as_dataset(folded, inputs, subgraph)).stream())
    except InputError:  # they may be for other sizes than the fixed ones
        return as_dataset(original, inputs, subgraph)
    is_random = first.origins and all(origin.is_random for origin in first.origins)
    return None if is_random or not first.values else dataset
