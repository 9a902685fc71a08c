"""Colours and type. Widgets that paint call `theme()` as they paint, and a change of theme repaints them all."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cache, lru_cache
from string import Template

from PySide6.QtGui import QColor, QFont, QFontMetrics, QIcon, QPalette
from PySide6.QtWidgets import QApplication

import resources
from engine.schema.voices import Label, Role, Voice

AMBER, ON_AMBER = "#f5bd2e", "#1b1500"
"""A fill that draws the eye, and the ink for it, in either theme."""


@dataclass(frozen=True)
class Theme:
    """Colours as `#rrggbb`. Readings differ in lightness and shape as well as hue, and none is pink or blue."""

    name: str
    window: str
    card: str
    raised: str
    border: str
    text: str
    muted: str
    accent: str
    on_accent: str
    warning: str
    danger: str
    female: str
    male: str
    child: str
    operator: str
    voices: tuple[str, ...]
    """The first caller's, and then further callers'."""
    unknown_voices: tuple[str, ...]

    def label_colour(self, label: Label) -> QColor:
        named = {Label.FEMALE: self.female, Label.MALE: self.male, Label.CHILD: self.child, Label.UNCERTAIN: self.text}
        return QColor(named.get(label, self.muted))

    def voice_colour(self, voice_id: int, voices: Sequence[Voice]) -> QColor:
        """By role, so that it means the same in every call. Speech that is none of `voices` is grey."""
        role = next((voice.role for voice in voices if voice.id == voice_id), None)
        if role in (None, Role.OPERATOR):
            return QColor(self.operator) if role else faded(self.muted, 0.6)
        colours = self.voices if role is Role.CALLER else self.unknown_voices
        return QColor(colours[[voice.id for voice in voices if voice.role is role].index(voice_id) % len(colours)])


DARK = Theme(
    name="dark",
    window="#0f1319",
    card="#171d26",
    raised="#222a36",
    border="#2e3846",
    text="#e9edf2",
    muted="#94a0b1",
    accent="#7fb4ff",
    on_accent="#0b1420",
    warning="#f2c14e",
    danger="#ff8578",
    female="#ffb04a",
    male="#35d0b0",
    child="#b79cff",
    operator="#dfe3ea",
    voices=("#6aa9ff", "#f2789f", "#8fe3f0"),
    unknown_voices=("#b5d96a", "#e58ae0"),
)
LIGHT = Theme(
    name="light",
    window="#eef1f5",
    card="#ffffff",
    raised="#e8ecf2",
    border="#cfd6e0",
    text="#17202b",
    muted="#566274",
    accent="#1d5fc2",
    on_accent="#ffffff",
    warning="#b0215c",
    danger="#c4161c",
    female="#c43e00",
    male="#00756a",
    child="#6a3fd1",
    operator="#364152",
    voices=("#1f68d6", "#cc2f6b", "#007d95"),
    unknown_voices=("#4f7d00", "#a538a0"),
)
THEMES = {each.name: each for each in (DARK, LIGHT)}

_current = DARK


def theme() -> Theme:
    return _current


def faded(colour: QColor | str, opacity: float) -> QColor:
    result = QColor(colour)
    result.setAlphaF(opacity)
    return result


@cache
def tint(ground: str, colour: str, share: float) -> int:
    """As RGBA, how a `faded` colour looks over `ground`."""
    under, over = (QColor(each).getRgb() for each in (ground, colour))
    return QColor(*(round(low + share * (high - low)) for low, high in zip(under, over, strict=True))).rgba()  # type: ignore[call-overload]


@cache
def font(pixels: int, bold: bool = False) -> QFont:
    """Digits all have one width, so that timers do not jiggle."""
    result = QFont(QApplication.font())
    result.setPixelSize(pixels)
    result.setWeight(QFont.Weight.DemiBold if bold else QFont.Weight.Normal)
    result.setFeature(QFont.Tag("tnum"), 1)
    return result


@lru_cache(1024)
def text_width(text: str, pixels: int, bold: bool = False) -> int:
    return QFontMetrics(font(pixels, bold)).horizontalAdvance(text)


def application_icon() -> QIcon:
    return QIcon(str(resources.FOLDER / "icons" / "callerscope.svg"))


def apply_theme(name: str) -> None:
    """The style sheet picks out widgets by their `role` property."""
    global _current
    _current = chosen = THEMES[name]
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    palette, role = QPalette(QColor(chosen.raised), QColor(chosen.window)), QPalette.ColorRole
    for colour, roles in (
        (chosen.text, (role.WindowText, role.Text, role.ButtonText, role.ToolTipText)),
        (chosen.card, (role.Base, role.ToolTipBase)),
        (chosen.raised, (role.AlternateBase,)),
        (chosen.muted, (role.PlaceholderText,)),
        (chosen.accent, (role.Highlight, role.Link, role.Accent)),
        (chosen.on_accent, (role.HighlightedText,)),
    ):
        for each in roles:
            palette.setColor(each, QColor(colour))
    for each in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, faded(chosen.muted, 0.6))
    if not application.styleSheet():
        application.setStyle("Fusion")
    application.setPalette(palette)
    sheet = Template((resources.FOLDER / "theme.qss").read_text(encoding="utf-8"))
    colours = {each.name: getattr(chosen, each.name) for each in fields(chosen)}
    application.setStyleSheet(sheet.substitute(colours, icons=(resources.FOLDER / "icons").as_posix()))
