"""A result as plain data and as text, in the pixels of the user's own picture."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np

from opscope.engine.words import abridged
from opscope.inspector.inputs.origin import PictureView

from .decoder import Reading
from .results import (
    Boxes,
    Classes,
    Embedding,
    Keypoints,
    Mask,
    Numbers,
    OutputPicture,
    class_name,
    label_of,
)
from .scene import over_picture

Record: TypeAlias = dict[str, Any]
OUTSIDE = -1  # the class of a pixel that the model did not see
_MOST_LINES = 20


def decoded_record(reading: Reading, view: PictureView) -> Record | None:
    """None for plain numbers."""
    result = reading.result
    picture = {"width": view.size[0], "height": view.size[1]}
    details: Record
    match result:
        case Numbers():
            return None
        case Classes():
            top = result.top
            details = {"classes": [_class(c.index, c.label) | {"score": c.score} for c in top]}
        case Boxes():
            details = picture | {"boxes": list(_boxes(result, view))}
        case Keypoints():
            details = picture | {"points": list(_points(result, view))}
        case Mask():
            details = picture | _mask(result, view)
        case OutputPicture():
            height, width, _ = result.pixels.shape
            details = {"width": width, "height": height, "span": result.span}
        case Embedding():
            details = {"norm": result.norm, "values": result.vector.tolist()}
    summary = _mask_summary(details) if isinstance(result, Mask) else str(result)
    origin = {"guessed": reading.is_guess, "how": reading.how}
    return {"kind": result.kind, "summary": summary, **origin, **details}


def _class(index: int, label: str) -> Record:
    return {"class": index, "label": label or None}


def _boxes(result: Boxes, view: PictureView) -> Iterator[Record]:
    for box in result.boxes:
        left, top = view.to_picture(box.left, box.top)
        right, bottom = view.to_picture(box.right, box.bottom)
        corners = {"left": left, "top": top, "right": right, "bottom": bottom}
        yield corners | _class(box.class_index, box.label) | {"score": box.score}


def _points(result: Keypoints, view: PictureView) -> Iterator[Record]:
    for number, pose in enumerate(result.poses):
        for point in pose:
            x, y = view.to_picture(point.x, point.y)
            yield {"x": x, "y": y, "score": point.score, "name": point.name, "pose": number}


def _mask(result: Mask, view: PictureView) -> Record:
    pixels = over_picture(result.classes, view, view.size, OUTSIDE).reshape(-1)
    starts = np.flatnonzero(np.r_[True, pixels[1:] != pixels[:-1]])
    classes, lengths = pixels[starts], np.diff(starts, append=pixels.size)
    counts = {int(i): int(lengths[classes == i].sum()) for i in np.unique(classes) if i != OUTSIDE}
    return {
        "classes": [
            _class(index, label_of(result.labels, index))
            | {"pixels": counts[index], "share": counts[index] / pixels.size}
            for index in sorted(counts, key=lambda index: -counts[index])
        ],
        "runs": np.stack([classes, lengths], axis=1).tolist(),
    }


def _name(entry: Record) -> str:
    return class_name(entry["class"], entry["label"])


def _mask_summary(details: Record) -> str:
    """Shares of the picture, which leave out a letterbox's bars."""
    return abridged([f"{_name(entry)} {entry['share']:.1%}" for entry in details["classes"]])


def decoded_lines(decoded: Record) -> Iterator[str]:
    rows = []
    for box in decoded.get("boxes", ()):
        place = "from ({left:.1f}, {top:.1f}) to ({right:.1f}, {bottom:.1f})".format_map(box)
        rows.append(f"{box['score']:<6.3f} {_name(box):<16} {place}")
    for point in decoded.get("points", ()):
        score = "" if point["score"] is None else f"{point['score']:<6.3f} "
        rows.append(f"{score}{point['name']:<16} at ({point['x']:.1f}, {point['y']:.1f})")
    where = " Places are pixels of {width}×{height}.".format_map(decoded) if rows else ""
    yield f"{decoded['kind'].capitalize()}: {decoded['summary']}.{where}"
    yield from (f"  {row}" for row in rows[:_MOST_LINES])
    if len(rows) > _MOST_LINES:
        yield f"  and {len(rows) - _MOST_LINES:,} more, which --json lists"
