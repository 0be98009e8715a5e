"""The settings of the app itself."""

import math
import os

from rltui.settings.setting import Setting

SPEED = Setting("speed", 50.0, "Steps a second, or max. Usually 50.", low=1)
BANDWIDTH = Setting(
    "bandwidth", 16.0, "Most kB a second to send to the terminal, or max. 16 over SSH.", low=1
)


def budget_for(given: object) -> float:
    """Bytes a second. With nothing given, limited only over SSH."""
    usual = BANDWIDTH.default if os.environ.get("SSH_CONNECTION") else "max"
    return 1000 * number_or_max(BANDWIDTH, given or usual)


def number_or_max(setting: Setting, given: object) -> float:
    return math.inf if str(given).strip().lower() == "max" else float(setting.parse(given))
