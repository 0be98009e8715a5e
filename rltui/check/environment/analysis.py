"""All the checks of an environment, whether it is checked alone or inside a script."""

from collections.abc import Iterator
from functools import cached_property

from rltui.check.environment import ending_checks, observation_checks, reward_checks, state_checks
from rltui.check.environment.play import Episode, Player
from rltui.check.environment.replay_checks import ReplayChecks
from rltui.check.environment.source import EnvSource
from rltui.check.environment.transitions import PlayedTransitions
from rltui.check.findings import Finding
from rltui.check.remote_env import RemoteEnv

RANDOM_STEPS = 10_000
RANDOM_SECONDS = 3.0


class EnvChecks:
    """It plays the environment at random when it is made."""

    def __init__(
        self,
        env: RemoteEnv,
        sources: dict[str, str],
        steps: int = RANDOM_STEPS,
        seconds: float = RANDOM_SECONDS,
    ) -> None:
        self.player = Player(env)
        self.source = EnvSource(env.ask("places"), sources)
        self.random = self.player.episodes(self.player.at_random, steps, seconds, inspects=True)
        self._replays = ReplayChecks(self.player, self.random, self.source)

    @cached_property
    def basic_findings(self) -> list[Finding]:
        """Those that need no learning."""
        found = [
            *observation_checks.aliased_observation(self.random, self.source),
            *observation_checks.not_finite(self.random, self.source),
            *self._replays.findings(),
        ]
        if not _has_incomplete_reset(found):
            space = self.player.env.observation_space
            found += observation_checks.outside_space(self.random, space, self.source)
        return found

    @property
    def has_incomplete_reset(self) -> bool:
        """If so, neither the seed nor the observations' bounds can be judged."""
        return _has_incomplete_reset(self.basic_findings)

    @property
    def has_wrong_steps(self) -> bool:
        """Whether nothing can be concluded from what follows an action."""
        return any(
            each.code in ("not-finite", "reset-incomplete", "actions-ignored") for each in self.basic_findings
        )

    def further_findings(self, best: list[Episode], is_learned: bool) -> Iterator[Finding]:
        """`best` are the episodes of the best policy that was found, if there are any."""
        if self.has_wrong_steps:
            return
        episodes = self.random + best
        transitions = PlayedTransitions(self.random)
        yield from ending_checks.never_ends(episodes, self.player, self.source)
        limit = 0
        if found := ending_checks.hidden_limit(self.random, best, self.source):
            limit, place = found
            yield ending_checks.time_limit_terminates(episodes, limit, place)
        if transitions.repeat:
            yield from state_checks.hidden_attribute(transitions, limit, self.source, is_learned)
        elif not any(each.code == "outside-space" for each in self.basic_findings):
            yield from state_checks.hidden_motion(self.random, self.source)
        if reward_checks.pays_alike(episodes):
            is_complete = transitions.are_complete(self.player.offered(None))
            yield from reward_checks.no_reward(episodes, is_complete, self.source)
        elif best:
            yield from reward_checks.RewardChecks(self.random, best, self.source).findings()


def _has_incomplete_reset(findings: list[Finding]) -> bool:
    return any(each.code == "reset-incomplete" for each in findings)
