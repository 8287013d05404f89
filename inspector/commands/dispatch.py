"""Runs a command, and turns its result or its error into an exit code."""

import sys
from collections.abc import Callable, Sequence
from importlib import import_module

import click

from opscope.engine.collector import seldom_collecting
from opscope.engine.errors import OpscopeError
from opscope.engine.files import guarding_reads
from opscope.engine.native.gpu import WHILE_COMPILING
from opscope.inspector.session.launch import LaunchRequest

from .console import status_line, tell
from .exit_codes import BAD_INPUT, DONE, INTERRUPTED
from .streams import guarded_streams
from .table import COMMANDS


def dispatch(arguments: Sequence[str], launch: Callable[[LaunchRequest], int]) -> int:
    """A command returns its exit code, or None for 0."""
    name = arguments[0] if arguments and arguments[0] in COMMANDS else None
    WHILE_COMPILING.set(lambda op: status_line(f"Compiling {op.label} for the GPU…"))
    with guarded_streams(), guarding_reads("this command" if name else "this window"):
        return _run(name, arguments[1:] if name else arguments, launch)


def _run(name: str | None, arguments: Sequence[str], launch: Callable[[LaunchRequest], int]) -> int:
    with seldom_collecting():
        command: click.Command = import_module(f".{name or 'window'}", __package__).command
    try:
        with command.make_context(
            f"opscope {name or ''}".strip(),
            list(arguments),
            obj=launch,
            help_option_names=["-h", "--help"],
            max_content_width=100,
        ) as context:
            code = int(command.invoke(context) or DONE)
            sys.stdout.flush()
            return code
    except click.exceptions.Exit as done:
        return done.exit_code
    except click.ClickException as error:
        tell(error.format_message())
    except OpscopeError as error:
        tell(str(error))
    except MemoryError:
        tell("There is not enough memory.")
    except (KeyboardInterrupt, click.Abort):
        tell("Interrupted.")
        return INTERRUPTED
    return BAD_INPUT
