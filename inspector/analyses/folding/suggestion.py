"""The result of a search: suggestions to preview and apply, and declined candidates."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from opscope.engine.errors import InputError
from opscope.engine.model import Array, Model, OpId, Tensor
from opscope.engine.rewrite import ModelEditor, UseIndex
from opscope.engine.rewrite.patch import LazyValue
from opscope.inspector.running.progress import Progress, no_progress

from .cost import FoldCost
from .driver import AppliedFold
from .fold import Declined, Fold, Rule
from .leftovers import Leftovers


@dataclass(frozen=True, eq=False)
class Constant:
    """A computed tensor that a fold turns into a stored one."""

    tensor: Tensor
    _pending: LazyValue | None = field(repr=False)

    @property
    def value(self) -> Array:
        """Stored values. Large ones are computed on first use."""
        return self._pending.value if self._pending else self.tensor.value


@dataclass(frozen=True, eq=False)
class Suggestion:
    rule: Rule
    title: str
    cost: FoldCost  # of applying it alone
    constants: tuple[Constant, ...] = field(repr=False)
    patches: tuple[Fold, ...] = field(repr=False)  # without those that it depends on
    steps: tuple[AppliedFold, ...] = field(repr=False)  # including those that it depends on
    leftovers: Leftovers = field(repr=False)
    needs_fixed_shapes: bool = False
    inflates: bool = False

    @property
    def recommended(self) -> bool:
        return not (self.needs_fixed_shapes or self.inflates)


@dataclass(frozen=True, eq=False)
class Folds:
    suggestions: tuple[Suggestion, ...]  # the recommended ones first
    declined: tuple[Declined, ...]
    cost: FoldCost  # of all the recommended ones together
    fixed_cost: FoldCost | None  # of those, and the ones that need fixed shapes, if there are any
    notes: tuple[str, ...]
    _use_index: UseIndex = field(repr=False)
    _fixed: UseIndex | None = field(repr=False)  # for those that need fixed shapes

    @property
    def model(self) -> Model:
        """With its input shapes fixed, if that was asked for."""
        return self._use_index.model

    @property
    def recommended(self) -> tuple[Suggestion, ...]:
        return tuple(suggestion for suggestion in self.suggestions if suggestion.recommended)

    @property
    def marks(self) -> Mapping[OpId, str]:
        """The ops that can go without making the file larger, each with a line about it."""
        return {
            id: suggestion.title + (", with fixed input shapes" * suggestion.needs_fixed_shapes)
            for suggestion in reversed(self.suggestions)
            if not suggestion.inflates
            for id in suggestion.cost.ops
        }

    def apply(
        self, chosen: Iterable[Suggestion] | None = None, progress: Progress = no_progress
    ) -> Model:
        """A model with these folds, by default the recommended ones. With no folds, `model`.

        A suggestion that needs fixed shapes fixes every input at the sizes in the file.
        """
        chosen = self.recommended if chosen is None else tuple(chosen)
        if not set(chosen) <= set(self.suggestions):
            raise InputError("A suggestion can only be applied to the model that it was made for.")
        if not chosen:
            return self.model
        fixed = self._fixed if any(s.needs_fixed_shapes for s in chosen) else None
        steps = {step for suggestion in chosen for step in suggestion.steps}
        editor = replay(fixed or self._use_index, steps, [s.leftovers for s in chosen], progress)
        return editor.build(progress)


def replay(
    use_index: UseIndex,
    steps: Iterable[AppliedFold],
    leftovers: Iterable[Leftovers] = (),
    progress: Progress = no_progress,
) -> ModelEditor:
    editor, ordered = ModelEditor(use_index), sorted(steps, key=lambda step: step.number)
    for unused in leftovers:
        unused.clear_from(editor)
    for done, step in enumerate(ordered):
        progress(done, len(ordered))
        op = editor.op(step.patch.op.id)
        if op and op.outputs == step.patch.op.outputs and editor.fits(step.patch):
            editor.apply(step.patch)
    return editor
