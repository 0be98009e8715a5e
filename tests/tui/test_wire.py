import math

import pyte
from hypothesis import given, settings
from hypothesis import strategies as st

from rltui.tui.terminal.frame_diff import FrameDiff

WIDTH, HEIGHT = 24, 4
STYLES = ["", "1", "38;5;24;48;5;17", "1;38;2;1;2;3;48;2;40;5;90", "7;31;44", "4;97;101"]
spans = st.tuples(
    st.integers(0, HEIGHT - 1),
    st.integers(0, 7),
    st.sampled_from(STYLES),
    st.sampled_from(["ab  ", "→ γ█", "字字", "a字b", "    "]),
)


def frame(parts):
    return "".join(
        f"\x1b[{y + 1};{4 * (x % 5) + 1}H\x1b[{style}m{text}\x1b[0m" for y, x, style, text in parts
    )


def shown(text):
    screen = pyte.Screen(WIDTH, HEIGHT)
    pyte.Stream(screen).feed(text)
    return [[screen.buffer[y][x] for x in range(WIDTH)] for y in range(HEIGHT)]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.lists(spans, min_size=1, max_size=8), max_size=6), st.sampled_from([1, 40, math.inf]))
def test_a_terminal_ends_up_as_if_sent_every_frame_whole(frames, limit):
    wire, sent = FrameDiff(ascii_only=False), ""
    for parts in frames:
        wire.take(frame(parts))
        sent += wire.drain(limit)
    sent += wire.drain(math.inf)
    assert shown(sent) == shown("".join(map(frame, frames)))


def test_only_the_difference_is_sent_and_the_status_line_goes_first():
    wire = FrameDiff(ascii_only=False)
    wire.take("\x1b[1;1Hstep 10\x1b[2;1Hother")
    wire.drain(math.inf)
    wire.take("\x1b[1;1Hstep 10\x1b[2;1Hother")
    assert wire.drain(math.inf) == ""
    wire.take("\x1b[2;1HOTHER\x1b[1;1Hstep 11")
    assert wire.drain(1) == "\x1b[1;7H1" and wire.behind


def test_ascii_keeps_every_column_in_its_place():
    wire = FrameDiff(ascii_only=True)
    wire.take("\x1b[1;1H╭─ γ ← é字│")
    assert wire.drain(math.inf) == "\x1b[1;1H+- g < e??|"
