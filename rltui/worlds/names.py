"""The names of states and actions, and the numbers in them."""

import re
import zlib
from collections.abc import Iterable

import numpy as np

from rltui.worlds.checks import LayoutError, as_name, one_line

_MAX_NAMED = 16  # Numbers in the name of an observation.
_NUMBER = r"-?\d{1,15}(\.\d+)?(e[-+]?\d\d?)?"
_WHOLE = re.compile(r"-?\d{1,15}(\.0|(\.\d+)?[eE][-+]\d\d?)?")
_NUMBERS = re.compile(rf"[(\[]? ?({_NUMBER}(, ?{_NUMBER})*),? ?[)\]]?")


def name_of(value: object) -> str:
    """The name of a state or an action, such as `7` or `(3,4)`. None is the end of the episode."""
    if isinstance(value, tuple | list):
        return f"({','.join(map(name_of, value))})"
    if isinstance(value, bool | int | float | np.number | np.bool_):
        return str(int(value) if float(value).is_integer() else float(value))
    return "end" if value is None else as_name(str(value), "a state or an action")


def numbers_in(name: str) -> list[float]:
    """The numbers of a name such as `7` or `(3, 4)`; none if it is any other name."""
    match = _NUMBERS.fullmatch(name)
    return [float(part) for part in match[1].split(",")] if match else []


def plain_name(name: str) -> str:
    """A whole number as it is usually typed, and not as `1.0` or `1.000e+00` from a column of floats."""
    match = _WHOLE.fullmatch(name)
    if match and (match[1] or not name.isascii()) and float(name).is_integer():
        return str(int(float(name)))
    return name


def listing(names: tuple[str, ...], most: int = 12) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def clean_name(text: str) -> str:
    return plain_name(one_line(text.strip()))


def observation_name(observation: Iterable[float]) -> str:
    """A long one is named by a checksum, so that it can be told from another."""
    parts = [f"{number + 0.0:.3g}" for number in observation]
    text = ", ".join(parts)
    if len(parts) > _MAX_NAMED:
        return f"({len(parts):,} numbers #{zlib.crc32(text.encode()) & 0xFFFF:04x})"
    return f"({text})"


def read_observation(name: str) -> list[float]:
    """From numbers in brackets, as Python or numpy prints them."""
    try:
        return [float(part) for part in name.strip("()[] ").replace(",", " ").split()]
    except ValueError:
        raise LayoutError(
            f"a continuous state is a list of numbers like (0.5,-1), not {name!r:.40}"
        ) from None
