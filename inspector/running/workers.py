"""Shares independent samples among the machine's cores.

The workers are forked, so they inherit the model and its prepared kernels at no cost. Forking is
safe only on Linux and in a process with one thread; anywhere else one core does all the work.
"""

import os
import signal
import sys
import threading
from collections.abc import Callable, Generator, Sequence
from contextlib import AbstractContextManager, suppress
from functools import cache
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from opscope.engine.errors import InputError, OpscopeError
from opscope.engine.model import Model

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

T = TypeVar("T")

_SETTING = "OPSCOPE_WORKERS"
_MOST_WORKERS = 8
_WORTH_SHARING_SECONDS = 0.1
_FEWEST_SAMPLES = 6  # for each worker, since merging its totals costs about as much as a few
_MOST_BYTES = 2**30  # of the activations of all workers together


class Totals(Protocol):
    """What a worker sums over its samples. The order of the samples must not matter to it."""

    def take_totals(self) -> Any:
        """Return the sums so far, and start again from nothing."""

    def add_totals(self, totals: Any) -> None: ...


def worker_count(model: Model, samples: int, seconds_each: float) -> int:
    """How many processes should share these samples, this one included."""
    import multiprocessing  # It is slow to import, and one sample needs no workers.

    if sys.platform != "linux":
        return 1
    if threading.active_count() > 1 or multiprocessing.current_process().daemon:
        return 1
    if wanted := os.environ.get(_SETTING, "").strip():
        if not wanted.isdecimal() or not int(wanted):
            raise InputError(f"{_SETTING} must be a whole number from 1 up, not '{wanted}'.")
        return max(min(int(wanted), samples), 1)
    if samples * seconds_each < _WORTH_SHARING_SECONDS:
        return 1
    activations = sum(4 * tensor.size for tensor in model.all_tensors() if not tensor.is_constant)
    affordable = max(_MOST_BYTES // max(activations, 1), 1)
    useful = max(samples // _FEWEST_SAMPLES, 1)
    return min(len(os.sched_getaffinity(0)), _MOST_WORKERS, affordable, useful)


def one_blas_thread() -> AbstractContextManager[object]:
    """BLAS's threads spin while they wait, so on a busy machine they are far slower than one."""
    limit: AbstractContextManager[object] = _thread_pools().limit(limits=1, user_api="blas")
    return limit


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def share_out(
    work: Callable[[int], T], items: Sequence[int], workers: int, totals: Totals | None
) -> Generator[T, None, None]:
    """Like `map`. This process takes every `workers`-th item, and forked ones take the others."""
    import multiprocessing

    context, pipes, children = multiprocessing.get_context("fork"), [], []
    try:
        for number in range(1, workers):
            pipe, child_end = context.Pipe(duplex=False)
            pipes.append(pipe)
            arguments = work, items[number::workers], totals, child_end, pipes
            children.append(context.Process(target=_serve, args=arguments, daemon=True))
            children[-1].start()
            child_end.close()
        for position, item in enumerate(items):
            if not (number := position % workers):
                yield work(item)
            elif reply := _receive(pipes[number - 1]):
                yield reply[0]
            else:
                work(item)  # If the sample is at fault, this raises the worker's error.
                raise _lost_worker()
        for pipe in pipes if totals else ():
            if not (totals and (reply := _receive(pipe))):
                raise _lost_worker()
            totals.add_totals(reply[0])
    finally:
        for child, pipe in zip(children, pipes, strict=False):
            child.kill()
            child.join()
            pipe.close()


def _serve(
    work: Callable[[int], object],
    items: Sequence[int],
    totals: Totals | None,
    pipe: "Connection",
    inherited: Sequence["Connection"],
) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent handles Ctrl+C.
    for reading_end in inherited:  # Once these are closed, sending fails if the parent is killed.
        reading_end.close()
    with suppress(Exception):  # The parent sees the pipe close, and repeats the sample itself.
        if totals:
            totals.take_totals()  # The parent has these already.
        for item in items:
            pipe.send((work(item),))
        if totals:
            pipe.send((totals.take_totals(),))
    os._exit(0)  # The parent's buffers and exit handlers must not run twice.


def _receive(pipe: "Connection") -> tuple[Any] | None:
    try:
        reply: tuple[Any] = pipe.recv()
    except (EOFError, OSError):
        return None
    return reply


def _lost_worker() -> OpscopeError:
    return OpscopeError(
        "A worker process ended early, perhaps for lack of memory. "
        f"Set {_SETTING}=1 to use one core."
    )
