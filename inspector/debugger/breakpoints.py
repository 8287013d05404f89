"""Conditions that stop a run. Each has a short spelling, as `--break-on` takes it."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import NamedTuple, Protocol
from weakref import WeakKeyDictionary

import numpy as np

from opscope.engine.errors import InputError
from opscope.engine.execution.trace import Event
from opscope.engine.model import Model, OpId
from opscope.inspector.modules import Group
from opscope.inspector.modules.matching import find_module_ops
from opscope.inspector.running.places import find_op

from .module_stops import starts_of_modules
from .non_finite import non_finite_origin
from .run import Run

SPELLINGS = (
    "nan, op:INDEX, op:SUBGRAPH:INDEX, module:PATH, type:NAME, clipping:PERCENT% "
    "or outside:LOW..HIGH"
)


class Breakpoint(Protocol):
    @property
    def spec(self) -> str | None:
        """What `parse_breakpoint` reads back; None for one that is not remembered."""

    @property
    def description(self) -> str: ...

    def trips(self, run: Run, event: Event) -> str | None:
        """Why the run should stop at this event, as a clause."""


@dataclass(unsafe_hash=True)
class _Spelled:
    """A breakpoint that has a spelling. Two with the same spelling are equal."""

    spec: str
    description: str


class AtOp(_Spelled):
    def __init__(self, op: OpId) -> None:
        place = f" of subgraph {op.subgraph}" if op.subgraph else ""
        super().__init__(f"op:{op.subgraph}:{op.index}", f"Op {op.index}{place}")
        self.op = op

    def trips(self, run: Run, event: Event) -> str | None:
        return "it has a breakpoint" if event.op.id == self.op else None


class AtOpType(_Spelled):
    def __init__(self, name: str) -> None:
        super().__init__(f"type:{name}", f"Every {name}")
        self.name = name

    def trips(self, run: Run, event: Event) -> str | None:
        return f"it is a {self.name}" if self.name in (event.op.name, event.op.title) else None


class AtModule(_Spelled):
    """Trips at the first op of each module that the path names."""

    def __init__(self, path: str) -> None:
        super().__init__(f"module:{path}", f"Module {path}")
        self.path = path
        self._entries: WeakKeyDictionary[Model, dict[OpId, str]] = WeakKeyDictionary()

    def trips(self, run: Run, event: Event) -> str | None:
        module = self.entries(run.model).get(event.op.id)
        return f"{module} begins here" if module else None

    def entries(self, model: Model) -> dict[OpId, str]:
        """The ops at which it trips, each with its module."""
        if model not in self._entries:
            self._entries[model] = starts_of_modules(model, self.path)
        return self._entries[model]


class OnNonFinite(_Spelled):
    def __init__(self) -> None:
        super().__init__("nan", "NaN or infinity appears")

    def trips(self, run: Run, event: Event) -> str | None:
        return non_finite_origin(run, event)


class OnClipping(_Spelled):
    def __init__(self, percent: float) -> None:
        if not 0 <= percent < 100:
            raise InputError("The share of clipped values must be from 0% to under 100%.")
        description = f"The range clips over {percent:g}% of an output"
        super().__init__(f"clipping:{percent:.10g}%", description)
        self.share = percent / 100

    def trips(self, run: Run, event: Event) -> str | None:
        clipping = run.harmful_clipping(event)
        if clipping is None or clipping.share <= self.share:
            return None
        share = f"{clipping.share:.1%}"
        return f"its range clips {clipping.count:,} of {clipping.total:,} values ({share})"


class OutsideLimits(_Spelled):
    """The limits apply to real values. Shapes, indices and other plain integers are ignored."""

    def __init__(self, low: float, high: float) -> None:
        if not low <= high:
            raise InputError(f"The limits {low:g}..{high:g} must go from low to high.")
        super().__init__(f"outside:{low!r}..{high!r}", f"A value is outside {low:g} to {high:g}")
        self.low, self.high = low, high

    def trips(self, run: Run, event: Event) -> str | None:
        for id, stored in zip(event.op.outputs, event.outputs, strict=True):
            tensor = run.model.tensor(id)
            if tensor.type.is_float or tensor.is_quantized:
                real = run.model.dequantize(id, stored)
                # In float32, whose 0.1 would else lie outside a limit of 0.1.
                real = real.astype(np.float64 if real.itemsize == 8 else np.float32, copy=False)
                with np.errstate(over="ignore"):
                    outside = real[(real < self.low) | (real > self.high)].astype(np.float64)
                if outside.size:
                    worst = outside[np.argmax(np.maximum(self.low - outside, outside - self.high))]
                    return (
                        f"{tensor.label} reaches {worst:.6g}, outside {self.low:g} to {self.high:g}"
                    )
        return None


def breakpoint_for(spot: OpId | Group) -> Breakpoint:
    """A box that is no module has no path to break on, so its first op stands for it."""
    if isinstance(spot, Group):
        return AtModule(spot.path) if spot.is_module else AtOp(min(spot.op_ids))
    return AtOp(spot)


class MarkedBreakpoints(NamedTuple):
    ops: frozenset[OpId]  # each op with a breakpoint, and the first op of each module with one
    modules: frozenset[str]


def marked_breakpoints(points: Sequence[Breakpoint], model: Model) -> MarkedBreakpoints:
    """The breakpoints that have a place in the graph."""
    modules = [point for point in points if isinstance(point, AtModule)]
    entries = {op: path for module in modules for op, path in module.entries(model).items()}
    ops = [point.op for point in points if isinstance(point, AtOp)]
    return MarkedBreakpoints(frozenset([*ops, *entries]), frozenset(entries.values()))


def parse_breakpoint(spec: str, model: Model, subgraph: int = 0) -> Breakpoint:
    """`op:INDEX` means an op of `subgraph`."""
    kind, _, argument = (part.strip() for part in spec.partition(":"))
    try:
        match kind.lower():
            case "nan" if not argument:
                return OnNonFinite()
            case "op":
                return AtOp(find_op(model, argument, subgraph).id)
            case "module":
                first, *others = find_module_ops(model, argument)
                # Every spelling of one module gives the same breakpoint.
                return AtModule(argument if others else first)
            case "type":
                return _at_op_type(argument, model)
            case "clipping":
                return _on_clipping(argument or "0%")
            case "outside":
                low, high = argument.split("..")
                return OutsideLimits(float(low or "-inf"), float(high or "inf"))
    except ValueError:
        pass
    raise InputError(f"'{spec}' is not a break condition; use {SPELLINGS}.")


def _at_op_type(name: str, model: Model) -> AtOpType:
    names = {known.upper(): known for op in model.all_ops() for known in (op.name, op.title)}
    if name.upper() not in names:
        close = get_close_matches(name.upper(), names, 1)
        hint = f"; did you mean {names[close[0]]}?" if close else "."
        raise InputError(f"{model.name} has no {name} op{hint}")
    return AtOpType(names[name.upper()])


def _on_clipping(argument: str) -> OnClipping:
    percent = float(argument.removesuffix("%"))
    if percent and not argument.endswith("%"):
        raise InputError(f"clipping:{argument} is ambiguous; give a percentage, as in clipping:5%.")
    return OnClipping(percent)
