"""The inputs of a subgraph, and the names that they go by."""

from opscope.engine.errors import InputError
from opscope.engine.model import Model, Tensor, TensorId


def input_names(model: Model, id: TensorId) -> list[str]:
    """An input's aliases in signatures, then its own name."""
    aliases = [name for s in model.signatures for name, t in s.inputs.items() if t == id]
    return list(filter(None, dict.fromkeys([*aliases, model.tensor(id).name])))


def input_name(model: Model, id: TensorId) -> str:
    return next(iter(input_names(model, id)), id.key)


def quantized_form(model: Model, input: Tensor) -> Tensor:
    """What a float input becomes if only a QUANTIZE reads it. Otherwise it is the input itself."""
    readers = model.subgraphs[input.id.subgraph].readers.get(input.id, ())
    if input.type.is_float and [op.code for op in readers] == ["QUANTIZE"] and readers[0].outputs:
        return model.tensor(readers[0].outputs[0])
    return input


class ModelInputs:
    def __init__(self, model: Model, subgraph: int) -> None:
        self.model, self.subgraph = model, subgraph
        self.tensors = [model.tensor(id) for id in model.subgraphs[subgraph].inputs]
        self.by_name = {t.id.key: t for t in self.tensors} | {
            name: t for t in reversed(self.tensors) for name in input_names(model, t.id)
        }

    def named(self, name: str) -> Tensor:
        if name not in self.by_name:
            raise InputError(
                f"The model has no input '{name}'; it has {self.quoted(*self.tensors)}."
            )
        return self.by_name[name]

    def quoted(self, *tensors: Tensor) -> str:
        return ", ".join(f"'{input_name(self.model, t.id)}'" for t in tensors) or "none"
