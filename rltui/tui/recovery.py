"""Work kept on disk in case the connection drops or the process is killed."""

import secrets
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TYPE_CHECKING

from platformdirs import user_state_path

from rltui.algorithms.base import AlgorithmSpec
from rltui.errors import RltuiError
from rltui.run.recorded import Recorded
from rltui.run.run import Run
from rltui.system import lock_file
from rltui.tui.document import Document
from rltui.worlds.io.formats import Opened
from rltui.worlds.opening import parse_world

if TYPE_CHECKING:
    from rltui.run.storage.reading import SavedRun


LAST_QUIT = "last-quit.run"


@dataclass(frozen=True)
class Recovered:
    document: Document
    run: Run | None  # None if only the layout could be had; `remarks` says why.
    remarks: tuple[str, ...]

    @property
    def greeting(self) -> str:
        return "; ".join(self.remarks) or "The session was recovered."


class Recovery:
    """Autosaved runs. Each instance has a file of its own, and a lock on it while it lives."""

    def __init__(self) -> None:
        self._folder = user_state_path("rltui") / "recovery"
        self._path = self._folder / f"{secrets.token_hex(8)}.run"
        self._lock: IO[bytes] | None = None

    def save(self, document: Document, run: Run) -> bool:
        """False if there was nothing worth keeping."""
        from rltui.run.storage.writing import write_run

        if isinstance(run.engine.source, Recorded) or not (run.has_begun or document.unsaved):
            self.discard()
            return False
        try:
            self._folder.mkdir(0o700, parents=True, exist_ok=True)
            self._lock = self._lock or _locked(self._path)
        except OSError as error:
            raise RltuiError(f"cannot save in {self._folder}: {error.strerror}") from None
        opened, edited = document.opened, document.edited
        notes = {
            "source": document.source,
            "options": dict(opened.options),
            "opened": opened.world.to_toml(),
            "path": opened.path and str(opened.path.absolute()),
            "file": {"text": opened.text, "is_toml": opened.is_toml, "foreign": opened.foreign},
            "unsaved": document.unsaved,
            "edited": edited.to_toml() if document.unsaved and edited != run.engine.world else None,
        }
        write_run(run, self._path, notes)
        return True

    def keep_as_last(self, document: Document, run: Run) -> None:
        """On quitting. It replaces the last run that was quit, and is not offered at the next launch."""
        if run.has_begun and self.save(document, run):
            with suppress(OSError):
                self._path.replace(self._folder / LAST_QUIT)
        self.discard()

    def discard(self) -> None:
        if self._lock:
            _remove(self._path, self._lock)
            self._lock = None

    def orphans(self) -> list[Path]:
        """The files of instances that are gone, the newest first."""
        found = []
        with suppress(OSError):
            for path in self._folder.glob("*.run"):
                with suppress(OSError), _locked(path):
                    found.append((path.stat().st_mtime, path))
        return [path for _, path in sorted(found, reverse=True)]

    def take(self, path: Path, algorithm: AlgorithmSpec | None) -> Recovered:
        """The file becomes this instance's own. A user's algorithm runs only if it is the one given."""
        from rltui.run.storage.reading import SavedRun

        saved = SavedRun(path)
        document = _document(saved)
        try:
            run, remarks = saved.restore(algorithm if saved.yours else None)
            lock = _locked(path)
        except RltuiError as error:
            return Recovered(document, None, (f"only the world was recovered: {error}",))
        except OSError:
            raise RltuiError("another rltui has just recovered that run") from None
        self.discard()
        if path.name == LAST_QUIT:  # It stays, until another run is quit.
            lock.close()
        else:
            self._path, self._lock = path, lock
        return Recovered(document, run, remarks)

    def drop(self, orphans: list[Path]) -> None:
        for path in orphans:
            with suppress(OSError):
                _remove(path, _locked(path))


def _document(saved: "SavedRun") -> Document:
    notes = saved.notes
    world = parse_world(notes["edited"]) if notes["edited"] else saved.world
    as_opened = parse_world(notes["opened"]) if "opened" in notes else world
    path, options = Path(notes["path"]) if notes["path"] else None, notes.get("options", {})
    opened = Opened(as_opened, path, source=notes["source"], options=options, **notes["file"])
    return Document(opened, world, notes["unsaved"])


def _locked(path: Path) -> IO[bytes]:
    """The system frees the lock when the process ends, however it ends."""
    stream = path.with_suffix(".lock").open("ab")
    try:
        lock_file(stream)
    except OSError:
        stream.close()
        raise
    return stream


def _remove(path: Path, lock: IO[bytes]) -> None:
    with lock, suppress(OSError):
        path.unlink()
    with suppress(OSError):  # Only now, as Windows cannot delete a file that is open.
        path.with_suffix(".lock").unlink()
