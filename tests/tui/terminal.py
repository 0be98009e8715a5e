"""The real program in a pseudo-terminal, with an emulator for its screen."""

import os
import signal
import sys
import time

import pexpect
import pyte


class Terminal:
    def __init__(self, *arguments, size=(80, 24), program=(sys.executable, "-m", "rltui"), **environment):
        self.screen = pyte.Screen(*size)
        self._stream = pyte.ByteStream(self.screen)
        self.received = b""
        environment = (
            os.environ | {"TERM": "xterm-256color", "COLORTERM": "", "LANG": "C.UTF-8"} | environment
        )
        name, *words = map(str, (*program, *arguments))
        self.child = pexpect.spawn(name, words, dimensions=size[::-1], env=environment)
        self.child.delaybeforesend = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.child.isalive():  # pexpect's own way gives up after a tenth of a second.
            self.child.kill(signal.SIGKILL)
            self.child.wait()
        self.child.close()

    def row(self, y):
        cells = self.screen.buffer[y]
        return "".join(cells[x].data for x in range(self.screen.columns))

    @property
    def text(self):
        return "\n".join(map(self.row, range(self.screen.lines)))

    def read(self, seconds=0.05):
        """False once the program has closed the terminal."""
        try:
            data = self.child.read_nonblocking(1 << 16, seconds)
        except pexpect.TIMEOUT:
            return True
        except pexpect.EOF:
            return False
        self.feed(data)
        return True

    def feed(self, data):
        self.received += data
        self._stream.feed(data.replace(b"\x1b[<u", b""))  # The emulator predates kitty's keyboard protocol.

    def sees(self, text, patience=180):
        deadline = time.monotonic() + patience
        while text not in self.text:
            assert self.read() and time.monotonic() < deadline, self.text

    def press(self, keys, then=""):
        self.child.send(keys)
        self.sees(then)

    def ends(self, patience=60):
        deadline = time.monotonic() + patience
        while self.read():
            assert time.monotonic() < deadline, self.text
        self.child.close()
        return self.child.exitstatus
