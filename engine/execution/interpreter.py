"""Runs a model one op at a time, over explicit state."""

from collections.abc import Container, Sequence
from contextvars import copy_context
from dataclasses import replace
from functools import cached_property

import numpy as np

from opscope.engine.arithmetic import Arithmetic
from opscope.engine.collector import seldom_collecting
from opscope.engine.errors import InputError, KernelError, ModelError
from opscope.engine.kernels.kernel import PastCall, Results
from opscope.engine.limits import DEFAULT_LIMITS, Limits
from opscope.engine.model import (
    Array,
    ElementType,
    Model,
    Op,
    OpId,
    Subgraph,
    Tensor,
    TensorId,
    describe_shape,
)
from opscope.engine.model.graph import UNPREDICTABLE_OPS
from opscope.engine.model.types import fits_shape
from opscope.engine.words import plural

from . import control_flow
from .control_flow import CONTROL_FLOW_OPS, CallRequest
from .dispatch import Dispatcher
from .errors import OpError
from .resolvers import Resolver
from .state import CallSite, Frame, State

# How NumPy refuses operands that `prepare` could not rule out, such as an index out of range.
_NUMERIC_ERRORS = (ArithmeticError, LookupError, TypeError, ValueError)
# NumPy copies rows shorter than its buffer before it broadcasts over them, which halves its speed.
_BUFFER_VALUES = 1024


class Interpreter:
    def __init__(
        self,
        model: Model,
        resolver: Resolver,
        arithmetic: Arithmetic = Arithmetic.LITERT,
        limits: Limits = DEFAULT_LIMITS,
    ) -> None:
        self.model = model
        self.state = State()
        self.dispatcher = Dispatcher(model, resolver, arithmetic, limits)
        # These ops go straight to their kernel, even if they are invalid or call subgraphs.
        self.bypassed: Container[OpId] = ()
        self._limits = limits
        self._constants: dict[Op, list[Array | None]] = {}
        self._numpy_settings = copy_context()  # cheaper to enter for each op than an `errstate`
        self._numpy_settings.run(np.seterr, all="ignore")  # NaN and overflow are values to show
        self._numpy_settings.run(np.setbufsize, _BUFFER_VALUES)
        self._resource_users = {
            op
            for op in model.all_ops()
            if any(model.tensor(t).type is ElementType.RESOURCE for t in op.present_inputs)
        }

    def start(self, inputs: Sequence[Array], subgraph: int = 0, keep_state: bool = False) -> None:
        """Begin a run, before its first op. `inputs` are stored values, in the subgraph's order."""
        graph = self.model.subgraphs[subgraph]
        if len(inputs) != len(graph.inputs):
            raise InputError(
                f"The model takes {plural(len(graph.inputs), 'input')}, not {len(inputs)}."
            )
        arguments = tuple(map(checked_value, map(self.model.tensor, graph.inputs), inputs))
        self.state = self.state.copy() if keep_state else State()
        self.state.frames = [first := _frame(graph, arguments, ())]
        # Without a value, an unusable input stops the run at the first op that needs it.
        first.values = {
            id: v for id, v in first.values.items() if not graph.tensors[id].invalid_reason
        }

    def run(self, inputs: Sequence[Array], subgraph: int = 0, keep_state: bool = False) -> Results:
        self.start(inputs, subgraph, keep_state)
        with seldom_collecting():
            while not self.finished:
                self.step()
        return self.outputs

    @property
    def finished(self) -> bool:
        first = self.state.frames[0]
        return first.position == len(first.graph.ops)

    @property
    def stack(self) -> tuple[CallSite, ...]:
        """Inside a sink, the calls that enclose the op being logged."""
        return self.state.frames[-1].stack

    @property
    def outputs(self) -> Results:
        try:
            return self._results(self.state.frames[0])
        except KernelError as error:
            raise ModelError(f"The model has no result: {error}.") from error

    def step(self) -> None:
        """Finish exactly one op. A control-flow op finishes after all that runs inside it."""
        frames = self.state.frames
        while True:
            frame = frames[-1]
            returned = frame.position == len(frame.graph.ops)
            caller = frames[-2] if returned else frame
            op = caller.graph.ops[caller.position]
            try:
                runs_kernel = op.code not in CONTROL_FLOW_OPS and not op.invalid_reason
                if runs_kernel or (not returned and op.id in self.bypassed):
                    return self._numpy_settings.run(self._execute, frame, op)
                if op.invalid_reason:
                    raise KernelError(op.invalid_reason)
                if self._steer(caller, op, frame if returned else None):
                    return None
            except (KernelError, ModelError, *_NUMERIC_ERRORS) as error:
                raise OpError(op, _as_clause(error)) from error
            except MemoryError as error:
                raise OpError(op, "there is not enough memory") from error

    def set_value(self, id: TensorId, value: Array) -> None:
        """Change what later ops will read; for a called subgraph's input, in its next call."""
        tensor = self.model.tensor(id)
        value = read_only(value)
        self.state.loop_marks.clear()  # An edit may repeat values in a loop that still ends.
        frame = next((f for f in reversed(self.state.frames) if f.graph.index == id.subgraph), None)
        is_input = id in self.model.subgraphs[id.subgraph].inputs
        if is_input and id.subgraph != self.state.frames[0].graph.index:
            self.state.edited_arguments[id] = value
        elif tensor.is_variable and not (frame and id in frame.values):
            self.state.variables[id] = value
        elif tensor.is_constant and not is_input:
            self.state.edited_constants[id] = value
        elif frame:
            frame.values[id] = value
        else:
            raise InputError(f"Cannot change {tensor.label}: its subgraph is not running.")

    def _execute(self, frame: Frame, op: Op) -> None:
        inputs = self._inputs(frame, op)
        keys: Sequence[TensorId | bytes | None] = op.inputs
        if op in self._resource_users:
            keys = self._open_resources(op, inputs)
        prepared = self.dispatcher.prepared(op, inputs)
        if op.has_hidden_state:
            call = PastCall(tuple(inputs), self.state.past_calls.get(op.id))
            plan = prepared.plan
            if resume := plan.resume:
                plan = replace(plan, compute=lambda *_: resume(call))
            results = prepared.kernel.eval(plan, *inputs)
            self.state.past_calls[op.id] = call
        else:
            results = prepared.kernel.eval(prepared.plan, *inputs)
        for result, position in enumerate(prepared.plan.updates, len(op.outputs)):
            if (key := keys[position]) is not None:
                self.state.variables[key] = results[result]
                if isinstance(key, TensorId):
                    frame.values.pop(key, None)  # a variable that is also an input of its subgraph
        _advance(frame, op, results)

    def _inputs(self, frame: Frame, op: Op) -> list[Array | None]:
        if op not in self._constants:
            self._constants[op] = [self._constant(frame.graph, id) for id in op.inputs]
        inputs, are_edited = self._constants[op].copy(), bool(self.state.edited_constants)
        for position, id in enumerate(op.inputs):
            if id and (inputs[position] is None or are_edited):
                value = frame.values.get(id)
                inputs[position] = self._unwritten(op, id) if value is None else value
        return inputs

    def _constant(self, graph: Subgraph, id: TensorId | None) -> Array | None:
        """The file's value of a tensor that no run can write."""
        if id is None:
            return None
        tensor = self.model.tensor(id)
        is_written = tensor.is_variable or id in graph.inputs or id in graph.producers
        return tensor.value if tensor.is_constant and not is_written else None

    def _open_resources(self, op: Op, inputs: list[Array | None]) -> list[TensorId | bytes | None]:
        """Replace each resource handle by its value, or None, so that kernels stay pure."""
        keys: list[TensorId | bytes | None] = list(op.inputs)
        for position, (id, handle) in enumerate(zip(op.inputs, inputs, strict=True)):
            if id and handle is not None and self.model.tensor(id).type is ElementType.RESOURCE:
                keys[position] = name = handle.item()
                inputs[position] = self.state.variables.get(name)
        return keys

    def _steer(self, caller: Frame, op: Op, returned: Frame | None) -> bool:
        """Move a control-flow op on by one subgraph. True once the op has finished."""
        inputs = tuple(self._read(caller, tensor) for tensor in op.present_inputs)
        if returned:
            move = control_flow.resume(op, returned, self._results(returned), self.state)
        else:
            move = control_flow.enter(op, inputs, self.state)
        kernel, frames = self.dispatcher.kernel(op), self.state.frames
        depth = len(caller.stack) + 1  # the frames up to the caller's, which stay
        if isinstance(move, CallRequest):
            frames[depth:] = [self._called_frame(caller, move)]
            return False
        self._check_passed(move, op.outputs, "it")
        del frames[depth:]
        logged = [tensor and self._read(caller, tensor) for tensor in op.inputs]
        _advance(caller, op, kernel.eval(control_flow.returning(move), *logged))
        return True

    def _called_frame(self, caller: Frame, call: CallRequest) -> Frame:
        site, limits = call.site, self._limits
        if len(caller.stack) >= limits.call_depth:
            raise KernelError(f"subgraphs are nested deeper than the limit of {limits.call_depth}")
        if site.role == "body" and site.iteration >= limits.loop_iterations:
            raise KernelError(f"it has reached the limit of {limits.loop_iterations:,} iterations")
        graph = self.model.subgraphs[site.subgraph]
        self._check_passed(call.arguments, graph.inputs, f"subgraph {graph.index}")
        arguments = tuple(map(self.state.edited_arguments.pop, graph.inputs, call.arguments))
        frame = _frame(graph, arguments, (*caller.stack, site))
        if site.role == "body" and self._is_deterministic:
            control_flow.refuse_if_repeating(frame, self.state)
        return frame

    @cached_property
    def _is_deterministic(self) -> bool:
        return not any(op.code in UNPREDICTABLE_OPS for op in self.model.all_ops())

    def _check_passed(self, values: Results, targets: tuple[TensorId, ...], taker: str) -> None:
        if len(values) != len(targets):
            raise KernelError(
                f"{taker} expects {plural(len(targets), 'value')}, but gets {len(values)}"
            )
        for value, tensor in zip(values, map(self.model.tensor, targets), strict=True):
            if not tensor.type.matches(value):
                raise KernelError(f"{tensor.label} is {tensor.type}, but gets {value.dtype}")

    def _results(self, frame: Frame) -> Results:
        return tuple(self._read(frame, tensor) for tensor in frame.graph.outputs)

    def _read(self, frame: Frame, id: TensorId) -> Array:
        return frame.values[id] if id in frame.values else self._stored(id)

    def _unwritten(self, op: Op, id: TensorId) -> Array | None:
        if op.code == "CUSTOM":
            tensor = self.model.tensor(id)
            written = id in self.model.subgraphs[id.subgraph].producers
            if not (tensor.is_constant or tensor.is_variable or written):
                return None  # scratch space, as Ethos-U's compiler adds
        return self._stored(id)

    def _stored(self, id: TensorId) -> Array:
        """A value that no op of this frame wrote: a constant or a variable."""
        state, tensor = self.state, self.model.tensor(id)
        if tensor.data is not None and not tensor.is_variable:
            edited = state.edited_constants
            return edited.get(id, tensor.value) if edited else tensor.value
        if tensor.invalid_reason:
            raise KernelError(f"{tensor.label} is unusable: {tensor.invalid_reason}")
        if id not in state.variables:
            if not tensor.is_variable:
                raise KernelError(f"{tensor.label} is read before anything has written it")
            state.variables[id] = tensor.initial_state()
        return state.variables[id]


def _frame(graph: Subgraph, arguments: Results, stack: tuple[CallSite, ...]) -> Frame:
    return Frame(graph, arguments, dict(zip(graph.inputs, arguments, strict=True)), stack)


def _advance(frame: Frame, op: Op, results: Results) -> None:
    values = frame.values
    values.update(zip(op.outputs, results, strict=False))  # new state may follow the outputs
    for tensor in frame.graph.last_uses[frame.position]:
        values.pop(tensor, None)
    frame.position += 1


def _as_clause(error: Exception) -> str:
    text = str(error)
    return text[:1].lower() + text[1:] if isinstance(error, ModelError) else text


def read_only(value: Array) -> Array:
    """The array itself if it is read-only, and otherwise a read-only copy."""
    if value.flags.writeable or (isinstance(value.base, np.ndarray) and value.base.flags.writeable):
        value = value.copy()
        value.setflags(write=False)
    return value


def checked_value(tensor: Tensor, value: Array, role: str = "Input") -> Array:
    """`value`, frozen, if it has the tensor's type and a shape that the tensor allows."""
    allowed = tensor.dynamic_shape
    unknown_rank = not allowed and not tensor.has_rank
    fits = fits_shape(value.shape, allowed)
    if not (tensor.type.matches(value) and (fits or unknown_rank or tensor.invalid_reason)):
        raise InputError(
            f"{role} {tensor.label} takes {tensor.summary}, "
            f"not {value.dtype} {describe_shape(value.shape)}."
        )
    return read_only(value)
