"""A lesson and its pages. docs/lessons.md describes the file that they are read from."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from rltui.algorithms.catalogue import find_algorithm
from rltui.api.sources import policy_setting, sort_options
from rltui.evaluation.stopping import stop_condition
from rltui.experiments.choices import AlgorithmChoice, read_choice
from rltui.experiments.plan import Plan
from rltui.experiments.spec import ExperimentSpec
from rltui.formats.catalogue import LoadedWorld
from rltui.lessons.questions import LessonQuestion
from rltui.run.run import Progress, Run
from rltui.run.spec import RunSpec
from rltui.run.stop import StopReason
from rltui.settings.algorithms import POLICY_SETTINGS
from rltui.settings.parse import spelled
from rltui.worlds.opening import bundled_names, open_world
from rltui.worlds.world import World


@dataclass(frozen=True)
class PanelSpec:
    """What one panel of the figure shows, and how it looks where that is not the usual way."""

    show: str
    title: str = ""
    label: str = ""  # Of its line, if it has only one.
    episodes: tuple[int, ...] = ()
    steps: tuple[int, ...] = ()
    exact: bool = False  # The exact answer is drawn too.
    greedy: bool = False  # The policy is that which is greedy for the values.
    changes: bool = False  # It is drawn each time that the policy changes.
    lines: bool = False  # States with two parts are drawn as lines, not as a map.
    negate: bool = False
    expected: bool = False  # Weights follow the mean of all possible updates, not the sampled ones.
    x_times: float = 1  # The x axis shows its numbers times this.
    levels: dict[str, float] = field(default_factory=dict)  # Named horizontal lines.
    looks: dict[str, Any] = field(default_factory=dict)  # Fields of `Panel`.


@dataclass(frozen=True)
class ComparedEntry:
    """An entry of a comparison: one variant or, with `sweep` or `worlds`, a line of them."""

    algo: str
    settings: dict[str, Any]
    label: str = ""
    sweep: tuple[str, tuple[Any, ...]] | None = None
    worlds: tuple[str, ...] = ()

    def choices(self, world_named: Callable[[str], World]) -> list[AlgorithmChoice]:
        choice = replace(read_choice((self.algo, self.settings)), label=self.label)
        name = choice.title
        if self.sweep:
            setting, values = self.sweep
            return [
                replace(
                    choice,
                    settings=choice.settings | {setting: value},
                    label=f"{name} {spelled({setting: value})}",
                    point=(name, float(value)),
                )
                for value in values
            ]
        if self.worlds:
            return [
                replace(
                    choice,
                    label=f"{name}, {world.name}",
                    point=(name, float((~world.terminal()).sum())),
                    world=world,
                )
                for world in map(world_named, self.worlds)
            ]
        return [choice]


@dataclass(frozen=True)
class Page:
    """One with `algo` starts a run, and one with `lines` a comparison. Any other goes on from the last."""

    title: str
    text: str  # Keys are between backquotes.
    world: str
    settings: dict[str, Any]  # With rules, and ways of reading the world.
    folder: Path  # Where the files that it names are.
    algo: str = ""
    lines: tuple[ComparedEntry, ...] = ()
    compare: dict[str, Any] = field(default_factory=dict)  # Its sweep, sizes and measure.
    view: str = "values"
    speed: float = 50
    stop: dict[str, Any] = field(default_factory=dict)  # Arguments of `stop_condition`.
    question: LessonQuestion | None = None
    panels: tuple[PanelSpec, ...] = ()

    @property
    def shown_text(self) -> str:
        return f"{self.text} {self.question.text}" if self.question else self.text

    def has_panel(self, show: str) -> bool:
        return any(panel.show == show for panel in self.panels)

    def open_run(self) -> tuple[Run, LoadedWorld]:
        """For a comparison, the run that waits behind it."""
        opened, world = self.open_world(self.world)
        if self.lines:
            first = self.experiment().plan(world).variants[0].seeded(0)
            return Run(replace(first, world=world)), opened
        return Run(RunSpec.create(world, find_algorithm(self.algo), self._settings(world))), opened

    def open_world(self, name: str) -> tuple[LoadedWorld, World]:
        """As it was read, and under the page's rules."""
        reading, rules, _ = sort_options(self.settings)
        path = self.folder / name
        # A name that is no file's goes on as it is, to be refused with a suggestion.
        is_named = name in bundled_names() or name.startswith("gym:") or not (path.suffix or path.is_file())
        opened = open_world(name if is_named else path, **reading)
        return opened, opened.world.with_rules(rules) if rules else opened.world

    def experiment(self) -> ExperimentSpec:
        sizes = dict(self.compare)
        settings = self._settings(self.open_world(self.world)[1])
        sweeps = sizes.pop("sweep", {})
        measure = sizes.pop("measure", None)
        algos = [each for line in self.lines for each in line.choices(lambda name: self.open_world(name)[1])]
        only = tuple("greedy" if panel.show == "policies" else panel.show for panel in self.panels)
        return ExperimentSpec(tuple(algos), settings, sweeps, sizes, measure or next(iter(only), None), only)

    def plan(self) -> Plan:
        return self.experiment().plan(self.open_world(self.world)[1])

    def _settings(self, world: World) -> dict[str, Any]:
        settings = sort_options(self.settings)[2]
        for name in settings.keys() & {"offline", "initial_table"}:
            settings[name] = str(self.folder / settings[name])
        for name in settings.keys() & POLICY_SETTINGS:
            if str(settings[name]).lower().endswith((".txt", ".csv", ".run")):
                settings[name] = policy_setting(self.folder / settings[name], world)
        return settings


@dataclass(frozen=True)
class Lesson:
    name: str
    title: str
    about: str
    pages: tuple[Page, ...]
    group: str = ""  # Its heading in lists.
    source: str = ""
    names: dict[str, str] = field(default_factory=dict)  # What its figure calls states and axes instead.

    @property
    def heading(self) -> str:
        """For its figure."""
        return f"{self.title} (after {self.source})" if self.source else self.title

    def setup_of(self, number: int) -> Page:
        """The page that sets up what this one talks about."""
        return self.pages[self._first(number)]

    def reach(self, number: int, run: Run, progress: Progress | None = None) -> None:
        """Take a run from its start to where a page stops. Each stop counts from the one before."""
        run.seek(0)
        for page in self.pages[self._first(number) : number + 1]:
            if (
                page.stop
                and run.finish(stop_condition(run.engine, **page.stop), progress) is StopReason.INTERRUPTED
            ):
                return

    def _first(self, number: int) -> int:
        return next(at for at in range(number, -1, -1) if self.pages[at].algo or self.pages[at].lines)
