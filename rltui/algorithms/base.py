"""What an algorithm is: the methods that the loop and the screen call, and its entry in the catalogue."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, Self

from rltui.algorithms.parts.estimate import Estimate, Overlay
from rltui.algorithms.parts.explanation import Explanation
from rltui.algorithms.parts.exploration import EXPLORATION_SETTINGS, LISTED_EXPLORATION, Policy, make_policy
from rltui.algorithms.parts.linear import make_value_function
from rltui.algorithms.parts.names import Names
from rltui.algorithms.parts.records import Transition, Update
from rltui.algorithms.parts.setup import Setup
from rltui.algorithms.parts.step_size import STEP_SIZE_SETTINGS
from rltui.algorithms.parts.updates import (
    Bootstrapped,
    NextValue,
    OwnRule,
    StateValue,
    Target,
    UpdateRecord,
    ValueUpdates,
    updates_between,
)
from rltui.algorithms.parts.values import ActionValues
from rltui.arrays import Bools, Floats, Ints, Rng
from rltui.errors import RltuiError
from rltui.jit import compiled
from rltui.settings.algorithms import SETTINGS
from rltui.settings.setting import Setting, Settings
from rltui.worlds.real_actions import RealActions
from rltui.worlds.spaces import ContinuousStates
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

    def explain(self, t: Transition, names: Names) -> Explanation:
        """The latest step's update, written out with its numbers."""
        raise NotImplementedError

    def latest_update(self, t: Transition, before: Self, names: Names) -> UpdateRecord:
        """What the latest step's update was. `before` is a copy of this algorithm from before that step."""
        values = self.value_function()
        earlier = before.value_function()
        if values is None or earlier is None:
            return OwnRule()
        return ValueUpdates(
            *updates_between(earlier.updates, values.updates),
            target_of=lambda update, index: self.target_of(t, update, index, before),
            symbol=values.symbol,
            by_action=values.by_action(),
            shares_weights=values.generalises(),
        )

    def target_of(self, t: Transition, update: Update, index: int, before: Self) -> Target:
        """Where the target of one of the step's updates came from. They are numbered from 0."""
        return Bootstrapped([t.reward], bool(t.terminated), self.next_value_of(t, before))

    def next_value_of(self, t: Transition, before: Self) -> NextValue | None:
        """How its target reads the next state's values."""
        values = self.value_function()
        return StateValue() if values and not values.by_action() else None

    def overlay(self, t: Transition) -> Overlay | None:
        return None

    def inspect(self, state: int, names: Names) -> list[str]:
        """Anything more that is known about a state that the user has selected."""
        return []

    def value_function(self) -> ActionValues | None:
        """Its Q, or else its V, if that is a table or linear in features."""
        return None

    def update_count(self, steps: int, recorded: int) -> int:
        """How many updates it has made in these steps. If it has recorded none, it makes one a step."""
        return recorded or steps

    def policy_function(self) -> ActionValues | None:
        """The values that are largest for the greedy actions, if they are a table or linear in features."""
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

    def has_td_error(self) -> bool:
        """Whether its steps ever report one."""
        return True

    def assumes_determinism(self) -> bool:
        """Whether it takes an action to have only one outcome."""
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

    def error_bound(self) -> float | None:
        """How far any value can be from the truth, if that is known."""
        return None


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
    large_defaults: Settings = field(default_factory=dict)  # Others, with more than `LARGE` states.
    # If it can choose real-valued actions without levels: its further settings there, and its defaults.
    real_settings: tuple[str, ...] = ()
    real_defaults: Settings = field(default_factory=dict)
    world_defaults: Settings = field(default_factory=dict)  # Those that `for_world` has put in force.
    choices: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # Where it takes only some.
    # The exact values it should reach: Q*, the best ε-greedy ones, or those of the `policy` setting.
    aim: Literal["optimal", "on-policy", "policy"] = "optimal"
    budget: Budget = TABULAR_BUDGET
    rival: str = ""  # What it is first compared with, as for `compare --algo`.
    # When its table follows from the experience alone, so that a user's can be checked against it.
    updates: Literal["each step", "each episode"] | None = None
    linear: bool = False  # Its values may be linear in features, so it also takes `FEATURE_SETTINGS`.
    binned: bool = False  # It needs a table, so on a continuous world it takes `BIN_SETTINGS`.
    max_bins: int = 24  # By default, across each dimension.
    plans: bool = False
    starts_anywhere: bool = False
    continuing: bool = False  # It needs a world that never ends, and learns its average reward.
    interpreted: bool = False
    check: Callable[[Settings], None] | None = None  # Refuses settings that do not go together.
    extra: str = ""  # The optional install that it needs.
    revision: int = 1  # Raise it when a seed gives other numbers: older saved runs then cannot be replayed.

    def __post_init__(self) -> None:
        if "explore" in self.settings:
            object.__setattr__(self, "choices", {"explore": LISTED_EXPLORATION, **self.choices})
        if self.linear and "inputs" not in self.settings:
            object.__setattr__(self, "settings", (*self.settings, *FEATURE_SETTINGS))
            object.__setattr__(self, "choices", {"inputs": LINEAR_INPUTS, **self.choices})
            object.__setattr__(self, "continuous_defaults", {"inputs": "tiles", **self.continuous_defaults})

    @property
    def unit(self) -> str:
        """What its episodes are called."""
        return "sweep" if self.plans else "episode"

    @property
    def is_prediction(self) -> bool:
        """Whether it evaluates a given policy, and does not improve one."""
        return self.aim == "policy"

    @property
    def usual_rival(self) -> str:
        return self.rival or ("td0" if self.is_prediction else "q-learning")

    def for_world(self, world: World) -> "AlgorithmSpec":
        """This entry with the defaults that suit the kind and size of `world`, and with the world's own."""
        entry = self._for_kind(world)
        name, own = world.own_algorithm()
        if name != self.name or not own:
            return entry
        usual = entry.configure()
        changed = {key: value for key, value in entry.configure(own).items() if value != usual[key]}
        return replace(entry, world_defaults={**entry.world_defaults, **changed})

    def _for_kind(self, world: World) -> "AlgorithmSpec":
        states = world.states
        settings = tuple(name for name in self.settings if name not in self.real_settings)
        choices = self.choices
        defaults: Settings = {}
        if self.binned:
            settings = tuple(name for name in settings if name not in BIN_SETTINGS)
        if isinstance(states, ContinuousStates):
            defaults = self.continuous_defaults
            if self.binned:
                # Up to about 20,000 states, however many dimensions there are.
                bins = min(max(round(20_000 ** (1 / len(states.box.names))), 2), self.max_bins)
                settings = (*settings, *BIN_SETTINGS)
                choices = {**choices, "inputs": ("bins",)}
                defaults = {**defaults, "inputs": "bins", "bins": bins}
        elif world.size > LARGE:
            defaults = self.large_defaults
        defaults = {**defaults, **world.setting_defaults}
        is_real = isinstance(world.actions, RealActions)
        if "explore" in settings:
            choices = {**choices, "explore": SETTINGS["explore"].choices if is_real else LISTED_EXPLORATION}
        if is_real:
            settings = (*settings, *self.real_settings)
            defaults = {**defaults, **self.real_defaults}
        if (settings, choices, defaults) == (self.settings, self.choices, self.world_defaults):
            return self
        return replace(self, settings=settings, choices=choices, world_defaults=defaults)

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
        used = self.active_settings(settings)
        for setting in (SETTINGS[name] for name in given):
            if setting.name not in used and setting.when:
                needs = SETTINGS[setting.when[0]]
                values = setting.when[1]
                condition = f"{needs.label} is {' or '.join(map(needs.show, values))}"
                raise RltuiError(f"{setting.label} is used only when {condition}")
        if self.check:
            self.check(settings)
        return settings

    def filter_settings(self, given: Mapping[str, object]) -> dict[str, Any]:
        """Those of `given` that it would use."""
        known = {name: value for name, value in given.items() if name in self.settings}
        used = self.active_settings(self._with_defaults(known))
        return {name: value for name, value in known.items() if name in used}

    def _with_defaults(self, given: Mapping[str, object]) -> dict[str, Any]:
        own = {**self.defaults, **self.world_defaults}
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

    def active_settings(self, settings: Settings) -> dict[str, Any]:
        """The values of `fields`."""
        return {setting.name: settings[setting.name] for setting in self.fields(settings)}

    def changed(self, settings: Settings) -> dict[str, Any]:
        """The fewest settings to give `configure` for the same behaviour."""
        usual = self._with_defaults({switch: settings[switch] for switch in self.defaults_if})
        usual |= {switch: self.configure()[switch] for switch in self.defaults_if}
        return {name: value for name, value in self.active_settings(settings).items() if value != usual[name]}
