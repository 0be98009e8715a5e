"""Faults that show when an episode is played again: in the reset, in the seed, and in the actions."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from rltui.check.environment.observation_checks import step_of
from rltui.check.environment.play import Episode, Player, contrasted
from rltui.check.environment.source import EnvSource
from rltui.check.findings import Finding, finding
from rltui.formatting import counted

MAX_EPISODES = 40
REPLAYED_STEPS = 1500
MAX_ACTIONS = 12  # That are each held down for an episode.


class ReplayDifference(NamedTuple):
    first: Episode
    second: Episode
    step: int  # The first that differs, counted from 1 within the episode. 0 stands for the reset.

    @property
    def text(self) -> str:
        outcomes = contrasted(self.first.outcomes()[self.step], self.second.outcomes()[self.step])
        which = f"its step {self.step:,}" if self.step else "its reset"
        return (
            f"An episode was played twice, with the seed {self.first.seed} and the same actions. "
            f"The first time {which} gave {outcomes[0]}, and the second time {outcomes[1]}."
        )


def _difference(first: Episode, second: Episode) -> ReplayDifference | None:
    pairs = enumerate(zip(first.outcomes(), second.outcomes(), strict=False))
    index = next((index for index, (one, other) in pairs if one != other), None)
    return None if index is None else ReplayDifference(first, second, index)


class ReplayChecks:
    def __init__(self, player: Player, episodes: list[Episode], source: EnvSource) -> None:
        """`episodes` are the first that the environment ever had, and were inspected."""
        self._player = player
        self._all = episodes
        self._source = source
        early = [episode for episode in episodes[:MAX_EPISODES] if episode.start < REPLAYED_STEPS]
        # One that was paid a rare reward may be the first to have used something up.
        self._episodes = [*early, max(episodes, key=lambda episode: episode.total)]
        self.repeats = False  # With every generator seeded.

    def findings(self) -> Iterator[Finding]:
        kept = self._kept_attributes()
        replays = (_difference(each, self._player.replay(each, inspects=True)) for each in self._episodes)
        found = next(filter(None, replays), None)
        self.repeats = found is None
        if found and (left := self._left_over(found, kept)):
            yield self._reset_incomplete(found, left)
        elif found:
            # A physics engine may round differently the second time, and no seed can mend that.
            is_drawn = not found.step or self._source.step.unseeded_draw() is not None
            yield self._ignores_seed(found, harms=is_drawn)
        elif found := self._with_only_its_own_seed():
            yield self._ignores_seed(found, harms=True)
        if self.repeats:
            yield from self._actions_ignored()

    def _kept_attributes(self) -> set[str]:
        """Those that a step has changed, and that no reset has."""
        changed = {
            name
            for episode in self._all
            for name, value in episode.attributes[-1].items()
            if episode.attributes[0].get(name) != value
        }
        ends = zip(self._all, self._all[1:], strict=False)
        reset = {
            name
            for earlier, later in ends
            for name in changed
            if earlier.attributes[-1].get(name) != later.attributes[0].get(name)
        }
        return changed - reset

    def _left_over(self, found: ReplayDifference, kept: set[str]) -> list[str]:
        first = found.first.attributes[0]
        second = found.second.attributes[0]
        return [name for name in first if name in kept and first[name] != second.get(name)]

    def _reset_incomplete(self, found: ReplayDifference, names: list[str]) -> Finding:
        def change(name: str) -> str:
            values = contrasted(found.first.attributes[0].get(name), found.second.attributes[0].get(name))
            return f"self.{name} was {values[0]} and then {values[1]}"

        return finding(
            "reset-incomplete",
            True,
            step_of(found.second, found.step),
            self._source.reset.place,
            f"reset keeps part of the episode before. {found.text}",
            f"After the reset, {', and '.join(map(change, names[:3]))}.",
            "Set in reset everything that step changes.",
        )

    def _with_only_its_own_seed(self) -> ReplayDifference | None:
        def replay(episode: Episode) -> Episode:
            return self._player.replay(episode, seeds_all=False)

        pairs = (_difference(replay(episode), replay(episode)) for episode in self._episodes)
        return next(filter(None, pairs), None)

    def _ignores_seed(self, found: ReplayDifference, harms: bool) -> Finding:
        source = self._source
        return finding(
            "ignores-seed",
            harms,
            step_of(found.second, found.step),
            source.giving(found.step).unseeded_draw() or source.reset.place,
            f"The seed does not fix what happens. {found.text}",
            "So no run can be repeated.",
            "Call super().reset(seed=seed) in reset, and draw every random number from self.np_random.",
        )

    def _actions_ignored(self) -> Iterator[Finding]:
        player = self._player
        held = player.offered(None)[:MAX_ACTIONS]
        if len(held) == 1:
            return
        steps = 0
        for episode in self._episodes:
            for action in [None, *held]:

                def choose(so_far: Episode, mask: list[int] | None, action: Any = action) -> Any:
                    if action in player.offered(mask):
                        return action
                    return player.at_random(so_far, mask)

                other = player.episode(episode.seed, choose)
                if _difference(episode, other):
                    return
                steps += len(other)
        yield finding(
            "actions-ignored",
            True,
            0,
            self._source.step.ignored_action(),
            f"{counted(len(self._episodes), 'episode')} were played again with other actions.",
            f"In {counted(steps, 'step')}, no observation and no reward came out differently.",
            "See that step reads its action, and compares it with the numbers in action_space.",
        )
