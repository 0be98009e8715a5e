"""The planners."""

from rltui.algorithms.algorithm import Algorithm
from rltui.algorithms.planning.planners import PolicyEvaluation, PolicyIteration, ValueIteration

_SWEEPS = ("two_array", "theta", "initial_value")
PLANNING = (
    Algorithm(
        "policy-evaluation",
        "Policy evaluation",
        "Planning",
        "V(s) ← Σ π(a|s)·Σ p(s′,r|s,a)·[r + γ·V(s′)]",
        "Computes what a given policy is worth, from the true dynamics.",
        "Sutton & Barto, section 4.1",
        ("policy", *_SWEEPS),
        PolicyEvaluation.build,
        aim="policy",
        plans=True,
    ),
    Algorithm(
        "policy-iteration",
        "Policy iteration",
        "Planning",
        "evaluate π, then π(s) ← argmax Σ p(s′,r|s,a)·[r + γ·V(s′)]",
        "Reaches the best policy in a few rounds of evaluating and improving.",
        "Sutton & Barto, section 4.3",
        ("policy", "eval_sweeps", *_SWEEPS),
        PolicyIteration.build,
        plans=True,
    ),
    Algorithm(
        "value-iteration",
        "Value iteration",
        "Planning",
        "V(s) ← max Σ p(s′,r|s,a)·[r + γ·V(s′)]",
        "Computes the best values from the true dynamics, without acting.",
        "Sutton & Barto, section 4.4",
        _SWEEPS,
        ValueIteration.build,
        plans=True,
    ),
)
