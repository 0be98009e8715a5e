"""How updates are written out. Lines aim to fit the 44 columns of the smallest screen."""

from collections.abc import Iterable
from typing import Protocol

from rltui.algorithms.parts.records import Transition, Update
from rltui.formatting import compact, number

MOST_LINES = 9  # Of a list of updates or outcomes.


class Names(Protocol):
    def state_name(self, state: int) -> str: ...

    def action_names(self, state: int) -> tuple[str, ...]: ...


def minus(left: float, right: float) -> str:
    return f"{number(left)} - {number(right)}" if right >= 0 else f"{number(left)} - ({number(right)})"


def some(terms: list[str], between: str) -> str:
    return between.join(terms if len(terms) <= MOST_LINES else [*terms[:MOST_LINES], "…"])


def by_action_line(label: str, names: Names, state: int, texts: Iterable[object]) -> str:
    pairs = zip(names.action_names(state), texts, strict=False)
    return f"{label}: {some([f'{action} {text}' for action, text in pairs], ', ')}"


def entry_name(names: Names, state: int, action: int) -> str:
    name = names.action_names(state)[action]
    return f"{names.state_name(state)} {'action ' if name.lstrip('+-').isdigit() else ''}{name}"


def target_lines(update: Update, bootstrap: str, t: Transition) -> list[str]:
    """A one-step target, where `bootstrap` is the symbol of the next value."""
    if t.terminated:
        return ["target = r, as s′ is terminal", f"       = {number(update.target)}"]
    return [f"target = r + γ·{bootstrap}", f"       = {target_sum(update)} = {number(update.target)}"]


def target_sum(update: Update) -> str:
    return f"{compact(update.reward)} + {compact(update.discount)} × {number(update.bootstrap)}"


def change_lines(update: Update, symbol: str = "Q", trace: float = 1.0) -> list[str]:
    error = update.target - update.old
    push = number(error) if trace == 1 else f"{number(error)} × {number(trace)}"
    if update.momentum:
        push = number(error * trace + update.momentum)
    return [
        f"δ      = {minus(update.target, update.old)} = {number(error, '+')}",
        f"{symbol:<6} ← {number(update.old)} + {update.alpha:.4g} × {push} = {number(update.new)}",
        *(["Adam moves by a running mean of δ, not by δ"] if update.momentum else []),
    ]
