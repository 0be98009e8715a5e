"""A key has one meaning, and the footers name only keys that exist."""

from collections import defaultdict

import rltui.tui.screens.script  # noqa: F401 (it completes the table)
from rltui.tui.keymap import COMMANDS, FOOTERS, command_for
from tests.tui.driving import using


def test_a_letter_has_the_same_word_on_every_screen():
    words = defaultdict(set)
    for entry in COMMANDS:
        for key in entry.keys if not entry.title.startswith("Paint") else ():  # A symbol paints itself.
            words[key].add(entry.hint)
    several = {key: found for key, found in words.items() if len(key) == 1 and len(found) > 1}
    assert several == {"q": {"quit", "close"}}


def test_no_screen_binds_a_key_twice_and_its_footer_has_a_word_for_each():
    for mode, footer in FOOTERS.items():
        keys = [key for entry in COMMANDS if entry.works_in(mode) for key in entry.keys]
        assert len(keys) == len(set(keys)), mode
        assert all(command_for(key, mode).hint for key in footer.split()), mode


async def test_full_speed_ends_with_the_pause():
    async with using("cliff") as user:
        await user.press("F")
        await user.until(lambda: user.snapshot.steps > 10_000)
        await user.press("space", "space")
        assert user.snapshot.running and user.snapshot.speed == 50


async def test_the_form_shows_what_matters_and_what_was_changed_under_the_names_of_the_flags():
    async with using(size=(160, 48), initial_value=3) as user:
        shown = [row.setting.label for row in user.app.main.form.lines(is_open=False)]
        assert shown == ["alpha", "gamma", "epsilon", "step-reward", "slip", "initial-value"]
        assert "Return per episode" not in user.text and "seed" not in user.text
        await user.press("s", "p")
        assert "Return per episode" in user.text and "seed" in user.text
