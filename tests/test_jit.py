"""Compiled classes, and the cache on disk."""

import os
import subprocess
import sys

import pytest

from rltui.jit import compiled, kernel

SCRIPT = "import rltui; print(rltui.trace('cliff', actions='up').trace[0].td_error)"


@compiled
class Adder:
    base: int

    def apply(self, amount):
        return self._twice(self.base) + amount

    def _twice(self, number):
        return 2 * number


@compiled
class Scaler:
    inner: Adder

    def apply(self, amount, factor=10):
        return factor * self.inner.apply(amount)


@kernel
def run(scaler):
    return scaler.apply(1) + scaler.apply(1, factor=100)


def test_private_helpers_reused_names_and_keywords_work():
    assert run(Scaler(inner=Adder(base=3))) == 110 * (2 * 3 + 1)


def test_a_method_that_would_be_hidden_is_named():
    with pytest.raises(TypeError, match=r"Counter\.count"):

        @compiled
        class Counter:
            total: int

            def count(self):
                return 0


def launch(**environment):
    script = "from rltui.solvers.graph import mixes_fast; import numpy as np; "
    script += "print(mixes_fast(1, np.arange(9, dtype='u4'), np.zeros(8, 'u4')))"
    done = subprocess.run(
        [sys.executable, "-c", script], env=os.environ | environment, capture_output=True, text=True
    )
    assert (done.stdout, done.stderr) == ("False\n", "")


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_damaged_cache_is_replaced(tmp_path, suffix):
    launch(NUMBA_CACHE_DIR=str(tmp_path))
    (path,) = tmp_path.rglob(f"*.{suffix}")
    whole = path.stat().st_size
    for size in (0, whole // 2):
        path.write_bytes(path.read_bytes()[:size])
        launch(NUMBA_CACHE_DIR=str(tmp_path))
        assert path.stat().st_size > whole // 2


def test_each_processor_has_its_own_entry_and_unused_ones_go(tmp_path):
    launch(NUMBA_CACHE_DIR=str(tmp_path), NUMBA_CPU_NAME="generic")
    (first,) = tmp_path.rglob("*.nbi")
    old = first.with_name("graph.gone_0123456789abcdef-1.py311.nbi")
    old.touch()
    os.utime(old, (0, 0))
    launch(NUMBA_CACHE_DIR=str(tmp_path), NUMBA_CPU_NAME="generic", NUMBA_CPU_FEATURES="-sse4.2")
    assert first.exists() and not old.exists() and len(list(tmp_path.rglob("*.nbi"))) == 2


def test_it_runs_with_compiling_switched_off():
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT],
        env=os.environ | {"NUMBA_DISABLE_JIT": "1"},
        capture_output=True,
        text=True,
    )
    assert done.stdout == "-1.0\n", done.stderr
