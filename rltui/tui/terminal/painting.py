"""Getting a frame from the panes to the driver with less waiting and less work than Textual's own way."""

from collections.abc import Iterable, Sequence

from textual.screen import Screen
from textual.strip import Strip


class PlainStrip(Strip):
    """Textual's strip keeps itself in its own cache, so every line ever painted waits for the collector."""

    __slots__ = ()

    def divide(self, cuts: Iterable[int]) -> Sequence[Strip]:
        cuts = list(cuts)
        return [self] if cuts == [self.cell_length] else super().divide(cuts)


def paint_now(screen: Screen[None]) -> None:
    """Textual waits for a timer, and meanwhile the next snapshot has every pane drawn again.

    Panes that are about to move are left to the timer, which lays them out first.
    """
    if not any(widget._layout_required for widget in (screen, *screen.children)):
        screen._dirty_widgets.update(screen.displayed_children)
        screen._on_timer_update()
