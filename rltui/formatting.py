"""Numbers as text, for every screen, report and file."""

import math
import re

NEGLIGIBLE = 1e-9  # A computed value below this is rounding error, or has decayed to nothing.


def _denoised(value: float) -> float:
    return 0.0 if abs(value) < NEGLIGIBLE else value


def number(value: float, sign: str = "") -> str:
    """A computed value: three decimals, or three figures where those would hide it."""
    value = _denoised(value)
    plain = value == 0 or 0.1 <= abs(value) < 1e6
    return f"{value + 0.0:{sign}{'.3f' if plain else '#.3g'}}"


def compact(value: float) -> str:
    """A reward or a setting, as short as it was typed."""
    return f"{value + 0.0:.6g}"


def four_figures(value: float) -> str:
    """With no zeros to spare. However small it is, it is not taken for 0."""
    return f"{value + 0.0:.4g}"


def significant(value: float, figures: int = 4) -> str:
    return f"{_denoised(value):,.{figures}g}"


def told_apart(first: float, second: float) -> tuple[str, str]:
    """Two numbers to three figures, or to as many more as show that they differ."""

    def shown(value: float, figures: int) -> str:
        if not math.isfinite(value):
            return short(value, 2)
        return significant(value, max(figures, len(f"{abs(value):.0f}")) if abs(value) < 1e9 else figures)

    figures = next((count for count in range(3, 13) if shown(first, count) != shown(second, count)), 3)
    return shown(first, figures), shown(second, figures)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def short(value: float, width: int, decimals: int = 2) -> str:
    """A number in at most `width` characters, with up to `decimals` decimals."""
    if not math.isfinite(value):
        return "" if math.isnan(value) else "∞" if value > 0 else "-∞"
    for places in range(decimals, -1, -1):
        text = f"{round(value, places) + 0.0:.{places}f}"
        if len(text) > width and places:
            text = re.sub(r"^(-?)0\.", r"\1.", text)
        if len(text) <= width:
            return text
    for power, suffix in ((3, "k"), (6, "M"), (9, "G")):
        for places in (1, 0):
            if len(text := f"{value / 10**power:.{places}f}{suffix}") <= width and abs(value) >= 10**power:
                return text
    text = f"{value:.0e}".replace("e+", "e")
    return text if len(text) <= width else "…"


def tick(value: float) -> str:
    """A number for an axis or a legend: three figures, in five characters."""
    value = _denoised(value)
    if 0 < abs(value) < 0.00095:
        return f"{value:.0e}".replace("e-0", "e-")
    text = short(
        value, 5, 3 if abs(value) < 0.1 or 0 < value < 1 else 2 if abs(value) < 10 else int(abs(value) < 100)
    )
    return text.rstrip("0").rstrip(".") if "." in text and text[-1].isdigit() else text


def range_ticks(low: float, high: float) -> tuple[str, str]:
    """The two ends of an axis. One that is minute beside the other is 0."""
    least = 1e-4 * min(high - low, 1)
    return tick(low if abs(low) >= least else 0), tick(high if abs(high) >= least else 0)


def three_figures(value: float) -> str:
    """About three significant figures."""
    size = abs(_denoised(value))
    if 0 < size < 1e-4:
        return f"{value:.0e}".replace("e-0", "e-")
    return short(
        value,
        7,
        0 if size >= 100 or size == 0 else 1 if size >= 10 else 2 if size >= 1 else 3 + (size < 0.01),
    )


def six_decimals(value: float | None) -> str:
    """To the six decimals that exact values have, with no zeros to spare."""
    if value is None or math.isnan(value):
        return "undefined"
    if math.isinf(value):
        return "infinity" if value > 0 else "minus infinity"
    value = _denoised(value)
    return (
        f"{value + 0.0:,.6f}".rstrip("0").rstrip(".") if value == 0 or abs(value) >= 1e-4 else f"{value:.3g}"
    )


def duration(seconds: float) -> str:
    if seconds >= 0.1:
        return f"{seconds:,.2f} s"
    return f"{seconds * 1000:{'.2g' if seconds < 0.01 else '.0f'}} ms"


def rounded_up(bound: float, figures: int) -> str:
    """An error bound, which must not look smaller than it is."""
    unit = 10.0 ** (math.floor(math.log10(max(bound, 1e-300))) + 1 - figures)
    return f"{math.ceil(bound / unit - 1e-9) * unit:.{figures}g}"


def joined(*parts: str) -> str:
    """A title, from those of its parts that are not empty."""
    return ", ".join(filter(None, parts))
