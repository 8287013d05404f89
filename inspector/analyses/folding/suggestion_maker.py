"""Turns folds into suggestions. Each is applied in a separate editor to measure its cost."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from opscope.engine.rewrite import ModelEditor, UseIndex
from opscope.engine.words import plural

from .cost import FoldCost, cost_of
from .driver import AppliedFold, Driver
from .fold import Fold, Rule
from .leftovers import Leftovers
from .rules.constants import MOST_GROWTH
from .suggestion import Constant, Suggestion, replay

_MOST_NAMES = 4  # of op types in a title
_OPCODE_BYTES = 16
_NOTHING = Leftovers()


class SuggestionMaker:
    def __init__(self, use_index: UseIndex, driver: Driver, leftovers: Leftovers) -> None:
        self._use_index, self._tick, self._leftovers = use_index, driver.tick, leftovers
        self._before = driver.context(ModelEditor(use_index))

    def suggestion(
        self,
        own: Sequence[AppliedFold],
        prerequisites: Sequence[AppliedFold] = (),
        leftovers: Leftovers = _NOTHING,
    ) -> Suggestion:
        steps = (*prerequisites, *own)
        editor, cost = self._measure(steps, leftovers)
        patches = tuple(step.patch for step in own)
        results = dict.fromkeys(id for patch in patches for id in patch.op.outputs)
        constants = tuple(
            Constant(editor.tensor(id), editor.pending.get(id))
            for id in results
            if editor.exists(id) and editor.is_constant(id) and id.subgraph not in editor.dropped
        )
        rule, title = _heading(patches) if own else (Rule.DEAD, f"Unused: {leftovers.summary}")
        return Suggestion(rule, title, cost, constants, patches, steps, leftovers)

    def total_cost(self, suggestions: Sequence[Suggestion]) -> FoldCost:
        """The combined cost of the suggestions that do not inflate the file."""
        steps = {step for s in suggestions if not s.inflates for step in s.steps}
        return self._measure(steps, self._leftovers)[1] if suggestions else FoldCost()

    def merge_inflating(self, candidates: Iterable[Suggestion]) -> list[Suggestion]:
        """Merge the suggestions that inflate the file into at most two; keep the others."""
        kept = []
        growing: dict[Rule, list[Suggestion]] = {}
        for candidate in candidates:
            unpacks = candidate.rule is Rule.WEIGHTS
            if candidate.cost.data_bytes <= (0 if unpacks else MOST_GROWTH):
                kept.append(candidate)
            else:
                growing.setdefault(Rule.WEIGHTS if unpacks else Rule.CONSTANT, []).append(candidate)
        return kept + [self._merged(rule, members) for rule, members in growing.items()]

    def _merged(self, rule: Rule, members: list[Suggestion]) -> Suggestion:
        patches = {patch for member in members for patch in member.patches}
        steps = sorted({step for m in members for step in m.steps}, key=lambda step: step.number)
        own = [step for step in steps if step.patch in patches]
        whole = self.suggestion(own, [step for step in steps if step.patch not in patches])
        title = (
            f"Store {plural(len(members), 'weight tensor')} unpacked"
            if rule is Rule.WEIGHTS
            else f"Store {plural(len(members), 'large constant')} in full"
        )
        return replace(whole, rule=rule, title=title, inflates=True)

    def _measure(
        self, steps: Iterable[AppliedFold], leftovers: Leftovers
    ) -> tuple[ModelEditor, FoldCost]:
        editor = replay(self._use_index, steps, [leftovers], lambda *_: self._tick())
        cost = cost_of(editor, self._before)
        return editor, replace(
            cost,
            data_bytes=cost.data_bytes - sum(leftovers.buffer_bytes),
            table_bytes=cost.table_bytes - _OPCODE_BYTES * leftovers.opcodes,
        )


def _heading(patches: Sequence[Fold]) -> tuple[Rule, str]:
    order = list(Rule)
    lead = min(patches, key=lambda patch: order.index(patch.rule))
    computing = (Rule.WEIGHTS, Rule.SHAPE, Rule.CONSTANT)
    if lead.rule not in computing:
        more = f", and {len(patches) - 1:,} more" if len(patches) > 1 else ""
        return lead.rule, lead.title + more
    names = Counter(patch.op.name for patch in patches if patch.rule in computing)
    listed = [name if count == 1 else f"{count:,} {name}" for name, count in names.items()]
    if len(listed) > _MOST_NAMES:
        listed[_MOST_NAMES - 1 :] = [f"{sum(list(names.values())[_MOST_NAMES - 1 :]):,} more ops"]
    verb = "becomes" if names.total() == 1 else "become"
    return lead.rule, f"{', '.join(listed)} {verb} constant"
