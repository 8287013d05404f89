"""A user's own kernels: plain functions on arrays, in a file that is run only on request."""

import inspect
import os
import runpy
import traceback
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from opscope.engine.errors import InputError, KernelError, OpscopeError
from opscope.engine.files import note_read
from opscope.engine.format.custom_options import decode_custom_options
from opscope.engine.kernels.kernel import Kernel, Plan, Results
from opscope.engine.kernels.view import Operand, OpView
from opscope.engine.model import Array, describe_shape
from opscope.engine.words import plural

from .control_flow import CONTROL_FLOW_OPS
from .interpreter import checked_value

USER_FAULTS = (Exception, SystemExit)  # a plugin that exits must not take the debugger with it


def kernel(op: str, *, dequantize: bool = False) -> Callable[[Callable[..., Any]], Kernel]:
    """Make a function the kernel of the custom or builtin op with this name.

    The function gets the op's inputs as read-only arrays, None for one that is left out, and
    returns an array or a tuple of them. If it has a parameter `options` it gets the decoded
    options there, and in `raw_options` a custom op's bytes. With `dequantize`, it gets and returns
    real values for quantized tensors, and not the stored integers.
    """
    if not isinstance(op, str):
        raise InputError('A kernel needs the name of its op, as in @opscope.kernel("Sinh").')
    if op in CONTROL_FLOW_OPS:
        raise InputError(f"{op} is run by the interpreter, and cannot have a kernel.")
    return lambda function: Kernel(op, partial(_prepare, function, dequantize), backend="plugin")


def run_user_file(path: Path, role: str) -> dict[str, Any]:
    """Run a Python file, and give the names that it defines."""
    note_read(path)
    try:
        path.open("rb").close()  # run_path would go looking inside a folder
    except OSError as error:
        raise _refusal(role, path, str(error.strerror).lower()) from error
    try:
        return runpy.run_path(str(path), run_name="opscope_plugin")
    except USER_FAULTS as error:
        raise _refusal(role, path, describe_fault(error, str(path))) from error


def _refusal(role: str, path: Path, reason: str) -> InputError:
    return InputError(f"Cannot load the {role} {path}: {reason.rstrip('.')}.")


def load_plugin(path: str | os.PathLike[str]) -> tuple[Kernel, ...]:
    """Run a Python file, and give the kernels that it defines."""
    path = Path(path)
    names, refusal = run_user_file(path, "plugin"), partial(_refusal, "plugin", path)
    kernels: dict[str, Kernel] = {}
    for found in names.values():
        if isinstance(found, Kernel) and kernels.setdefault(found.name, found) is not found:
            raise refusal(f"it has two kernels for {found.name}")
    if not kernels:
        raise refusal('no function in it is marked @opscope.kernel("NAME")')
    return tuple(replace(found, backend=f"plugin {path.name}") for found in kernels.values())


def describe_fault(error: BaseException, file: str) -> str:
    """On one line: what went wrong, and where in the user's file."""
    lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == file]
    text = str(error)
    if isinstance(error, SyntaxError) and error.filename == file:
        lines, text = [error.lineno], error.msg
    place = f" at line {lines[-1]}" if lines and lines[-1] else ""
    kind = "a mistake" if isinstance(error, OpscopeError) else type(error).__name__
    return f"{kind}{place}: {' '.join(text.split())}".removesuffix(": ")


def _prepare(function: Callable[..., Any], dequantize: bool, view: OpView) -> Plan:
    op, parameters = view.op, inspect.signature(function).parameters
    offered = {
        "options": decode_custom_options(op) if op.code == "CUSTOM" else dict(op.options),
        "raw_options": op.custom_options,
    }
    keywords = {name: value for name, value in offered.items() if name in parameters}
    # The file's output shapes say nothing once an input has been resized.
    as_declared = all(o.shape == o.tensor.shape for o in view.inputs if o and o.shape)

    def compute(*inputs: Array | None) -> Results:
        arguments = [
            view.model.dequantize(o.tensor.id, value)
            if dequantize and o and o.is_quantized and value is not None
            else value
            for o, value in zip(view.inputs, inputs, strict=True)
        ]
        try:
            returned = function(*arguments, **keywords)
        except USER_FAULTS as error:
            file = getattr(getattr(function, "__code__", None), "co_filename", "")
            raise KernelError(f"its plugin raised {describe_fault(error, file)}") from error
        results = returned if isinstance(returned, tuple | list) else [returned]
        results = [] if returned is None else results
        if len(results) != len(view.outputs):
            raise KernelError(
                f"it has {plural(len(view.outputs), 'output')}, "
                f"but its plugin returned {len(results)}"
            )
        pairs = zip(view.outputs, results, strict=True)
        return tuple(_stored(output, result, dequantize, as_declared) for output, result in pairs)

    return Plan((None,) * len(view.outputs), compute)


def _stored(output: Operand, result: object, dequantize: bool, check_shape: bool) -> Array:
    def refusal(given: object, wanted: str) -> KernelError:
        return KernelError(f"its plugin returned {given} for {output.tensor.label}, not {wanted}")

    if not isinstance(result, np.ndarray | np.generic):
        raise refusal(type(result).__name__, "a NumPy array")
    value = np.array(result)  # a copy, because the plugin may use its array again
    if dequantize and output.is_quantized:
        if value.dtype.kind != "f":
            raise refusal(value.dtype, "floats")
        value = output.quantization.quantize(value, output.type)
    if not output.type.matches(value):
        raise refusal(value.dtype, output.type)
    try:
        return checked_value(output.tensor, value) if check_shape else value
    except InputError:
        wanted = describe_shape(output.tensor.dynamic_shape)
        raise refusal(f"the shape {describe_shape(value.shape)}", wanted) from None
