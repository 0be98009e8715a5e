"""The one error that users are meant to see."""

import difflib
from collections.abc import Collection, Iterator
from contextlib import contextmanager


class RltuiError(ValueError):
    """Bad input or an impossible request. The message is one line that names the cause."""


@contextmanager
def prefixed(place: object) -> Iterator[None]:
    """Begin the message of any error in the block with where it arose."""
    try:
        yield
    except RltuiError as error:
        raise RltuiError(f"{place}: {error}") from None


def suggest(wrong: str, known: Collection[str], otherwise: str = "") -> str:
    """The end of a message about a name that is not one of `known`. `otherwise` stands for a long list."""
    close = difflib.get_close_matches(wrong[:100], known, n=1)
    if close:
        return f"did you mean {close[0]!r}?"
    return otherwise or f"use {', '.join(known)}"


class Signalled(KeyboardInterrupt):
    """SIGTERM or SIGHUP, which end a command as Ctrl-C does."""

    def __init__(self, number: int) -> None:
        super().__init__()
        self.number = number
