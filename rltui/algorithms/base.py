"""What an algorithm is: the methods that the loop and the screen call, and its entry in the catalogue."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, Self

from rltui.algorithms.parts.estimate import Estimate, Overlay
from rltui.algorithms.parts.explain import Names
from rltui.algorithms.parts.exploration import EXPLORATION_SETTINGS, Policy, make_policy
from rltui.algorithms.parts.linear import make_value_function
from rltui.algorithms.parts.records import Transition
from rltui.algorithms.parts.setup import Setup
from rltui.algorithms.parts.step_size import STEP_SIZE_SETTINGS
from rltui.algorithms.parts.values import ActionValues
from rltui.arrays import Bools, Floats, Ints, Rng
from rltui.errors import RltuiError
from rltui.jit import compiled
from rltui.settings.algorithms import SETTINGS
from rltui.settings.setting import Setting, Settings
from rltui.worlds.world import World

CONTROL_SETTINGS = (*STEP_SIZE_SETTINGS, *EXPLORATION_SETTINGS, "initial_value", "initial_table", "seed")
PREDICTION_SETTINGS = ("policy", *STEP_SIZE_SETTINGS, "initial_value", "initial_table", "seed")
OBSERVATION_SETTINGS = ("observe", "radius", "noise", "stack")
FEATURE_SETTINGS = ("inputs", "bins", "tilings", "order", "scale_alpha", "initial_weights")
BIN_SETTINGS = ("inputs", "bins")
LINEAR_INPUTS = ("one-hot", "tiles", "bins", "fourier", "polynomial", "features")


class Algorithm:
    """What every algorithm shows of itself. These run in Python, between steps, and change nothing."""

    def estimate(self) -> Estimate:
        raise NotImplementedError

    def estimate_at(self, states: Ints) -> Estimate:
        """These rows of `estimate`, from their observations as they are now. Override it to be quick."""
        return self.estimate().rows(states)

    def explain(self, t: Transition, names: Names) -> list[str]:
        """The latest step's update, written out with its numbers."""
        raise NotImplementedError

    def overlay(self, t: Transition) -> Overlay | None:
        return None

    def inspect(self, state: int, names: Names) -> list[str]:
        """Anything more that is known about a state that the user has selected."""
        return []

    def value_function(self) -> ActionValues | None:
        """Its Q, or else its V, if that is a table or linear in features."""
        return None

    def policy_function(self) -> ActionValues | None:
        """Likewise, the values that are largest for the greedy actions."""
        return self.value_function()

    def value_table(self) -> Floats | None:
        """The live table that the estimate copies its Q from, or else its V in one column, if it has one."""
        return values.live_table() if (values := self.value_function()) else None

    def policy_table(self) -> Floats | None:
        """The live table in whose rows the greedy actions have the largest entries, if it has one."""
        return values.live_table() if (values := self.policy_function()) else None

    def steps_to_update(self) -> int:
        """Its estimate stays as it is until the last of this many steps."""
        return 1

    def start_from(self, values: Floats) -> None:
        """Take these values, which are shaped like `value_table`, before the first step."""
        table = self.value_table()
        assert table is not None
        table[:] = values

    def same_features(self, state: int) -> Bools | None:
        """In a finite world, the states whose features equal this one's; None if its values are a table."""
        return None

    def has_memory(self) -> bool:
        """Whether its actions depend on the episode so far, and not only on its state."""
        return False

    def stalled(self) -> bool:
        """Whether it has given up on values that do not converge."""
        return False

    def is_valid(self) -> bool:
        """Whether the indexes in a loaded state are safe to follow. Compiled code checks none."""
        return True


class Learner(Algorithm):
    """An algorithm that learns from experience."""

    def start_episode(self) -> None:
        """The first step of an episode comes next. The last episode may have been abandoned."""

    def act(self, state: int, rng: Rng) -> tuple[int, int]:
        """An action and the reason for it. The step that follows may be taken with another, by hand."""
        raise NotImplementedError

    def needs_next_action(self) -> bool:
        """Whether the next action is chosen before learning, as in Sarsa."""
        return False

    def learn(self, t: Transition, rng: Rng) -> float:
        """Returns the TD error, or 0 if nothing was updated. A huge or non-finite one halts the run."""
        raise NotImplementedError

    def frozen(self) -> "Learner | None":
        """This learner, greedy and learning nothing, if the policy of its estimate cannot stand in for it."""
        return None


class Planner(Algorithm):
    """An algorithm that is given the model. Its steps are backups and its episodes are sweeps."""

    def step(self, t: Transition, rng: Rng) -> None:
        """Do one backup, and fill in every field of `t`."""
        raise NotImplementedError


@compiled
class ValueLearner(Learner):
    """A learner that acts on a value function: Q for control, or V with a fixed policy for prediction."""

    q: ActionValues
    policy: Policy
    gamma: float

    @classmethod
    def build(cls, setup: Setup, **fields: Any) -> Self:
        """`fields` are those of a subclass, and any of these three that are not the usual ones."""
        q = fields.pop("q", None) or make_value_function(setup)
        policy = fields.pop("policy", None) or make_policy(setup)
        return cls(q=q, policy=policy, gamma=setup.world.gamma, **fields)

    def act(self, state: int, rng: Rng) -> tuple[int, int]:
        return self.policy.choose(self.q.row(state), state, rng)

    def estimate(self) -> Estimate:
        return self.q.estimate()

    def estimate_at(self, states: Ints) -> Estimate:
        return self.q.estimate(states)

    def overlay(self, t: Transition) -> Overlay | None:
        return self.q.spread(t.state)

    def same_features(self, state: int) -> Bools | None:
        return self.q.same_features(state)

    def value_function(self) -> ActionValues:
        return self.q

    def inspect(self, state: int, names: Names) -> list[str]:
        row = self.q.row(state)
        return self.policy.describe(row, state, names) + self.q.weight_lines(state, row.argmax(0.0))


class Budget(NamedTuple):
    """The most steps that a run takes when it is given no limit: so many for each state and action."""

    per_action: int
    least: int
    most: int
    continuous: int = 4_000_000  # On a continuous world, whose states cannot be counted.


LARGE = 256  # States. A finite world with more takes an algorithm's `large_defaults`.
TABULAR_BUDGET = Budget(20_000, 2_000_000, 200_000_000)


@dataclass(frozen=True, kw_only=True)
class AlgorithmSpec:
    """An entry of the catalogue: what an algorithm is called, what it takes, and how it is built."""

    name: str
    title: str
    family: str  # Its heading in lists. No behaviour depends on it.
    rule: str
    purpose: str
    source: str
    settings: tuple[str, ...]  # In the order of the form.
    build: Callable[[Setup], Learner | Planner]
    defaults: Settings = field(default_factory=dict)  # Where they differ from the settings' own.
    defaults_if: Mapping[str, Settings] = field(default_factory=dict)  # Others, while that switch is on.
    continuous_defaults: Settings = field(default_factory=dict)  # Others, on a continuous world.
    continuous: bool = False  # Those are in force: see `on`.
    large_defaults: Settings = field(default_factory=dict)  # Others, with more than `LARGE` states.
    large: bool = False
    world_defaults: Settings = field(default_factory=dict)  # Those of a world that names this algorithm.
    choices: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # Where it takes only some.
    # The exact values it should reach: Q*, the best ε-greedy ones, or those of the `policy` setting.
    aim: Literal["optimal", "on-policy", "policy"] = "optimal"
    budget: Budget = TABULAR_BUDGET
    rival: str = ""  # What it is first compared with, as for `compare --algo`.
    # When its table follows from the experience alone, so that a user's can be checked against it.
    updates: Literal["each step", "each episode"] | None = None
    linear: bool = False  # Its values may be linear in features, so it also takes `FEATURE_SETTINGS`.
    binned: bool = False  # It needs a table, so on a continuous world it takes `BIN_SETTINGS`.
    most_bins: int = 24  # By default, across each dimension.
    plans: bool = False
    starts_anywhere: bool = False
    continuing: bool = False  # It needs a world that never ends, and learns its average reward.
    interpreted: bool = False
    check: Callable[[Settings], None] | None = None  # Refuses settings that do not go together.
    extra: str = ""  # The optional install that it needs.
    revision: int = 1  # Raise it when a seed gives other numbers: older saved runs then cannot be replayed.

    def __post_init__(self) -> None:
        if self.linear and "inputs" not in self.settings:
            object.__setattr__(self, "settings", (*self.settings, *FEATURE_SETTINGS))
            object.__setattr__(self, "choices", {"inputs": LINEAR_INPUTS, **self.choices})
            object.__setattr__(self, "continuous_defaults", {"inputs": "tiles", **self.continuous_defaults})

    @property
    def unit(self) -> str:
        """What its episodes are called."""
        return "sweep" if self.plans else "episode"

    @property
    def usual_rival(self) -> str:
        return self.rival or ("td0" if self.aim == "policy" else "q-learning")

    def on(self, world: World) -> "AlgorithmSpec":
        """This entry with the defaults that suit `world`."""
        entry = (replace(self, world_defaults={}) if self.world_defaults else self)._for_kind(world)
        name, own = world.own_algorithm()
        if name != self.name or not own:
            return entry
        usual = entry.configure()
        return replace(entry, world_defaults={k: v for k, v in entry.configure(own).items() if v != usual[k]})

    def _for_kind(self, world: World) -> "AlgorithmSpec":
        if self.binned:
            return self._with_bins(world)
        continuous = bool(self.continuous_defaults) and world.continuous
        large = bool(self.large_defaults) and not world.continuous and getattr(world, "size", 0) > LARGE
        same = (continuous, large) == (self.continuous, self.large)
        return self if same else replace(self, continuous=continuous, large=large)

    def _with_bins(self, world: World) -> "AlgorithmSpec":
        own = tuple(name for name in self.settings if name not in BIN_SETTINGS)
        if not (world.continuous and world.space):
            return replace(self, settings=own, continuous=False) if self.continuous else self
        # Up to about 20,000 states, however many dimensions there are.
        bins = min(max(round(20_000 ** (1 / len(world.space.names))), 2), self.most_bins)
        return replace(
            self,
            settings=(*own, *BIN_SETTINGS),
            choices={**self.choices, "inputs": ("bins",)},
            continuous_defaults={**self.continuous_defaults, "inputs": "bins", "bins": bins},
            continuous=True,
        )

    def setting(self, name: str) -> Setting:
        """A setting, with the choices that this algorithm takes."""
        return replace(SETTINGS[name], choices=self.choices[name]) if name in self.choices else SETTINGS[name]

    def configure(self, given: Mapping[str, object] | None = None) -> dict[str, Any]:
        """Every setting's value: those given, checked, and defaults for the rest."""
        given = given or {}
        for name in given:
            if name not in self.settings:
                raise RltuiError(f"{self.name} has no setting {name.replace('_', '-')!r}")
        settings = self._with_defaults(given)
        used = self.applying(settings)
        for setting in (SETTINGS[name] for name in given):
            if setting.name not in used and setting.when:
                needs, values = SETTINGS[setting.when[0]], setting.when[1]
                condition = f"{needs.label} is {' or '.join(map(needs.show, values))}"
                raise RltuiError(f"{setting.label} is used only when {condition}")
        if self.check:
            self.check(settings)
        return settings

    def usable(self, given: Mapping[str, object]) -> dict[str, Any]:
        """Those of `given` that it would use."""
        known = {name: value for name, value in given.items() if name in self.settings}
        used = self.applying(self._with_defaults(known))
        return {name: value for name, value in known.items() if name in used}

    def _with_defaults(self, given: Mapping[str, object]) -> dict[str, Any]:
        own = {**self.defaults, **(self.continuous_defaults if self.continuous else {})}
        own |= self.large_defaults if self.large else {}
        own |= self.world_defaults
        settings = {name: own.get(name, SETTINGS[name].default) for name in self.settings}
        parsed = {name: self.setting(name).parse(value) for name, value in given.items()}
        for switch, defaults in self.defaults_if.items():
            settings |= defaults if parsed.get(switch, settings[switch]) else {}
        if "alpha" in given and "step_size" in settings:
            settings["step_size"] = "constant"  # Monte Carlo averages unless it is given an alpha.
        return settings | parsed

    def fields(self, settings: Settings) -> list[Setting]:
        """The settings that apply, given the values of the others."""

        def applies(setting: Setting) -> bool:
            if setting.when is None or setting.when[0] not in settings:
                return True
            name, values = setting.when
            return settings[name] in values and applies(SETTINGS[name])

        return [self.setting(name) for name in self.settings if applies(SETTINGS[name])]

    def applying(self, settings: Settings) -> dict[str, Any]:
        """The values of `fields`."""
        return {setting.name: settings[setting.name] for setting in self.fields(settings)}

    def changed(self, settings: Settings) -> dict[str, Any]:
        """The fewest settings to give `configure` for the same behaviour."""
        usual = self._with_defaults({switch: settings[switch] for switch in self.defaults_if})
        usual |= {switch: self.configure()[switch] for switch in self.defaults_if}
        return {name: value for name, value in self.applying(settings).items() if value != usual[name]}
