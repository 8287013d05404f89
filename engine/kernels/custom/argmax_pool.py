"""Max pools that also give where each maximum lies."""

from dataclasses import replace
from math import prod

import numpy as np

from opscope.engine.errors import KernelError
from opscope.engine.kernels.kernel import FLOAT, Kernel, Plan, Results, element_types
from opscope.engine.kernels.requantize import ACTIVATION_BOUNDS, Clamp, float_limits
from opscope.engine.kernels.view import Operand, OpView, expect_same_type
from opscope.engine.kernels.windows import Windows
from opscope.engine.model import Array

from .options import CustomOptions

_WIDTH_FIRST = "MaxPoolWithArgMax"  # only tflchef spells it so


def _first_maxima(x: Array, windows: Windows, floor: float | None = None) -> tuple[Array, Array]:
    """Each window's maximum, and its tap in row-major order. Padding never wins.

    The search starts from `floor`, or else from the window's first value, even if that is NaN.
    """
    shape = windows.output_shape(windows.channels)
    best = np.full(shape, floor or 0, x.dtype)
    taps = np.full(shape, -1 if floor is None else 0, np.int64)
    for (row, column), written, read in windows.overlaps():
        wins = (x[read] > best[written]) | (taps[written] < 0)
        np.copyto(best[written], x[read], where=wins)
        np.copyto(taps[written], row * windows.filter[1] + column, where=wins)
    return best, taps


def _flat_indices(taps: Array, windows: Windows, with_batch: bool) -> Array:
    down, across = windows.sweeps
    image, row, column, channel = np.ix_(*map(range, taps.shape))
    y = row * down.stride - down.padding[0] + taps // across.taps
    x = column * across.stride - across.padding[0] + taps % across.taps
    flat = ((image * with_batch * down.size + y) * across.size + x) * windows.channels + channel
    return np.asarray(flat)


def _input_and_outputs(op: OpView) -> tuple[Operand, Operand, Operand]:
    (x,), (values, indices) = op.expect_inputs(1), op.expect_outputs(2)
    x.expect_rank(4)
    expect_same_type(x, values)
    return x, values, indices


def _windows_from_vectors(op: OpView, options: CustomOptions) -> tuple[Windows, str]:
    """Writers disagree on whether height or width comes first. The note says which was taken."""
    x, stored = op.input(0), op.outputs[0].shape[1:3]
    filter, strides = options.window("ksize"), options.window("strides")

    def read(step: int, shape: tuple[int, ...]) -> Windows:
        """A `step` of 1 takes the height first, and -1 the width."""
        return Windows.of(shape, filter[::step], strides[::step], options.padding)

    def fits(step: int) -> bool:
        declared = x.tensor.shape
        return len(declared) >= 4 and read(step, declared).output_shape(0)[1:3] == stored

    step, why = -1 if op.op.name == _WIDTH_FIRST else 1, "as is usual for this spelling of the op"
    if filter == filter[::-1] and strides == strides[::-1]:
        return read(step, x.shape), ""
    if not fits(step) and fits(-step):
        step, why = -step, "because only that fits the output's shape in the file"
    order = ", ".join(("height", "width")[::step])
    return read(step, x.shape), f"ksize and strides were read as [1, {order}, 1], {why}."


def _activated(values: Array, output: Operand, activation: str) -> Array:
    if activation not in ACTIVATION_BOUNDS:
        return values
    if output.is_quantized:
        return Clamp.of(output, activation)(values)
    return values.clip(*ACTIVATION_BOUNDS[activation]).astype(values.dtype)


def _prepare_flat(op: OpView) -> Plan:
    x, values, indices = _input_and_outputs(op)
    indices.expect_type("int32", "int64")
    options = CustomOptions(op)
    if "filter_width" in options:  # tflchef's early form
        windows, note = Windows.of(x.shape, options.filter, options.strides, options.padding), ""
    else:
        windows, note = _windows_from_vectors(op, options)
    if (stated := options.get("Targmax", str, indices.type)) != indices.type:
        note += f" Targmax is {stated}, but the indices have their tensor's type, {indices.type}."
    with_batch = options.get("include_batch_in_index", bool, False)
    activation = options.get("activation", str, "NONE")
    if prod(x.shape[not with_batch :]) - 1 > indices.type.bounds[1]:
        raise KernelError(f"{indices} cannot hold the positions in {x}")

    def compute(x: Array) -> Results:
        best, taps = _first_maxima(x, windows)
        flat = _flat_indices(taps, windows, with_batch)
        return _activated(best, values, activation), flat.astype(indices.dtype)

    return Plan(
        (windows.output_shape(windows.channels),) * 2, compute, note=note.strip(), windows=windows
    )


def _prepare_window_relative(op: OpView) -> Plan:
    x, _, indices = _input_and_outputs(op)
    indices.expect_type("float32")
    options = CustomOptions(op)
    windows = Windows.of(x.shape, options.filter, options.strides, options.padding)
    limits = float_limits(options.get("activation", str))

    def compute(x: Array) -> Results:
        best, taps = _first_maxima(x, windows, floor=float(np.finfo(np.float32).min))
        # The 0.1 keeps an index whole when a GPU truncates it.
        return best.clip(*limits), taps.astype(np.float32) + np.float32(0.1)

    return Plan((windows.output_shape(windows.channels),) * 2, compute, windows=windows)


_REAL_NUMBERS = element_types(
    "float16 bfloat16 float32 float64 int8 uint8 int16 uint16 int32 uint32 int64 uint64"
)
_TENSORFLOW = Kernel(
    "MaxPoolWithArgmax",
    _prepare_flat,
    _REAL_NUMBERS,
    remark="TensorFlow's; `ksize` and `strides` are [1, height, width, 1]",
)

KERNELS = (
    _TENSORFLOW,
    replace(
        _TENSORFLOW,
        name=_WIDTH_FIRST,
        remark="tflchef's; `ksize` and `strides` are [1, width, height, 1]",
    ),
    Kernel(
        "MaxPoolingWithArgmax2D",
        _prepare_window_relative,
        FLOAT,
        remark="MediaPipe's; an index is a position in the window, plus 0.1",
    ),
)
