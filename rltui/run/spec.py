"""What to run: a world, an algorithm and its settings."""

import shlex
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

from rltui.algorithms.base import AlgorithmSpec
from rltui.algorithms.catalogue import find_algorithm
from rltui.arrays import Records
from rltui.errors import RltuiError, prefixed
from rltui.files import expanded
from rltui.formats.steps import read_transitions
from rltui.settings.algorithms import SETTINGS
from rltui.settings.parse import flags_for
from rltui.settings.setting import Settings
from rltui.worlds.world import World

# Settings that another world may refuse.
_BOUND_TO_A_WORLD = (
    "policy",
    "behaviour",
    "offline",
    "initial_table",
    "observe",
    "inputs",
    "initial_weights",
)


def default_algorithm(world: World) -> AlgorithmSpec:
    """For a user who names none. A world can name only one of the catalogue, so no code runs."""
    with prefixed(f"the algo of {world.name}"):
        return find_algorithm(world.own_algorithm()[0] or "q-learning")


@dataclass(frozen=True, eq=False)
class RunSpec:
    """All that decides a run. It can be sent to another process."""

    world: World
    algorithm: AlgorithmSpec
    settings: Settings  # Every one of the algorithm's.
    transitions: Records | None = None  # Those of the `offline` file, if it has been read.

    def __post_init__(self) -> None:
        object.__setattr__(self, "world", self.world.for_seed(self.settings.get("seed", 0)))
        object.__setattr__(self, "algorithm", self.algorithm.for_world(self.world))

    @staticmethod
    def create(
        world: World, algorithm: AlgorithmSpec, given: Mapping[str, object] | None = None
    ) -> "RunSpec":
        """`given` are values or typed text. The other settings take their defaults."""
        return RunSpec(world, algorithm, algorithm.for_world(world).configure(given))

    @property
    def changed(self) -> dict[str, Any]:
        """The fewest settings that `create` needs for this one."""
        return self.algorithm.changed(self.settings)

    @property
    def inputs(self) -> list[object]:
        """What may name a file that the run reads, and that no output may replace."""
        return [self.algorithm.name, self.settings.get("offline"), self.settings.get("initial_table")]

    def updated(self, given: Mapping[str, object]) -> Self:
        """With some settings changed. Those that no longer apply keep their values, for later."""
        algorithm = self.algorithm
        merged = {name: SETTINGS[name].parse(given.get(name, old)) for name, old in self.settings.items()}
        applying = algorithm.active_settings(algorithm.configure(algorithm.changed(merged) | dict(given)))
        return replace(self, settings={**self.settings, **applying})

    def carried_to(
        self,
        world: World,
        algorithm: AlgorithmSpec,
        given: Mapping[str, object] | None = None,
        leaving: Collection[str] = (),
    ) -> "RunSpec":
        """A spec with `given`, and with the changed settings that still apply but for those in `leaving`."""
        given = given or {}
        changed = {name: value for name, value in self.changed.items() if name not in leaving}
        kept = algorithm.for_world(world).filter_settings({**changed, **given})
        return RunSpec.create(world, algorithm, {**kept, **given})

    def carried_over(self, world: World, algorithm: AlgorithmSpec) -> list["RunSpec"]:
        """Specs to try in turn for another world or algorithm, which keep ever fewer changed settings."""
        specs = []
        for leaving in ((), _BOUND_TO_A_WORLD, SETTINGS):
            with suppress(RltuiError):
                specs.append(self.carried_to(world, algorithm, leaving=leaving))
        return specs

    def with_setting(self, name: str, value: object) -> "RunSpec":
        """With one setting changed, and with any defaults that depend on it."""
        spec = (
            self.carried_to(self.world, self.algorithm, {name: value})
            if name in self.algorithm.defaults_if
            else self
        )
        return replace(spec, settings={**spec.settings, name: value}).updated({})

    def restarted_by(self, world: World, settings: Settings) -> list[str]:
        """What among these cannot change in a run under way."""
        fixed = (setting for setting in self.algorithm.fields(settings) if setting.restarts)
        labels = [setting.label for setting in fixed if settings[setting.name] != self.settings[setting.name]]
        if world.same_states(self.world):
            return labels
        if world.actions.rules() != self.world.actions.rules():
            return ["action-bins", *labels]
        return ["moves" if world.model() else "max-steps", *labels]

    def with_transitions(self) -> Self:
        """With the `offline` file read, if there is one."""
        if self.transitions is not None or not self.settings.get("offline"):
            return self
        if self.settings.get("observe", "state") != "state":
            raise RltuiError("a file of transitions holds true states: with offline, observe must be state")
        return replace(self, transitions=read_transitions(expanded(self.settings["offline"]), self.world))

    def command(self, world_words: Sequence[str], base: World, *limits: str) -> str:
        """The `rltui train` line, where `world_words` open the world `base`."""
        given = self.changed
        if "alpha" in given and "step_size" in self.settings:  # An alpha alone means a constant step size.
            given["step_size"] = self.settings["step_size"]
            if given["step_size"] == "constant":
                del given["step_size"]
        words = [*world_words, *flags_for(base.rules_to_become(self.world) or {})]
        return shlex.join(
            ["rltui", "train", *words, "--algo", self.algorithm.name, *flags_for(given), *limits]
        )
