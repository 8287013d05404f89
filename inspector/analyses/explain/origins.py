"""Ops that copy: which input element did this one come from?"""

import numpy as np

from opscope.engine.kernels.kernel import run_plan

from .explanation import Derivation, Element, spell
from .pointwise import add_input
from .subject import Subject, broadcast_index

_OF_FIRST_INPUT = (
    "BATCH_TO_SPACE_ND BROADCAST_TO DENSIFY DEPTH_TO_SPACE EXPAND_DIMS GATHER GATHER_ND MIRROR_PAD "
    "RESHAPE RESIZE_NEAREST_NEIGHBOR REVERSE_SEQUENCE REVERSE_V2 SLICE SPACE_TO_BATCH_ND "
    "SPACE_TO_DEPTH SPLIT_V SQUEEZE STRIDED_SLICE TILE TRANSPOSE UNPACK"
)
# The inputs whose elements each op copies. Its other inputs are indices or shapes.
MOVED = (
    dict.fromkeys(_OF_FIRST_INPUT.split(), slice(1))
    | dict.fromkeys(("CONCATENATION", "PACK"), slice(None))
    | dict.fromkeys(("DILATE", "PAD", "PADV2"), slice(0, None, 2))
    | dict.fromkeys(("SELECT", "SELECT_V2", "SPLIT"), slice(1, None))
    | {"DYNAMIC_UPDATE_SLICE": slice(2)}
)
# Tags are larger than any padding value, so padding is never taken for a tag.
_TAGS_AN_INPUT = 2**40


def derive_move(s: Subject) -> Derivation:
    """Finds the source by running the kernel again, with each value replaced by its address."""
    if s.plan.stages:
        raise s.refusal("it rescales its inputs as it joins them")
    tagged = list(s.inputs)
    for position in range(len(tagged))[MOVED[s.op.code]]:
        if (values := tagged[position]) is not None:
            first = (position + 1) * _TAGS_AN_INPUT
            tagged[position] = np.arange(first, first + values.size).reshape(values.shape)
    tag = run_plan(s.plan, *tagged)[s.position][s.index]
    d = Derivation()
    if not isinstance(tag, np.number) or tag.real < _TAGS_AN_INPUT:
        d.add("result", "Result", s.value, "padding: it comes from no input")
        return d
    if s.op.code.startswith("SELECT"):
        _add_condition(d, s)
    number, offset = divmod(int(tag.real), _TAGS_AN_INPUT)
    origin = s.input(number - 1)
    d.source = Element(origin.tensor.id, tuple(map(int, np.unravel_index(offset, origin.shape))))
    d.add("chosen", f"From input {number - 1}", origin.value[d.source.at], element=d.source)
    d.add("result", "Result", s.value, "copied")
    return d


def _add_condition(d: Derivation, s: Subject) -> None:
    condition = s.input(0)
    if condition.size == 1:
        index = (0,) * condition.rank
    elif s.op.code == "SELECT":
        index = s.index[: condition.rank]
    else:
        index = broadcast_index(s.index, condition.shape)
    element, working = Element(condition.tensor.id, index), "true takes input 1, false input 2"
    d.add("condition", "Condition", condition.value[index], working, element=element)


def derive_choice(s: Subject) -> Derivation:
    """MAXIMUM and MINIMUM, which take their second input unless the first beats it."""
    d = Derivation()
    a, b = add_input(d, s, 0), add_input(d, s, 1)
    winner = int(b.tobytes() == s.value.tobytes())
    d.source = d.steps[winner].element
    beats = f"{'greater' if s.op.code == 'MAXIMUM' else 'less'} than {spell((b, a)[winner])}"
    has_nan = a != a or b != b
    if has_nan:
        beats = "taken whenever either is NaN"
    elif a == b:
        beats = "taken when the two are equal"
    d.add("result", "Result", s.value, f"from input {winner}, which is {beats}", warns=has_nan)
    quantizations = {x.tensor.quantization for x in (s.input(0), s.input(1), s.output)}
    if s.output.is_quantized and len(quantizations) > 1:
        d.notes.append("The tensors' quantizations differ; this op compares stored values anyway.")
    return d
