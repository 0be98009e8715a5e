"""How updates are written out. Lines aim to fit the 44 columns of the smallest screen."""

from typing import Protocol

from rltui.arrays import Record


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


def entry_name(names: Names, state: int, action: int) -> str:
    return f"{names.state_name(state)} {names.action_names(state)[action]}"


def target_lines(update: Record, bootstrap: str, step: Record) -> list[str]:
    """A one-step target, where `bootstrap` is the symbol of the value that it leans on."""
    if step["terminated"]:
        return ["target = r, as nothing follows the end", f"       = {number(update['target'])}"]
    sum_ = f"{given(update['reward'])} + {given(update['discount'])} × {number(update['bootstrap'])}"
    return [f"target = r + γ·{bootstrap}", f"       = {sum_} = {number(update['target'])}"]


def change_lines(update: Record, symbol: str = "Q") -> list[str]:
    error = update["target"] - update["old"]
    change = f"{number(update['old'])} + {update['alpha']:.4g} × {number(error + update['momentum'])}"
    return [
        f"δ      = {minus(update['target'], update['old'])} = {number(error, '+')}",
        f"{symbol:<6} ← {change} = {number(update['new'])}",
        *(["Adam moves by a running mean of δ, not by δ"] if update["momentum"] else []),
    ]
