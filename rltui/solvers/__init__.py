"""The numerical methods behind `rltui.exact`."""
