"""Reading the lessons' files.

A page with `algo` starts a new run of it, one with `compare` runs a comparison, and any other goes on with
what is there. A page's `world` and `settings` (rules too) are laid over those of its lesson.
"""

import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from rltui.api.job import Job, load, prepare, sort_options
from rltui.experiments.outline import Outline
from rltui.files import read_text


@dataclass(frozen=True)
class Page:
    title: str
    text: str  # Keys are between backquotes.
    world: str
    settings: dict[str, Any]
    algo: str = ""
    compare: dict[str, Any] | None = None
    view: str = "values"
    speed: float = 50

    def job(self) -> Job:
        """For a comparison, the run that waits behind it."""
        if self.compare:
            rules = sort_options(self.settings)[1]
            first = self.outline().plan(load(self.world, **rules)).variants[0]
            return prepare(self.world, first.algorithm, **first.algorithm.changed(first.settings) | rules)
        return prepare(self.world, self.algo, **self.settings)

    def outline(self) -> Outline:
        sizes = dict(self.compare or {})
        algos, sweeps, measure = sizes.pop("algos"), sizes.pop("sweep", {}), sizes.pop("measure", None)
        return Outline(tuple(algos), sort_options(self.settings)[2], sweeps, sizes, measure)


@dataclass(frozen=True)
class Lesson:
    title: str
    about: str
    pages: tuple[Page, ...]

    def setup_of(self, number: int) -> Page:
        """The page that sets up what this one talks about."""
        return next(page for page in self.pages[number::-1] if page.algo or page.compare)


@cache
def all_lessons() -> dict[str, Lesson]:
    paths = sorted(Path(__file__).parent.glob("*.toml"))
    return {path.stem.partition("-")[2]: _lesson(tomllib.loads(read_text(path))) for path in paths}


def _lesson(data: dict[str, Any]) -> Lesson:
    def page(entries: dict[str, Any]) -> Page:
        settings, text = (
            data.get("settings", {}) | entries.get("settings", {}),
            " ".join(entries["text"].split()),
        )
        return Page(**{"world": data["world"], **entries, "settings": settings, "text": text})

    return Lesson(data["title"], data["about"], tuple(map(page, data["page"])))
