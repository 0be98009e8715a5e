import signal

import pytest

from tests.shell import CORRIDOR, Shell


@pytest.fixture(autouse=True)
def own_home(tmp_path_factory, monkeypatch):
    """No test reads or writes the preferences and recovered runs of whoever runs it."""
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home / "config"))
    monkeypatch.setenv("XDG_STATE_HOME", str(home / "state"))
    monkeypatch.setenv("WIN_PD_OVERRIDE_LOCAL_APPDATA", str(home))  # Both folders, on Windows.
    monkeypatch.setenv("TERM", "xterm-256color")
    for name in ("NO_COLOR", "SSH_CONNECTION", "COLORTERM"):
        monkeypatch.delenv(name, raising=False)
    return home


@pytest.fixture(autouse=True)
def patient_exploring(monkeypatch):
    """Whether an environment is explored must not depend on how busy the machine is."""
    monkeypatch.setattr("rltui.worlds.gym.exploring._PATIENCE", 30)


@pytest.fixture(autouse=True, scope="session")
def ctrl_c_is_heeded():
    """A shell ignores it in a background job, and the tests that send it would then never end."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def shell(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "corridor.toml").write_text(CORRIDOR)
    return Shell()
