"""Finds the call that computed an element, and the derivation that fits its op."""

import re
from collections.abc import Callable, Mapping, Sequence
from operator import index as as_integer

import numpy as np

from opscope.engine.errors import InputError
from opscope.engine.execution.substitutes import SUPPLIED
from opscope.engine.execution.trace import Event
from opscope.engine.model import OpId, Shape, TensorId, describe_shape
from opscope.inspector.debugger import Debugger
from opscope.inspector.debugger.calls import find_call
from opscope.inspector.running.places import find_op
from opscope.inspector.text.numbers import Index, as_numbers, format_index

from . import origins, pointwise, pools
from .explanation import Derivation, Element, Explanation, spell
from .layers import derive_layer
from .rounding import signed
from .subject import Subject, real_value
from .taps import TAPS

_DERIVERS: Mapping[str, Callable[[Subject], Derivation]] = {
    code: deriver
    for codes, deriver in (
        (TAPS, derive_layer),
        (pointwise.BINARY, pointwise.derive_binary),
        (pointwise.FUNCTIONS.split(), pointwise.derive_function),
        (["QUANTIZE"], pointwise.derive_quantize),
        (["DEQUANTIZE"], pointwise.derive_dequantize),
        (pools.SUMS.split(), pools.derive_sum),
        (pools.EXTREMES.split(), pools.derive_extreme),
        (["MAXIMUM", "MINIMUM"], origins.derive_choice),
        (origins.MOVED, origins.derive_move),
    )
    for code in codes
}


def explain(
    debugger: Debugger,
    op: OpId | int,
    index: Sequence[int] | int | None = None,
    *,
    output: int = 0,
    call: int | None = None,
) -> Explanation:
    """How an op computed one element, on the debugger's sample. It runs on as needed.

    `index` is a place on each axis, or one number into the flattened tensor. By default it is the
    first NaN, or else the largest value. `call` counts, from 0, the times that a loop runs the op.
    """
    found = find_op(debugger.model, op, debugger.subgraph)
    if not 0 <= output < len(found.outputs):
        raise InputError(f"There is no output {output} of {found.label}; they count from 0.")
    return _explain(debugger, find_call(debugger, found, call), output, index)


def explain_tensor(debugger: Debugger, id: TensorId, index: Index | None) -> Explanation:
    """An element of a tensor that has a value at the cursor."""
    event, tensor = debugger.producing_event(id), debugger.model.tensor(id)
    if event and id in event.op.outputs:
        return _explain(debugger, event, event.op.outputs.index(id), index)
    if any(edit.tensor == id for edit in debugger.run.edits):
        raise InputError("You edited this tensor, so no op computed these values.")
    if tensor.is_variable:
        raise InputError("This tensor is an op's state. Only the outputs of ops are explained.")
    origin = "a constant in the file" if tensor.is_constant else "an input"
    raise InputError(f"This tensor is {origin}, so no op here computed it.")


def parse_index(text: str) -> Index:
    """`0,3,4`, `0 3 4` or `[0, 3, 4]`."""
    try:
        return tuple(map(int, re.findall(r"[^\s,\[\]()]+", text)))
    except ValueError:
        raise InputError(f"'{text}' is not an index such as 0,3,4.") from None


def checked_index(index: Sequence[int] | int, shape: Shape) -> Index:
    """Negative places count from the end."""
    places = tuple(map(as_integer, np.atleast_1d(np.asarray(index, object))))
    sizes = (int(np.prod(shape)),) if len(places) == 1 else shape
    is_inside = all(-n <= at < n for at, n in zip(places, sizes, strict=False))
    if len(places) != len(sizes) or not is_inside:
        raise InputError(
            f"There is no element {format_index(places)} in the shape {describe_shape(shape)}."
        )
    flat = np.ravel_multi_index(places, sizes, mode="wrap") if places else 0
    return tuple(map(int, np.unravel_index(flat, shape)))


def _explain(
    debugger: Debugger, event: Event, position: int, index: Sequence[int] | int | None
) -> Explanation:
    op, values, arithmetic = event.op, event.outputs[position], debugger.runtime.arithmetic
    deriver = _deriver(event)
    if not values.size:
        raise InputError(f"The output of {op.label} is empty, so there is nothing to explain.")
    if index is None:
        index = int(np.argmax(as_numbers(values)))  # A NaN counts as the largest.
    at = checked_index(index, values.shape)
    s = Subject(debugger.model, event, arithmetic, position, at)
    with np.errstate(all="ignore"):
        d = deriver(s)
        _conclude(d, s)
    element = Element(op.outputs[position], at)
    return Explanation(
        op, element, s.value, arithmetic, tuple(d.steps), d.terms, d.source, tuple(d.notes)
    )


def _deriver(event: Event) -> Callable[[Subject], Derivation]:
    op, backend = event.op, event.backend
    deriver = pools.derive_argmax_pool if event.plan.windows else _DERIVERS.get(op.code)
    if deriver and backend == "numpy":
        return deriver
    if backend == "interpreter":
        reason = "it only passes on what its subgraphs give. Step into it, and explain an op there"
    elif backend == SUPPLIED:
        reason = "its outputs were supplied, not computed"
    elif backend == "numpy":
        reason = (
            "its kernel does not lay out its steps. Convolutions, matrix products, pools, sums, "
            "element-wise ops and ops that move values do"
        )
    else:
        reason = f"it ran on {backend}, which shows only results"
        reason += ". The numpy backend shows the steps" if deriver else ""
    raise InputError(f"There is no derivation for {op.label}: {reason}.")


def _conclude(d: Derivation, s: Subject) -> None:
    # The derived and the stored value can differ in a run that another version saved.
    if (derived := d.steps[-1].text) != spell(s.value):
        d.notes.insert(0, f"The run holds {spell(s.value)}, but the kernel now gives {derived}.")
    if (real := real_value(s.output, s.value)) is not None and (q := s.output.tensor.quantization):
        working = f"{spell(q.scales[0])} × ({s.value} − {signed(q.zero_point)})"
        d.add("real", "As a real number", real, working)
    if s.plan.note:
        d.notes.append(s.plan.note)
