"""A setting, declared once: its form field, its flag, its range and its help."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from rltui.errors import RltuiError

Settings = Mapping[str, Any]
_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(,\d{3})+")  # As rltui itself prints counts.


@dataclass(frozen=True)
class Setting:
    """Its type is that of `default`: a number, a flag, text, or a tuple of whole numbers."""

    name: str
    default: float | int | bool | str | tuple[int, ...]
    help: str
    low: float = -1e12
    high: float = 1e12
    above_low: bool = False  # `low` itself is refused.
    choices: tuple[str, ...] = ()
    symbol: str = ""
    restarts: bool = False  # A change cannot apply to a run under way.
    when: tuple[str, tuple[object, ...]] | None = None  # Applies only while that setting has such a value.

    @property
    def label(self) -> str:
        return self.name.replace("_", "-")

    @property
    def help_with_choices(self) -> str:
        return self.help + (f" One of {', '.join(self.choices)}." if self.choices else "")

    @property
    def allowed(self) -> str:
        if self.choices:
            return f"one of {', '.join(self.choices)}"
        if isinstance(self.default, bool):
            return "on or off"
        if isinstance(self.default, str):
            return "text"
        low, high = (f"{bound:,.0f}" if bound % 1 == 0 else f"{bound:g}" for bound in (self.low, self.high))
        kind = {int: "a whole number", float: "a number", tuple: "none, or whole numbers"}[type(self.default)]
        return f"{kind} above {low}, up to {high}" if self.above_low else f"{kind} from {low} to {high}"

    def parse(self, given: object) -> Any:
        """The value meant by typed text or by a Python value."""
        try:
            return self._convert(given)
        except (ValueError, KeyError):
            raise RltuiError(f"{self.label} must be {self.allowed}, not {given!r:.60}") from None

    def show(self, value: object) -> str:
        """Text that `parse` reads back as `value`."""
        if isinstance(value, bool):
            return "on" if value else "off"
        if isinstance(value, tuple):
            return ",".join(map(str, value)) or "none"
        return str(value).removesuffix(".0") if isinstance(value, float) else str(value)

    def _convert(self, given: object) -> object:
        text = str(given).strip()
        if self.choices:
            return self.choices[self.choices.index(text.lower())]
        if isinstance(self.default, bool):
            return _FLAGS[text.lower()]
        if isinstance(self.default, str):
            return text
        if isinstance(self.default, tuple):
            parts = text.strip("()[]").replace(",", " ").split()
            return () if parts in (["none"], ["0"]) else tuple(map(self._number, parts))
        return self._number(text)

    def _number(self, text: str) -> float:
        whole = not isinstance(self.default, float)
        if whole and _THOUSANDS.fullmatch(text):
            text = text.replace(",", "")
        top, slash, bottom = text.replace("−", "-").partition("/")
        number = float(top) / (float(bottom) or math.nan) if slash else float(top)
        if (
            not self.low <= number <= self.high
            or (self.above_low and number == self.low)
            or (whole and number % 1)
        ):
            raise ValueError(text)
        return int(number) if whole else number


def by_name(*settings: Setting) -> dict[str, Setting]:
    return {setting.name: setting for setting in settings}


def whole_number(name: str, given: object, low: int = 0, high: int = 10**15) -> int:
    """A count, which may be typed as 1e6 or 1,000,000."""
    return int(Setting(name, 0, "", low, high).parse(given))
