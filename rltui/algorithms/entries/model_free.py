"""The methods that learn a good policy without a model."""

from rltui.algorithms.algorithm import Algorithm
from rltui.algorithms.exploration import EXPLORATION_SETTINGS
from rltui.algorithms.monte_carlo import ExploringStarts, MonteCarlo, OffPolicy
from rltui.algorithms.n_step import NStep
from rltui.algorithms.one_step import DoubleQ, ExpectedSarsa, QLearning, Sarsa
from rltui.algorithms.policy_gradient import ActorCritic, Reinforce
from rltui.algorithms.step_sizes import STEP_SIZE_SETTINGS
from rltui.algorithms.tabular import CONTROL_SETTINGS
from rltui.algorithms.traces import QLambda, SarsaLambda

_ACTOR = (*STEP_SIZE_SETTINGS, "critic_alpha", "discount_actor", "initial_value", "seed")

MONTE_CARLO = (
    Algorithm(
        "mc-control",
        "Monte Carlo control",
        "Monte Carlo control",
        "Q(s,a) ← Q(s,a) + α[G - Q(s,a)]",
        "Improves an exploring policy from the returns of whole episodes.",
        "Sutton & Barto, section 5.4",
        ("visits", *CONTROL_SETTINGS),
        MonteCarlo.build,
        {"step_size": "1/n"},
        aim="on-policy",
    ),
    Algorithm(
        "mc-exploring-starts",
        "Exploring starts",
        "Monte Carlo control",
        "Q(s,a) ← Q(s,a) + α[G - Q(s,a)], from a random s and a",
        "Explores only by starting anywhere with any action, and is greedy after that.",
        "Sutton & Barto, section 5.3",
        ("visits", *STEP_SIZE_SETTINGS, "initial_value", "seed"),
        ExploringStarts.build,
        {"step_size": "1/n"},
        starts_anywhere=True,
    ),
    Algorithm(
        "mc-off-policy",
        "Off-policy Monte Carlo",
        "Monte Carlo control",
        "Q(s,a) ← Q(s,a) + (W/ΣW)[G - Q(s,a)], W = Π π/b",
        "Learns the greedy policy from exploring episodes, by reweighting their returns.",
        "Sutton & Barto, section 5.7",
        ("sampling", "visits", *EXPLORATION_SETTINGS, "initial_value", "seed"),
        OffPolicy.build,
        # An untried action that looks best, and loops, is never followed by a greedy ending to learn from.
        {"visits": "every", "initial_value": -100.0},
    ),
)

TD_CONTROL = (
    Algorithm(
        "sarsa",
        "Sarsa",
        "TD control",
        "Q(s,a) ← Q(s,a) + α[r + γ·Q(s′,a′) - Q(s,a)]",
        "Learns the value of what it really does, exploring included, so it plays safe.",
        "Sutton & Barto, section 6.4",
        CONTROL_SETTINGS,
        Sarsa.build,
        aim="on-policy",
    ),
    Algorithm(
        "expected-sarsa",
        "Expected Sarsa",
        "TD control",
        "Q(s,a) ← Q(s,a) + α[r + γ·Σ π(a′|s′)·Q(s′,a′) - Q(s,a)]",
        "Sarsa without the noise of sampling the next action.",
        "Sutton & Barto, section 6.6",
        (*CONTROL_SETTINGS, "offline"),
        ExpectedSarsa.build,
        aim="on-policy",
    ),
    Algorithm(
        "q-learning",
        "Q-learning",
        "TD control",
        "Q(s,a) ← Q(s,a) + α[r + γ·max Q(s′,·) - Q(s,a)]",
        "Learns the best policy, however it explores.",
        "Sutton & Barto, section 6.5",
        (*CONTROL_SETTINGS, "offline"),
        QLearning.build,
    ),
    Algorithm(
        "double-q",
        "Double Q-learning",
        "TD control",
        "Q1(s,a) ← Q1(s,a) + α[r + γ·Q2(s′,argmax Q1) - Q1(s,a)]",
        "One table picks the action and the other values it, so luck is not taken for merit.",
        "Sutton & Barto, section 6.7",
        (*CONTROL_SETTINGS, "offline"),
        DoubleQ.build,
    ),
    Algorithm(
        "n-step-sarsa",
        "n-step Sarsa",
        "TD control",
        "Q(s,a) ← Q(s,a) + α[r + … + γ^n·Q(s,a after n) - Q(s,a)]",
        "Sarsa in which a reward reaches the last n actions.",
        "Sutton & Barto, section 7.2",
        ("n", *CONTROL_SETTINGS),
        NStep.build,
        aim="on-policy",
    ),
    Algorithm(
        "sarsa-lambda",
        "Sarsa(λ)",
        "TD control",
        "Q ← Q + α·δ·e, where e fades by γλ",
        "Sarsa in which a reward reaches the whole recent path at once.",
        "Sutton & Barto, section 12.7",
        ("lambda", "traces", *CONTROL_SETTINGS, "show"),
        SarsaLambda.build,
        aim="on-policy",
    ),
    Algorithm(
        "q-lambda",
        "Watkins' Q(λ)",
        "TD control",
        "Q ← Q + α·δ·e, where exploring sets e to 0",
        "Q-learning with traces, which last only while it acts greedily.",
        "Sutton & Barto, section 12.10",
        ("lambda", "traces", *CONTROL_SETTINGS, "show"),
        QLambda.build,
    ),
)

POLICY_GRADIENT = (
    Algorithm(
        "reinforce",
        "REINFORCE",
        "Policy gradient",
        "h ← h + α·γ^t·[G - V(s)]·∇ln π(a|s)",
        "Makes the actions of good episodes more likely, without action values.",
        "Sutton & Barto, section 13.4",
        ("baseline", *_ACTOR),
        Reinforce.build,
    ),
    Algorithm(
        "actor-critic",
        "Actor-critic",
        "Policy gradient",
        "h ← h + α·γ^t·δ·∇ln π(a|s)",
        "Makes an action more likely whenever it turns out better than the critic expected.",
        "Sutton & Barto, section 13.5",
        _ACTOR,
        ActorCritic.build,
    ),
)
