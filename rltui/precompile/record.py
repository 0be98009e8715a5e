"""Which tasks are done. That is noted beside the compiled code, so that the two are deleted together."""

from contextlib import suppress
from functools import cache
from pathlib import Path

from rltui.jit.cache import platform
from rltui.jit.folders import readable_folders
from rltui.jit.sources import PACKAGE, digest, source_digest


def done_tasks() -> set[str]:
    names: set[str] = set()
    for folder in readable_folders():
        with suppress(OSError, ValueError):
            names.update((folder / _file_name()).read_text("utf-8").splitlines())
    return names


def note_done(task: str, folder: Path) -> None:
    with suppress(OSError), (folder / _file_name()).open("a", encoding="utf-8") as file:
        file.write(f"{task}\n")


@cache
def _file_name() -> str:
    """It changes with any of the source, and with the processor."""
    sources = sorted(map(str, Path(PACKAGE).rglob("*.py")))
    return f"done_{digest(platform(), source_digest(sources))}.txt"
