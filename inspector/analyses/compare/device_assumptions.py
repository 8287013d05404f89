"""When a device differs, tries whether one of the usual mistakes explains the whole dump."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from opscope.engine.model import Array, Op, Tensor
from opscope.inspector.measures.differences import Verdict

from .comparison import Comparison
from .mixups import CHANNELS_FIRST, MIXUPS, OFF_BY_128, Mixup

_MOST_EARLIER_RUNS = 3


class Assumption(NamedTuple):
    """By default the dump is as it should be."""

    mixup: Mixup | None = None
    in_inputs: bool = False
    in_outputs: bool = False
    earlier_runs: int = 0  # inferences on the same input, whose state the device kept

    def undo(self, tensor: Tensor, dumped: Array, *, is_input: bool) -> Array:
        applies = self.in_inputs if is_input else self.in_outputs
        undone = self.mixup.undo(tensor, dumped) if self.mixup and applies else None
        return dumped if undone is None else undone


def best_explained(compare: Callable[[Assumption], Comparison]) -> Comparison:
    """The comparison under the assumption that leaves the fewest ops different."""
    plain = compare(Assumption())
    if not _different(plain):
        return plain
    best, assumed = plain, Assumption()
    for assumption in _mixed_up_dumps(plain):
        trial = compare(assumption)
        if _different(trial) < _different(best) and 2 * _different(trial) <= _different(plain):
            best, assumed = trial, assumption
        if not _different(best):
            break
    if not assumed.mixup:
        _explain_by_state(plain, compare)
        return plain
    what = "input" if not assumed.in_outputs else "tensors" if assumed.in_inputs else "op outputs"
    found = f"In the dumped {what} {assumed.mixup.description}. The dump was read that way."
    # Several tensors in another order are a way of dumping. One alone may be a kernel's fault.
    if assumed.mixup is CHANNELS_FIRST and _different(plain) - _different(best) > 2:
        best.setup.add_note(found)
    else:
        best.setup.fault = f"{found} {best.setup.fault}".strip()
    return best


def _different(comparison: Comparison) -> int:
    return comparison.verdicts[Verdict.DIFFERENT]


def _mixed_up_dumps(plain: Comparison) -> Iterator[Assumption]:
    for mixup in (CHANNELS_FIRST, OFF_BY_128):
        yield Assumption(mixup, in_outputs=True)
        yield Assumption(mixup, in_inputs=True, in_outputs=True)
    inputs = list(map(plain.setup.model.tensor, plain.setup.subject.graph.inputs))
    values = plain.dataset.sample(0).values
    for mixup in MIXUPS:
        if any(mixup.undo(*input) is not None for input in zip(inputs, values, strict=True)):
            yield Assumption(mixup, in_inputs=True)


def _explain_by_state(plain: Comparison, compare: Callable[[Assumption], Comparison]) -> None:
    if not (op := _stateful_op_behind(plain)):
        return
    for runs in range(1, _MOST_EARLIER_RUNS + 1):
        if not _different(compare(Assumption(earlier_runs=runs))):
            plain.setup.fault = (
                f"The device did not reset its state: {op.label} keeps state, and the dump matches "
                f"inference {runs + 1} on this input. Reset the variables before the inference "
                f"that is dumped. {plain.setup.fault}"
            ).strip()
            return
    plain.setup.explanation = plain.setup.explanation or (
        f"That is where the state of {op.label} first shows: check that the device reset its "
        "state before this inference."
    )


def _stateful_op_behind(comparison: Comparison) -> Op | None:
    """An op with state that the first difference covers, with no checked tensor between them."""
    first, model = comparison.first_with(Verdict.DIFFERENT), comparison.setup.model
    checked = {row.tensor for row in comparison.rows if row.is_checked}
    producers = comparison.setup.subject.graph.producers
    ops = [first.op] if first and model.has_state else []
    for op in ops:
        has_variable = any(model.tensor(id).is_variable for id in op.present_inputs)
        if has_variable or op.code == "READ_VARIABLE":
            return op
        earlier = (producers.get(id) for id in op.present_inputs if id not in checked)
        ops += [writer for writer in dict.fromkeys(earlier) if writer and writer not in ops]
    return None
