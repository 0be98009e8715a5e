"""The app: themes, the command palette, and the way from the terminal to the screens."""

import math
import os
from typing import ClassVar

from textual.app import App
from textual.binding import Binding, BindingType
from textual.events import Event, Key, MouseDown, Resize
from textual.screen import Screen
from textual.theme import Theme

from rltui.errors import RltuiError
from rltui.runs.run import Run
from rltui.tui.document import Document
from rltui.tui.driver import WireDriver
from rltui.tui.main import MainScreen
from rltui.tui.preferences import read_preferences
from rltui.tui.recovery import Recovery

# Pure greys, which a terminal of 256 colours shows as they are.
THEMES = (
    Theme("dark", "#5fd7ff", foreground="#e4e4e4", background="#121212", surface="#1c1c1c", panel="#262626"),
    Theme(
        "light",
        "#005faf",
        foreground="#1c1c1c",
        background="#ffffff",
        surface="#eeeeee",
        panel="#e4e4e4",
        dark=False,
    ),
)


class RltuiApp(App[None]):
    TITLE = "rltui"
    ENABLE_COMMAND_PALETTE = False  # Ours is a picker, which takes keys in order like the other dialogs.
    CSS_PATH = "app.tcss"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+z", "suspend_process", show=False, priority=True)]

    def __init__(
        self,
        document: Document,
        run: Run,
        recovery: Recovery | None = None,
        *,
        theme: str | None = None,
        budget: float = math.inf,
        ascii_only: bool = False,
    ) -> None:
        driver = type("Driver", (WireDriver,), {"budget": budget, "ascii_only": ascii_only})
        super().__init__(driver_class=driver, ansi_color="NO_COLOR" in os.environ or None)
        self.animation_level = "none"
        self.main = MainScreen(self, document, run)
        self.desk = self.main.desk
        self.recovery = recovery or Recovery()
        for own in THEMES:
            self.register_theme(own)
        if theme and theme not in self.available_themes:
            raise RltuiError(
                f"no theme is named {theme!r:.40}; use {', '.join(sorted(self.available_themes))}"
            )
        wanted = theme or str(read_preferences().get("theme"))
        self.theme = wanted if wanted in self.available_themes else "dark"
        if self.no_color or self.console.color_system == "standard":  # The terminal's own colours.
            self.theme = "ansi-dark" if self.current_theme.dark else "ansi-light"

    def get_default_screen(self) -> Screen[None]:
        return self.main

    async def on_event(self, event: Event) -> None:
        if isinstance(self._driver, WireDriver):
            self.main.pacer.wire = self._driver
            if isinstance(event, Resize):
                self._driver.resized()
                self.call_after_refresh(self.screen.refresh)
            if isinstance(event, Key | MouseDown | Resize):
                self._driver.hurry()
        # Keys are handled at once and in order: over a slow link they arrive in bursts.
        if (
            isinstance(event, Key)
            and event.key != "ctrl+z"
            and (press := getattr(self.screen, "press", None))
        ):
            press(event)
        else:
            await super().on_event(event)
