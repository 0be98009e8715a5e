"""The editor."""

import re
from collections.abc import Sequence
from dataclasses import replace

from rltui.errors import RltuiError
from rltui.runs.policies import paint_policy
from rltui.runs.session import Session
from rltui.tui.commands import command
from rltui.tui.desk import Desk
from rltui.tui.dialogs import Option
from rltui.views.scene import Cell
from rltui.worlds import editing
from rltui.worlds.grid import GridWorld
from rltui.worlds.tile import DEFAULT_TILES, ROLES, Tile

GROUP = "Edit"
ARROW_BRUSHES = {"^": "up", "v": "down", "<": "left", ">": "right"}
_TILE_KEYS = (
    "Type a number to change only the reward, or any of: reward = 5, reward_sd = 1, terminal = true, "
    'wall = true, start = true, jump = "start" or a symbol, on = "leave", item = "key", needs = "key".'
)


def brushes(desk: Desk) -> dict[str, str]:
    """What can be painted, each with a few words: the tiles, and arrows if a fixed policy is followed."""
    world = desk.document.world
    if not isinstance(world, GridWorld):
        return {}
    tiles = {symbol: _describe(symbol, tile) for symbol, tile in world.tiles.items()}
    arrows = {key: f"policy: {name}" for key, name in ARROW_BRUSHES.items() if name in world.action_names()}
    return tiles | (arrows if "policy" in desk.snapshot.settings else {}) | tiles


def paint(desk: Desk, cells: Sequence[Cell], brush: str, merge: bool = False) -> None:
    if brush in desk.grid.tiles or brush not in brushes(desk):
        desk.edit(editing.paint(desk.grid, cells, brush, desk.map_step), merge)
        return
    world, action = desk.grid, ARROW_BRUSHES[brush]
    desk.document.edit(world, desk.snapshot.settings["policy"], merge)

    def repaint(session: Session) -> None:
        # The screen may be behind: the worker can have another algorithm or world by now.
        if "policy" in (settings := session.engine.settings) and world.same_states(session.engine.world):
            session.set_setting("policy", paint_policy(settings["policy"], world, cells, action))

    desk.send(repaint)


def paint_typed(desk: Desk, typed: str) -> bool:
    """A tile's symbol, or its number in the list, paints it. False for any other key."""
    listed = list(brushes(desk))
    brush = (
        typed if typed in listed else {str(n): symbol for n, symbol in enumerate(listed[:9], 1)}.get(typed)
    )
    if brush:
        desk.brush = brush
        paint_here(desk)
    return brush is not None


@command("i", GROUP)
def toggle_editor(desk: Desk) -> None:
    """Start or stop editing."""
    world, screen = desk.grid, desk.screen
    desk.mode, desk.stage = "watch" if desk.mode == "edit" else "edit", None
    screen.set_focus(screen.grid)
    if desk.mode == "edit":
        place = world.locate(desk.snapshot.place or 0) or (0, 0)
        screen.grid.point_at(desk.cursor or (place[0], place[1]))
    else:
        desk.cursor = None
        desk.select(None)


@command("enter", GROUP, ("edit",))
def paint_here(desk: Desk) -> None:
    """Paint the chosen tile."""
    desk.screen.set_focus(desk.screen.grid)
    paint(desk, [desk.cursor or (0, 0)], desk.brush)


def _step_history(desk: Desk, back: bool) -> None:
    draft = desk.document.step_history(back, desk.snapshot.settings.get("policy"))
    if draft is None:
        desk.say(f"Nothing to {'undo' if back else 'redo'}.")
        return
    desk.apply_document()
    if draft.policy:
        desk.send(Session.set_setting, "policy", draft.policy)


@command("u", GROUP, ("edit",))
def undo(desk: Desk) -> None:
    """Undo an edit."""
    _step_history(desk, back=True)


@command("U", GROUP, ("edit",))
def redo(desk: Desk) -> None:
    """Redo an edit."""
    _step_history(desk, back=False)


@command("t", GROUP, ("edit",))
def change_tile(desk: Desk) -> None:
    """Change this tile's reward."""
    row, column = (min(at, size - 1) for at, size in zip(desk.cursor or (0, 0), desk.grid.shape, strict=True))
    _define(desk, str(desk.grid.cells_at(desk.map_step)[row, column]))


@command("T", GROUP, ("edit",))
def new_tile(desk: Desk) -> None:
    """New tile: jump, item, door."""

    def named(symbol: str) -> None:
        editing.set_tile(desk.grid, symbol, desk.grid.tiles.get(symbol, Tile()))  # Refuses a bad symbol.
        _define(desk, symbol)

    desk.ask("New tile", "One character to stand for it on the map, such as K.", "", named)


def _define(desk: Desk, symbol: str) -> None:
    tile = desk.grid.tiles.get(symbol, Tile())

    def submit(text: str) -> None:
        if re.fullmatch(r"[-+.\d][-+.\deE]*", text):
            others = editing.tile_text(replace(tile, reward=None))
            text = f'reward = "{text}", {others}'
        desk.edit(editing.set_tile(desk.grid, symbol, text))
        desk.brush = symbol

    desk.ask(f"Every {symbol} tile", _TILE_KEYS, editing.tile_text(tile), submit)


def read_size(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d{1,9})\s*[xX×, ]\s*(\d{1,9})", text)
    if match is None:
        raise RltuiError("a size is ROWS x COLUMNS, such as 8x12")
    return int(match[1]), int(match[2])


@command("R", GROUP, ("edit",))
def resize(desk: Desk) -> None:
    """Resize the map."""
    about = "Rows x columns. The bottom and the right are cropped or extended, and the run restarts."
    size = "{}x{}".format(*desk.grid.shape)
    desk.ask("Resize", about, size, lambda text: desk.edit(editing.resize(desk.grid, *read_size(text))))


@command("d", GROUP, ("edit",))
def wind(desk: Desk) -> None:
    """Set the wind."""
    about = "How many cells the wind pushes up, for each column from the left. Leave it empty for none."
    desk.ask(
        "Wind",
        about,
        " ".join(map(str, desk.grid.wind)),
        lambda text: desk.edit(editing.set_wind(desk.grid, text)),
    )


@command("M", GROUP, ("edit",))
def map_changes(desk: Desk) -> None:
    """Change the map at a step."""
    world = desk.grid
    steps = (0, *world.change_steps)
    shown = steps[world.stage(desk.map_step)]

    def add(text: str) -> None:
        changed = editing.add_change(desk.grid, text.replace(",", ""))
        desk.edit(changed)
        show(*set(changed.change_steps) - set(steps))

    def show(step: int) -> None:
        desk.stage = step
        desk.say(f"Editing the map that is in force from step {step:,}.")

    def remove() -> None:
        desk.edit(editing.remove_change(desk.grid, shown))
        desk.stage = None

    options = [Option("a", "add a change", lambda: desk.ask("Map change", "After how many steps?", "", add))]
    if world.changes:
        following = steps[(steps.index(shown) + 1) % len(steps)]
        options.append(Option("n", f"edit the map from step {following:,}", lambda: show(following)))
    if shown:
        options.append(Option("d", f"delete the change at step {shown:,}", remove))
    desk.choose("Map changes", f"This is the map from step {shown:,}.", options)


def _describe(symbol: str, tile: Tile) -> str:
    role = next((role for role, usual in ROLES.items() if usual == symbol), "")
    if (
        tile.entries().keys() - {"reward"} != DEFAULT_TILES.get(symbol, Tile()).entries().keys() - {"reward"}
        or not role
    ):
        kinds = (tile.wall and "wall", tile.start and "start", tile.terminal and "end", tile.item)
        words = (*kinds, tile.needs and f"needs {tile.needs}", tile.jump and f"to {tile.jump}")
        role = ", ".join(word for word in words if word) or "floor"
    return role if tile.reward is None else f"{role} {tile.reward:+g}"
