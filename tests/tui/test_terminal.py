import os
import re
import signal
import subprocess
import sys
import time

import pytest

from tests.tui.terminal import Terminal

RESTORED = (b"\x1b[?1049l", b"\x1b[?25h", b"\x1b[?1000l")  # The usual screen, the cursor, no mouse reports.


def kept_runs(home):
    """Those that are offered back at the next launch, which the last one quit is not."""
    return [path for path in (home / "state/rltui/recovery").glob("*.run") if path.stem != "last-quit"]


def test_a_session_from_launch_to_quit(own_home):
    with Terminal(COLUMNS="70", LINES="20") as terminal:
        terminal.sees("watch it learn")
        terminal.press("sss", then="step 3")
        terminal.press("b", then="step 2")
        terminal.sees("target = r + γ·max Q(s′,·)")
        terminal.press(" ", then="running")
        terminal.child.setwinsize(48, 160)
        terminal.screen.resize(48, 160)
        terminal.sees("RMS error")
        terminal.press(" ", then="paused")
        terminal.press("\x03")
        assert terminal.ends() == 0
        assert all(code in terminal.received[-300:] for code in RESTORED)
    assert not kept_runs(own_home)


@pytest.mark.parametrize("ending", ["hangup", "terminate", "closed"])
def test_a_dropped_connection_loses_neither_the_run_nor_the_layout(ending, own_home, tmp_path):
    (layout := tmp_path / "mine.txt").write_text("S..\n..G\n")
    with Terminal(layout) as terminal:
        terminal.sees("paused")
        terminal.press("sssil#", then="mine*")
        terminal.sees("step 3")
        if ending == "closed":
            terminal.child.ptyproc.fileobj.close()
            terminal.child.ptyproc.wait()
        else:
            terminal.child.kill(signal.SIGHUP if ending == "hangup" else signal.SIGTERM)
            terminal.ends()
            assert all(code in terminal.received for code in RESTORED)
    assert len(kept_runs(own_home)) == 1 and "#" not in layout.read_text()
    with Terminal(*["--resume"] * (ending != "closed")) as terminal:
        if ending == "closed":
            terminal.sees("To recover it")
            terminal.press("o\r", then="step 3")
            terminal.press("1")
        terminal.sees("The session was recovered")
        terminal.sees("step 3")
        terminal.press("ww", then="Saved")
        terminal.press("q")
        assert terminal.ends() == 0
    assert layout.read_text().count("#") == 1 and not kept_runs(own_home)


def test_suspending_restores_the_terminal_and_resuming_repaints():
    with Terminal() as terminal:
        terminal.sees("watch it learn")
        terminal.press("\x1a")
        while RESTORED[0] not in terminal.received:
            assert terminal.read()
        os.waitpid(terminal.child.pid, os.WUNTRACED)
        terminal.screen.reset()
        terminal.child.kill(signal.SIGCONT)
        terminal.sees("watch it learn")


@pytest.mark.parametrize(
    ("environment", "unwanted"),
    [
        ({"LANG": "C"}, rb"[\x80-\xff]"),
        ({"NO_COLOR": "1"}, rb"[\[;](3[0-8]|4[0-8]|9[0-7]|10[0-7])[;\d]*m"),
        ({"TERM": "xterm"}, rb"[34]8;[25];"),
        ({"SSH_CONNECTION": "1"}, rb"[34]8;2;"),
    ],
)
def test_only_what_the_terminal_can_show_is_sent(environment, unwanted):
    with Terminal(**environment) as terminal:
        terminal.sees("q quit")
        terminal.press("ee", then="episode 2")
        terminal.sees("exact Q* here")
        assert not re.search(unwanted, terminal.received)


def test_without_a_terminal_it_says_what_to_do():
    done = subprocess.run(
        [sys.executable, "-m", "rltui"], capture_output=True, text=True, stdin=subprocess.DEVNULL
    )
    assert (done.returncode, done.stdout) == (2, "") and "needs a terminal" in done.stderr


def test_ascii_can_be_switched_on_and_is_remembered():
    with Terminal() as terminal:
        terminal.sees("╭ Start here")
        terminal.press("\x10", then="type to search")
        terminal.press("plain ascii\r", then="+ Start here")
        terminal.press("q")
        assert terminal.ends() == 0
    with Terminal() as terminal:
        terminal.sees("+ Start here")


def test_after_a_hard_kill_the_last_autosave_comes_back(own_home):
    with Terminal() as terminal:
        terminal.sees("paused")
        terminal.press("sss", then="step 3")
        deadline = time.monotonic() + 180
        while not kept_runs(own_home):
            assert terminal.read(0.5) and time.monotonic() < deadline
        terminal.child.kill(signal.SIGKILL)
        terminal.ends()
    with Terminal("--resume") as terminal:
        terminal.sees("step 3")


@pytest.mark.parametrize("sent", [b"\xe9", b"\xff\xfe", b"\x1b[M \xa5\x90\x1b[M#\xa5\x90"])
def test_bytes_that_are_not_utf8_are_survived(sent):
    """A Latin-1 key, rubbish, and an X10 report of a click beyond column 95."""
    with Terminal(size=(160, 48)) as terminal:
        terminal.sees("watch it learn")
        terminal.child.send(sent + b"\x1b[C" * 8)  # Arrows, to end whatever sequence the bytes began.
        terminal.sees("Cell (0,4)")
        terminal.press("\x03")
        assert terminal.ends() == 0 and b"Traceback" not in terminal.received


def test_ctrl_l_repaints_a_screen_that_something_else_has_written_over():
    with Terminal() as terminal:
        terminal.sees(", best ")
        terminal.screen.reset()
        terminal.feed(b"Broadcast message")
        terminal.press("\x0c", then="q quit")
        terminal.sees("Values and policy")
        terminal.sees("gridworld")
        assert "Broadcast" not in terminal.text


def test_without_colour_a_menu_still_shows_which_item_is_chosen():
    with Terminal(NO_COLOR="1") as terminal:
        terminal.sees("q quit")
        terminal.press("w", then="esc cancel")
        rows = {terminal.row(y): terminal.screen.buffer[y] for y in range(24)}
        marked = [text for text, cells in rows.items() if cells[12].underscore]
        assert len(marked) == 1 and "the world" in marked[0]
