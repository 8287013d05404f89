"""Every command, by menu. The shortcuts, the palette and the list of keys come from this table."""

from dataclasses import replace
from typing import Any, Protocol

from opscope.inspector.debugger import Debugger
from opscope.ui.core.command import Command
from opscope.ui.workspaces import all_workspaces

from .choices import Choices
from .commands import (
    ACROSS,
    BACK,
    BREAK_ON_NAN,
    COMPARE_WITH_PARENT,
    CONTINUE,
    GRAPH_BESIDE,
    INPUTS,
    INTO,
    NEXT_SAMPLE,
    OPEN_WORKSPACE,
    OUT,
    PAUSE,
    PREVIOUS_SAMPLE,
    RESTART,
    RUN_TO,
    STEP,
    Host,
    can_go_backwards,
    on_debugger,
)
from .family import Family
from .graph_view import BREAKPOINT, EXTRACT, STEP_MODULE, GraphHost
from .page import ModelPage


class Shell(Host, GraphHost, Protocol):
    """What the menus need of the window."""

    @property
    def page(self) -> ModelPage: ...
    @property
    def choices(self) -> Choices: ...
    @property
    def family(self) -> Family: ...
    def close_model(self) -> None: ...
    def show_palette(self) -> None: ...
    def show_keys(self) -> None: ...
    def show_about(self) -> None: ...
    def close(self) -> bool: ...


def _toggle_keep_state(debugger: Debugger) -> None:
    debugger.keep_state = not debugger.keep_state
    debugger.move_to_sample(debugger.sample_index)  # its variables may differ now


def _save(shell: Shell) -> None:
    """With nothing marked as edited, the run is what there is to save."""
    if shell.page.unsaved_work():
        shell.page.save(lambda: None)
    else:
        shell.page.document.ask_to_save_run()


def _debug_selection(shell: Shell) -> None:
    if target := shell.context.bridge.op or shell.context.bridge.tensor:
        shell.context.go_to(target)


def _in_workspace(name: str, command: Command[Any]) -> Command[Any]:
    return replace(command, run=lambda host: command.run(host.workspaces.open(name)))


def _workspace_commands() -> list[Command[Shell] | str | None]:
    items: list[Command[Shell] | str | None] = []
    for name, workspace in all_workspaces().items():
        if workspace.commands:
            items += [None, *(_in_workspace(name, command) for command in workspace.commands)]
    return items


NEXT_MODEL: Command[Shell] = Command(
    "&Next model", lambda w: w.family.show_next(), "Ctrl+Tab", when=None
)
CLOSE_MODEL: Command[Shell] = Command(
    "&Close this model", lambda w: w.close_model(), "Ctrl+W", when=None
)
UNDO: Command[Shell] = Command("&Undo", lambda w: w.page.move_in_history(-1), "Ctrl+Z", "undo")
REDO: Command[Shell] = Command("&Redo", lambda w: w.page.move_in_history(1), "Ctrl+Shift+Z", "redo")

# None is a separator, and a string names a submenu that the window fills.
MENUS: dict[str, list[Command[Shell] | str | None]] = {
    "&File": [
        Command("&Open model…", lambda w: w.page.document.ask_for_model(), "Ctrl+O", when=None),
        "Open &recent",
        "Open a &demo",
        "Model in the &bundle",
        Command("Re&load", lambda w: w.page.document.reload(), "Ctrl+R"),
        None,
        "Switch &model",
        NEXT_MODEL,
        CLOSE_MODEL,
        None,
        INPUTS,
        Command("Choose calibration da&ta…", lambda w: w.context.choose_calibration_data.emit()),
        Command("Try another input si&ze…", lambda w: w.page.inputs.ask_for_input_sizes()),
        None,
        Command("&Save…", _save, "Ctrl+S", help="Save what is edited, or else the run"),
        Command("Save r&un…", lambda w: w.page.document.ask_to_save_run()),
        Command("Open s&aved run…", lambda w: w.page.document.ask_for_run()),
        Command("Export graph as S&VG…", lambda w: w.graph.ask_to_export("svg")),
        Command("Export graph as &PNG…", lambda w: w.graph.ask_to_export("png")),
        EXTRACT,
        None,
        Command("&Quit", lambda w: w.close(), "Ctrl+Q", when=None),
    ],
    "&Edit": [
        UNDO,
        REDO,
    ],
    "&Run": [
        CONTINUE,
        Command(
            "Continue back&wards", on_debugger(Debugger.resume_backwards), "Shift+F5",
            "continue-back", when=can_go_backwards,
        ),
        ACROSS,
        PAUSE,
        RESTART,
        None,
        STEP,
        STEP_MODULE,
        INTO,
        OUT,
        BACK,
        Command(
            "Step back into", on_debugger(Debugger.step_back_into), "Ctrl+F11",
            when=can_go_backwards,
        ),
        RUN_TO,
        None,
        BREAKPOINT,
        BREAK_ON_NAN,
        None,
        PREVIOUS_SAMPLE,
        NEXT_SAMPLE,
        Command(
            "&Keep state between samples", on_debugger(_toggle_keep_state),
            checked=lambda s: s.keep_state,
        ),
        Command("Reset state", on_debugger(Debugger.reset_state)),
        None,
        "Si&gnature",
        "Back&end",
        "Arithmetic",
        Command("&Load a plugin…", lambda w: w.choices.ask_for_plugin()),
    ],
    "&View": [
        Command("&Palette…", lambda w: w.show_palette(), "Ctrl+K | Ctrl+Shift+P", when=None),
        Command("&Search", lambda w: w.page.toolbar.focus_search(), "Ctrl+F", "search"),
        Command("Show the &current op", lambda w: w.graph.show_current(), "Ctrl+G"),
        None,
        Command("Zoom &in", lambda w: w.graph.panel.zoom_in(), "Ctrl+= | Ctrl++"),
        Command("Zoom &out", lambda w: w.graph.panel.zoom_out(), "Ctrl+-"),
        Command("&Actual size", lambda w: w.graph.panel.reset_zoom(), "Ctrl+0"),
        Command("&Fit the graph", lambda w: w.graph.panel.fit(), "Ctrl+9"),
        Command("Fold all &modules", lambda w: w.graph.panel.fold_all()),
        Command("&Unfold all modules", lambda w: w.graph.panel.unfold_all()),
        None,
        "&Theme",
        Command("&Reset the layout", lambda w: w.workspaces.set_layout({})),
    ],
    "&Workspace": [
        *OPEN_WORKSPACE.values(),
        None,
        Command("&Debug the selected op", _debug_selection, "Ctrl+D"),
        Command("&Back to the last workspace", lambda w: w.workspaces.go_back(), "Alt+Left"),
        GRAPH_BESIDE,
    ],
    "&Analyze": [COMPARE_WITH_PARENT, *_workspace_commands()],
    "&Help": [
        Command("&Keys", lambda w: w.show_keys(), "F1", when=None),
        Command("&About opscope", lambda w: w.show_about(), when=None),
    ],
}  # fmt: skip
