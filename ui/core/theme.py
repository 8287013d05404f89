"""The colours of the light and the dark theme. Nothing else in the window spells a colour."""

from dataclasses import dataclass

from PySide6.QtGui import QColor


@dataclass(frozen=True, eq=False)
class Theme:
    is_dark: bool
    window: str  # toolbars, tab bars and the gaps between panels
    surface: str  # the body of a panel
    canvas: str  # behind the graph
    raised: str  # cards, buttons and table headers
    border: str
    text: str
    muted: str  # secondary text
    faint: str  # what has not run yet, or is disabled
    accent: str  # selection, links and the first series of a plot
    accent_soft: str  # the background of a selected row
    current: str  # the op at the cursor
    good: str
    warning: str
    danger: str  # errors, NaN and breakpoints
    second: str  # the second series of a plot


LIGHT = Theme(
    is_dark=False,
    window="#f1f3f6",
    surface="#ffffff",
    canvas="#f8f9fb",
    raised="#f6f7f9",
    border="#d9dde4",
    text="#1c2230",
    muted="#5d6778",
    faint="#98a1b0",
    accent="#2f6fed",
    accent_soft="#e1ebfe",
    current="#e08a00",
    good="#1b8a55",
    warning="#b26a00",
    danger="#d3353b",
    second="#a24fd1",
)
DARK = Theme(
    is_dark=True,
    window="#16181d",
    surface="#1e2128",
    canvas="#121419",
    raised="#282c35",
    border="#343945",
    text="#e3e6ec",
    muted="#9aa3b2",
    faint="#636c7c",
    accent="#6ea1ff",
    accent_soft="#263a5e",
    current="#ffb938",
    good="#4cc38a",
    warning="#f0b14a",
    danger="#ff6b70",
    second="#cd8cf2",
)


_in_force = LIGHT


def theme() -> Theme:
    """The theme in force. Read it when painting; a switch sends every widget `PaletteChange`."""
    return _in_force


def set_theme(chosen: Theme) -> None:
    global _in_force
    _in_force = chosen


def blend(base: str | QColor, tint: str | QColor, share: float) -> QColor:
    a, b = QColor(base), QColor(tint)
    return QColor.fromRgbF(
        a.redF() + (b.redF() - a.redF()) * share,
        a.greenF() + (b.greenF() - a.greenF()) * share,
        a.blueF() + (b.blueF() - a.blueF()) * share,
    )


def translucent(color: QColor | str, alpha: float) -> QColor:
    result = QColor(color)
    result.setAlphaF(alpha)
    return result
