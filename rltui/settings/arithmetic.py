"""Typed arithmetic, such as `-1 + 0.9 × (-2.5)`, worked out without running it as code."""

import math
import re
from collections import deque

from rltui.errors import RltuiError

MAX_LENGTH = 150  # Characters. So many nested brackets stay within Python's limit on recursion.
_SPELLINGS = str.maketrans(
    {"−": "-", "–": "-", "×": "*", "x": "*", "·": "*", "÷": "/", "[": "(", "]": ")", "²": "^2", "³": "^3"}
)
_NUMBER = re.compile(r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?", re.ASCII)
_TOKEN = re.compile(rf"{_NUMBER.pattern}|\S", re.ASCII)


def evaluate(text: str) -> float:
    """The value of numbers joined by `+ - * / ^` and brackets. A bracket after a number multiplies it."""
    if len(text) > MAX_LENGTH:
        raise RltuiError(f"that is too long; use at most {MAX_LENGTH} characters")
    spelled = " ".join(text.split()).translate(_SPELLINGS).replace("**", "^")
    try:
        value = _Parser(_TOKEN.findall(spelled)).whole()
    except ZeroDivisionError:
        raise RltuiError("that divides by zero") from None
    except OverflowError:
        value = math.nan
    if not math.isfinite(value):
        raise RltuiError("that is too large, or is not a real number")
    return value


class _Parser:
    """Recursive descent, with a method for each level of precedence."""

    def __init__(self, tokens: list[str]) -> None:
        self._tokens = deque(tokens)

    def whole(self) -> float:
        value = self._sum()
        if self._tokens:
            raise self._unexpected()
        return value

    def _sum(self) -> float:
        value = self._product()
        while sign := self._take("+", "-"):
            term = self._product()
            value = value + term if sign == "+" else value - term
        return value

    def _product(self) -> float:
        value = self._signed()
        while True:
            if self._take("/"):
                value /= self._signed()
            elif self._take("*") or self._next() == "(":
                value *= self._signed()
            else:
                return value

    def _signed(self) -> float:
        """A power binds more tightly than a sign, so -2^2 is -4."""
        if sign := self._take("+", "-"):
            return self._signed() if sign == "+" else -self._signed()
        base = self._atom()
        if not self._take("^"):
            return base
        power = base ** self._signed()
        return math.nan if isinstance(power, complex) else float(power)

    def _atom(self) -> float:
        if _NUMBER.fullmatch(self._next()):
            return float(self._tokens.popleft())
        if not self._take("("):
            raise self._unexpected()
        value = self._sum()
        if not self._take(")"):
            raise self._unexpected() if self._tokens else RltuiError("a bracket is not closed")
        return value

    def _next(self) -> str:
        return self._tokens[0] if self._tokens else ""

    def _take(self, *signs: str) -> str:
        """The next token if it is one of these, and otherwise ""."""
        return self._tokens.popleft() if self._next() in signs else ""

    def _unexpected(self) -> RltuiError:
        problem = f"{self._next()!r:.20} does not belong there" if self._tokens else "a number is missing"
        return RltuiError(f"{problem}; type a number, or arithmetic such as -1 + 0.9*(-2.5)")
