"""The methods that learn what a given policy is worth."""

from rltui.algorithms.algorithm import Algorithm
from rltui.algorithms.monte_carlo import MonteCarlo
from rltui.algorithms.n_step import NStep
from rltui.algorithms.one_step import Sarsa
from rltui.algorithms.tabular import PREDICTION_SETTINGS
from rltui.algorithms.traces import SarsaLambda

PREDICTION = (
    Algorithm(
        "mc-prediction",
        "Monte Carlo prediction",
        "Prediction",
        "V(s) ← V(s) + α[G - V(s)]",
        "Averages the returns that follow each state: unbiased, but noisy.",
        "Sutton & Barto, section 5.1",
        ("visits", *PREDICTION_SETTINGS),
        MonteCarlo.build,
        {"step_size": "1/n"},
        aim="policy",
    ),
    Algorithm(
        "td0",
        "TD(0)",
        "Prediction",
        "V(s) ← V(s) + α[r + γ·V(s′) - V(s)]",
        "Learns a policy's values at every step, each guess from the next.",
        "Sutton & Barto, section 6.1",
        PREDICTION_SETTINGS,
        Sarsa.build,
        aim="policy",
    ),
    Algorithm(
        "n-step-td",
        "n-step TD",
        "Prediction",
        "V(s) ← V(s) + α[r + … + γ^n·V(s after n) - V(s)]",
        "Waits for n rewards, which puts it between TD(0) and Monte Carlo.",
        "Sutton & Barto, section 7.1",
        ("n", *PREDICTION_SETTINGS),
        NStep.build,
        aim="policy",
    ),
    Algorithm(
        "td-lambda",
        "TD(λ)",
        "Prediction",
        "V ← V + α·δ·e, where e fades by γλ",
        "Passes each error back to all the recent states at once.",
        "Sutton & Barto, section 12.2",
        ("lambda", "traces", *PREDICTION_SETTINGS, "show"),
        SarsaLambda.build,
        aim="policy",
    ),
)
