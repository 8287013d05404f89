"""TFLite Micro's real kernels, each behind our kernel interface."""

import re
from functools import partial

from opscope.engine.errors import KernelError
from opscope.engine.kernels.kernel import EndsInvocationError, Kernel, PastCall, Plan, Results
from opscope.engine.kernels.view import OpView
from opscope.engine.limits import Limits
from opscope.engine.model import Array, ElementType, describe_shape
from opscope.engine.model.graph import HIDDEN_STATE_OPS

from .kernels import BUILTIN_OPS, resource_reason
from .one_op import OneOpModel
from .process import Tool, ToolError
from .session import NativeSession

BACKEND = "tflite-micro"
MICRO = Tool("TFLite Micro", f"{__package__}.adapters.micro", "tflite_micro", "opscope[micro]")

OWN_OPS = HIDDEN_STATE_OPS | {
    "SignalEnergy", "SignalFftAutoScale", "SignalFilterBank", "SignalFilterBankLog",
    "SignalFilterBankSquareRoot", "SignalIrfft", "SignalPCAN", "SignalRfft", "SignalWindow",
    "TFLM_DECODE",
}  # fmt: skip

_NOT_INSTALLED = f"it needs TFLite Micro ({MICRO.install_commands})"
_SOURCE_PLACE = re.compile(r"\S+\.(?:cc|c|h)(?::\d+)?:? ?")
_BOOKKEEPING = ("Node ", "Failed to get registration", "[RecordingMicroAllocator]")


def micro_kernels(limits: Limits) -> list[Kernel]:
    names = BUILTIN_OPS | OWN_OPS | {"TFLite_Detection_PostProcess"}
    return [_kernel(name, limits) for name in names]


def micro_only_kernels(limits: Limits) -> list[Kernel]:
    """The kernels that LiteRT lacks."""
    in_int8 = [_kernel(name, limits, (ElementType.INT8,)) for name in ("ADD_N", "CUMSUM")]
    return [_kernel(name, limits) for name in OWN_OPS] + in_int8


def _kernel(name: str, limits: Limits, types: tuple[ElementType, ...] | None = None) -> Kernel:
    prepare = partial(_prepare_in_micro, limits)
    return Kernel(name, prepare, types, declines=_declines, backend=BACKEND)


def lacks_kernel(error: ToolError) -> bool:
    return "Failed to get registration" in error.log


def logged_cause(error: ToolError) -> str:
    """TFLite Micro's own words for a failure, without its source files and node numbers."""
    lines = (_SOURCE_PLACE.sub("", line).strip().rstrip(".") for line in error.log.splitlines())
    causes = (line for line in lines if line and not line.startswith(_BOOKKEEPING))
    return ". ".join(dict.fromkeys(causes))


def _declines(op: OpView) -> str | None:
    # For a builtin op, `prepare` reports the missing package, so that NumPy does not stand in.
    if op.op.code == "CUSTOM" and not MICRO.is_installed:
        return _NOT_INSTALLED
    return resource_reason(op, MICRO)


def _prepare_in_micro(limits: Limits, op: OpView) -> Plan:
    if not MICRO.is_installed:
        raise KernelError(_NOT_INSTALLED)
    for operand in filter(None, op.inputs):
        if operand.shape != operand.tensor.shape:
            raise KernelError(
                f"TFLite Micro cannot resize {operand.tensor.label} from "
                f"{describe_shape(operand.tensor.shape)} to {describe_shape(operand.shape)}"
            )
    model = OneOpModel(op)
    model.expose_state()
    tensor_bytes = sum(tensor.nbytes for tensor in model.graph.tensors.values())
    new_session = partial(_MicroSession, model, limits, 2 * tensor_bytes, tool=MICRO)
    session, shapes = new_session(), (None,) * len(op.outputs)
    if not op.op.has_hidden_state:
        return model.plan(session)

    def first_call(*inputs: Array | None) -> Results:
        return new_session().resume(PastCall(inputs, None))

    return Plan(shapes, first_call, resume=session.resume)


class _MicroSession(NativeSession):
    _model: OneOpModel
    _latest: PastCall | None = None  # the call whose state the child holds

    def resume(self, call: PastCall) -> Results:
        """Go on from the child's state if it is the right one, or else replay the earlier calls."""
        latest, self._latest, results = self._latest, None, None
        if latest and call.previous is latest:
            results = self._request(None, "invoke", [self._model.fed_values(call.inputs)])
        if results is None:
            calls = [self._model.fed_values(past.inputs) for past in call.from_the_start()]
            results = self._request(self._load(), "replay", [calls])
        self._latest = call
        if not results:
            raise EndsInvocationError(call)
        return tuple(results)

    def _explain(self, error: ToolError) -> str:
        if lacks_kernel(error):
            return f"TFLite Micro has no {self._model.graph.ops[0].name}"
        cause = logged_cause(error)
        return f"TFLite Micro refuses it: {cause}" if cause else str(error)
