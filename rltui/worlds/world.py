"""A world: an environment with its rules and, if it is finite, its model."""

import math
import threading
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import MISSING, dataclass, field, fields, replace
from typing import Any, ClassVar, Protocol, Self

import numpy as np

from rltui.arrays import Bools, Floats
from rltui.errors import RltuiError
from rltui.jit import replaced
from rltui.settings.parse import read_settings
from rltui.settings.rules import RULES
from rltui.settings.setting import Settings
from rltui.worlds.checks import LayoutError, one_line, under
from rltui.worlds.env import Env, MdpEnv
from rltui.worlds.mdp import Mdp
from rltui.worlds.spaces import Actions, StateKey, States
from rltui.worlds.toml_text import toml_entries

LABELS = ("name", "about", "gym_class", "algo")  # A layout's keys that are text.


class Stepped(Protocol):
    """The Gymnasium environment behind a world that was read from its table."""

    @property
    def repeats(self) -> bool: ...

    def env_of(self, world: "World") -> Env:
        """It, with its states and actions numbered as in `world`."""

    def stepping(self) -> AbstractContextManager[None]: ...

    def release(self) -> None: ...

    def with_rules(self, rules: Mapping[str, object]) -> Self: ...

    def to_toml(self) -> str: ...


class World(ABC):
    """A problem to learn. It is immutable, picklable, and equal to any other with the same content."""

    name: str
    about: str
    gamma: float
    gym_class: str = ""  # If it was read from Gymnasium: the class of Gymnasium's own that it is, or "Env".
    algo: str = ""  # The algorithm that suits it, with any settings, as in "sarsa:alpha=0.5".
    stepped: Stepped | None = None  # What a run steps, where sampling the model might not be the same.
    hides_state: bool = False  # Its steps were seen to depend on more than the observation.

    @property
    @abstractmethod
    def states(self) -> States: ...

    @property
    @abstractmethod
    def actions(self) -> Actions: ...

    @property
    @abstractmethod
    def step_limit(self) -> int:
        """Episodes are truncated after this many steps."""

    @property
    def size(self) -> int:
        """The number of states."""
        return self.states.size

    @property
    def observation_names(self) -> tuple[str, ...]:
        """What an agent can observe in place of the state. Only a POMDP has any."""
        return ()

    @property
    def setting_defaults(self) -> Settings:
        """Those that it gives to every algorithm."""
        return {}

    def own_algorithm(self) -> tuple[str, dict[str, Any]]:
        """The name and the settings in `algo`."""
        name, _, text = self.algo.partition(":")
        settings = read_settings(text)
        if refused := settings.keys() & {"offline", "initial_table", *RULES}:
            raise RltuiError(
                f"a world's algo takes no rule and no file; remove {min(refused).replace('_', '-')}"
            )
        return name.strip(), settings

    @property
    def change_steps(self) -> tuple[int, ...]:
        """The step counts, in order, after which the world is a different one."""
        return ()

    def last_change(self, step: int) -> int:
        """The step at which the world became what it is after `step` steps."""
        count = bisect_right(self.change_steps, step)
        return self.change_steps[count - 1] if count else 0

    def next_change(self, step: int) -> int | None:
        """The first step after `step` at which the world changes."""
        count = bisect_right(self.change_steps, step)
        return self.change_steps[count] if count < len(self.change_steps) else None

    def model(self, step: int = 0) -> Mdp | None:
        """The dynamics once `step` steps have been taken, if known. Built once, then the same object."""
        return None

    def mdp(self, step: int = 0) -> Mdp:
        """The model, for a job that cannot do without it."""
        model = self.model(step)
        if model is None:
            raise RltuiError(
                f"that needs a table of transitions, and {self.name} has none{self._why_no_model()}"
            )
        return model

    @property
    def estimated(self) -> bool:
        """Whether its model was sampled, so that no value from it is exact."""
        return False

    @property
    def model_doubts(self) -> tuple[str, ...]:
        """Notes on what its environment has done that its model does not allow."""
        return ()

    def _why_no_model(self) -> str:
        return "" if self.states.finite else ", as it is continuous; learn it with `rltui train`"

    def terminal(self, step: int = 0) -> Bools:
        """For each state, whether it is known to be one in which no action is taken."""
        model = self.model(step)
        return model.terminal if model else np.zeros(self.states.size, bool)

    def why_terminal(self, state: int, step: int = 0) -> str:
        """A sentence on a state in which no action is taken."""
        return "A terminal state, so its value is 0."

    @property
    def can_be_stepped(self) -> bool:
        """Whether an agent can act in it. If not, it only names the states and actions of a record."""
        return True

    def env(self, step: int = 0, starts_anywhere: bool = False) -> Env:
        """The environment once `step` steps have been taken. A world without a model must give its own."""
        if self.stepped and not starts_anywhere:
            return self.stepped.env_of(self)
        mdp = self.mdp(step)
        if starts_anywhere:
            starts = np.flatnonzero(~mdp.terminal).astype(np.uint32)
            mdp = replaced(mdp, starts=starts, start_cumulative=np.arange(1, len(starts) + 1) / len(starts))
        return MdpEnv(n_actions=mdp.n_actions, mdp=mdp)

    def play(self, choose: Callable[[Floats], Any], episodes: int, seed: int = 0) -> Floats:
        """For a continuous world: the rewards, by episode and step, of acting on rows of observations."""
        raise NotImplementedError

    def stepping(self) -> AbstractContextManager[None]:
        """A block in which this world's environment is stepped, and no other thread may step it."""
        return self.stepped.stepping() if self.stepped else nullcontext()

    def release(self) -> None:
        """The user has their environment object back, and may step it before a run goes on."""
        if self.stepped:
            self.stepped.release()

    def for_rollouts(self) -> Self:
        """This world, sampled from its model if it has one, which is quicker than stepping Gymnasium."""
        return self

    @property
    def repeats(self) -> bool:
        """Whether the same seed and actions give the same episode, as going back needs."""
        return not self.stepped or self.stepped.repeats

    @property
    def compiled(self) -> bool:
        """Whether a step takes nanoseconds, and not a call of Python."""
        return not self.stepped

    @property
    def solved_return(self) -> float | None:
        """The mean return at which it counts as solved."""
        return None

    def value_ceiling(self, step: int = 0) -> float:
        """A size that no value comes near, unless learning has diverged."""
        if (mdp := self.model(step)) is None:
            return 1e12
        horizon = 1 / (1 - self.gamma) if self.gamma < 1 else self.step_limit
        reward = max(-mdp.reward.min(), mdp.reward.max()) + 3 * mdp.noise.max(initial=0)
        return float(1e4 + 100 * reward * horizon)

    def goals(self, step: int = 0) -> Bools:
        """The states that the agent is meant to reach; none if the world has no end."""
        return self.mdp(step).terminal

    def fixed_at(self, step: int) -> "World":
        """The world as it is after `step` steps, for ever."""
        return self

    def for_seed(self, seed: int) -> Self:
        """The world that a run with this seed meets."""
        return self

    def state_name(self, state: int) -> str:
        return self.states.name(state)

    def find_state(self, name: str) -> int:
        """The number of the state that a user means by `name`."""
        return self.states.find(name)

    def action_names(self, state: StateKey = 0) -> tuple[str, ...]:
        return self.actions.names(state)

    def allowed(self, env_action: Any, state: StateKey, mask: Any) -> Any:
        """The action that its environment is given for this one, where a mask may forbid some."""
        return env_action

    def same_states(self, other: "World") -> bool:
        """Whether states and actions are numbered alike, so that what was learned carries over."""
        return type(self) is type(other) and self.states == other.states and self.actions == other.actions

    @abstractmethod
    def rules(self) -> dict[str, Any]:
        """The value of each setting of `rltui.settings.rules` that this world has."""

    @abstractmethod
    def with_rules(self, rules: Mapping[str, object]) -> Self:
        """This world under other rules, given as values or as typed text."""

    def rules_to_become(self, other: "World") -> dict[str, Any] | None:
        """The fewest rules that turn this world into `other`; None if they differ in more than rules."""
        world = self
        rules = {}
        # One at a time, as a rule can follow another: the reward of a bump that of a step.
        for name, value in other.rules().items():
            if world.rules().get(name, value) != value:
                world = world.with_rules({name: value})
                rules[name] = value
        same = world.same_states(other) and world.with_rules(world.rules()) == other.with_rules(other.rules())
        return rules if same else None

    @abstractmethod
    def to_toml(self) -> str:
        """A layout that reads back as an equal world."""


LARGE_OUTCOMES = 100_000
LARGE_MDPS_KEPT = 3


class _Built:
    """A world's MDPs. Safe between threads, and empty when pickled.

    A history of edits holds many worlds, so of the large MDPs only the latest are kept.
    """

    _large: ClassVar[deque[tuple[dict[int, Mdp], int]]] = deque()

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._mdps: dict[int, Mdp] = {}

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return _Built, ()

    def get(self, stage: int, build: Callable[[], Mdp]) -> Mdp:
        with self._lock:
            mdp = self._mdps.get(stage)
            if mdp is None:
                mdp = self._mdps[stage] = build()
                if len(mdp.successor) > LARGE_OUTCOMES:
                    self._large.append((self._mdps, stage))
                    if len(self._large) > LARGE_MDPS_KEPT:
                        mdps, oldest = self._large.popleft()
                        del mdps[oldest]
        return mdp


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RuledWorld(World):
    """A world with a layout: its labels and rules, equality, and a model that is built once."""

    rule_names: ClassVar[tuple[str, ...]] = ("gamma", "max_steps")

    name: str = "untitled"
    about: str = ""
    gamma: float = 0.9
    gym_class: str = ""
    algo: str = ""
    max_steps: int | None = None  # None: by the number of states.
    # A copy that is edited loses these two.
    stepped: Stepped | None = field(default=None, init=False)
    _built: _Built = field(default_factory=_Built, init=False)

    def __post_init__(self) -> None:
        self._set("name", one_line(self.name))
        self._set("about", one_line(self.about))
        self._set("gym_class", one_line(str(self.gym_class)))
        with under("algo"):
            self._set("algo", one_line(self.algo))
            self.own_algorithm()
        for name in self.rule_names:
            if getattr(self, name) is not None:
                with under(name):
                    self._set(name, RULES[name].parse(getattr(self, name)))

    def _set(self, name: str, value: object) -> None:
        object.__setattr__(self, name, value)

    @abstractmethod
    def _content(self) -> object:
        """All that equality compares, apart from the labels and the rules."""

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, type(self))
            and (self.heading(), self._content()) == (other.heading(), other._content())
            and self.stepped == other.stepped
        )

    def __hash__(self) -> int:
        return hash((self.name, self.size))

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r}, {self.size} states>"

    @property
    def step_limit(self) -> int:
        return self.max_steps or max(10_000, 100 * self.size)

    def rules(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.rule_names} | {"max_steps": self.step_limit}

    def with_rules(self, rules: Mapping[str, object]) -> Self:
        given: dict[str, Any] = {name.replace("-", "_"): value for name, value in rules.items()}
        if unknown := given.keys() - self.rule_names:
            name = min(unknown)
            has = ", ".join(RULES[known].label for known in self.rule_names if known in self.rules())
            raise LayoutError(f"{self.name} has no rule {name.replace('_', '-')!r:.40}; it has {has}")
        world = replace(self, **given)
        if all(getattr(world, name) == getattr(self, name) for name in given.keys() - RuledWorld.rule_names):
            world._set("_built", self._built)
            if self.stepped:
                world.step_through(self.stepped)
        return world

    def step_through(self, stepped: Stepped) -> None:
        """Set `stepped`, on a world that has just been made."""
        self._set(
            "stepped", stepped.with_rules({name: getattr(self, name) for name in RuledWorld.rule_names})
        )

    def for_rollouts(self) -> Self:
        return replace(self) if self.stepped else self

    def entries(self) -> dict[str, Any]:
        """The layout as TOML data."""
        return self.heading()

    def to_toml(self) -> str:
        return "\n".join(toml_entries(self.entries())) + "\n"

    def heading(self) -> dict[str, Any]:
        """The labels and rules that a layout must state."""
        defaults = {f.name: f.default for f in fields(self)} | {"gamma": MISSING}
        names = (*LABELS, *self.rule_names)
        return {name: getattr(self, name) for name in names if getattr(self, name) != defaults[name]}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class BinnedWorld(RuledWorld):
    """A world whose actions may be real-valued. If they are, it has the rule `action_bins`."""

    rule_names: ClassVar[tuple[str, ...]] = (*RuledWorld.rule_names, "action_bins")

    action_bins: int | None = None  # None: by the number of dimensions.

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.action_bins is not None and not self.actions.rules():
            message = f"action-bins is for real-valued actions, and {self.name} has a list of them"
            raise LayoutError(message, key=("action_bins",))

    def rules(self) -> dict[str, Any]:
        rules = super().rules()
        del rules["action_bins"]
        return rules | self.actions.rules()


def gamma_for(distance: float) -> float:
    """The first of 0.9, 0.99 and so on that leaves about a twentieth of a reward this many steps away."""
    nines = max(math.ceil(math.log10(distance / 3)), 1)
    return round(1 - 0.1**nines, nines)
