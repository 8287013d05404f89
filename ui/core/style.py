"""Applies a theme to the application, and follows the system's theme."""

from dataclasses import asdict
from pathlib import Path
from string import Template

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QFontDatabase, QPalette
from PySide6.QtWidgets import QApplication

from .icons import ICON_FOLDER
from .theme import DARK, LIGHT, Theme, blend, set_theme

_FONT_FAMILY, _FONT_PIXELS = "Inter", 12


def system_theme() -> Theme:
    return DARK if QApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark else LIGHT


def apply_font_and_style() -> None:
    """Call it before making a window, which would otherwise keep the system's font."""
    font = QApplication.font()
    if font.families()[:1] != [_FONT_FAMILY] or font.pixelSize() != _FONT_PIXELS:
        QApplication.setStyle("Fusion")
        font.setFamilies([_FONT_FAMILY, *font.families()])
        font.setPixelSize(_FONT_PIXELS)
        QApplication.setFont(font)


def apply_theme(theme: Theme) -> None:
    app = apply_colours(theme)
    if app.property("styled") != theme.window:
        app.setProperty("styled", theme.window)
        app.setStyleSheet(_style_sheet(theme))


def apply_colours(theme: Theme) -> QApplication:
    """All but the style sheet, under which Qt restyles a widget each time that it is nested."""
    app = QApplication.instance()
    assert isinstance(app, QApplication)
    if app.property("theme") != theme.window:
        app.setProperty("theme", theme.window)
        set_theme(theme)
        app.setPalette(_palette(theme))
    return app


def _palette(theme: Theme) -> QPalette:
    role = QPalette.ColorRole
    palette = QPalette(QColor(theme.raised), QColor(theme.window))
    texts = (role.WindowText, role.Text, role.ButtonText, role.ToolTipText, role.HighlightedText)
    colours = dict.fromkeys(texts, theme.text) | {
        role.Base: theme.surface,
        role.AlternateBase: theme.raised,
        role.ToolTipBase: theme.raised,
        role.PlaceholderText: theme.faint,
        role.Highlight: theme.accent_soft,
        role.Accent: theme.accent,
        role.Link: theme.accent,
        role.Mid: theme.border,
    }
    for part, colour in colours.items():
        palette.setColor(part, QColor(colour))
    for part in texts:
        palette.setColor(QPalette.ColorGroup.Disabled, part, QColor(theme.faint))
    return palette


def _style_sheet(theme: Theme) -> str:
    return Template(Path(__file__).with_name("style.qss").read_text()).substitute(
        asdict(theme),
        hover=blend(theme.window, theme.text, 0.08).name(),
        scroll=blend(theme.surface, theme.text, 0.2).name(),
        on_accent=theme.canvas,
        accent_hover=blend(theme.accent, theme.text, 0.15).name(),
        danger_soft=blend(theme.surface, theme.danger, 0.14).name(),
        warning_soft=blend(theme.surface, theme.current, 0.14).name(),
        mono=QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont).family(),
        icons=ICON_FOLDER.as_posix(),
    )
