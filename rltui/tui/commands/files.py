"""Opening, making and saving layouts, and recovering an earlier session."""

import secrets
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from rich.segment import Segment

from rltui.algorithms.user.loading import code_of
from rltui.api.sources import open_run, open_source
from rltui.errors import RltuiError
from rltui.files import expanded
from rltui.formats.catalogue import LoadedWorld
from rltui.formats.generating import KINDS, generate
from rltui.formats.saving import NeedsToml, default_path
from rltui.render.terminal.lines import Lines, wrapped
from rltui.render.terminal.palette import Palette
from rltui.render.terminal.world import outline
from rltui.run.run import Run
from rltui.run.storage.container import is_saved_run, read_header
from rltui.run.storage.reading import SavedRun
from rltui.tui.commands.editing import read_size
from rltui.tui.dialogs import Choice, LazyPreview, MenuItem, files_matching, matching
from rltui.tui.document import Document
from rltui.tui.keymap import command
from rltui.tui.recovery import Recovered
from rltui.tui.state import AppState
from rltui.worlds.checks import UnknownSymbol
from rltui.worlds.grid.board import ROLES
from rltui.worlds.grid.editing import blank
from rltui.worlds.opening import bundled_names
from rltui.worlds.python_code import CodeNotNamed
from rltui.worlds.world import World

GROUP = "File"
OFFER = "The last session did not end normally. To recover it, press o and then Enter."
PREVIEW_BYTES = 2_000_000
SAVE_PATIENCE = 5  # Seconds, so that `q` straight after saving waits even for a large world.
# Choices of the Open dialog. No file can have these names.
_NEW = "\0new"
_RECOVER = "\0recover"
_ABOUT = {
    _NEW: "A blank grid to draw on, or a random maze, rooms or lake.",
    _RECOVER: "The run that was open when you last quit, or when a connection was lost.",
}
_KINDS = {
    "blank": "blank, to draw in the editor",
    "maze": "maze, with one way through",
    "rooms": "rooms, joined by doors",
    "lake": "lake, slippery and with holes",
    "scatter": "scattered walls",
}
_SUFFIXES = (".toml", ".txt", ".csv", ".tsv", ".lay", ".map", ".run", ".py", ".npz", ".npy", ".mdp", ".test")


def after_saving(app_state: AppState, then: Callable[[], object]) -> None:
    """Go on to something that closes the layout, once the user has said what becomes of unsaved edits."""
    if not app_state.document.unsaved:
        then()
        return
    options = [
        MenuItem("w", "save them first", lambda: save_world(app_state, then)),
        MenuItem("d", "discard them", then),
    ]
    app_state.choose(
        "Unsaved changes", f"{app_state.document.edited.name} has changes that are not saved.", options
    )


@command("o", GROUP, hint="open")
def open_layout(app_state: AppState) -> None:
    """Open a world or a run, or make a new world."""
    listed = [Choice(_RECOVER, "Recover an earlier run")] if app_state.recovery.orphans() else []
    listed.append(Choice(_NEW, "New world"))
    listed += [Choice(name, name, "Bundled") for name in bundled_names()]

    def find(typed: str) -> list[Choice]:
        is_environment = typed.startswith("gym:") or ".py:" in typed
        from_gym = [Choice(typed.strip(), typed.strip(), "Gymnasium")] if is_environment else []
        return from_gym or matching(listed, typed) + files_matching(typed, _SUFFIXES, "Files")

    def pick(source: str) -> None:
        if source == _NEW:
            new_layout(app_state)
        elif source == _RECOVER:
            recover(app_state)
        else:
            _open(app_state, source, {})

    hint = "type to search, or a path, or gym:ID"
    app_state.pick("Open", find, LazyPreview(_preview, app_state.changed), pick, hint=hint)


def _preview(source: str, width: int, height: int, palette: Palette) -> Lines:
    if source in _ABOUT:
        return wrapped(_ABOUT[source], width)
    path = expanded(source)
    is_large = path.is_file() and path.stat().st_size > PREVIEW_BYTES
    if is_large or source.endswith("/") or source.startswith("gym:"):
        return wrapped("Press enter to open it.", width, palette.styles["dim"])
    try:
        opened = open_source(source, {})[0]
    except CodeNotNamed:
        return wrapped("A world written in Python. Opening it runs the file.", width)
    about = wrapped(opened.world.about or opened.reading, width)[:4]
    heading = [*wrapped(opened.world.name, width, palette.styles["bold"])[:1], *about, [Segment("")]]
    return heading + outline(opened.world, width, max(height - len(heading), 1), palette)


def _open(app_state: AppState, source: str, tiles: Mapping[str, str]) -> None:
    own = app_state.snapshot.algorithm

    def read() -> tuple[Run | None, LoadedWorld] | UnknownSymbol:
        if source not in bundled_names() and is_saved_run(source):
            return open_run(source, own if code_of(own) and SavedRun(source).yours else None)
        try:
            return None, open_source(source, {"tiles": tiles or None}, named_by_user=True)[0]
        except UnknownSymbol as error:
            return error

    def show(found: tuple[Run | None, LoadedWorld] | UnknownSymbol) -> None:
        if isinstance(found, UnknownSymbol):
            _ask_symbol(app_state, source, tiles, found)
        else:
            run, opened = found
            after_saving(app_state, lambda: app_state.show(Document(opened), run))

    app_state.in_background(f"opening {source}", read, show)


def _ask_symbol(app_state: AppState, source: str, tiles: Mapping[str, str], error: UnknownSymbol) -> None:
    options = [
        MenuItem(role[0], role, partial(_open, app_state, source, {**tiles, error.symbol: role}))
        for role in ROLES
    ]
    app_state.choose(f"What is {error.symbol}?", str(error).partition(";")[0], options)


@command("", GROUP)
def new_layout(app_state: AppState) -> None:
    """Make a blank or random world."""

    def start(world: World, kind: str) -> None:
        def show() -> None:
            app_state.show(Document(LoadedWorld(world)))
            if kind == "blank":
                app_state.mode = "edit"
                app_state.cursor = (0, 0)

        after_saving(app_state, show)

    def sized(kind: str, text: str) -> None:
        size, _, seed = (part.strip() for part in text.partition("seed"))
        if kind != "blank" and not (seed or "0").isdecimal():
            raise RltuiError(f"the seed is a whole number, not {seed!r}")
        shape = read_size(size)
        if kind == "blank":
            start(blank(*shape), kind)
        else:
            make = partial(generate, kind, *shape, int(seed or 0))
            app_state.in_background("making the map", make, lambda world: start(world, kind))

    def ask(kind: str) -> None:
        text = "5x7" if kind == "blank" else f"11x21 seed {secrets.randbelow(1000)}"
        app_state.ask(f"New: {kind}", "Its size, as rows x columns.", text, partial(sized, kind))

    app_state.choose(
        "New world",
        "Which kind of map?",
        [MenuItem(kind[0], _KINDS.get(kind, kind), partial(ask, kind)) for kind in ("blank", *KINDS)],
    )


def save_world(app_state: AppState, then: Callable[[], object] = lambda: None) -> None:
    path = default_path(app_state.document.opened)
    if path is None:
        save_world_as(app_state, then)
    else:
        _save(app_state, path, then)


def save_world_as(app_state: AppState, then: Callable[[], object] = lambda: None) -> None:
    document = app_state.document
    usual = (document.opened.path or Path(file_stem(app_state))).with_suffix(".toml")
    about = "A .toml file holds everything. A .txt file holds only the map."
    app_state.ask_path(
        "Save the world", about, str(usual), ".toml", lambda path: _save(app_state, path, then)
    )


def file_stem(app_state: AppState) -> str:
    name = (
        app_state.document.source
        if app_state.document.source in bundled_names()
        else app_state.document.world.name
    )
    return "".join(glyph if glyph.isalnum() else "-" for glyph in name.lower()).strip("-")[:60] or "world"


def _save(app_state: AppState, path: Path, then: Callable[[], object]) -> None:
    document = app_state.document
    write = document.writer(path)

    def attempt() -> LoadedWorld | NeedsToml:
        try:
            return write()
        except NeedsToml as error:
            return error

    def finish(written: LoadedWorld | NeedsToml) -> None:
        if isinstance(written, NeedsToml):
            _offer_toml(app_state, written, then)
            return
        remark = document.note_saved(written)
        app_state.edit(document.edited)  # What was written is what shows, even after a rewind.
        app_state.say(f"Saved {path}{remark}")
        then()

    app_state.in_background(f"saving {path.name}", attempt, finish, patience=SAVE_PATIENCE)


def _offer_toml(app_state: AppState, error: NeedsToml, then: Callable[[], object]) -> None:
    def save_as_toml() -> None:
        app_state.unless_taken(error.suggestion, lambda path: _save(app_state, path, then))

    options = [
        MenuItem("t", f"save as {error.suggestion.name}", save_as_toml),
        MenuItem("n", "choose another name", lambda: save_world_as(app_state, then)),
    ]
    app_state.choose("Not saved", str(error), options)


@command("", GROUP)
def recover(app_state: AppState) -> None:
    """Recover an earlier session."""
    recovery = app_state.recovery
    orphans = recovery.orphans()
    if not orphans:
        raise RltuiError("there is no earlier session to recover")

    def take(path: Path) -> None:
        document = app_state.document
        env = document.source if document.is_environment and document.source == _source_of(path) else None
        work = partial(recovery.take, path, [app_state.snapshot.algorithm], env)
        app_state.in_background("recovering the session", work, show)

    def show(back: Recovered) -> None:
        app_state.show(back.document, back.run)
        show_recovered_beside(app_state, back)
        app_state.say(back.greeting)

    options = [
        MenuItem(str(number), _summary(path), partial(after_saving, app_state, partial(take, path)))
        for number, path in enumerate(orphans[:9], 1)
    ]
    options.append(MenuItem("D", "delete them all", lambda: recovery.drop(orphans[:9])))
    app_state.choose("Earlier sessions", "Which one should be recovered?", options)


def show_recovered_beside(app_state: AppState, back: Recovered) -> None:
    """Put the second run back on the right, if there was one."""
    from rltui.tui.commands.why import show_beside  # The order of imports is the order of the help.

    if (beside := back.beside) is not None:
        show_beside(app_state, lambda _: beside)


def _source_of(path: Path) -> str:
    """What an earlier session's world was opened as."""
    header = read_header(path)
    return str(header.notes.get("source", "")) if header else ""


def _summary(path: Path) -> str:
    header = read_header(path)
    if header is None:
        return "a file that cannot be read"
    when = time.strftime("%b %d %H:%M", time.localtime(header.saved_at))
    name = Path(str(header.notes.get("source", ""))).name[:20]
    if header.notes.get("unsaved"):
        name += "*"
    return f"{when}  {name}, {Path(header.algorithm).name}, step {header.steps:,}"
