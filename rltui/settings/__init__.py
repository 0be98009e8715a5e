"""Every setting, declared once."""

from rltui.settings.deep import DEEP
from rltui.settings.tabular import TABULAR

SETTINGS = TABULAR | DEEP
