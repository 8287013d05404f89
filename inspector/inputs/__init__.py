"""Inputs as people have them: images, arrays, raw files and tables, alone or as datasets."""

from .choice import InputChoice
from .coercion import AnyInputs, as_dataset
from .dataset import Dataset, OnSkip, Skipped
from .labels import ClassScore, predicted_class, top_classes
from .model_inputs import input_name
from .output_reading import Decoding
from .preprocessing import Preprocessing
from .readers import read_value
from .roles import class_output
from .samples import Sample, convert_sample, deciding_model, make_sample

__all__ = [
    "AnyInputs",
    "ClassScore",
    "Dataset",
    "Decoding",
    "InputChoice",
    "OnSkip",
    "Preprocessing",
    "Sample",
    "Skipped",
    "as_dataset",
    "class_output",
    "convert_sample",
    "deciding_model",
    "input_name",
    "make_sample",
    "predicted_class",
    "read_value",
    "top_classes",
]
