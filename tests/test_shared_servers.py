"""Read-only installs, full disks and simultaneous first launches."""

import os
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import rltui

# One step on SG with alpha 1 sets a value to the goal's 10, or to the -1 of a bump.
STEP = """
from rltui.api.sources import open_run
from rltui.worlds.opening import parse_world
run = open_run(parse_world("SG", ".txt"), alpha=1)[0]
run.drive(["right"])
print(run.engine.estimate().values[0])
"""


def start(*arguments, cwd=None, limit=None, **environment):
    return subprocess.Popen(
        [sys.executable, *arguments],
        cwd=cwd,
        # At the limit, Python would leave a cut-off .pyc file for every later test to fail on.
        env=os.environ | environment | ({"PYTHONDONTWRITEBYTECODE": "1"} if limit else {}),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=limit and (lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))),
    )


def test_it_runs_with_nowhere_to_keep_compiled_code(tmp_path):
    package = shutil.copytree(
        Path(rltui.__file__).parent, tmp_path / "rltui", ignore=shutil.ignore_patterns("__pycache__")
    )
    # A file in the place of each folder stops even root from writing there.
    for folder in (package, *(path for path in package.rglob("*") if path.is_dir())):
        (folder / "__pycache__").touch()
    nowhere = str(package / "__pycache__")
    launch = start("-c", STEP, cwd=tmp_path, HOME=nowhere, XDG_CACHE_HOME=nowhere, NUMBA_CACHE_DIR="")
    assert launch.communicate() == ("10.0\n", "")


def test_two_first_launches_at_once_one_of_them_on_a_full_disk(tmp_path):
    launches = [start("-c", STEP, limit=limit, NUMBA_CACHE_DIR=str(tmp_path)) for limit in (None, 1000)]
    assert [launch.communicate() for launch in launches] == [("10.0\n", "")] * 2
    assert start("-c", STEP, NUMBA_CACHE_DIR=str(tmp_path)).communicate() == ("10.0\n", "")


def test_a_full_disk_leaves_the_old_file_whole(tmp_path):
    (path := tmp_path / "mine.toml").write_text("map = 'SG'\n")
    saving = start("-m", "rltui", "generate", "maze", "--size", "101", "-o", path, "--force", limit=1000)
    out, error = saving.communicate()
    assert (saving.returncode, out) == (2, "") and f"cannot write {path}" in error
    assert path.read_text() == "map = 'SG'\n" and list(tmp_path.iterdir()) == [path]
