"""The kernels of LiteRT's GPU accelerator, each behind our kernel interface."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar
from functools import partial

from opscope.engine.errors import KernelError, OpscopeError
from opscope.engine.kernels.kernel import Kernel, Plan
from opscope.engine.kernels.view import OpView
from opscope.engine.limits import Limits
from opscope.engine.model import Op

from .kernels import BUILTIN_OPS, CUSTOM_OPS, OPTIMIZED, prepare_in_litert, resource_reason
from .mediapipe import TRANSPOSED_CONVOLUTION
from .one_op import OneOpModel
from .process import LITERT, Tool, ToolError
from .session import NativeSession
from .version import LITERT_VERSION

GPU = Tool("The GPU accelerator", f"{__package__}.adapters.gpu", "ai_edge_litert", "ai-edge-litert")
# Compiling an op can take seconds. A front end may set this to show which op it is waiting for.
WHILE_COMPILING: ContextVar[Callable[[Op], AbstractContextManager[object]]] = ContextVar(
    "WHILE_COMPILING", default=nullcontext
)


class NoGpuError(OpscopeError):
    """LiteRT's accelerator found no GPU, which says nothing about the model."""


def require_gpu(error: ToolError) -> None:
    """Raise `NoGpuError` if that is why the accelerator failed."""
    if "Failed to initialize WebGPU environment" in error.log:
        raise NoGpuError(
            "LiteRT finds no GPU on this machine. Install your GPU's Vulkan driver, or run "
            "`make vulkan` in opscope's source for a software one."
        ) from error


def gpu_kernels(limits: Limits, *, half: bool) -> list[Kernel]:
    """With `half`, the GPU computes in float16, as phones do by default."""
    prepare = partial(_prepare_on_gpu, half, limits)
    declines = partial(resource_reason, tool=LITERT)
    backend = f"{'gpu-fp16' if half else 'gpu'} in litert {LITERT_VERSION}"
    names = BUILTIN_OPS | CUSTOM_OPS | {TRANSPOSED_CONVOLUTION}
    return [Kernel(name, prepare, declines=declines, backend=backend) for name in names]


def _prepare_on_gpu(half: bool, limits: Limits, op: OpView) -> Plan:
    model = OneOpModel(op)
    session = _GpuSession(model, limits, half, tool=GPU)
    try:
        with WHILE_COMPILING.get()(op.op):
            if model.fed and not model.updates and session.is_delegated():
                return model.plan(session)
        why = "the gpu declined"
    except KernelError:
        why = "the gpu failed to compile it"
    return prepare_in_litert(OPTIMIZED, limits, op, f"{OPTIMIZED.backend} ({why})")


class _GpuSession(NativeSession):
    def _explain(self, error: ToolError) -> str:
        require_gpu(error)
        return super()._explain(error)
