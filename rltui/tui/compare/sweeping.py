"""Choosing what to sweep."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from rich.segment import Segment

from rltui.experiments.spelling import KNOWN, sweep_text
from rltui.tui.picker import Choice, Picker, matching
from rltui.views.lines import Lines, wrapped
from rltui.views.palette import Palette

if TYPE_CHECKING:
    from rltui.tui.compare.screen import CompareScreen

_WORTH_TRYING = {
    "alpha": (0.05, 0.1, 0.2, 0.4, 0.7, 1.0),
    "epsilon": (0.01, 0.05, 0.1, 0.2, 0.4),
    "lambda": (0.0, 0.4, 0.8, 0.9, 1.0),
    "gamma": (0.5, 0.8, 0.9, 0.99),
    "slip": (0.0, 0.1, 0.2, 0.4),
    "initial_value": (-10.0, 0.0, 10.0),
    "n": (1, 2, 4, 8, 16),
    "planning_steps": (0, 5, 50),
    "stack": (1, 2, 4),
    "hidden": ((), (16,), (64, 64)),
}


def choose_sweep(screen: "CompareScreen") -> None:
    plan, variant = screen.job.plan, screen.result.variant
    now = screen.world.rules()
    for each in (*plan.variants, variant):
        now = now | each.algorithm.applying(each.settings)
    groups = {
        name: "Swept" if name in plan.sweeps else "Rules" if name in screen.world.rules() else "Settings"
        for name in now
    }
    names = sorted(
        now.keys() - {"seed", "offline"},
        key=lambda name: (
            ["Swept", "Settings", "Rules"].index(groups[name]),
            name not in _WORTH_TRYING,
            list(now).index(name),
        ),
    )
    choices = [Choice(name, KNOWN[name].label, groups[name]) for name in names]

    def suggested(name: str) -> str:
        return sweep_text(name, plan.sweeps.get(name) or _around(name, now[name])).partition("=")[2]

    def preview(name: str, width: int, height: int, palette: Palette) -> Lines:
        lines = [
            [Segment(KNOWN[name].label, palette.inks["bold"])],
            [],
            *wrapped(KNOWN[name].help, width),
            [],
        ]
        return lines + wrapped(f"To try: {suggested(name)}", width, palette.inks["accent"])

    def submit(name: str, text: str) -> None:
        # A third sweep takes the place of the oldest.
        others = [(key, values) for key, values in screen.outline.sweeps.items() if key != name]
        sweeps = dict([*others, (name, text)][-2:] if text else others)
        screen.start(replace(screen.outline, sweeps=sweeps))

    def ask(name: str) -> None:
        about = f"The values to try: each is {KNOWN[name].allowed}. With none, it is not swept."
        screen.desk.ask(f"Sweep {KNOWN[name].label}", about, suggested(name), lambda text: submit(name, text))

    screen.app.push_screen(
        Picker("Sweep", lambda typed: matching(choices, typed), preview, ask, screen.desk.refuse)
    )


def _around(name: str, value: Any) -> tuple[Any, ...]:
    setting = KNOWN[name]
    if name in _WORTH_TRYING and not (name == "alpha" and value < 0.02):
        return _WORTH_TRYING[name]
    if setting.choices or isinstance(value, bool):
        return setting.choices or (False, True)
    if isinstance(value, str):
        return (value,)
    scaled = (type(value)(float(f"{value * factor:.3g}")) for factor in (0.25, 0.5, 1, 2, 4))
    return tuple(dict.fromkeys(one for one in scaled if setting.low <= one <= setting.high))
