"""Faults in what an environment pays for, and what the best policy that was found really does."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from rltui.check.environment.play import Episode, mean_total, shown
from rltui.check.environment.source import REWARD, TERMINATED, EnvSource
from rltui.check.episodes import share
from rltui.check.findings import Finding, finding
from rltui.formatting import counted, four_figures, three_figures

MOST = 0.8  # The share of a policy's episodes that counts as what it does.
MAX_PERIOD = 20  # Of a circle that is described.


def _mean_length(episodes: list[Episode]) -> float:
    return float(np.mean(list(map(len, episodes))))


def _step_rewards(episodes: list[Episode]) -> list[float]:
    """Those of the steps that did not terminate."""
    return [reward for each in episodes for reward in each.rewards[: len(each) - each.terminated]]


def pays_alike(episodes: list[Episode]) -> bool:
    """Whether every step paid the same, and no episode earned more by ending sooner or later."""
    rewards = {reward for episode in episodes for reward in episode.rewards}
    lengths = {len(episode) for episode in episodes if episode.has_ended}
    return len(rewards) == 1 and (rewards == {0} or len(lengths) <= 1)


def no_reward(episodes: list[Episode], is_complete: bool, source: EnvSource) -> Iterator[Finding]:
    """For episodes that pay alike. `is_complete` if every action was tried in every state reached."""
    reward = episodes[0].rewards[0]
    ends_alike = (
        not reward or source.step.constant(TERMINATED) is False or any(e.terminated for e in episodes)
    )
    if is_complete or (source.step.constant(REWARD) == reward and ends_alike):
        yield finding(
            "no-reward",
            True,
            0,
            source.step.making(REWARD),
            f"All {counted(sum(map(len, episodes)), 'step')} paid {four_figures(reward)},",
            "and every action was tried in every state that could be reached."
            if is_complete
            else "and step can return nothing else.",
            "So every policy earns the same, and there is nothing to learn.",
            "See that the test for the reward can ever be true.",
        )


class RewardChecks:
    """An ending that pays more than a usual step counts as a goal, and one that pays less as a failure."""

    def __init__(self, others: list[Episode], best: list[Episode], source: EnvSource) -> None:
        """`best` are those of the best policy that was found."""
        self._others = others
        self._best = best
        self._place = source.step.making(REWARD)
        self._usual = float(np.median(_step_rewards(others) or [0.0]))
        endings = [episode for episode in others + best if episode.terminated]
        self._goal = max(endings, key=lambda episode: episode.rewards[-1], default=None)

    def findings(self) -> Iterator[Finding]:
        yield from self._reward_loop()
        yield from self._ending_pays()

    def _reward_loop(self) -> Iterator[Finding]:
        goal = self._goal
        unfinished = [episode for episode in self._best if not episode.terminated]
        if (
            goal is None
            or goal.rewards[-1] <= max(self._usual, 0)
            or len(unfinished) < MOST * len(self._best)
        ):
            return
        later = float(np.mean([sum(episode.rewards[len(episode) // 2 :]) for episode in unfinished]))
        if later > goal.rewards[-1] and mean_total(unfinished) > mean_total(self._others):
            yield finding(
                "reward-loop",
                True,
                unfinished[0].start,
                self._place,
                f"The best policy that was found never finishes{_circle_text(unfinished[0])}.",
                f"It earns {three_figures(mean_total(unfinished))} in {_mean_length(unfinished):,.0f} steps,",
                f"and the best ending pays {four_figures(goal.rewards[-1])}.",
                "Pay for a thing only once, or take the reward back when the agent moves away.",
            )

    def _ending_pays(self) -> Iterator[Finding]:
        best = self._best
        goal = self._goal
        ended = [episode for episode in best if episode.terminated]
        if goal is None or len(ended) < MOST * len(best) or _mean_length(best) >= _mean_length(self._others):
            return
        last = float(np.mean([episode.rewards[-1] for episode in ended]))
        costs = np.array(_step_rewards(self._others + best))
        misses_goal = goal.rewards[-1] > max(self._usual, *(episode.rewards[-1] for episode in ended))
        is_failure = last < self._usual or (misses_goal and last <= 0)
        goes_on = [episode for episode in self._others if len(episode) > 2 * _mean_length(best)]
        earns_most = bool(goes_on) and mean_total(best) > np.quantile([each.total for each in goes_on], 0.99)
        if is_failure and earns_most and self._usual < 0 and share(costs <= 0) > 0.95:
            reward = f", and not with the {four_figures(goal.rewards[-1])} that another ending pays"
            yield finding(
                "ending-pays",
                True,
                ended[0].start + len(ended[0]) - 1,
                self._place,
                f"The best policy that was found ends its episode after {_mean_length(best):.3g} steps,",
                f"with a last reward of {three_figures(last)}{reward if misses_goal else ''}.",
                f"That earns {three_figures(mean_total(best))}, and going on costs",
                f"{three_figures(-self._usual)} a step.",
                "Make failing cost more than all the steps that it saves.",
            )


def _circle_text(episode: Episode) -> str:
    """The circle that an episode ends in, if it does."""
    seen = episode.observations
    for period in range(1, min(MAX_PERIOD, len(seen) // 3) + 1):
        if seen[-2 * period :] == seen[-3 * period : -period]:
            if period == 1:
                return f", and stays at the observation {shown(seen[-1])}"
            return f", and goes round and round {shown(seen[-period:])}"
    return ""


def behaviour(best: list[Episode]) -> str:
    """What a policy does in these episodes, in plain words."""
    ended = [episode for episode in best if episode.terminated]
    unfinished = [episode for episode in best if not episode.terminated]
    sentences = [f"The best policy that was found earns {three_figures(mean_total(best))} in an episode."]
    if ended:
        observation, count = Counter(repr(episode.observations[-1]) for episode in ended).most_common(1)[0]
        at = "at" if count == len(ended) else "usually at"
        where = f", {at} the observation {shown(observation)}" if count >= MOST * len(ended) > 1 else ""
        last_rewards = [episode.rewards[-1] for episode in ended]
        last = three_figures(float(np.mean(last_rewards)))
        average = " on average" if len(set(last_rewards)) > 1 else ""
        how_often = f"In {len(ended)} of {len(best)} episodes it" if unfinished else "It"
        sentences.append(
            f"{how_often} reaches an ending after {_mean_length(ended):.3g} steps{where}, "
            f"with a last reward of {last}{average}."
        )
    if unfinished:
        start = "Otherwise it" if ended else "It"
        steps = f"{_mean_length(unfinished):,.0f} steps"
        sentences.append(
            f"{start} is still going when it is stopped after {steps}{_circle_text(unfinished[0])}."
        )
    actions = Counter(repr(action) for episode in best for action in episode.actions)
    if len(actions) == 1:
        sentences.append(f"It always takes action {shown(next(iter(actions)))}.")
    return " ".join(sentences)
