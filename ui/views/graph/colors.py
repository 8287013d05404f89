"""The colours of op kinds and of annotations."""

from PySide6.QtGui import QColor

from opscope.engine.model import Op, OpId
from opscope.inspector.graph.annotation import Categories, Scale, Tone
from opscope.inspector.graph.kinds import OpKind, kind_of
from opscope.ui.core.theme import blend, theme

# Amber and red are left to the cursor and to faults.
_KIND_COLORS = {  # light, dark
    OpKind.CONVOLUTION: ("#3565d0", "#6b9bf7"),
    OpKind.DEPTHWISE: ("#0f7fa3", "#45b8dc"),
    OpKind.DENSE: ("#6250cf", "#9d8ff7"),
    OpKind.ACTIVATION: ("#bd4386", "#ea86ba"),
    OpKind.POOLING: ("#4c862b", "#8ac464"),
    OpKind.ARITHMETIC: ("#12856f", "#46c2a6"),
    OpKind.MOVEMENT: ("#66738a", "#97a3b8"),
    OpKind.CONVERSION: ("#8c7440", "#c7ad78"),
    OpKind.CONTROL: ("#9446bd", "#c98bec"),
    OpKind.CUSTOM: ("#a35c3e", "#d99a7e"),
}
_MODULE_COLORS = ("#37445e", "#a9b8d6")
# Lightness changes in one direction along each ramp, so it reads without colour vision.
_LIGHT_RAMP = ("#fdf3d0", "#fbc873", "#f28a4b", "#d6454a", "#8f1651")
_DARK_RAMP = ("#2f2a55", "#73337f", "#bf436f", "#f47f4f", "#fcd47c")
_TONE_COLORS = {  # by their names in the theme
    Tone.NEUTRAL: "faint",
    Tone.GOOD: "good",
    Tone.ACCENT: "accent",
    Tone.SPECIAL: "second",
    Tone.WARNING: "warning",
    Tone.DANGER: "danger",
}


def kind_color(kind: OpKind) -> QColor:
    return QColor(_KIND_COLORS[kind][theme().is_dark])


def op_color(op: Op) -> QColor:
    return kind_color(kind_of(op))


def module_color() -> QColor:
    return QColor(_MODULE_COLORS[theme().is_dark])


def heat_color(heat: float) -> QColor:
    ramp = _DARK_RAMP if theme().is_dark else _LIGHT_RAMP
    position = heat * (len(ramp) - 1)
    below = min(int(position), len(ramp) - 2)
    return blend(ramp[below], ramp[below + 1], position - below)


def tone_color(tone: Tone) -> QColor:
    return QColor(getattr(theme(), _TONE_COLORS[tone]))


def annotated_color(colors: Scale | Categories, op: OpId) -> QColor:
    if isinstance(colors, Categories):
        return tone_color(colors.values[op].tone)
    return heat_color(colors.heat(colors.values[op]))


def ink_on(fill: QColor) -> QColor:
    """A text colour that can be read on `fill`."""
    brightness = 0.299 * fill.redF() + 0.587 * fill.greenF() + 0.114 * fill.blueF()
    return QColor("#12151c" if brightness > 0.56 else "#ffffff")


def shadow_color() -> QColor:
    return QColor(0, 0, 0, 70) if theme().is_dark else QColor(20, 30, 60, 14)
