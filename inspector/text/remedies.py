"""The remedies that several parts of the inspector offer."""

import shlex

from opscope.engine.model import Shape
from opscope.engine.remedy import Remedy


def change_inputs(flags: str) -> Remedy:
    return Remedy("inputs", "Change inputs…", flags)


CHANGE_INPUTS = change_inputs("")
CHOOSE_PIXELS = change_inputs("--pixels RANGE")
CHOOSE_LABELS = change_inputs("--labels FILE")
CHOOSE_DATA = change_inputs("--data FOLDER")
CHOOSE_SHAPE = Remedy("shape", "Try another size…", "--shape SIZES")
CHOOSE_FRONT_END = change_inputs("--front-end FILE")
CHOOSE_HOP = change_inputs("--hop SAMPLES")
CHOOSE_RATE = change_inputs("--rate HZ")
TRY_PREPROCESSING = Remedy("inputs", "Try preprocessing…", "--try-preprocessing")
CHOOSE_TOKENIZER = change_inputs("--tokenizer FILE")
REPAIR = Remedy("repair", "Repair the whole model", "opscope repair")
CHOOSE_BACKEND = Remedy("backend", "Choose a backend…", "--backend NAME")


def use_pixels(name: str) -> Remedy:
    return Remedy("pixels", f"Use pixels {name}", f"--pixels {name}", (name,))


def use_shape(name: str | None, shape: Shape) -> Remedy:
    """`name` is that of the input. A model with one input needs none."""
    flag = (f"{name}=" if name else "") + "x".join(map(str, shape))
    return Remedy(CHOOSE_SHAPE.action, CHOOSE_SHAPE.label, f"--shape {shlex.quote(flag)}")
