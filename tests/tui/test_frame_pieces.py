"""On Windows, Textual hands the driver a frame in pieces of a fixed length."""

import pyte
import pytest
from textual._ansi_sequences import SYNC_END, SYNC_START

from rltui.tui.terminal.driver import DiffDriver, TerminalDriver
from rltui.tui.terminal.frame_diff import FrameDiff

FRAME = "\x1b[1;1H\x1b[38;5;25mcliff\x1b[0m\x1b[2;3H\x1b[1;48;5;231mstep 2\x1b[0m\x1b[1;1H"


@pytest.mark.parametrize("synchronised", [False, True])
def test_a_frame_may_be_cut_anywhere(monkeypatch, synchronised):
    sent = []
    monkeypatch.setattr(TerminalDriver, "__init__", lambda self: None)
    monkeypatch.setattr(TerminalDriver, "write", lambda self, data: sent.append(data))
    monkeypatch.setattr(TerminalDriver, "flush", lambda self: None)
    for cut in range(len("\x1b[1;1H"), len(FRAME)):
        driver, pieces = DiffDriver(), [FRAME[:cut], FRAME[cut:]]
        driver._diff = FrameDiff(False)
        sent.clear()
        for piece in [SYNC_START, *pieces, SYNC_END] if synchronised else pieces:
            driver.write(piece)
        driver.flush()
        screen = pyte.Screen(10, 2)
        pyte.Stream(screen).feed("".join(sent))
        assert screen.display == ["cliff     ", "  step 2  "]
        assert (sent[-1] == SYNC_END) == synchronised
