"""Every NumPy kernel. A module in a family's folder lists its own as `KERNELS`."""

from importlib import import_module
from pathlib import Path

from .fields import guarded

_MODULES = [
    import_module(f".{file.parent.name}.{file.stem}", __package__)
    for file in sorted(Path(__file__).parent.glob("*/[a-z]*.py"))
]
NUMPY_KERNELS = tuple(
    guarded(kernel) for module in _MODULES for kernel in getattr(module, "KERNELS", ())
)
