"""An extraction as one header, for C99 and C++."""

from collections.abc import Iterable, Iterator

import numpy as np

from opscope.engine.model import Array, ElementType, describe_shape
from opscope.engine.model.encoding import encode
from opscope.inspector.text.c_source import DATA_MACRO, c_array, c_comment, c_define

from .vectors import OpRecord, Vector, Vectors


def header_pieces(
    prefix: str, preamble: Iterable[str], content: bytes, vectors: Vectors
) -> Iterator[str]:
    # The guard names the ops, so two headers with one prefix give a compile error. Otherwise the
    # second would be skipped silently.
    first, last = vectors.ops[0].op.id, vectors.ops[-1].op.id
    guard = f"{prefix.upper()}_S{first.subgraph}_OPS_{first.index}_{last.index}_H"
    yield from map(c_comment, preamble)
    yield f"#ifndef {guard}\n#define {guard}\n\n#include <math.h>\n#include <stdint.h>\n\n"
    yield DATA_MACRO
    for record in vectors.ops:
        yield from _op(f"{prefix}_{record.name}", record)
    for vector in vectors.by_name.values():
        yield from _vector(f"{prefix}_{vector.name}", vector)
    yield "\n" + c_comment("The extracted .tflite file")
    yield c_define(f"{prefix}_model_size", len(content))
    yield from c_array(f"{prefix}_model", np.frombuffer(content, np.uint8))
    yield "\n#endif\n"


def _op(name: str, record: OpRecord) -> Iterator[str]:
    reads = ", ".join(input or "-" for input in record.inputs)
    writes = ", ".join(output or "-" for output in record.outputs)
    yield "\n" + c_comment(f"{record.op.label}: {reads} -> {writes}")
    for key, value in {**record.op.options, **record.parameters}.items():
        if isinstance(value, int):
            yield c_define(f"{name}_{key}", int(value))
        elif value is not None:
            yield c_comment(f"{key}: {value}")


def _vector(name: str, vector: Vector) -> Iterator[str]:
    tensor, values = vector.tensor, vector.values
    flat, form = _flat(vector)
    summary = f"{vector.type} {describe_shape(values.shape).replace('×', 'x')}{form}"
    yield "\n" + c_comment(f"{tensor.label}: {summary}" if tensor else summary)
    yield c_define(f"{name}_count", flat.size) + c_define(f"{name}_rank", values.ndim)
    yield from c_array(f"{name}_shape", np.array(values.shape, np.int32))
    if tensor and tensor.is_quantized and tensor.quantization:
        yield from c_array(f"{name}_scale", tensor.quantization.scales)
        yield from c_array(f"{name}_zero_point", tensor.quantization.zero_points)
    yield from c_array(name, flat)


def _flat(vector: Vector) -> tuple[Array, str]:
    """Returns the flat values in a type that C has, and a remark on how to read them."""
    flat, type = vector.values.ravel(), vector.type
    if type is ElementType.STRING:
        return np.frombuffer(encode(flat, type), np.uint8), ", packed as in a LiteRT tensor"
    if flat.dtype.kind == "c":
        return flat.view(flat.real.dtype), ", real and imaginary parts in turn"
    if type is ElementType.BOOL:
        return flat.astype(np.uint8), ""
    if type.is_float and type.bits < 32:
        return flat.view(f"u{flat.itemsize}"), ", as bit patterns"
    return flat, ", one a byte" if type.bits < 8 else ""
