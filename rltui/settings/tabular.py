"""The settings of the tabular methods."""

from rltui.settings.setting import Setting, by_name

TABULAR = by_name(
    Setting(
        "alpha", 0.1, "Step size: how far a value moves toward its target.", 0, 1, above_low=True, symbol="α"
    ),
    Setting("epsilon", 0.1, "Probability of a random action instead of a greedy one.", 0, 1, symbol="ε"),
    Setting(
        "initial_value", 0.0, "What every value starts at. A high one drives exploration.", restarts=True
    ),
    Setting("seed", 0, "The same seed gives the same run.", 0, 2**32 - 1, restarts=True),
)
