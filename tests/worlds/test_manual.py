import re
from pathlib import Path

import pytest

from rltui.worlds.opening import parse_world

PAGE = Path(__file__).parents[2] / "docs" / "worlds.md"
BLOCKS = re.findall(r"(?ms)^```(\w*)\n(.*?)^```", PAGE.read_text(encoding="utf-8"))


@pytest.mark.parametrize(("kind", "text"), [block for block in BLOCKS if block[0] != "python"])
def test_each_example_is_a_world_that_can_end(kind, text):
    mdp = parse_world(text, f".{kind or 'txt'}").mdp()
    assert mdp.terminal[mdp.successor].any()
