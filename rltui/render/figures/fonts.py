"""Fonts for the characters that matplotlib's own lacks, such as those of a Chinese name."""

import logging
from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING

from rltui.render.figures.captions import add_note

if TYPE_CHECKING:
    from matplotlib.figure import Figure

USUAL_FAMILY = "DejaVu Sans"


def fit_fonts(figure: "Figure") -> None:
    """Give a finished figure's text the installed fonts that it needs, or a note on what none can draw."""
    from matplotlib.font_manager import findfont
    from matplotlib.text import Text

    texts = figure.findobj(Text)
    characters = {character for text in texts for character in text.get_text() if character.isprintable()}
    missing = characters - _drawn_by(findfont(USUAL_FAMILY), characters)
    if not missing:
        return
    families, note = _fonts_for(frozenset(missing))
    for text in texts:
        if not missing.isdisjoint(text.get_text()):
            text.set(fontfamily=[USUAL_FAMILY, *families], fontweight="normal")  # They may have no bold.
    if note:
        add_note(figure, note)


@cache
def _fonts_for(characters: frozenset[str]) -> tuple[tuple[str, ...], str]:
    """The families that draw them, and a note if some are left. The note is also logged, once."""
    from matplotlib import font_manager

    missing = set(characters)
    families = []
    # matplotlib's own list of fonts is cached, and would lack one that was installed on the note's advice.
    for path in sorted(font_manager.findSystemFonts(), key=_plain_first):
        if missing and (found := _drawn_by(path, missing)):
            font_manager.fontManager.addfont(path)
            families.append(font_manager.get_font(path).family_name)
            missing -= found
    if not missing:
        return tuple(families), ""
    note = (
        f"Boxes stand for characters that no installed font has, such as U+{ord(min(missing)):04X}.\n"
        "Install a font that has them, such as Noto Sans CJK for Chinese."
    )
    logging.getLogger("rltui").warning("note: %s", note.replace("\n", " "))
    return tuple(families), note


def _plain_first(path: str) -> tuple[bool, bool, str]:
    return "bold" in path.lower(), "sans" not in path.lower(), path


def _drawn_by(path: str, characters: Iterable[str]) -> set[str]:
    """Those of the characters that a font's file has."""
    from matplotlib.ft2font import FT2Font

    try:
        font = FT2Font(path)
    except (OSError, RuntimeError):  # It is damaged, or of a kind that matplotlib cannot read.
        return set()
    if not font.scalable:
        return set()
    return {character for character in characters if font.get_char_index(ord(character))}
