"""Which fields the form of inputs needs for a model, and what a choice puts in them."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from opscope.engine.errors import InputError
from opscope.engine.model import Model, TensorId
from opscope.inspector.inputs.choice import InputChoice
from opscope.inspector.inputs.feeder import Feeder
from opscope.inspector.inputs.images import ImageLayout
from opscope.inspector.inputs.model_inputs import ModelInputs, input_name
from opscope.inspector.inputs.state_inputs import StateInputs, chosen_state


def takes_images(model: Model, subgraph: int) -> bool:
    return any(ImageLayout.of(model.tensor(id)) for id in model.subgraphs[subgraph].inputs)


def may_take_sound(model: Model, subgraph: int) -> bool:
    """A spectrogram has the shape of a grey image, so only colour rules sound out."""
    layouts = (ImageLayout.of(model.tensor(id)) for id in model.subgraphs[subgraph].inputs)
    return not any(layout and layout.channels > 1 for layout in layouts)


def files_by_input(
    model: Model, subgraph: int, files: Iterable[tuple[str | None, Path]]
) -> dict[TensorId, Path]:
    """Which input each file goes to. Files for inputs that the model lacks are left out."""
    feeder = Feeder(model, subgraph)
    found: dict[TensorId, Path] = {}
    kept: list[tuple[str | None, Path]] = []
    for name, path in sorted(files, key=lambda file: file[0] is None):
        with suppress(InputError):
            found = dict.fromkeys(feeder.assign([*kept, (name, path)]), path) | found
            kept.append((name, path))
    return found


def state_by_input(model: Model, subgraph: int, choice: InputChoice) -> StateInputs:
    """Empty if the choice names what the model lacks."""
    with suppress(InputError):
        return chosen_state(ModelInputs(model, subgraph), choice.zeros, choice.feedback)
    return {}


def unique_name(model: Model, id: TensorId) -> str:
    """An input's name outlasts a new export of the model. If it is shared, the key is used."""
    names = [input_name(model, other) for other in model.subgraphs[id.subgraph].inputs]
    name = input_name(model, id)
    return name if names.count(name) == 1 else id.key
