"""The nearest ASCII for each sign that rltui draws."""

import unicodedata
from functools import cache

_SIGNS = "↑↓←→↖↗↙↘↕↔•·×−′…▾▴▸≈✗✓±≤≥∞αβγδεθκλπρστΣΔ∇√²█▓▒░▀▄▁▂▃▅▆▇─━┄│┃┊▏▕▊▎▌▐▔"
_PLAIN = "^v<>\\//\\|-o.x-'~v^>~xv+<>8abgdetklprstSDVv2#%:.\",_..oO#---||:|||||| "
_ASCII = dict(zip(_SIGNS, _PLAIN, strict=True)) | {"\u2800": " "}


@cache
def ascii_for(glyph: str) -> str:
    if glyph in _ASCII:
        return _ASCII[glyph]
    if "\u2800" < glyph <= "\u28ff":
        dots = ord(glyph) - 0x2800
        return "'" if not dots & ~0b11011 else "." if not dots & 0b11011 else ":"
    base = "+" if "\u2500" <= glyph <= "\u257f" else unicodedata.normalize("NFKD", glyph)[0]
    return base if base.isascii() else "?"
