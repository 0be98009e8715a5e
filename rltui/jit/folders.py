"""The folders that hold compiled code."""

import os
import tempfile
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from rltui.jit.sources import PACKAGE, digest

INSTALLED = Path(PACKAGE, "__pycache__", "compiled")


def writable_folder() -> Path | None:
    """Where new code goes. None if there is nowhere."""
    for folder in _own_folders():
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            return folder
    return None


def readable_folders() -> list[Path]:
    """The installation's is among them if it is someone else's, who may have run `rltui compile`."""
    folders = _own_folders()
    if INSTALLED not in folders and not os.access(INSTALLED, os.W_OK):
        folders.append(INSTALLED)
    return folders


def _own_folders() -> list[Path]:
    name = f"compiled-{digest(PACKAGE)}"  # Or two installations would delete each other's code.
    chosen = os.environ.get("NUMBA_CACHE_DIR")
    first = Path(chosen, name) if chosen else INSTALLED
    return [first, user_cache_path("rltui") / name]
