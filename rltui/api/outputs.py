"""Checking the files that a job will write, before it does any long work."""

import os
from collections.abc import Iterable
from pathlib import Path

from rltui.errors import RltuiError
from rltui.files import expanded


def check_outputs(*outputs: str | Path | None, inputs: Iterable[object] = ()) -> None:
    """Refuse a file that could not be written, or that the job also reads or writes. Only paths count."""
    read = [_real(path) for path in inputs if isinstance(path, str | Path)]
    taken = {_identity(path): "an input" for path in filter(os.path.isfile, read)}
    for path in filter(None, outputs):
        real = _real(path)
        try:
            if (identity := _identity(real)) in taken:
                raise RltuiError(f"cannot write {path}: it is also {taken[identity]}; choose another name")
            if not real.parent.is_dir():
                raise RltuiError(f"cannot write {path}: there is no folder {real.parent}")
            if not os.access(real.parent, os.W_OK | os.X_OK):
                raise RltuiError(f"cannot write {path}: its folder is not writable")
            if real.exists() and not (real.is_file() and os.access(real, os.W_OK)):
                raise RltuiError(f"cannot write {path}: not a writable file")
        except OSError as error:
            raise RltuiError(f"cannot write {path}: {error.strerror}") from error
        taken[identity] = "another output"


def _real(path: str | Path) -> Path:
    return Path(os.path.realpath(expanded(path)))


def _identity(path: Path) -> object:
    """Two names can be one file, as where letter case is ignored."""
    return (path.stat().st_dev, path.stat().st_ino) if path.exists() else path
