"""Guided lessons: a TOML file each, in the order of their names.

A page with `algo` starts a new run of it, one with `compare` runs a comparison, and any other goes on with
what is there. A page's `world` and `settings` (rules too) are laid over those of its lesson.
"""

import tomllib
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from rltui.api.sources import open_run, open_source, sort_options
from rltui.experiments.spec import ExperimentSpec
from rltui.files import read_text
from rltui.run.run import Run
from rltui.worlds.io.formats import Opened


@dataclass(frozen=True)
class LessonPage:
    title: str
    text: str  # Keys are between backquotes.
    world: str
    settings: dict[str, Any]
    algo: str = ""
    compare: dict[str, Any] | None = None
    view: str = "values"
    speed: float = 50

    def open_run(self) -> tuple[Run, Opened]:
        """For a comparison, the run that waits behind it."""
        if not self.compare:
            return open_run(self.world, self.algo, **self.settings)
        opened, world, _ = open_source(self.world, self.settings)
        return Run(replace(self.experiment().plan(world).variants[0].seeded(0), world=world)), opened

    def experiment(self) -> ExperimentSpec:
        sizes = dict(self.compare or {})
        algos, sweeps, measure = sizes.pop("algos"), sizes.pop("sweep", {}), sizes.pop("measure", None)
        return ExperimentSpec(tuple(algos), sort_options(self.settings)[2], sweeps, sizes, measure)


@dataclass(frozen=True)
class Lesson:
    title: str
    about: str
    pages: tuple[LessonPage, ...]

    def setup_of(self, number: int) -> LessonPage:
        """The page that sets up what this one talks about."""
        return next(page for page in self.pages[number::-1] if page.algo or page.compare)


@cache
def all_lessons() -> dict[str, Lesson]:
    paths = sorted(Path(__file__).parent.glob("*.toml"))
    return {path.stem.partition("-")[2]: _lesson(tomllib.loads(read_text(path))) for path in paths}


def _lesson(data: dict[str, Any]) -> Lesson:
    def page(entries: dict[str, Any]) -> LessonPage:
        settings, text = (
            data.get("settings", {}) | entries.get("settings", {}),
            " ".join(entries["text"].split()),
        )
        return LessonPage(**{"world": data["world"], **entries, "settings": settings, "text": text})

    return Lesson(data["title"], data["about"], tuple(map(page, data["page"])))
