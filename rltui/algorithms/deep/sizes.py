"""The limit on a network's memory."""

from rltui.errors import RltuiError

# Every weight has four more numbers beside it, and the timeline keeps several copies of them all.
MAX_NUMBERS = 2**23


def check_size(count: int, what: str, cure: str, limit: int = MAX_NUMBERS) -> None:
    if count > limit:
        raise RltuiError(f"that needs {count:,} {what}, and the limit is {limit:,}; {cure}")
