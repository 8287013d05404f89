"""One vector as the bytes of a file."""

from io import BytesIO

import numpy as np

from opscope.engine.model import ElementType
from opscope.engine.model.encoding import encode
from opscope.inspector.text.numbers import for_npy

from .vectors import Vector

_DIGITS = np.frombuffer(b"0123456789abcdef", np.uint8)


def npy_pieces(vector: Vector) -> list[bytes]:
    file = BytesIO()
    np.save(file, for_npy(vector.values), allow_pickle=False)
    return [file.getvalue()]


def hex_pieces(vector: Vector) -> list[bytes]:
    """For `$readmemh`: each element's bits on a line, as wide as its type."""
    flat, bits = vector.values.ravel(), vector.type.bits
    if vector.type is ElementType.STRING:
        flat, bits = np.frombuffer(encode(flat, vector.type), np.uint8), 8
    elif flat.dtype.kind == "c":
        flat, bits = flat.view(flat.real.dtype), bits // 2
    words = flat.view(f"u{flat.itemsize}") & (2**bits - 1)
    shifts = range(0, bits, 4)[::-1]
    lines = np.full((words.size, len(shifts) + 1), ord("\n"), np.uint8)
    for column, shift in enumerate(shifts):
        lines[:, column] = _DIGITS[(words >> shift) & 15]
    return [lines.tobytes()]
