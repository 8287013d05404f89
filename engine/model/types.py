"""Element types, and the NumPy types that hold them."""

from collections.abc import Sequence
from enum import StrEnum
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Shape: TypeAlias = tuple[int, ...]


def describe_shape(shape: Sequence[int]) -> str:
    """`1×224×224×3`, with `?` for a dynamic dimension."""
    return "×".join("?" if size < 0 else str(size) for size in shape) or "scalar"


def fits_shape(shape: Sequence[int], declared: Sequence[int]) -> bool:
    """Whether `shape` is one that `declared` allows, where -1 stands for any size."""
    return len(shape) == len(declared) and all(
        wanted in (size, -1) for size, wanted in zip(shape, declared, strict=True)
    )


class ElementType(StrEnum):
    """In the schema's order: a member's position is its number in a file."""

    FLOAT32 = "float32"
    FLOAT16 = "float16"
    INT32 = "int32"
    UINT8 = "uint8"
    INT64 = "int64"
    STRING = "string"
    BOOL = "bool"
    INT16 = "int16"
    COMPLEX64 = "complex64"
    INT8 = "int8"
    FLOAT64 = "float64"
    COMPLEX128 = "complex128"
    UINT64 = "uint64"
    RESOURCE = "resource"
    VARIANT = "variant"
    UINT32 = "uint32"
    UINT16 = "uint16"
    INT4 = "int4"
    BFLOAT16 = "bfloat16"
    INT2 = "int2"
    UINT4 = "uint4"
    FLOAT8_E4M3FN = "float8_e4m3fn"
    FLOAT8_E5M2 = "float8_e5m2"

    @classmethod
    def of(cls, array: Array) -> "ElementType":
        return cls.STRING if array.dtype.kind == "S" else cls(array.dtype.name)

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        """Narrow integers are held a byte each; strings and handles as `S` arrays."""
        if self in ("string", "resource", "variant"):
            return np.dtype("S")
        if self in ("int4", "int2", "uint4"):
            return np.dtype(self.value[:-1] + "8")
        if self in ("bfloat16", "float8_e4m3fn", "float8_e5m2"):
            import ml_dtypes  # rare, and slow to import

            extended: np.dtype[Any] = np.dtype(getattr(ml_dtypes, self.value))
            return extended
        return np.dtype(self.value)

    def matches(self, array: Array) -> bool:
        """Whether the array has this type's dtype. Strings may have any length."""
        return bool(array.dtype == self.dtype or array.dtype.kind == self.dtype.kind == "S")

    @cached_property
    def bits(self) -> int:
        """Bits an element in the file; 0 where that varies."""
        return int(self.value[-1]) if self in ("int4", "int2", "uint4") else self.dtype.itemsize * 8

    @cached_property
    def is_integer(self) -> bool:
        return "int" in self.value

    @cached_property
    def is_float(self) -> bool:
        return "float" in self.value

    @property
    def is_handle(self) -> bool:
        """Whether a value only refers to something inside the runtime, such as a variable."""
        return self in ("resource", "variant")

    @cached_property
    def bounds(self) -> tuple[int, int]:
        """The lowest and highest value of an integer type."""
        lowest = 0 if self.value.startswith("u") else -(2 ** (self.bits - 1))
        return lowest, lowest + 2**self.bits - 1
