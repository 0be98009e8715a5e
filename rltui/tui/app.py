"""The app: its themes and screens, and the way from the terminal to them."""

import asyncio
import math
import os
import re
from contextlib import suppress
from typing import ClassVar

from textual.app import App
from textual.binding import Binding, BindingType
from textual.events import Event, InputEvent, Key, MouseDown, MouseEvent, MouseMove, Paste, Resize
from textual.screen import Screen
from textual.theme import Theme
from textual.widget import Widget

from rltui.errors import RltuiError
from rltui.run.run import Run
from rltui.threads import in_thread
from rltui.tui.commands.why import ScreenRequested
from rltui.tui.document import Document
from rltui.tui.preferences import read_preferences
from rltui.tui.recovery import Recovery
from rltui.tui.screens.beside import BesideScreen
from rltui.tui.screens.history import HistoryScreen
from rltui.tui.screens.main import MainScreen
from rltui.tui.screens.network import NetworkScreen
from rltui.tui.state import AppState
from rltui.tui.terminal.driver import DiffDriver

# Pure greys, which a terminal of 256 colours shows as they are.
THEMES = (
    Theme(
        "dark",
        "#5fd7ff",
        error="#ff875f",
        foreground="#e4e4e4",
        background="#121212",
        surface="#1c1c1c",
        panel="#262626",
    ),
    Theme(
        "light",
        "#005faf",
        error="#d70000",
        foreground="#1c1c1c",
        background="#ffffff",
        surface="#eeeeee",
        panel="#e4e4e4",
        dark=False,
    ),
)


_MODIFIERS = re.compile(
    r"(.*\+)?(left|right)_(shift|control|alt|super|hyper|meta)|(caps|num|scroll)_lock|iso_level.*"
)


_LEAVING_KEYS = ("q", "escape", "ctrl+c", "ctrl+q")


def _compare_screen(app_state: AppState) -> Screen[None]:
    from rltui.tui.screens.compare import CompareScreen  # Its imports would delay the first frame.

    return CompareScreen(app_state)


class RltuiApp(App[None], inherit_bindings=False):
    TITLE = "rltui"
    # Textual's palette searches in the background, and drops an Enter that arrives with the text.
    ENABLE_COMMAND_PALETTE = False
    CSS_PATH = "app.tcss"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+z", "suspend_process", show=False, priority=True),
        Binding("ctrl+l", "repaint", show=False, priority=True),
    ]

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
        driver = type("Driver", (DiffDriver,), {"budget": budget, "ascii_only": ascii_only})
        super().__init__(driver_class=driver, ansi_color="NO_COLOR" in os.environ or None)
        self.animation_level = "none"
        self.app_state = AppState(self, document, run, recovery or Recovery())
        self.main = MainScreen(self.app_state)
        self.input: asyncio.Queue[Event] = asyncio.Queue()
        self._latest_key: Key | None = None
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

    def on_mount(self) -> None:
        self.run_worker(self._deliver_input(), "input")
        # After the first frame, so that importing numba does not delay it.
        self.main.call_after_refresh(self.run_worker, self._serve_session, "session")

    async def _serve_session(self) -> None:
        """Not on one of Textual's threads, as the app could not end while a user's code held that up."""
        await asyncio.wrap_future(in_thread(self.app_state.worker.serve, "rltui-session"))

    def on_unmount(self) -> None:
        self.app_state.worker.close()

    def on_snapshot_ready(self) -> None:
        self.app_state.collect()

    def on_comparison_opened(self) -> None:
        if not self.is_screen_installed("compare"):
            self.install_screen(_compare_screen(self.app_state), "compare")
        if self.get_screen("compare") not in self.screen_stack:
            self.push_screen("compare")

    def on_screen_requested(self, message: ScreenRequested) -> None:
        screens = {"history": HistoryScreen, "beside": BesideScreen, "network": NetworkScreen}
        self.push_screen(screens[message.mode](self.app_state))

    def action_repaint(self) -> None:
        if isinstance(self._driver, DiffDriver):
            self._driver.forget()
        self.screen.refresh()

    async def on_event(self, event: Event) -> None:
        if isinstance(event, InputEvent) and not self.screen_stack:  # It was on its way when the app closed.
            return
        if isinstance(self._driver, DiffDriver):
            self.app_state.pacer.driver = self._driver
            if isinstance(event, Resize):
                self._driver.forget()
                self.call_after_refresh(self.screen.refresh)
            if isinstance(event, Key | MouseDown | Resize):
                self._driver.hurry()
        if not isinstance(event, InputEvent | Paste) or event.is_forwarded:
            await super().on_event(event)
        elif not (isinstance(event, Key) and _MODIFIERS.fullmatch(event.key)):
            self.input.put_nowait(event)
            if isinstance(event, Key):
                self._latest_key = event

    async def _deliver_input(self) -> None:
        """Hand Textual one key or click at a time, each once the last has had its effect.

        Over a slow link they arrive in bursts. Textual would send a whole burst to the widget that has the
        focus now, so the name typed after `o` would run as commands instead of reaching the dialog.
        """
        while True:
            event = await self.input.get()
            await self._wait_for_task(None)
            if isinstance(event, Key) and self.app_state.notice and not self.screen.is_modal:
                self.app_state.say("")
            await super().on_event(event)
            if not isinstance(event, MouseMove):
                await self._settle(self.mouse_over if isinstance(event, MouseEvent) else None)
            await self._wait_for_task(event)
            self.input.task_done()

    async def _wait_for_task(self, delivered: Event | None) -> None:
        """Hold back the keys that follow a slow command. If the latest of them leaves, give it up."""
        while task := self.app_state.task:
            await asyncio.sleep(0.005)
            key = self._latest_key
            waiting = delivered is None or not self.input.empty()
            if task.is_slow and waiting and key and key is not delivered and key.key in _LEAVING_KEYS:
                self.app_state.give_up_task()
            if self.app_state.task is not task:
                await self._settle(None)

    async def _settle(self, clicked: Widget | None) -> None:
        """Wait for an event to bubble up, and then for the messages that its handlers post."""
        quiet_rounds = 0
        while quiet_rounds < 2:
            screen = self.screen
            focused = self.screen.focused
            for node in (clicked or focused or screen).ancestors_with_self:
                done = asyncio.Event()
                if node.call_later(done.set):
                    with suppress(TimeoutError):  # It may have been removed in the meantime.
                        await asyncio.wait_for(done.wait(), 1)
            quiet = (self.screen, self.screen.focused) == (screen, focused)
            quiet_rounds = quiet_rounds + 1 if quiet else 0
            clicked = clicked if quiet else None
