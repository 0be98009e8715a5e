"""The one rule for what an output may replace: an earlier output of the same kind, or with `force` any file.

An input of the same job is never replaced.
"""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from rltui.errors import RltuiError
from rltui.files import expanded

FIGURE_MARK = "rltui figure"  # In a figure's metadata.
_FLOAT = rb"-?\d+(?:\.\d+|[.\d]*e[-+]\d+)"


class OutputKind(NamedTuple):
    name: str  # With its article.
    pattern: bytes | None  # How such a file begins. None if ours cannot be told from a user's own work.

    def matches(self, path: Path) -> bool:
        if self is ARRAYS:
            import zipfile

            if not zipfile.is_zipfile(path):
                return False
            with zipfile.ZipFile(path) as archive:
                return {"R.npy", "available.npy"} <= set(archive.namelist())
        with path.open("rb") as stream:
            if self is FIGURE and stream.peek(4).startswith(b"%PDF"):  # Its metadata is near the end.
                stream.seek(max(path.stat().st_size - 2**18, 0))
                return b"/Creator (%s)" % FIGURE_MARK.encode() in stream.read()
            return self.pattern is not None and re.match(self.pattern, stream.read(2**16)) is not None


SAVED_RUN = OutputKind("a saved run", rb"rltui saved run, format ")
FIGURE = OutputKind("a figure", rb"(?s).{0,2000}" + FIGURE_MARK.encode())
CURVES = OutputKind("a table of curves", rb"episode,return,length,td_error\n")
STEPS = OutputKind(
    "a table of steps", rb"state,action,reward,next_state,terminated,truncated(,next_action)?\n"
)
COMPARISON = OutputKind("a comparison", rb"variant,measure,(episodes|steps),value,low,high,")
PANELS = OutputKind("a table of a lesson's panels", rb"panel,series,x,y,margin\n")
RESULT = OutputKind("a JSON result", rb'\{"(world|lesson)": .*"versions": \{"rltui": ')
# Ours give every number a decimal point, which people who type a table do not.
MDP_TABLE = OutputKind(
    "an exported table", rb"state,action,next_state,probability,reward.*\n(.*(,%s){2}\n)+.*\Z" % _FLOAT
)
ARRAYS = OutputKind("an archive of arrays", None)
LAYOUT = OutputKind("a layout", None)
POLICY = OutputKind("a policy", None)

Output = tuple[str | Path | None, OutputKind]


def check_outputs(*outputs: Output, inputs: Iterable[object] = (), force: bool = False) -> None:
    """Refuse, before any work, a file that could not or must not be written. Of `inputs`, paths count."""
    read = [_real(path) for path in inputs if isinstance(path, str | Path)]
    taken = {_identity(path): "an input" for path in filter(os.path.isfile, read)}
    for path, kind in outputs:
        if not path:
            continue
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
            if not force and real.exists() and real.stat().st_size and not kind.matches(real):
                other = "" if kind is LAYOUT else f" and is not {kind.name} from rltui"
                raise RltuiError(
                    f"{path} already exists{other}; choose another name, or add --force to replace it"
                )
        except OSError as error:
            raise RltuiError(f"cannot write {path}: {error.strerror}") from error
        taken[identity] = "another output"


def _real(path: str | Path) -> Path:
    return Path(os.path.realpath(expanded(path)))


def _identity(path: Path) -> object:
    """Two names can be one file, as where letter case is ignored."""
    return (path.stat().st_dev, path.stat().st_ino) if path.exists() else path
