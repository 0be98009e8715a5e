"""An entry of the catalogue: what an algorithm is called, what it takes, and how it is built."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from rltui.algorithms.memory import Memory
from rltui.algorithms.method import Learner, Planner
from rltui.algorithms.senses import Senses
from rltui.arrays import Floats, Record
from rltui.errors import RltuiError
from rltui.settings import SETTINGS
from rltui.settings.setting import Setting, Settings
from rltui.worlds.mdp import Mdp
from rltui.worlds.world import World


@dataclass(frozen=True)
class Setup:
    """What an algorithm is built from. Building draws nothing from the run's generator."""

    world: World
    mdp: Mdp
    senses: Senses
    settings: Settings
    memory: Memory
    clock: Record
    policy: Floats | None  # Action probabilities, for an algorithm that has the `policy` setting.
    optimal_q: Callable[[], Floats]  # For an algorithm that is told the answer instead of learning it.


@dataclass(frozen=True)
class Algorithm:
    name: str
    title: str
    family: str
    rule: str
    purpose: str
    source: str
    settings: tuple[str, ...]  # In the order of the form.
    build: Callable[[Setup], Learner | Planner]
    defaults: Settings = field(default_factory=dict)  # Where they differ from the settings' own.
    # The exact values it should reach: Q*, the best ε-greedy ones, or those of the `policy` setting.
    aim: Literal["optimal", "on-policy", "policy"] = "optimal"
    plans: bool = False
    starts_anywhere: bool = False
    interpreted: bool = False
    check: Callable[[Settings], None] | None = None  # Refuses settings that do not go together.
    extra: str = ""  # The optional install that it needs.

    def configure(self, given: Mapping[str, object] | None = None) -> dict[str, Any]:
        """Every setting's value: those given, checked, and defaults for the rest."""
        given = given or {}
        for name in given.keys() - set(self.settings):
            raise RltuiError(f"{self.name} has no setting {name.replace('_', '-')!r}")
        settings = {name: self.defaults.get(name, SETTINGS[name].default) for name in self.settings}
        settings |= {name: SETTINGS[name].parse(value) for name, value in given.items()}
        if "alpha" in given and "step_size" in settings.keys() - given.keys():
            settings["step_size"] = "constant"  # Monte Carlo averages unless it is given an alpha.
        used = self.fields(settings)
        for setting in (SETTINGS[name] for name in given):
            if setting not in used and setting.when:
                needs, values = SETTINGS[setting.when[0]], setting.when[1]
                condition = f"{needs.label} is {' or '.join(map(needs.show, values))}"
                raise RltuiError(f"{setting.label} is used only when {condition}")
        if self.check:
            self.check(settings)
        return settings

    def fields(self, settings: Settings) -> list[Setting]:
        """The settings that apply, given the values of the others."""

        def applies(setting: Setting) -> bool:
            if setting.when is None or setting.when[0] not in settings:
                return True
            name, values = setting.when
            return settings[name] in values and applies(SETTINGS[name])

        return [SETTINGS[name] for name in self.settings if applies(SETTINGS[name])]

    def applying(self, settings: Settings) -> dict[str, Any]:
        """The values of `fields`."""
        return {setting.name: settings[setting.name] for setting in self.fields(settings)}

    def changed(self, settings: Settings) -> dict[str, Any]:
        """The fewest settings to give `configure` for the same behaviour."""
        usual = self.configure()
        return {name: value for name, value in self.applying(settings).items() if value != usual[name]}
