"""Driving the real app with Pilot."""

import asyncio
import time
from contextlib import asynccontextmanager

from textual import events
from textual.keys import _character_to_key

from rltui.api.sources import open_run
from rltui.tui.app import RltuiApp
from rltui.tui.document import Document

PATIENCE = 180


class User:
    def __init__(self, app, pilot):
        self.app, self.pilot, self.app_state = app, pilot, app.app_state

    @property
    def snapshot(self):
        return self.app_state.snapshot

    @property
    def rows(self):
        return [strip.text for strip in self.app.screen._compositor.render_strips()]

    @property
    def text(self):
        return "\n".join(self.rows)

    def post(self, key):
        character = key if len(key) == 1 else {"space": " "}.get(key)
        name = _character_to_key(key) if len(key) == 1 else key
        self.app.post_message(events.Key(name, character))

    async def press(self, *keys):
        for key in keys:
            self.post(key)
            await self.settle()

    async def type(self, text):
        """All at once, as keys arrive over a slow link, and then Enter."""
        for key in (*text, "enter"):
            self.post(key)
        await self.settle()

    async def command(self, title):
        """From the palette."""
        await self.press("ctrl+p")
        await self.type(title)

    async def settle(self):
        await self.pilot.pause(0)
        await self.until(lambda: self.app.return_code == 0 or self.app.input._unfinished_tasks == 0)
        app, worker = self.app, self.app_state.worker  # After a key that quits, no snapshot need come.
        await self.until(lambda: app.return_code == 0 or self.snapshot.commands_done == worker.commands_sent)

    async def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline and self.app.is_running, self.text
            await asyncio.sleep(0.005)
        await self.pilot.pause(0)
        await self.pilot.pause(0)

    async def sees(self, text):
        await self.until(lambda: text in self.text)

    async def solved(self):
        await self.until(lambda: self.snapshot.reference)

    async def set(self, label, text):
        await self.press("p")
        while (row := self.app.main.form.current).setting.label != label:
            labels = [other.setting.label for other in self.app.main.form.rows]
            await self.press("down" if labels.index(label) > labels.index(row.setting.label) else "up")
        await self.type(text)

    def spot(self, row, column):
        """The middle of a cell, within the grid's pane."""
        window = self.app.main.grid.picture._window
        zoom, (strip, row) = window.zoom, divmod(row, window.strip_rows)
        x = window.x + strip * window.strip_pitch + column * zoom.width + zoom.width // 2
        return 1 + x, 1 + window.y + row * zoom.height


@asynccontextmanager
async def using(world="gridworld", algo=None, size=(80, 24), **options):
    run, opened = open_run(world, algo, named_by_user=True, **options)
    app = RltuiApp(Document(opened, run.engine.world), run)
    async with app.run_test(size=size) as pilot:
        user = User(app, pilot)
        await user.sees("step " if size[0] > 55 else "small")
        yield user
