"""What must be unchanged for a replay to repeat a run."""

import hashlib
from functools import cache
from pathlib import Path

from rltui import __version__
from rltui.algorithms.algorithm import Algorithm
from rltui.algorithms.user import code_of

_DECIDING = ("algorithms", "exact", "runs", "worlds")


def versions(algorithm: Algorithm) -> dict[str, str]:
    code = code_of(algorithm)
    return installed_versions() | ({"your file": _digest(code.text.encode())} if code else {})


@cache
def installed_versions() -> dict[str, str]:
    from importlib.metadata import version

    # The version number does not move with every change to the source.
    package = Path(__file__).parents[2]
    sources = [path.read_bytes() for folder in _DECIDING for path in sorted((package / folder).rglob("*.py"))]
    ours = f"{__version__}+{_digest(b''.join(sources))}"
    return {"rltui": ours, "numpy": version("numpy"), "numba": version("numba")}


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:12]
