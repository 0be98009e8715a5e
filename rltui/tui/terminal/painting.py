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


def lay_out_now(screen: Screen[None]) -> None:
    """Give panes that have moved their new sizes, so that they are not first drawn at the old ones."""
    if any(widget._layout_required for widget in screen.children):
        with screen.app.batch_update():
            screen._clear_arrangement_cache()
            screen._refresh_layout()


def paint_now(screen: Screen[None]) -> None:
    """Textual waits for a timer, and meanwhile the next snapshot has every pane drawn again."""
    screen._dirty_widgets.update(screen.displayed_children)
    screen._on_timer_update()
