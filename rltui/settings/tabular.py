"""The settings of the tabular methods."""

from rltui.settings.setting import Setting, by_name

_DECAYS = ("linear", "exponential")

_STEP_SIZES = by_name(
    Setting(
        "step_size",
        "constant",
        "How the step size changes: 1/t counts all steps, and 1/n each value's own updates.",
        choices=("constant", "1/t", "1/n", *_DECAYS, "adagrad", "adam"),
    ),
    Setting(
        "alpha",
        0.1,
        "Step size: how far a value moves toward its target.",
        0,
        1,
        above_low=True,
        symbol="α",
        when=("step_size", ("constant", *_DECAYS, "adagrad", "adam")),
    ),
    Setting("alpha_to", 0.01, "The step size that the decay ends at.", 0, 1, when=("step_size", _DECAYS)),
    Setting(
        "alpha_steps", 10_000, "Steps that the step size takes to decay.", 1, when=("step_size", _DECAYS)
    ),
)

_EXPLORATION = by_name(
    Setting(
        "explore",
        "epsilon-greedy",
        "How actions other than the best one get tried.",
        choices=("epsilon-greedy", "boltzmann", "ucb", "thompson"),
    ),
    Setting(
        "epsilon",
        0.1,
        "Probability of a random action instead of a greedy one.",
        0,
        1,
        symbol="ε",
        when=("explore", ("epsilon-greedy",)),
    ),
    Setting(
        "temperature",
        1.0,
        "An action worth this much less is taken e times less often.",
        0,
        above_low=True,
        symbol="τ",
        when=("explore", ("boltzmann",)),
    ),
    Setting(
        "uncertainty",
        1.0,
        "How wrong a value may be after one try: UCB's c, or the spread of Thompson's draws.",
        0,
        symbol="c",
        when=("explore", ("ucb", "thompson")),
    ),
    Setting(
        "schedule",
        "constant",
        "How epsilon or the temperature changes with the steps.",
        choices=("constant", *_DECAYS),
        when=("explore", ("epsilon-greedy", "boltzmann")),
    ),
    Setting(
        "decay_to",
        0.01,
        "Where epsilon or the temperature ends. Epsilon never rises.",
        0,
        when=("schedule", _DECAYS),
    ),
    Setting("decay_steps", 10_000, "Steps that it takes to get there.", 1, when=("schedule", _DECAYS)),
)

_PLANNING = by_name(
    Setting("two_array", False, "Back up from the last sweep's values instead of the newest ones."),
    Setting(
        "theta",
        1e-6,
        "Converged once the error bound is this small; at gamma 1, the largest change.",
        0,
        symbol="θ",
    ),
    Setting("eval_sweeps", 0, "Evaluation sweeps between improvements; 0 goes on until they converge.", 0),
)

_LEARNING = by_name(
    Setting("visits", "first", "Which visits in an episode count.", choices=("first", "every")),
    Setting(
        "sampling",
        "weighted",
        "Importance sampling: ordinary divides by the number of returns, weighted by their ratios.",
        choices=("weighted", "ordinary"),
        restarts=True,
    ),
    Setting("n", 4, "How many rewards an update waits for.", 1, 1000),
    Setting(
        "lambda", 0.9, "How slowly traces fade: 0 is one-step TD, 1 is like Monte Carlo.", 0, 1, symbol="λ"
    ),
    Setting(
        "traces",
        "accumulating",
        "Whether a visit adds 1 to its trace or sets it to 1.",
        choices=("accumulating", "replacing"),
    ),
    Setting(
        "show", "traces", "Draw the traces, or the weights of a λ-return.", choices=("traces", "weights")
    ),
    Setting("planning_steps", 10, "Updates from the model after each real step.", 0, 1000),
    Setting("kappa", 0.001, "Planning adds κ√τ to an action not tried for τ steps.", 0, symbol="κ"),
    Setting("min_priority", 1e-4, "An update is queued only if its error is larger than this.", 0),
    Setting("critic_alpha", 0.1, "Step size of the state values.", 0, 1, above_low=True),
    Setting("baseline", True, "Subtract the state's value from the return."),
    Setting("discount_actor", True, "Weigh the policy's update at step t of an episode by γ^t."),
)

_GENERAL = by_name(
    Setting("policy", "random", "The policy to follow: random, optimal, an action's name, or arrows."),
    Setting(
        "initial_value", 0.0, "What every value starts at. A high one drives exploration.", restarts=True
    ),
    Setting("offline", "", "A CSV file of transitions to learn from, in place of acting.", restarts=True),
    Setting("seed", 0, "The same seed gives the same run.", 0, 2**32 - 1, restarts=True),
)

TABULAR = _STEP_SIZES | _EXPLORATION | _PLANNING | _LEARNING | _GENERAL
