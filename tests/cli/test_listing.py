from rltui.settings.algorithms import SETTINGS
from rltui.settings.rules import RULES


def test_the_help_fits_two_screens_and_list_has_the_rest(shell):
    assert len(shell.text("--help").splitlines()) <= 46
    listed = shell.text("list settings") + shell.text("list rules")
    assert all(f"--{setting.label} " in listed for setting in (SETTINGS | RULES).values())
    assert "Default: 0.1" in shell.text("list alpha") and "--step-reward" in shell.text("list cliff")
