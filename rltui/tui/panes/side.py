"""The lists beside the grid: the algorithms, and in the editor the tiles."""

from rich.segment import Segment
from textual.events import Click, Key

from rltui.tui.actions.algorithms import algorithm_choices, pick_algorithm, use_algorithm
from rltui.tui.actions.editing import brushes
from rltui.tui.commands import perform
from rltui.tui.desk import Desk
from rltui.tui.pane import Drawing
from rltui.tui.panes.base import DeskPane
from rltui.tui.picker import Choice, ChoiceList
from rltui.views.lines import fitted, key_hints


class AlgorithmPane(DeskPane):
    """One line that opens the picker; with room, the whole list."""

    can_focus = True

    def __init__(self, desk: Desk) -> None:
        super().__init__(desk, "algorithms")
        self._list, self._listed_for = ChoiceList([]), ""

    def draw(self, width: int, height: int) -> Drawing:
        algorithm, inks = self.desk.snapshot.algorithm, self.palette.inks
        key = [Segment("a", inks["accent"] + inks["bold"])]
        if height == 1:
            line = [
                Segment(" " + fitted(algorithm.title, width - 4), inks["bold"]),
                Segment(" ▾", inks["dim"]),
            ]
            return Drawing([line], "Algorithm", key)
        if self._listed_for != algorithm.name or not (
            self.active or (self._list.current and self._list.current.value == algorithm.name)
        ):
            self._list, self._listed_for = (
                ChoiceList(algorithm_choices(algorithm), algorithm.name),
                algorithm.name,
            )
        lines = self._list.lines(width, height, self.palette, "chosen" if self.active else "accent")
        return Drawing(
            lines, "Algorithm", key, self._list.scroll.hint(len(self._list.rows), height, self.palette)
        )

    def press(self, event: Key) -> bool:
        if event.key == "enter":
            self._accept()
        return event.key == "enter" or super().press(event)

    def move(self, rows: int) -> bool:
        self._list.move(rows)
        return True

    def on_click(self, event: Click) -> None:
        if self.size.height == 3 or self._list.point(event.y - 1):
            self._accept()

    def _accept(self) -> None:
        choice = self._list.current
        if self.size.height == 3 or choice is None:
            perform(self.desk, pick_algorithm)
        else:
            perform(self.desk, lambda desk: use_algorithm(desk, choice.value))


class TilePane(DeskPane):
    can_focus = True

    def __init__(self, desk: Desk) -> None:
        super().__init__(desk, "tiles")
        self._list = ChoiceList([])

    def draw(self, width: int, height: int) -> Drawing:
        listed = enumerate(brushes(self.desk).items(), 1)
        choices = [
            Choice(symbol, f"{number if number < 10 else ' '} {symbol} {about}")
            for number, (symbol, about) in listed
        ]
        self._list, scroll = ChoiceList(choices, self.desk.brush), self._list.scroll
        self._list.scroll = scroll
        keys = [[], *([Segment(" "), *key_hints(pair, self.palette)] for pair in _KEYS)]
        lines = self._list.lines(width, height, self.palette)
        return Drawing(
            lines + (keys if len(lines) + len(keys) <= height else keys[1:]),
            "Tiles",
            footer=scroll.hint(len(choices), height, self.palette),
        )

    def move(self, rows: int) -> bool:
        self._list.move(rows)
        self.desk.brush = self._list.current.value if self._list.current else self.desk.brush
        return True

    def on_click(self, event: Click) -> None:
        self._list.point(event.y - 1)
        self.move(0)
        self.screen.set_focus(self.desk.screen.grid)
        self.redraw()


_KEYS = (
    [("enter", "or a drag paints")],
    [("t", "reward "), ("T", "new tile")],
    [("R", "resize "), ("n", "new map")],
    [("d", "wind   "), ("M", "map change")],
)
