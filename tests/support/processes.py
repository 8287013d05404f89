"""The child processes of foreign tools."""

from opscope.engine.native.process import LITERT


def child_pid(tool=LITERT):
    """The id of the tool's child process, while there is one."""
    child = tool.child
    return child.process.pid if child and child.is_alive else None
