"""Runs the rules over an editor until none has anything more to propose."""

from dataclasses import dataclass

import numpy as np

from opscope.engine.execution.backends import Runtime
from opscope.engine.execution.errors import OpError
from opscope.engine.execution.shape_inference import REFUSALS, Planner
from opscope.engine.model import Op, OpId, TensorId
from opscope.engine.rewrite import ModelEditor
from opscope.inspector.running.progress import Progress

from .context import Context
from .fold import Declined, Fold, Rule
from .rules import STAGES, RuleFunction
from .rules.constants import MOST_GROWTH, stored_bytes


@dataclass(frozen=True, eq=False)
class AppliedFold:
    """An applied fold. It is grouped with the earlier folds that changed tensors it involves."""

    number: int
    patch: Fold
    changes: frozenset[TensorId]
    involves: frozenset[TensorId]


class Driver:
    def __init__(self, runtime: Runtime, progress: Progress, op_count: int) -> None:
        """`runtime` computes the constants. `op_count` is the scale of the progress."""
        self.planner = Planner(runtime.arithmetic)
        self.runtime, self._progress, self._op_count = runtime, progress, op_count
        self._steps = self._ticks = 0

    def tick(self) -> None:
        self._ticks += 1
        self._progress(self._ticks % (self._op_count + 1), self._op_count)

    def context(self, editor: ModelEditor, *, may_inflate: bool = False) -> Context:
        return Context(editor, self.runtime, self.planner, self.tick, may_inflate)

    @np.errstate(all="ignore")
    def run(
        self, editor: ModelEditor, *, may_inflate: bool = False
    ) -> tuple[list[AppliedFold], list[Declined]]:
        """The steps taken, and the candidates that the last round declined."""
        steps: list[AppliedFold] = []
        planned = editor.use_index.unknown_op is not None and editor.model.has_memory_plan
        while True:
            context, before = self.context(editor, may_inflate=may_inflate), len(steps)
            declined: dict[OpId, Declined] = {}
            for rules in STAGES:
                for op in (op for index in editor.use_index.live for op in editor.ops(index)):
                    self.tick()
                    answer = _answer(op, rules, context)
                    if isinstance(answer, Fold) and (veto := _veto(answer, context, planned)):
                        answer = Declined(op, veto)
                    if isinstance(answer, Fold):
                        steps.append(self._take(answer, context))
                    elif answer:
                        declined.setdefault(op.id, answer)
            if len(steps) == before:
                return steps, list(declined.values())

    def _take(self, patch: Fold, context: Context) -> AppliedFold:
        op, editor = patch.op, context.editor
        original = editor.original_op(op.id) or op
        changes = {*op.outputs, *(tensor.id for tensor in patch.tensors)}
        if context.may_inflate:  # slices of one table save space only if all are folded
            constants = filter(editor.is_constant, op.present_inputs)
            changes.update(id for id in constants if stored_bytes(editor.tensor(id)) > MOST_GROWTH)
        changes.update(editor.apply(patch))
        involves = changes.union(op.present_inputs, original.present_inputs, patch.needs)
        self._steps += 1
        return AppliedFold(self._steps, patch, frozenset(changes), frozenset(involves))


def _answer(op: Op, rules: tuple[RuleFunction, ...], context: Context) -> Fold | Declined | None:
    declined = None
    for rule in () if op.invalid_reason else rules:
        try:
            answer = rule(op, context)
        except REFUSALS as error:
            reason = error.reason if isinstance(error, OpError) else str(error).rstrip(".")
            answer = Declined(op, f"it makes no sense: {reason}")
        if isinstance(answer, Fold):
            return answer
        declined = declined or answer
    return declined


def _veto(patch: Fold, context: Context, planned: bool) -> str | None:
    """The reason to decline this fold, whichever rule proposed it; None if it is safe."""
    op, use_index = patch.op, context.editor.use_index
    if planned and use_index.unknown_op:
        return f"the code of {use_index.unknown_op.label} may rely on the model's memory plan"
    if reason := use_index.irregular.get(op.id.subgraph):
        return reason
    if patch.rule is not Rule.IF and (reason := context.editor.effects(op)):
        return reason
    if patch.rule is not Rule.DEAD and (reason := context.shapes.failures.get(op.id)):
        return f"it cannot run: {reason}"
    return None
