"""An environment's own picture of itself, as text or in half blocks, above its `info`."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from rich.cells import cell_len
from rich.color import Color
from rich.console import Console
from rich.segment import Segment
from rich.style import Style
from rich.text import Text

from rltui.arrays import Ints
from rltui.render.terminal.lines import Lines, fitted, merged, printable
from rltui.render.terminal.palette import SHADES, Palette
from rltui.worlds.env import Rendering

_SAMPLES = 6  # Along each side of the part of an image that becomes one pixel.
_RARE = 0.01  # A colour that covers less of an image is no more likely to be chosen.
_INFO_WIDTH = 24  # Unless the picture is wider.


def draw_environment(rendering: Rendering, width: int, height: int, palette: Palette) -> Lines:
    """Within this size. The picture gets at least two thirds of the rows, if it can use them."""
    if width < 2 or height < 1:
        return []
    room = height - min(len(rendering.info), height // 3)
    if rendering.image is not None:
        picture = _image(rendering.image, width - 1, room, palette)
    else:
        picture = _text(rendering.text, width - 1)[:room]
    info_width = min(max([_INFO_WIDTH, *map(Segment.get_line_length, picture)]), width - 1)
    info = _info(rendering.info[: height - len(picture)], info_width, palette)
    return [[Segment(" "), *line] for line in picture + info]


def _text(text: str, width: int) -> Lines:
    """Only its colours are taken from its escape codes."""
    if not text.strip():
        return []
    lines = []
    console = Console()
    for line in Text.from_ansi(text.strip("\n").expandtabs()).split():
        parts = [
            Segment(printable(part), style and style.clear_meta_and_links())
            for part, style, _ in line.render(console)
        ]
        lines.append(Segment.adjust_line_length(parts, width, pad=False))
    return lines


def _info(entries: tuple[tuple[str, str], ...], width: int, palette: Palette) -> Lines:
    lines = []
    for key, value in entries:
        key_width = min(cell_len(printable(key)), max(width // 2, width - cell_len(value) - 1))
        shown = fitted(value, width - key_width - 1).rstrip()
        lines.append([Segment(fitted(key, key_width) + " ", palette.styles["dim"]), Segment(shown)])
    return lines


def _image(image: NDArray[np.uint8], width: int, height: int, palette: Palette) -> Lines:
    """As large as fits, in its own proportions. A character is two pixels, one above the other."""
    rows, columns, _ = image.shape
    zoom = min(width / columns, 2 * height / rows)
    zoom = int(zoom) if zoom >= 1 else zoom  # So that enlarged pixels are all the same size.
    pixels = _resized(image, 2 * max(round(rows * zoom / 2), 1), max(round(columns * zoom), 1)).tolist()
    return [
        merged(_character(upper, lower, palette) for upper, lower in zip(top, bottom, strict=True))
        for top, bottom in zip(pixels[::2], pixels[1::2], strict=True)
    ]


def _resized(image: NDArray[np.uint8], rows: int, columns: int) -> Ints:
    """Colours as 0xRRGGBB. Samples vote for each pixel, and a rare colour's vote counts for more.

    An average would blur a small lander into its sky, and would give many more colours to send.
    """
    down, across = (
        ((np.arange(count * _SAMPLES) + 0.5) * size / (count * _SAMPLES)).astype(int)
        for count, size in zip((rows, columns), image.shape, strict=False)
    )
    colours = (image[np.ix_(down, across)] // 16 * 17).astype(np.int32) @ (1 << 16, 1 << 8, 1)
    samples = colours.reshape(rows, _SAMPLES, columns, _SAMPLES).swapaxes(1, 2).reshape(rows, columns, -1)
    _, kinds, counts = np.unique(samples, return_inverse=True, return_counts=True)
    shares = np.maximum(counts / samples.size, _RARE)[kinds].reshape(samples.shape)
    votes = (samples[..., None] == samples[..., None, :]).sum(-1) / np.cbrt(shares)
    chosen: Ints = np.take_along_axis(samples, votes.argmax(-1)[..., None], -1)[..., 0]
    return chosen


@lru_cache(maxsize=4096)
def _character(upper: int, lower: int, palette: Palette) -> tuple[str, Style | None]:
    top = Color.from_rgb(*upper.to_bytes(3))
    bottom = Color.from_rgb(*lower.to_bytes(3))
    if not palette.coloured:
        brightness = max(sum(upper.to_bytes(3)), sum(lower.to_bytes(3))) / (3 * 256)
        return SHADES[int(brightness * len(SHADES))], None
    return (" ", Style(bgcolor=top)) if upper == lower else ("▀", Style(color=top, bgcolor=bottom))
