"""The colours of the text views. The scales run from blue to yellow or orange, never from red to green."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from rich.color import Color, ColorSystem
from rich.console import Console
from rich.style import Style

Rgb = tuple[int, int, int]
MAX_COLOURED_ACTIONS = 10  # With more, an action has no colour of its own.
SHADES = " ░▒▓"  # The scale where there is no colour.

_HEAT = ((38, 36, 84), (44, 78, 128), (34, 124, 140), (62, 166, 126), (160, 204, 92), (246, 226, 96))
_SIGNED = ((36, 100, 190), (146, 184, 226), (232, 232, 228), (246, 184, 116), (214, 104, 16))
_SIGNED_DARK = ((104, 176, 255), (44, 96, 160), (32, 34, 42), (156, 96, 36), (255, 170, 72))
# Rounding the scales above to fewer colours would turn their dark ends grey.
_HEAT_256 = (17, 19, 24, 30, 36, 72, 78, 113, 149, 185, 221)
_SIGNED_256 = (75, 32, 25, 24, 235, 94, 130, 172, 215)
_HEAT_16 = (4, 6, 2, 3)
_SIGNED_16 = (4, 6, 7, 3, 1)
_MORE_COLOURS = (37, 135, 106, 205, 137, 67, 208, 244)  # Of the 256.
_MORE_COLOURS_LIGHT = (30, 93, 64, 162, 95, 60, 124, 242)
_LEVELS = 25  # Of a scale in true colour.
_CUBE_LEVELS = {0, 95, 135, 175, 215, 255}
_TEXT = {  # On dark, on light, and among 16.
    "dim": ("#8a8a8a", "#6c6c6c", "default"),
    "faint": ("#585858", "#b2b2b2", "default"),
    "accent": ("#5fd7ff", "#005faf", "cyan"),
    "good": ("#87d7af", "#00875f", "green"),
    "warning": ("#ffd75f", "#875f00", "yellow"),
    "bad": ("#ff875f", "#d70000", "red"),
    "orange": ("#ff875f", "#d75f00", "red"),  # For a line or an action, which must not look like an error.
    "hidden": ("#ff87ff", "#af00af", "magenta"),
    "wall": ("#626262", "#8a8a8a", "default"),
}
_TILES = {  # Background, and among 16.
    "floor": ("#262626", "default"),
    "gain": ("#ffffd7", "white"),
    "loss": ("#870000", "red"),
    "portal": ("#5f00af", "magenta"),
    "door": ("#875f00", "magenta"),
    "greedy": ("#ffaf5f", "yellow"),
    "best": ("#5fafff", "cyan"),
    "both": ("#87d7af", "green"),
    "agent": ("#ff5faf", "magenta"),
    "cursor": ("#5fd7ff", "bright_white"),
}
_LIGHT_TILES = {"floor": "#e4e4e4", "gain": "#afffff"}  # Where a light theme needs others.


@dataclass(frozen=True)
class Palette:
    dark: bool = True
    system: str | None = "truecolor"  # Rich's name for the terminal's colours; None for none at all.

    @classmethod
    def of(cls, console: Console) -> "Palette":
        return cls(system=None if console.no_color else console.color_system)

    @property
    def coloured(self) -> bool:
        return self.system is not None

    @property
    def fine(self) -> bool:
        return self.system in ("truecolor", "256")

    @cached_property
    def styles(self) -> dict[str, Style]:
        """Styles for text, by role."""
        column = int(not self.dark) if self.fine else 2
        styles = {
            role: Style(
                color=colours[column] if self.coloured else None, dim=colours[column] == "default" or None
            )
            for role, colours in _TEXT.items()
        }
        return styles | {
            "plain": Style(),
            "bold": Style(bold=True),
            "chosen": styles["accent"] + Style(reverse=True),
        }

    @cached_property
    def tiles(self) -> dict[str, Style]:
        """Styles for cells that are not coloured by value."""
        tiles = {
            role: self._background(Color.parse(colours[not self.fine])) for role, colours in _TILES.items()
        }
        for role in ("agent", "cursor"):
            tiles[role] += Style(reverse=not self.coloured)
        if self.fine and not self.dark:
            tiles |= {role: self._background(Color.parse(colour)) for role, colour in _LIGHT_TILES.items()}
        return tiles

    @cached_property
    def series(self) -> tuple[Style, ...]:
        """For the lines of a chart."""
        return tuple(self.styles[role] for role in ("accent", "orange", "good", "hidden", "warning", "plain"))

    def colour(self, position: int) -> Style:
        """That of an action, or of a chart's line. After `series` come some that are harder to tell apart."""
        return self._colours[position % len(self._colours)]

    @cached_property
    def _colours(self) -> tuple[Style, ...]:
        numbers = _MORE_COLOURS if self.dark else _MORE_COLOURS_LIGHT
        more = (Style(color=f"color({number})") for number in numbers)
        return (*self.series, *more) if self.coloured else self.series

    def scale(self, signed: bool = False) -> tuple[Style, ...]:
        """Backgrounds from low to high; a signed scale is neutral in the middle."""
        return self._scales[signed]

    @cached_property
    def _scales(self) -> tuple[tuple[Style, ...], ...]:
        if self.system == "truecolor":
            ramps = [_blend(stops) for stops in (_HEAT, _SIGNED_DARK if self.dark else _SIGNED)]
        else:
            numbers = (_HEAT_256, _SIGNED_256) if self.fine else (_HEAT_16, _SIGNED_16)
            ramps = [[Color.from_ansi(number) for number in ramp] for ramp in numbers]
        return tuple(tuple(map(self._background, ramp)) for ramp in ramps)

    def _background(self, colour: Color) -> Style:
        """A background, with a text colour that can be read on it."""
        if not self.coloured or colour.is_default:
            return Style()
        red, green, blue = colour.get_truecolor()
        if not self.fine:
            return Style(bgcolor=colour, color="bright_white" if colour.number in (1, 4, 5) else "black")
        return Style(
            bgcolor=colour, color="#121212" if 0.3 * red + 0.59 * green + 0.11 * blue > 122 else "#ffffff"
        )


@cache
def shaded(style: Style) -> Style:
    """A background just unlike this one, for every other square of a chequered grid."""
    colour = style.bgcolor
    if colour is None:
        return style
    red, green, blue = colour.get_truecolor()
    if colour.number is None and not {red, green, blue} <= _CUBE_LEVELS and not red == green == blue:
        shift = 13 if red + green + blue < 450 else -13
        other = Color.from_rgb(*(max(part + shift, 0) for part in (red, green, blue)))
    else:  # Among 256 colours the next one differs only in its blue, which changes the lightness least.
        number = colour.downgrade(ColorSystem.EIGHT_BIT).number or 0
        other = Color.from_ansi(number + (1 if blue < 215 else -1))
    return style + Style(bgcolor=other)


def _blend(stops: tuple[Rgb, ...]) -> list[Color]:
    places = np.linspace(0, len(stops) - 1, _LEVELS)
    channels = [np.interp(places, range(len(stops)), channel) for channel in zip(*stops, strict=True)]
    return [Color.from_rgb(*map(round, rgb)) for rgb in zip(*channels, strict=True)]


palette_for = cache(Palette)  # A palette works out its styles once.
