"""How updates are written out. Lines aim to fit the 44 columns of the smallest screen."""

from collections.abc import Iterable
from typing import Protocol

from rltui.arrays import Record

MOST_LINES = 9  # Of a list of updates or outcomes.


class Names(Protocol):
    def state_name(self, state: int) -> str: ...

    def action_names(self, state: int) -> tuple[str, ...]: ...


def number(value: float, sign: str = "") -> str:
    """A computed value: three decimals, or three figures where those would hide it."""
    plain = value == 0 or 0.1 <= abs(value) < 1e6
    return f"{value + 0.0:{sign}{'.3f' if plain else '#.3g'}}"


def given(value: float) -> str:
    """A reward or a setting, as short as it was typed."""
    return f"{value + 0.0:.6g}"


def minus(left: float, right: float) -> str:
    return f"{number(left)} - {number(right)}" if right >= 0 else f"{number(left)} - ({number(right)})"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def some(terms: list[str], between: str) -> str:
    return between.join(terms if len(terms) <= MOST_LINES else [*terms[:MOST_LINES], "…"])


def by_action_line(label: str, names: Names, state: int, texts: Iterable[object]) -> str:
    pairs = zip(names.action_names(state), texts, strict=False)
    return f"{label}: {some([f'{action} {text}' for action, text in pairs], ', ')}"


def entry_name(names: Names, state: int, action: int) -> str:
    return f"{names.state_name(state)} {names.action_names(state)[action]}"


def target_lines(update: Record, bootstrap: str, step: Record) -> list[str]:
    """A one-step target, where `bootstrap` is the symbol of the value that it leans on."""
    if step["terminated"]:
        return ["target = r, as nothing follows the end", f"       = {number(update['target'])}"]
    sum_ = f"{given(update['reward'])} + {given(update['discount'])} × {number(update['bootstrap'])}"
    return [f"target = r + γ·{bootstrap}", f"       = {sum_} = {number(update['target'])}"]


def change_lines(update: Record, symbol: str = "Q", trace: float = 1.0) -> list[str]:
    error = update["target"] - update["old"]
    push = number(error) if trace == 1 else f"{number(error)} × {number(trace)}"
    if update["momentum"]:
        push = number(error * trace + update["momentum"])
    return [
        f"δ      = {minus(update['target'], update['old'])} = {number(error, '+')}",
        f"{symbol:<6} ← {number(update['old'])} + {update['alpha']:.4g} × {push} = {number(update['new'])}",
        *(["Adam moves by a running mean of δ, not by δ"] if update["momentum"] else []),
    ]
