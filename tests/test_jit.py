"""Compiled classes, and the cache on disk."""

import os
import subprocess
import sys

import numpy as np
import pytest

from rltui.jit import compiled, folders, kernel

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


@kernel
def draw(rng, numbers):
    for place in range(len(numbers)):
        numbers[place] = rng.random() if place % 7 else rng.standard_normal()


@pytest.mark.parametrize("bits", [np.random.PCG64, np.random.MT19937])
def test_compiled_code_draws_the_numbers_that_numpy_does(bits):
    ours, numpys = np.random.Generator(bits(5)), np.random.Generator(bits(5))
    numbers = np.zeros(5000)
    draw(ours, numbers)
    expected = [numpys.random() if place % 7 else numpys.standard_normal() for place in range(5000)]
    assert numbers.tolist() == pytest.approx(expected, rel=1e-14, abs=0)
    assert ours.integers(2**60) == numpys.integers(2**60)


def launch(before="", **environment):
    script = before + "from rltui.solvers.graph import mixes_fast; import numpy as np; "
    script += "print(mixes_fast(1, np.arange(9, dtype='u4'), np.zeros(8, 'u4')))"
    done = subprocess.run(
        [sys.executable, "-c", script], env=os.environ | environment, capture_output=True, text=True
    )
    assert (done.stdout, done.stderr) == ("False\n", "")


def test_a_damaged_cache_is_replaced(tmp_path):
    launch(NUMBA_CACHE_DIR=str(tmp_path))
    (path,) = tmp_path.rglob("*.nbc")
    whole = path.stat().st_size
    for size in (0, whole // 2):
        path.write_bytes(path.read_bytes()[:size])
        launch(NUMBA_CACHE_DIR=str(tmp_path))
        assert path.stat().st_size > whole // 2


def test_each_processor_has_its_own_entry_and_unused_ones_go(tmp_path):
    launch(NUMBA_CACHE_DIR=str(tmp_path), NUMBA_CPU_NAME="generic")
    (first,) = tmp_path.rglob("*.nbc")
    old = first.with_name("gone.nbc")
    old.touch()
    os.utime(old, (0, 0))
    launch(NUMBA_CACHE_DIR=str(tmp_path), NUMBA_CPU_NAME="generic", NUMBA_CPU_FEATURES="-sse4.2")
    assert first.exists() and not old.exists() and len(list(tmp_path.rglob("*.nbc"))) == 2


def test_code_is_loaded_from_an_installation_that_cannot_be_written(tmp_path):
    installed = f"from rltui.jit import folders; folders.INSTALLED = folders.Path({str(tmp_path)!r}); "
    home = {"NUMBA_CACHE_DIR": "", "XDG_CACHE_HOME": str(tmp_path / "user")}
    launch(installed, **home)
    # Permissions do not stop root, so writing is refused here instead.
    launch(installed + "from rltui.jit import cache; cache.writable_folder = cache._compile = None; ", **home)
    assert [path.suffix for path in tmp_path.iterdir()] == [".nbc"]


def test_a_chosen_folder_replaces_ones_own_installation_but_not_anothers(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    for writable in (True, False):
        monkeypatch.setattr(os, "access", lambda *_, answer=writable: answer)
        assert (folders.INSTALLED in folders.readable_folders()) is not writable
    assert folders.writable_folder().parent == tmp_path


def test_it_runs_with_compiling_switched_off():
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT],
        env=os.environ | {"NUMBA_DISABLE_JIT": "1"},
        capture_output=True,
        text=True,
    )
    assert done.stdout == "-1.0\n", done.stderr
