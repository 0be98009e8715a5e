"""The settings of the algorithms."""

from rltui.settings.setting import Setting, by_name

_DECAYS = ("linear", "exponential")

_STEP_SIZES = by_name(
    Setting(
        "step_size",
        "constant",
        "The step-size schedule. In 1/t, t counts all steps; in 1/n, n counts this value's updates.",
        choices=("constant", "1/t", "1/n", *_DECAYS, "adagrad", "adam"),
    ),
    Setting(
        "alpha",
        0.1,
        "Step size, or learning rate: how far a value moves toward its target.",
        0,
        1,
        above_low=True,
        symbol="α",
        when=("step_size", ("constant", *_DECAYS, "adagrad", "adam")),
    ),
    Setting(
        "alpha_to",
        0.01,
        "The step size that the decay ends at.",
        0,
        1,
        when=("step_size", _DECAYS),
    ),
    Setting(
        "alpha_steps",
        10_000,
        "Steps that the step size takes to decay.",
        1,
        when=("step_size", _DECAYS),
    ),
)

_EXPLORATION = by_name(
    Setting(
        "explore",
        "epsilon-greedy",
        "The exploration strategy. For real-valued actions, gaussian adds noise, and ou noise that persists.",
        choices=("epsilon-greedy", "boltzmann", "ucb", "thompson", "gaussian", "ou"),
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
        "The softmax temperature: a higher one explores more.",
        0,
        above_low=True,
        symbol="τ",
        when=("explore", ("boltzmann",)),
    ),
    Setting(
        "uncertainty",
        1.0,
        "The weight c of UCB's bonus, or the standard deviation of Thompson's first draws.",
        0,
        symbol="c",
        when=("explore", ("ucb", "thompson")),
    ),
    Setting(
        "action_noise",
        0.5,
        "The standard deviation of the noise on an action, as a share of half its range.",
        0,
        100,
        symbol="σ",
        when=("explore", ("gaussian", "ou")),
    ),
    Setting(
        "ou_theta",
        0.05,
        "The share of Ornstein-Uhlenbeck noise that fades in a step. At 1, each step's is independent.",
        0,
        1,
        above_low=True,
        symbol="θ",
        when=("explore", ("ou",)),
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
        "The final epsilon or temperature. Epsilon never rises.",
        0,
        when=("schedule", _DECAYS),
    ),
    Setting(
        "decay_steps",
        10_000,
        "Steps that epsilon or the temperature takes to decay.",
        1,
        when=("schedule", _DECAYS),
    ),
)

_PLANNING = by_name(
    Setting(
        "two_array",
        False,
        "Back up from the last sweep's values instead of the newest ones.",
    ),
    Setting(
        "theta",
        1e-6,
        "Stop once the error bound, or at gamma 1 the largest change, is this small.",
        0,
        symbol="θ",
    ),
    Setting(
        "eval_sweeps",
        0,
        "Evaluation sweeps between improvements; 0 goes on until they converge.",
        0,
    ),
)

_LEARNING = by_name(
    Setting("visits", "first", "First-visit or every-visit Monte Carlo.", choices=("first", "every")),
    Setting(
        "sampling",
        "weighted",
        "Importance sampling: ordinary divides by the number of returns, weighted by their ratios.",
        choices=("weighted", "ordinary"),
        restarts=True,
    ),
    Setting("n", 4, "The number of rewards in an n-step return.", 1, 1000),
    Setting(
        "lambda",
        0.9,
        "The decay rate of eligibility traces: 0 is one-step TD, 1 is like Monte Carlo.",
        0,
        1,
        symbol="λ",
    ),
    Setting(
        "traces",
        "accumulating",
        "A visit adds 1 to its trace, sets it to 1, or also clears those of the state's other actions.",
        choices=("accumulating", "replacing", "clearing"),
    ),
    Setting(
        "show", "traces", "Draw the traces, or the weights of a λ-return.", choices=("traces", "weights")
    ),
    Setting("planning_steps", 10, "Updates from the model after each real step.", 0, 1000),
    Setting(
        "kappa",
        0.001,
        "Planning adds κ√τ to an action not tried for τ steps.",
        0,
        symbol="κ",
    ),
    Setting("min_priority", 1e-4, "An update is queued only if its error is larger than this.", 0),
    Setting("critic_alpha", 0.1, "Step size of the state values.", 0, 1, above_low=True),
    Setting(
        "beta",
        0.01,
        "The step size of the average reward, or of TDC's second weight vector.",
        0,
        1,
        above_low=True,
        symbol="β",
    ),
    Setting("baseline", True, "Subtract the state's value from the return, or a bandit's mean reward."),
    Setting("discount_actor", True, "Weigh the policy's update at step t of an episode by γ^t."),
)

_GENERAL = by_name(
    Setting("policy", "random", "The policy to follow: random, optimal, an action's name, or arrows."),
    Setting(
        "behaviour", "random", "The behaviour policy, written like policy. Epsilon adds random actions to it."
    ),
    Setting(
        "initial_value",
        0.0,
        "The initial value of every estimate. An optimistic one encourages exploration.",
        restarts=True,
    ),
    Setting(
        "initial_table",
        "",
        "A CSV or .npy file of values to start from.",
        restarts=True,
        when=("inputs", ("one-hot",)),
    ),
    Setting(
        "offline",
        "",
        "A CSV file of transitions to learn from, in place of acting.",
        restarts=True,
    ),
    Setting("seed", 0, "The same seed gives the same run.", 0, 2**32 - 1, restarts=True),
)


_PARTIAL = ("observe", ("walls", "window"))
_STACKED = ("observe", ("walls", "window", "observation"))
_LINEAR = ("inputs", ("tiles", "bins", "fourier", "polynomial", "features"))
_REPLAY = ("replay", (True,))
_PRIORITIZED = ("prioritized", (True,))
_CATEGORICAL = ("categorical", (True,))

_APPROXIMATION = by_name(
    Setting(
        "observe",
        "state",
        "What the agent sees: the state; on a grid, the four walls around it or a window of cells; "
        "in a POMDP, its observation (the default there) or its belief.",
        choices=("state", "walls", "window", "observation", "belief"),
        restarts=True,
    ),
    Setting("radius", 1, "How far the window reaches.", 1, 3, restarts=True, when=("observe", ("window",))),
    Setting(
        "noise", 0.0, "Probability of seeing a random view instead of the true one.", 0, 1, when=_PARTIAL
    ),
    Setting("stack", 1, "How many of the latest views make up a state.", 1, 8, restarts=True, when=_STACKED),
    Setting(
        "hidden",
        (64, 64),
        "Units in each hidden layer; none gives a linear model.",
        1,
        1024,
        restarts=True,
    ),
    Setting(
        "inputs",
        "one-hot",
        "The features of a state. One-hot is a table, and the others let an update spread to similar states.",
        choices=("one-hot", "tiles", "bins", "fourier", "polynomial", "features", "coordinates", "view"),
        restarts=True,
        when=("observe", ("state",)),
    ),
    Setting(
        "bins",
        8,
        "Bins, or tiles, across each dimension.",
        1,
        1000,
        restarts=True,
        when=("inputs", ("tiles", "bins")),
    ),
    Setting(
        "tilings",
        8,
        "The number of tilings, each offset from the last.",
        1,
        64,
        restarts=True,
        when=("inputs", ("tiles",)),
    ),
    Setting(
        "order",
        3,
        "The highest frequency or power in each dimension.",
        0,
        100,
        restarts=True,
        when=("inputs", ("fourier", "polynomial")),
    ),
    Setting(
        "scale_alpha",
        True,
        "Divide step sizes by the largest x·x, which for tiles is the number of tilings.",
        when=_LINEAR,
    ),
    Setting(
        "initial_weights",
        "",
        "The initial weights, feature by feature, and within each by action.",
        restarts=True,
        when=_LINEAR,
    ),
    Setting(
        "tile_size",
        4,
        "Cells along the side of a tile, and the number of shifted tilings.",
        1,
        32,
        restarts=True,
        when=("inputs", ("tiles",)),
    ),
    Setting(
        "alpha_keep",
        0.1,
        "The fraction of the step size that is left when its decay ends.",
        0,
        1,
    ),
    Setting("optimizer", "adam", "The gradient-descent method.", choices=("adam", "sgd")),
    Setting(
        "loss",
        "squared",
        "Squared learns the mean. Huber is linear in large errors, so it underrates rare rewards.",
        choices=("squared", "huber"),
        when=("categorical", (False,)),
    ),
    Setting(
        "scale_rewards",
        True,
        "Divide rewards by their typical size in this world, so that their scale does not matter.",
        restarts=True,
    ),
    Setting(
        "clip",
        10.0,
        "The largest norm of the gradient; 0 never clips.",
        0,
    ),
    Setting(
        "replay", True, "Experience replay: learn from random past steps. Off: from each step once, in order."
    ),
    Setting(
        "buffer",
        100_000,
        "How many of the latest steps are kept for replay.",
        1,
        10**6,
        when=_REPLAY,
    ),
    Setting("batch", 32, "Steps sampled for each update.", 1, 1024, when=_REPLAY),
    Setting("train_every", 1, "Steps between updates.", 1, 10**6, when=_REPLAY),
    Setting(
        "target",
        "hard",
        "Targets come from a copy of the network, renewed at intervals (hard) or gradually (soft).",
        choices=("hard", "soft", "off"),
    ),
    Setting("sync_every", 250, "Steps between copies to the target network.", 1, when=("target", ("hard",))),
    Setting(
        "tau",
        0.005,
        "How far the target network moves toward the online network after each update.",
        0,
        1,
        above_low=True,
        when=("target", ("soft",)),
    ),
    Setting(
        "double",
        False,
        "The online network picks the next action and the target network values it.",
    ),
    Setting("dueling", False, "Learn a state's value and each action's advantage separately.", restarts=True),
    Setting("prioritized", False, "Replay steps with large errors more often.", when=_REPLAY),
    Setting(
        "priority_power", 0.5, "A priority is the error to this power; 0 is uniform.", 0, 1, when=_PRIORITIZED
    ),
    Setting(
        "priority_beta",
        1.0,
        "How much of the sampling bias importance weights undo; 1 is all of it.",
        0,
        1,
        when=_PRIORITIZED,
    ),
    Setting(
        "noisy",
        False,
        "Explore through learned noise on the weights (NoisyNet).",
        restarts=True,
    ),
    Setting(
        "sigma",
        0.5,
        "The initial scale of the noise.",
        0,
        10,
        restarts=True,
        when=("noisy", (True,)),
    ),
    Setting(
        "categorical", False, "Learn the distribution of returns, not just its mean (C51).", restarts=True
    ),
    Setting(
        "atoms",
        51,
        "The number of atoms: the returns that the distribution is over.",
        2,
        256,
        restarts=True,
        when=_CATEGORICAL,
    ),
    Setting(
        "support",
        "auto",
        "The range of those returns: worked out from the world's rewards, or given.",
        choices=("auto", "given"),
        when=_CATEGORICAL,
    ),
    Setting("v_min", -10.0, "The lowest return.", when=("support", ("given",))),
    Setting("v_max", 10.0, "The highest return.", when=("support", ("given",))),
    Setting("rollout", 512, "Steps taken between updates of the policy.", 1, 100_000),
    Setting("epochs", 4, "Passes over a rollout in each update.", 1, 100),
    Setting(
        "clip_ratio",
        0.2,
        "PPO's ε: the probability ratio is clipped to between 1 - ε and 1 + ε.",
        0,
        100,
        above_low=True,
    ),
    Setting("entropy", 0.01, "Weight of the bonus for a policy that stays random.", 0, 10),
    Setting("history", 8, "How many of the latest steps the network reads.", 1, 64, restarts=True),
    Setting("units", 32, "The size of the network's hidden state.", 4, 256, restarts=True),
)


SETTINGS = _STEP_SIZES | _EXPLORATION | _PLANNING | _LEARNING | _GENERAL | _APPROXIMATION


POLICY_SETTINGS = ("policy", "behaviour")  # A file may stand for the text of each.
