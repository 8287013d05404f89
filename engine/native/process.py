"""Runs another project's code in a child process, so that its crashes and hangs spare ours."""

import atexit
import signal
import subprocess
import sys
import tempfile
import threading
import weakref
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from queue import Empty, SimpleQueue
from time import monotonic
from typing import Any, NamedTuple

from opscope.engine import extras
from opscope.engine.errors import OpscopeError

from .messages import receive, send
from .version import FOLLOWED_LITERT

_STARTUP_SECONDS = 60
_PROGRESS_SECONDS = 0.05
_TOOLS: list["Tool"] = []


class Reply(NamedTuple):
    value: Any
    log: str  # what Python and native code printed during the call, on either stream


class ToolError(OpscopeError):
    """A tool refused, crashed or hung. The message is a clause: the caller names the work."""

    def __init__(self, message: str, log: str = "") -> None:
        super().__init__(message)
        self.log = log


class Tool:
    """A package and its child process, which starts on first use and again after it has died.

    Each tool has a process of its own, so a long call to one does not delay another.
    """

    def __init__(self, name: str, adapter: str, package: str, *requirements: str) -> None:
        """`adapter` and `package` are names of modules. `requirements` are what pip installs."""
        self.name, self.adapter = name, adapter
        self._package, self._requirements = package, requirements
        self._lock = threading.Lock()
        self.child: _Child | None = None
        _TOOLS.append(self)

    @property
    def is_installed(self) -> bool:
        return find_spec(self._package) is not None

    @property
    def install_commands(self) -> str:
        return extras.install_commands(*self._requirements)

    def require(self) -> None:
        """Raise an error that says what to install, if the package is missing."""
        extras.require(self._package, self.name, *self._requirements)

    def call(
        self,
        function: str,
        *arguments: object,
        progress: Callable[[int, int], None] = lambda done, total: None,
        seconds: float = 3600,
    ) -> Reply:
        """Call a function of the adapter. Bytes, arrays and JSON's data can pass in and out.

        `progress(0, 0)` is called while the caller waits. If it raises, the call's child is killed.
        """
        while not self._lock.acquire(timeout=_PROGRESS_SECONDS):
            progress(0, 0)
        try:
            if not (self.child and self.child.is_alive):
                self.require()
                self.child = _Child(self)
                self.child.exchange((), _STARTUP_SECONDS, progress)
            return self.child.exchange((function, arguments, seconds), seconds, progress)
        except OSError as error:
            raise ToolError(f"{self.name} cannot be started: {error.strerror}") from error
        finally:
            self._lock.release()


class _Child:
    """One process, from its start to its death."""

    def __init__(self, tool: Tool) -> None:
        self._name = tool.name
        # A file never fills up as a pipe does, and it keeps what a child printed before a crash.
        self._log = tempfile.TemporaryFile("w+b", buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._log.close)
        self.process = subprocess.Popen(
            # -P keeps the working folder, and any numpy.py in it, off the import path.
            # -u makes both Python and C write what they print at once.
            [sys.executable, "-P", "-u", "-m", f"{__package__}.worker", tool.adapter],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            start_new_session=True,  # The parent alone handles Ctrl+C in the terminal.
        )
        self._replies: SimpleQueue[tuple[Any, str] | None] = SimpleQueue()
        threading.Thread(target=self._read_replies, daemon=True).start()

    @property
    def is_alive(self) -> bool:
        return self.process.poll() is None

    def exchange(
        self, request: tuple[object, ...], seconds: float, progress: Callable[[int, int], None]
    ) -> Reply:
        """Send the request, unless it is empty, and wait for the next reply."""
        assert self.process.stdin
        try:
            if request:
                with suppress(OSError, ValueError):  # `_wait` reports why the pipe is closed.
                    send(self.process.stdin, *request)
            value, refusal = self._wait(seconds, progress)
        except BaseException:
            self.kill()
            raise
        if refusal:
            raise ToolError(f"{self._name} refuses it: {refusal}", self._take_log())
        return Reply(value, self._take_log())

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def _wait(self, seconds: float, progress: Callable[[int, int], None]) -> tuple[Any, str]:
        deadline = monotonic() + seconds
        while monotonic() < deadline:
            try:
                reply = self._replies.get(timeout=_PROGRESS_SECONDS)
            except Empty:
                progress(0, 0)
                continue
            if reply:
                return reply
            raise self._crash()
        late = f"{self._name} gave no answer within the limit of {seconds:g} seconds"
        raise ToolError(late, self._take_log())

    def _read_replies(self) -> None:
        """Queue each reply, and then None when the child has ended."""
        assert self.process.stdout
        with suppress(Exception), self.process:  # Leaving the block closes the pipes, and waits.
            while True:
                self._replies.put(receive(self.process.stdout))
        self._replies.put(None)

    def _crash(self) -> ToolError:
        code, log = self.process.wait(), self._take_log()
        # After an exit, the last line of the log usually has the cause, such as a failed import.
        exited = ": ".join([f"exit code {code}", *log.strip().splitlines()[-1:]])
        cause = signal.strsignal(-code) if code < 0 else exited
        return ToolError(f"{self._name} crashed ({cause})", log)

    def _take_log(self) -> str:
        self._log.seek(0)
        if printed := self._log.read():
            self._log.seek(0)  # The child shares this position, and writes there next.
            self._log.truncate()
        return printed.decode(errors="replace")


LITERT = Tool("LiteRT", f"{__package__}.adapters.litert", "ai_edge_litert", "ai-edge-litert")
QUANTIZER = Tool(
    "Google's quantizer",
    f"{__package__}.adapters.quantizer",
    "litert_quantizer",
    "opscope[quantize]",
    f"ai-edge-litert=={FOLLOWED_LITERT}",  # the quantizer's own pin brings an older LiteRT
)
VELA = Tool("Arm's Vela", f"{__package__}.adapters.vela", "ethosu", "opscope[ethos-u]")
ONNX_RUNTIME = Tool(
    "ONNX Runtime", f"{__package__}.adapters.onnx_runtime", "onnxruntime", "opscope[onnx]"
)


@atexit.register
def shut_down() -> None:
    """End every child now. A call that is under way fails; the next call starts a new child."""
    for tool in _TOOLS:
        if child := tool.child:
            child.kill()
