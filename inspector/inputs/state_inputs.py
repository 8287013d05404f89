"""Which inputs hold state: they begin as zeros, and may take an output of the previous sample."""

import shlex
from collections.abc import Iterable, Mapping

import numpy as np

from opscope.engine.errors import InputError
from opscope.engine.model import Array, Model, Tensor, TensorId
from opscope.engine.remedy import Message
from opscope.engine.words import abridged
from opscope.inspector.text.remedies import change_inputs

from .model_inputs import ModelInputs, input_name
from .roles import aliases, state_pairs

# For each input that holds state, the position of the output that feeds it, if one does.
StateInputs = Mapping[TensorId, int | None]

_MOST_LISTED = 3


def chosen_state(
    inputs: ModelInputs, zeros: Iterable[str], feedback: Iterable[tuple[str, str]]
) -> StateInputs:
    chosen: dict[TensorId, int | None] = {inputs.named(name).id: None for name in zeros}
    for name, output in feedback:
        tensor = inputs.named(name)
        names = output_names(inputs.model, inputs.subgraph)
        outputs = inputs.model.subgraphs[inputs.subgraph].outputs
        for position, id in enumerate(outputs):
            if output in (names[position], inputs.model.tensor(id).name, id.key):
                break
        else:
            listed = ", ".join(f"'{known}'" for known in names)
            raise InputError(f"The model has no output '{output}'; it has {listed}.")
        source = inputs.model.tensor(id)
        if (
            source.shape
            and source.size != tensor.size
            and -1 not in (*source.dynamic_shape[1:], *tensor.dynamic_shape[1:])
        ):
            raise InputError(
                f"Output '{output}' is {source.summary}, but {tensor.label} takes {tensor.summary}."
            )
        chosen[tensor.id] = position
    return chosen


def named_state(model: Model, subgraph: int) -> StateInputs:
    """The pairs that the model's own names give away."""
    outputs = model.subgraphs[subgraph].outputs
    return {id: outputs.index(output) for output, id in state_pairs(model, subgraph).items()}


def fitting_outputs(model: Model, tensor: Tensor) -> list[int]:
    """The positions of the outputs that have an input's type and shape."""
    outputs = map(model.tensor, model.subgraphs[tensor.id.subgraph].outputs)
    return [at for at, t in enumerate(outputs) if (t.type, t.shape) == (tensor.type, tensor.shape)]


def output_names(model: Model, subgraph: int) -> list[str]:
    """By position. A name that is missing or shared gives way to the tensor's key."""
    outputs, known = model.subgraphs[subgraph].outputs, aliases(model, subgraph)
    names = [known.get(id, model.tensor(id).name) for id in outputs]
    return [
        n if n and names.count(n) == 1 else id.key for n, id in zip(names, outputs, strict=True)
    ]


def feedback_proposal(
    inputs: ModelInputs, left_out: list[Tensor], named: StateInputs
) -> Message | None:
    """Offers to feed back the inputs that were left out: by name, else by shape and order."""
    model = inputs.model
    pairs: dict[TensorId, int] = {}
    for tensor in left_out:
        unused = [
            at
            for at in fitting_outputs(model, tensor)
            if at not in (*pairs.values(), *named.values())
        ]
        if (position := named.get(tensor.id, next(iter(unused), None))) is not None:
            pairs[tensor.id] = position
    if not pairs:
        return None
    names = output_names(model, inputs.subgraph)
    feedback = tuple((input_name(model, id), names[at]) for id, at in pairs.items())
    listed = abridged([f"'{name}' from '{output}'" for name, output in feedback], _MOST_LISTED)
    if pairs.keys() <= named.keys():
        text = f"State begins as zeros. When state is kept, the previous sample feeds it: {listed}."
        return Message(text, change_inputs("--keep-state"))
    flags = " ".join(f"--feed-back {shlex.quote('='.join(pair))}" for pair in feedback)
    text = f"By their shapes, inputs may be state that the previous sample feeds: {listed}."
    return Message(text, change_inputs(flags))


def zero_value(tensor: Tensor) -> Array:
    """Real zeros, which a quantized input stores as its zero point."""
    return np.zeros(tensor.shape, np.float32 if tensor.is_quantized else tensor.type.dtype)
