"""The ways in which solving stops without an answer."""

from collections.abc import Callable

from rltui.errors import RltuiError

Poll = Callable[[], bool] | None


class Unbounded(RltuiError):
    """At gamma 1, the rewards of a loop have no finite total."""


class Cancelled(Exception):
    """The caller no longer wants the answer."""


def check(cancelled: Poll) -> None:
    if cancelled is not None and cancelled():
        raise Cancelled
