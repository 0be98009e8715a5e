"""The traceback of a script's error."""

import ast
import traceback
from pathlib import Path


def traceback_text(error: BaseException) -> str:
    """As Python would print it, without the recorder's frames."""
    report = traceback.TracebackException.from_exception(error)
    hidden = (str(Path(__file__).parent), ast.__file__, "<frozen importlib")
    report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(hidden)]
    return "".join(report.format()).rstrip()
