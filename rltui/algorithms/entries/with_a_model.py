"""The methods that learn a model and plan on it."""

from rltui.algorithms.algorithm import Algorithm
from rltui.algorithms.exploration import EXPLORATION_SETTINGS
from rltui.algorithms.models.counting import ModelBased
from rltui.algorithms.models.dyna import DynaQ, DynaQPlus
from rltui.algorithms.models.sweeping import PrioritizedSweeping
from rltui.algorithms.tabular import CONTROL_SETTINGS

WITH_A_MODEL = (
    Algorithm(
        "dyna-q",
        "Dyna-Q",
        "With a model",
        "Q-learning on the real step, then on n steps from the model",
        "Gets more from each step by replaying remembered ones.",
        "Sutton & Barto, section 8.2",
        ("planning_steps", *CONTROL_SETTINGS, "offline"),
        DynaQ.build,
    ),
    Algorithm(
        "dyna-q-plus",
        "Dyna-Q+",
        "With a model",
        "Dyna-Q, planning with the reward r + κ√τ",
        "Goes back to what it has not tried for long, and so notices a changed world.",
        "Sutton & Barto, section 8.3",
        ("planning_steps", "kappa", *CONTROL_SETTINGS),
        DynaQPlus.build,
    ),
    Algorithm(
        "prioritized-sweeping",
        "Prioritized sweeping",
        "With a model",
        "update the largest |δ| first, then queue what leads to it",
        "Plans backwards from where something has changed, instead of at random.",
        "Sutton & Barto, section 8.4",
        ("planning_steps", "min_priority", *CONTROL_SETTINGS, "offline"),
        PrioritizedSweeping.build,
    ),
    Algorithm(
        "model-based",
        "Model-based",
        "With a model",
        "Q(s,a) ← mean r + γ·Σ p(s′|s,a)·max Q(s′,·), p from counts",
        "Estimates the world's probabilities from counts, and solves that world as it goes.",
        "Sutton & Barto, section 8.5",
        ("planning_steps", *EXPLORATION_SETTINGS, "initial_value", "seed", "offline"),
        ModelBased.build,
    ),
)
