"""What a model's outputs mean: classes, boxes, masks, keypoints, pictures or embeddings."""

from .decoder import Decoder
from .results import (
    Boxes,
    Classes,
    Embedding,
    Keypoints,
    Mask,
    Numbers,
    OutputPicture,
    Point,
    Result,
)
from .scene import input_view

__all__ = [
    "Boxes",
    "Classes",
    "Decoder",
    "Embedding",
    "Keypoints",
    "Mask",
    "Numbers",
    "OutputPicture",
    "Point",
    "Result",
    "input_view",
]
