"""Work kept on disk in case the connection drops or the process is killed."""

import fcntl
import secrets
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, TYPE_CHECKING

from platformdirs import user_state_path

from rltui.algorithms.algorithm import Algorithm
from rltui.errors import RltuiError
from rltui.runs.run import Run
from rltui.tui.document import Document
from rltui.worlds.opening import Opened, parse_world

if TYPE_CHECKING:
    from rltui.runs.saved.reading import Saved


@dataclass(frozen=True)
class Recovered:
    document: Document
    run: Run | None  # None if only the layout could be had; `remarks` says why.
    remarks: tuple[str, ...]

    @property
    def greeting(self) -> str:
        return "; ".join(self.remarks) or "Your work is back."


class Recovery:
    """Each instance has a file of its own, and a lock on it for as long as it lives."""

    def __init__(self) -> None:
        self._folder = user_state_path("rltui") / "recovery"
        self._path = self._folder / f"{secrets.token_hex(8)}.run"
        self._lock: IO[bytes] | None = None

    def save(self, document: Document, run: Run) -> bool:
        """False if there was nothing worth keeping."""
        from rltui.runs.saved.writing import save_run

        if not (run.engine.steps or run.timeline.events or document.unsaved):
            self.discard()
            return False
        try:
            self._folder.mkdir(0o700, parents=True, exist_ok=True)
            self._lock = self._lock or _locked(self._path)
        except OSError as error:
            raise RltuiError(f"cannot write {self._folder}: {error.strerror}") from None
        opened, edited = document.opened, document.edited
        notes = {
            "source": document.source,
            "path": opened.path and str(opened.path.absolute()),
            "file": {"text": opened.text, "is_toml": opened.is_toml, "foreign": opened.foreign},
            "unsaved": document.unsaved,
            "edited": edited.to_toml() if document.unsaved and edited != run.engine.world else None,
        }
        save_run(run, self._path, notes)
        return True

    def discard(self) -> None:
        if self._lock:
            _remove(self._path)
            self._lock.close()
            self._lock = None

    def orphans(self) -> list[Path]:
        """The files of instances that are gone, the newest first."""
        found = []
        with suppress(OSError):
            for path in self._folder.glob("*.run"):
                with suppress(OSError), _locked(path):
                    found.append((path.stat().st_mtime, path))
        return [path for _, path in sorted(found, reverse=True)]

    def take(self, path: Path, algorithm: Algorithm | None) -> Recovered:
        """The file becomes this instance's own. A user's algorithm runs only if it is the one given."""
        from rltui.runs.saved.reading import Saved

        saved = Saved(path)
        document = _document(saved)
        try:
            run, remarks = saved.restore(algorithm if saved.yours else None)
            lock = _locked(path)
        except RltuiError as error:
            return Recovered(document, None, (f"only the layout is back: {error}",))
        except OSError:
            raise RltuiError("another rltui has just taken that run") from None
        self.discard()
        self._path, self._lock = path, lock
        return Recovered(document, run, remarks)

    def drop(self, orphans: list[Path]) -> None:
        for path in orphans:
            with suppress(OSError), _locked(path):
                _remove(path)


def _document(saved: "Saved") -> Document:
    notes = saved.notes
    world = parse_world(notes["edited"]) if notes["edited"] else saved.world
    opened = replace(Opened(world, Path(notes["path"]) if notes["path"] else None), **notes["file"])
    return Document(notes["source"], opened, unsaved=notes["unsaved"])


def _locked(path: Path) -> IO[bytes]:
    """The system frees the lock when the process ends, however it ends."""
    stream = path.with_suffix(".lock").open("ab")
    try:
        fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        stream.close()
        raise
    return stream


def _remove(path: Path) -> None:
    for file in (path, path.with_suffix(".lock")):
        with suppress(OSError):
            file.unlink()
