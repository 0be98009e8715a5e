"""A world with hidden states."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from rltui.errors import RltuiError
from rltui.settings.setting import Settings
from rltui.worlds.mdp import Mdp
from rltui.worlds.pomdp_env import PomdpEnv, pomdp_env
from rltui.worlds.spaces import NamedStates, SameActions
from rltui.worlds.world import RuledWorld

if TYPE_CHECKING:
    from rltui.worlds.pomdp_model import PomdpModel

_HORIZONS = 10  # An episode lasts this many times 1 / (1 - γ), which leaves a discount below 0.0001.
_MAX_DEFAULT_STEPS = 10_000


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PomdpWorld(RuledWorld):
    """A POMDP. Its `states` and its `model` are the hidden ones."""

    text: str  # In Cassandra's format, without comments.
    as_read: "PomdpModel"  # With the discount of `text`, which the rule `gamma` replaces.
    pays_expected: bool = field(default=False, init=False)  # See `PomdpEnv`.

    @cached_property
    def pomdp(self) -> "PomdpModel":
        return self.as_read if self.gamma == self.as_read.gamma else replace(self.as_read, gamma=self.gamma)

    @cached_property
    def states(self) -> NamedStates:
        names = self.as_read.states
        return NamedStates(names, live_count=len(names), world_name=self.name)

    @cached_property
    def actions(self) -> SameActions:
        return SameActions(self.as_read.actions)

    @property
    def observation_names(self) -> tuple[str, ...]:
        return self.as_read.observations

    @property
    def setting_defaults(self) -> Settings:
        return {"observe": "observation"}

    @property
    def step_limit(self) -> int:
        usual = round(_HORIZONS / (1 - self.gamma)) if self.gamma < 1 else _MAX_DEFAULT_STEPS
        return self.max_steps or min(usual, _MAX_DEFAULT_STEPS)

    def model(self, step: int = 0) -> Mdp:
        return self.as_read.mdp

    def env(self, step: int = 0, starts_anywhere: bool = False) -> PomdpEnv:
        if starts_anywhere:
            raise RltuiError(f"{self.name} hides its state, so an episode cannot start in any state at will")
        return pomdp_env(self.as_read, self.pays_expected)

    def for_rollouts(self) -> Self:
        world = replace(self)
        world._set("pays_expected", True)
        return world

    def _content(self) -> object:
        return self.text, self.pays_expected

    def entries(self) -> dict[str, Any]:
        # Text that ends in a line break is written between triple quotes.
        return self.heading() | {"pomdp": self.text if "'''" in self.text else f"{self.text}\n"}
