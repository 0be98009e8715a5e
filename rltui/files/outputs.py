"""The one rule for what an output may replace.

That is an earlier output of the same kind, exactly as rltui wrote it, or with `force` any file. An input of
the same job is never replaced.
"""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from rltui.errors import RltuiError
from rltui.files import digests
from rltui.files.jobs import OutputIsInput, current_job, real_path, same_file

FIGURE_MARK = "rltui figure"  # In a figure's metadata.


class OutputKind(NamedTuple):
    """A kind of file that rltui writes."""

    name: str  # With its article.
    replaceable: bool = True  # False if even an untouched one may be the user's own work.


SAVED_RUN = OutputKind("a saved run")
FIGURE = OutputKind("a figure")
HANDOUT = OutputKind("a handout")
CURVES = OutputKind("a table of curves")
STEPS = OutputKind("a table of steps")
COMPARISON = OutputKind("a comparison")
PANELS = OutputKind("a table of a lesson's panels")
MARKS = OutputKind("a table of marks")
RESULT = OutputKind("a JSON result")
MDP_TABLE = OutputKind("an exported table")
ARRAYS = OutputKind("an archive of arrays")
LAYOUT = OutputKind("a layout", replaceable=False)
POLICY = OutputKind("a policy", replaceable=False)

Output = tuple[str | Path | None, OutputKind]


def check_outputs(*outputs: Output, inputs: Iterable[object] = (), force: bool = False) -> None:
    """Refuse, before any work, a file that could not or must not be written.

    The files that the current job reads, before or after this call, are inputs. So are the paths in `inputs`.
    """
    job = current_job()
    named = [real_path(path) for path in inputs if isinstance(path, str | Path)]
    read = list(filter(os.path.isfile, [*job.inputs, *named]))
    checked: list[Path] = []
    for path, kind in outputs:
        if not path:
            continue
        real = real_path(path)
        if any(same_file(real, other) for other in read):
            raise OutputIsInput(path)
        if any(same_file(real, other) for other in checked):
            raise RltuiError(f"cannot write {path}: it is also another output; choose another name")
        try:
            _check_writable(path, real)
            if not force:
                _check_replaceable(path, real, kind)
        except OSError as error:
            raise RltuiError(f"cannot write {path}: {error.strerror}") from error
        checked.append(real)
        job.outputs[real] = str(path)
        digests.expect(real, kind.name)


def needs_force(cause: str) -> RltuiError:
    """The refusal to replace a file."""
    return RltuiError(f"{cause}; choose another name, or add --force to replace it")


def _check_writable(path: str | Path, real: Path) -> None:
    if not real.parent.is_dir():
        raise RltuiError(f"cannot write {path}: there is no folder {real.parent}")
    if not os.access(real.parent, os.W_OK | os.X_OK):
        raise RltuiError(f"cannot write {path}: its folder is not writable")
    if real.exists() and not (real.is_file() and os.access(real, os.W_OK)):
        raise RltuiError(f"cannot write {path}: not a writable file")


def _check_replaceable(path: str | Path, real: Path, kind: OutputKind) -> None:
    if not real.exists() or real.stat().st_size == 0:
        return
    if not kind.replaceable:
        raise needs_force(f"{path} already exists")
    if not digests.is_untouched(real, kind.name):
        raise needs_force(f"{path} already exists, and is not {kind.name} just as rltui wrote it there")
