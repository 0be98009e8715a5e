"""A learner acting in a world, one step at a time."""

import numpy as np

from rltui.algorithms.method import Learner
from rltui.algorithms.records import BY_HAND, NO_ACTION
from rltui.algorithms.senses import Senses
from rltui.arrays import Ints, Record, Rng
from rltui.jit import compiled
from rltui.worlds.mdp import Mdp

AGENT = np.dtype(
    [
        ("best_reward", "f8"),  # The highest mean reward met so far.
        ("place", "u4"),  # The true state.
        ("state", "u4"),  # The same, as the learner sees it.
        ("action", "i4"),  # Already chosen for the next step, or NO_ACTION.
        ("next_action", "i4"),  # Chosen by hand for the step after that, or NO_ACTION.
        ("reason", "u1"),
    ],
    align=True,
)


@compiled
class Interaction:
    mdp: Mdp
    senses: Senses
    learner: Learner
    agent: Record
    clock: Record
    visits: Ints
    step_limit: int

    def tick(self, step: Record, rng: Rng) -> None:
        agent, mdp, learner = self.agent, self.mdp, self.learner
        place, state = agent["place"], agent["state"]
        elapsed = self.clock["episode_steps"]
        if elapsed == 0:
            learner.begin()
        action, reason = agent["action"], agent["reason"]
        if not 0 <= action < mdp.choices[place]:
            action, reason = learner.act(state, rng)

        outcome = mdp.draw_outcome(place, action, rng)
        arrival = mdp.successor[outcome]
        reward = mdp.draw_reward(outcome, rng)
        after = self.senses.observe(arrival, state, rng)
        terminated = mdp.terminal[arrival]
        truncated = elapsed + 1 >= self.step_limit and not terminated

        next_action = NO_ACTION
        if learner.commits() and not terminated:
            next_action = agent["next_action"]
            if next_action == NO_ACTION or truncated:
                next_action, agent["reason"] = learner.act(after, rng)

        step["state"], step["after"], step["origin"], step["arrival"] = state, after, place, arrival
        step["action"], step["next_action"], step["reason"] = action, next_action, reason
        step["reward"], step["slip"] = reward, mdp.slip[outcome]
        step["terminated"], step["truncated"] = terminated, truncated
        step["td_error"] = learner.learn(step, rng)

        self.visits[place] += 1
        agent["best_reward"] = max(agent["best_reward"], mdp.reward[outcome])
        agent["place"], agent["state"] = arrival, after
        agent["action"], agent["next_action"] = next_action, NO_ACTION
        if terminated or truncated:
            self.restart(rng)

    def restart(self, rng: Rng) -> None:
        place = self.mdp.draw_start(rng)
        self.agent["place"], self.agent["state"] = place, self.senses.glance(place, rng)
        self.agent["action"], self.agent["next_action"] = NO_ACTION, NO_ACTION

    def steer(self, action: int, next_action: int) -> None:
        self.agent["action"], self.agent["next_action"], self.agent["reason"] = action, next_action, BY_HAND
