"""Finding the suggestions for a model: the recommended folds first, then what more could go."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from opscope.engine.errors import InputError
from opscope.engine.execution.backends import Backend, Runtime
from opscope.engine.model import Model
from opscope.engine.rewrite import UseIndex
from opscope.inspector.running.progress import Progress, no_progress

from .driver import Driver
from .fixed_shapes import assign_shapes, describe_inputs, with_fixed_inputs
from .grouping import Prerequisites, groups
from .leftovers import find_leftovers
from .shapes import dynamic_inputs
from .suggestion import Folds, replay
from .suggestion_maker import SuggestionMaker

_MOST_ITERATIONS = 1000  # of a loop on constants


def suggest_folds(
    model: Model,
    *,
    fix_shapes: bool | Mapping[str, Sequence[int]] = False,
    runtime: Runtime | None = None,
    progress: Progress = no_progress,
) -> Folds:
    """What can be folded. The model is not changed.

    `fix_shapes` first fixes every dynamic input: at the shape given for its name, or else at the
    sizes in the file. Of `runtime`, the arithmetic and the limits count.
    """
    runtime = runtime or Runtime()
    iterations = min(runtime.limits.loop_iterations, _MOST_ITERATIONS)
    own_kernels = Runtime(
        backend=Backend.NUMPY,
        arithmetic=runtime.arithmetic,
        limits=replace(runtime.limits, loop_iterations=iterations),
    )
    use_index, notes = UseIndex(model), []
    driver = Driver(own_kernels, progress, use_index.op_types.total())
    if fix_shapes is not False:
        sizes = assign_shapes(model, () if fix_shapes is True else fix_shapes.items())
        use_index = with_fixed_inputs(use_index, sizes, driver)
        if dynamic := dynamic_inputs(model):
            notes.append(f"Inputs are fixed: {describe_inputs(use_index.model, dynamic)}.")
    folds = _search(use_index, driver)
    notes += folds.notes
    changes_ops = any(suggestion.patches for suggestion in folds.suggestions)
    if model.has_memory_plan and (changes_ops or not folds.model.has_memory_plan):
        notes.append("Folding ops, or fixing shapes, drops the offline memory plan.")
    return replace(folds, notes=tuple(notes))


def _search(use_index: UseIndex, driver: Driver) -> Folds:
    leftovers, declined = find_leftovers(use_index)
    editor = replay(use_index, (), [leftovers])
    steps, refused = driver.run(editor)
    maker, recommended = SuggestionMaker(use_index, driver, leftovers), groups(steps)
    suggestions = [maker.suggestion(group) for group in recommended]
    if leftovers.summary:
        suggestions.append(maker.suggestion((), leftovers=leftovers))

    # Folds that inflate the file, and those that need fixed shapes, each build on the recommended
    # ones, and not on each other.
    prerequisites = Prerequisites(recommended)
    if any(candidate.inflates for candidate in refused):
        further = groups(driver.run(editor, may_inflate=True)[0])
        candidates = [maker.suggestion(group, prerequisites.of(group)) for group in further]
        suggestions += maker.merge_inflating(candidates)
    cost, fixed_cost = maker.total_cost(suggestions), None
    fixed, notes = _fixed_as_in_file(use_index, driver)
    if fixed:
        maker = SuggestionMaker(fixed, driver, leftovers)
        further = groups(driver.run(replay(fixed, steps, [leftovers]))[0])
        for group in further:
            offer = maker.suggestion(group, prerequisites.of(group))
            suggestions.append(replace(offer, needs_fixed_shapes=True))
        fixed_cost = maker.total_cost(suggestions) if further else None

    suggestions.sort(key=lambda s: (s.inflates, s.needs_fixed_shapes))
    offered = {patch.op.id for s in suggestions for patch in s.patches}
    declined += [d for d in refused if d.op and d.op.id not in offered]
    return Folds(tuple(suggestions), tuple(declined), cost, fixed_cost, notes, use_index, fixed)


def _fixed_as_in_file(
    use_index: UseIndex, driver: Driver
) -> tuple[UseIndex | None, tuple[str, ...]]:
    """The model with its dynamic inputs at the file's sizes, or a note on why they do not work."""
    if not dynamic_inputs(use_index.model):
        return None, ()
    try:
        return with_fixed_inputs(use_index, {}, driver), ()
    except InputError as error:
        return None, (f"More may fold once the input shapes are fixed. {error}",)
