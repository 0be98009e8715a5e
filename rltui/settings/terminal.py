"""The settings of the app itself."""

import math
import os

from rltui.settings.setting import Setting

SPEED = Setting("speed", 50.0, "Steps per second, or max. Default: 50.", low=1)
BANDWIDTH = Setting("bandwidth", 16.0, "Output limit in kB/s, or max. Default: 16 over SSH.", low=1)


def budget_for(given: object) -> float:
    """Bytes a second. With nothing given, limited only over SSH."""
    usual = BANDWIDTH.default if os.environ.get("SSH_CONNECTION") else "max"
    return 1000 * number_or_max(BANDWIDTH, given or usual)


def number_or_max(setting: Setting, given: object) -> float:
    return math.inf if str(given).strip().lower() == "max" else float(setting.parse(given))
