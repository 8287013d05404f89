"""Every NumPy kernel. A module in a family's folder lists its own as `KERNELS`."""

from importlib import import_module
from pkgutil import walk_packages

from opscope.engine import kernels

from .fields import guarded

_MODULES = [
    import_module(found.name) for found in walk_packages(kernels.__path__, f"{kernels.__name__}.")
]
NUMPY_KERNELS = tuple(
    guarded(kernel) for module in _MODULES for kernel in getattr(module, "KERNELS", ())
)
