"""What grids and tables share: labels, rules, equality, and dynamics that are built once."""

import threading
from abc import abstractmethod
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import MISSING, dataclass, field, fields, replace
from typing import Any, ClassVar, Self

from rltui.settings.rules import RULES
from rltui.worlds.checks import LayoutError, one_line, under
from rltui.worlds.mdp import Mdp
from rltui.worlds.world import World

LARGE_OUTCOMES, LARGE_MDPS_KEPT = 100_000, 3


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
    rule_names: ClassVar[tuple[str, ...]] = ("gamma", "max_steps")

    name: str = "untitled"
    about: str = ""
    gamma: float = 0.9
    max_steps: int | None = None  # None: by the number of states.
    _built: _Built = field(default_factory=_Built, init=False)

    def __post_init__(self) -> None:
        self._set("name", one_line(self.name))
        self._set("about", one_line(self.about))
        for name in self.rule_names:
            if getattr(self, name) is not None:
                with under(name):
                    self._set(name, RULES[name].parse(getattr(self, name)))

    def _set(self, name: str, value: object) -> None:
        object.__setattr__(self, name, value)

    @property
    @abstractmethod
    def size(self) -> int:
        """The number of states."""

    @abstractmethod
    def _content(self) -> object:
        """All that equality compares, apart from the labels and the rules."""

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, type(self))
            and (self.heading(), self._content()) == (other.heading(), other._content())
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
        for name in given.keys() - self.rule_names:
            has = ", ".join(RULES[known].label for known in self.rule_names)
            raise LayoutError(f"{self.name} has no rule {name.replace('_', '-')!r:.40}; it has {has}")
        world = replace(self, **given)
        if all(getattr(world, name) == getattr(self, name) for name in given.keys() - RuledWorld.rule_names):
            world._set("_built", self._built)
        return world

    def heading(self) -> dict[str, Any]:
        """The labels and rules that a layout must state."""
        defaults = {f.name: f.default for f in fields(self)} | {"gamma": MISSING}
        names = ("name", "about", *self.rule_names)
        return {name: getattr(self, name) for name in names if getattr(self, name) != defaults[name]}
