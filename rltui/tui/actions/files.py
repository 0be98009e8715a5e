"""Opening, making and saving layouts, and taking back a run that was cut off."""

import secrets
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

from rich.segment import Segment

from rltui.algorithms.user import code_of
from rltui.api.job import find_world
from rltui.errors import RltuiError
from rltui.tui.actions.editing import read_size
from rltui.tui.browsing import files_matching
from rltui.tui.commands import NOT_EDITING, command
from rltui.tui.desk import Desk
from rltui.tui.dialogs import Option
from rltui.tui.document import Document
from rltui.tui.picker import Choice, Picker, matching
from rltui.views.lines import Lines, wrapped
from rltui.views.palette import Palette
from rltui.views.sheet import outline
from rltui.worlds.bundled import bundled_names
from rltui.worlds.checks import UnknownSymbol
from rltui.worlds.editing import blank
from rltui.worlds.generating import KINDS, generate
from rltui.worlds.opening import Opened
from rltui.worlds.saving import NeedsToml, default_path
from rltui.worlds.tile import ROLES
from rltui.worlds.world import World

GROUP = "File"
OFFER = "An earlier run was cut off. Press R to take it back."
PREVIEW_BYTES = 2_000_000
_SUFFIXES = (".toml", ".txt", ".csv", ".tsv", ".lay", ".map", ".run")


def after_saving(desk: Desk, then: Callable[[], object]) -> None:
    """Go on to something that drops the layout, once the user has said what becomes of unsaved edits."""
    if not desk.document.unsaved:
        then()
        return
    options = [
        Option("w", "write it first", lambda: _write(desk, then)),
        Option("d", "drop the changes", then),
    ]
    desk.choose("Unsaved changes", f"{desk.document.edited.name} has changes that are not saved.", options)


@command("o", GROUP)
def open_layout(desk: Desk) -> None:
    """Open a world or a saved run."""
    bundled = [Choice(name, name, "Bundled") for name in bundled_names()]

    def find(typed: str) -> list[Choice]:
        from_gym = [Choice(typed.strip(), typed.strip(), "Gymnasium")] if typed.startswith("gym:") else []
        return from_gym or matching(bundled, typed) + files_matching(typed, _SUFFIXES, "Files")

    @lru_cache(maxsize=4)
    def preview(source: str, width: int, height: int, palette: Palette) -> Lines:
        path = Path(source).expanduser() if source.startswith("~/") else Path(source)
        if (
            source.endswith("/")
            or source.startswith("gym:")
            or (path.is_file() and path.stat().st_size > PREVIEW_BYTES)
        ):
            return wrapped("Press enter to open it.", width, palette.inks["dim"])
        opened = find_world(source, {})[0].opened
        about = wrapped(opened.world.about or opened.reading, width)[:4]
        heading = [*wrapped(opened.world.name, width, palette.inks["bold"])[:1], *about, [Segment("")]]
        return heading + outline(opened.world, width, max(height - len(heading), 1), palette)

    hint = "type to search, or a path, or gym:ID"
    picker = Picker(
        "Open", find, preview, lambda source: _open(desk, source, {}), desk.refuse, desk.document.source, hint
    )
    desk.app.push_screen(picker)


def _open(desk: Desk, source: str, tiles: Mapping[str, str]) -> None:
    try:
        origin = find_world(source, {"tiles": tiles or None})[0]
    except UnknownSymbol as error:
        _ask_symbol(desk, source, tiles, error)
        return
    run = None
    if origin.saved:
        own = desk.snapshot.algorithm
        run, remarks = origin.saved.restore(own if origin.saved.yours and code_of(own) else None)
        origin = replace(origin, opened=replace(origin.opened, notes=remarks))
    after_saving(desk, lambda: desk.show(Document.of(origin), run))


def _ask_symbol(desk: Desk, source: str, tiles: Mapping[str, str], error: UnknownSymbol) -> None:
    options = [
        Option(role[0], role, partial(_open, desk, source, {**tiles, error.symbol: role})) for role in ROLES
    ]
    desk.choose(f"What is {error.symbol}?", str(error).partition(";")[0], options)


@command("n", GROUP)
def new_layout(desk: Desk) -> None:
    """New world, blank or random."""

    def start(world: World, kind: str) -> None:
        def show() -> None:
            desk.show(Document(world.name, Opened(world)))
            if kind == "blank":
                desk.mode, desk.cursor = "edit", (0, 0)

        after_saving(desk, show)

    def sized(kind: str, text: str) -> None:
        size, _, seed = (part.strip() for part in text.partition("seed"))
        if kind != "blank" and not (seed or "0").isdecimal():
            raise RltuiError(f"the seed is a whole number, not {seed!r}")
        start(
            blank(*read_size(size)) if kind == "blank" else generate(kind, *read_size(size), int(seed or 0)),
            kind,
        )

    def ask(kind: str) -> None:
        text = "5x7" if kind == "blank" else f"11x21 seed {secrets.randbelow(1000)}"
        desk.ask(f"New: {kind}", "Rows x columns.", text, partial(sized, kind))

    desk.choose(
        "New world", "Start from", [Option(kind[0], kind, partial(ask, kind)) for kind in ("blank", *KINDS)]
    )


@command("w", GROUP)
def write(desk: Desk) -> None:
    """Write the layout."""
    _write(desk, lambda: None)


@command("W", GROUP)
def write_as(desk: Desk) -> None:
    """Write it under a new name."""
    _ask_name(desk, lambda: None)


def _write(desk: Desk, then: Callable[[], object]) -> None:
    path = default_path(desk.document.opened)
    if path is None:
        _ask_name(desk, then)
    else:
        _save(desk, path, then)


def _ask_name(desk: Desk, then: Callable[[], object]) -> None:
    document = desk.document
    usual = (document.opened.path or Path(file_stem(desk))).with_suffix(".toml")
    about = "A .toml file holds everything. A .txt file holds only the map."
    desk.ask_path("Write the layout", about, str(usual), ".toml", lambda path: _save(desk, path, then))


def file_stem(desk: Desk) -> str:
    name = desk.document.source if desk.document.source in bundled_names() else desk.document.world.name
    return "".join(glyph if glyph.isalnum() else "-" for glyph in name.lower()).strip("-")[:60] or "world"


def _save(desk: Desk, path: Path, then: Callable[[], object]) -> None:
    try:
        desk.document.save(path)
    except NeedsToml as error:
        other = error.suggestion
        offer = Option(
            "t", f"write {other.name}", lambda: desk.unless_taken(other, lambda path: _save(desk, path, then))
        )
        desk.choose(
            "Not written", str(error), [offer, Option("n", "another name", lambda: _ask_name(desk, then))]
        )
        return
    desk.edit(desk.document.edited)  # What was written is what shows, even after a rewind.
    desk.say(f"Wrote {path}")
    then()


@command("R", GROUP, NOT_EDITING)
def recover(desk: Desk) -> None:
    """Take back a run cut off."""
    recovery = desk.app.recovery
    orphans = recovery.orphans()
    if not orphans:
        raise RltuiError("no run was cut off")

    def take(path: Path) -> None:
        back = recovery.take(path, desk.snapshot.algorithm)
        desk.show(back.document, back.run)
        desk.say(back.greeting)

    options = [
        Option(str(number), _summary(path), partial(after_saving, desk, partial(take, path)))
        for number, path in enumerate(orphans[:9], 1)
    ]
    options.append(Option("D", "delete these", lambda: recovery.drop(orphans[:9])))
    desk.choose("Runs that were cut off", "Take back", options)


def _summary(path: Path) -> str:
    from rltui.runs.saved.reading import Saved

    try:
        saved = Saved(path)
        when = time.strftime("%b %d %H:%M", time.localtime(path.stat().st_mtime))
        name = Path(saved.notes["source"]).name[:20] + "*" * saved.notes["unsaved"]
        return f"{when}  {name}, {Path(saved.algorithm_name).name}, step {saved.steps:,}"
    except (RltuiError, OSError):
        return "a file that cannot be read"
