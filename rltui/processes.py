"""Starting one of rltui's modules in a process of its own."""

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from typing import Any


def start_module(
    module: str, arguments: Sequence[str], variables: Mapping[str, str], **options: Any
) -> subprocess.Popen[Any]:
    """Its input and output are pipes. `variables` are added to its environment; `options` are `Popen`'s."""
    # -P and PYTHONPATH make it import what this process does, and nothing else from the user's folder.
    return subprocess.Popen(
        [sys.executable, "-P", "-m", module, *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), **variables},
        **options,
    )
