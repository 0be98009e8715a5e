"""Models of the world, learned from experience. Each has `update`, which takes a real step."""

import numpy as np

from rltui.algorithms.parts.equations import some
from rltui.algorithms.parts.names import Names
from rltui.algorithms.parts.records import Clock, Transition, Update
from rltui.algorithms.parts.setup import Setup
from rltui.algorithms.parts.state import Stack
from rltui.algorithms.parts.updates import BestAction, Bootstrapped, ModelMean
from rltui.algorithms.parts.values import ActionValues
from rltui.arrays import Index, Int32, Ints, Records, Rng, Struct, unsigned, within
from rltui.formatting import compact, counted
from rltui.jit import compiled


class Outcome(Struct):
    """The latest outcome of an action."""

    reward: float
    tried: int  # The number of that step, from 1; 0 if there was none.
    next_state: Index
    terminated: bool


@compiled
class LastOutcomeModel:
    """Predicts that an action will do what it last did, which is right only where nothing is random."""

    outcomes: Records  # By state and action.
    clock: Clock

    def predict(self, state: int, action: int) -> Outcome:
        outcome: Outcome = self.outcomes[state, action]
        return outcome

    def _store(self, t: Transition) -> None:
        outcome = self.predict(t.state, t.action)
        outcome.reward = t.reward
        outcome.next_state = t.next_state
        outcome.terminated = t.terminated
        outcome.tried = self.clock.steps + 1

    def target_of(self, update: Update) -> Bootstrapped:
        outcome = self.predict(update.state, update.action)
        return Bootstrapped([update.reward], bool(outcome.terminated), BestAction(), int(outcome.next_state))

    def is_valid(self) -> bool:
        return within(self.outcomes["next_state"], len(self.outcomes))

    def describe(self, state: int, names: Names) -> list[str]:
        return [
            f"model: {action} → {names.state_name(outcome.next_state)}, reward {compact(outcome.reward)},"
            f" at step {outcome.tried:,}"
            for action, outcome in zip(names.action_names(state), self.outcomes[state], strict=False)
            if outcome.tried
        ]


@compiled
class SampleModel(LastOutcomeModel):
    """A last-outcome model from which visited states and their actions can be drawn."""

    seen: Ints  # How many states have been acted in, then those states.
    taken: Ints  # For each state, how many actions have been taken there, then those actions.

    def update(self, t: Transition) -> None:
        if self.predict(t.state, t.action).tried == 0:
            if self.taken[t.state, 0] == 0:
                self.seen[0] += 1
                self.seen[self.seen[0]] = t.state
            self.taken[t.state, 0] += 1
            self.taken[t.state, self.taken[t.state, 0]] = t.action
        self._store(t)

    def sample(self, rng: Rng) -> tuple[int, int]:
        """A visited state, and an action that was taken there."""
        state, draw = self._sample_state(rng)
        return state, self.taken[state, 1 + int(draw * self.taken[state, 0])]

    def sample_any_action(self, n_actions: Ints, rng: Rng) -> tuple[int, int]:
        """A visited state and any of its actions. An untried one is taken to stay put and pay nothing."""
        state, draw = self._sample_state(rng)
        action = int(draw * n_actions[state])
        if self.predict(state, action).tried == 0:
            self.predict(state, action).next_state = state
        return state, action

    def _sample_state(self, rng: Rng) -> tuple[int, float]:
        # One draw serves twice: its whole part picks the state, and its fraction the action.
        draw = rng.random() * self.seen[0]
        return self.seen[1 + int(draw)], draw - int(draw)

    def steps_since(self, outcome: Outcome) -> int:
        return self.clock.steps + 1 - outcome.tried

    def is_valid(self) -> bool:
        states, width = self.outcomes.shape
        counts = np.count_nonzero(self.outcomes["tried"], axis=1)
        agree = np.array_equal(self.taken[:, 0], counts) and self.seen[0] == np.count_nonzero(counts)
        inside = within(self.seen[1:], states) and within(self.taken[:, 1:], width)
        return agree and inside and LastOutcomeModel.is_valid(self)


@compiled
class PredecessorModel(LastOutcomeModel):
    """A last-outcome model that knows what leads to each state. A pair is `state * actions + action`."""

    # A circular list for each state, of the pairs that lead to it: each node's next and previous.
    # The nodes are the pairs, then a head for each state.
    links: Ints

    def update(self, t: Transition) -> None:
        self._store(t)
        links = self.links
        pair = self.pair(t.state, t.action)
        head = self.outcomes.size + t.next_state
        following = links[pair, 0]
        previous = links[pair, 1]
        links[previous, 0] = following
        links[following, 1] = previous
        following = links[head, 0]
        links[pair, 0] = following
        links[pair, 1] = head
        links[head, 0] = pair
        links[following, 1] = pair

    def pair(self, state: int, action: int) -> int:
        pair: int = state * self.outcomes.shape[1] + action
        return pair

    def split(self, pair: int) -> tuple[int, int]:
        # Unsigned division is the quickest.
        state = unsigned(unsigned(pair) // unsigned(self.outcomes.shape[1]))
        return state, unsigned(pair - state * self.outcomes.shape[1])

    def first_predecessor(self, state: int) -> int:
        return self.next_predecessor(self.outcomes.size + state)

    def next_predecessor(self, pair: int) -> int:
        """-1 after the last."""
        node = int(self.links[unsigned(pair), 0])
        return node if node < self.outcomes.size else -1

    def is_valid(self) -> bool:
        pairs = self.outcomes.ravel()
        nodes = np.arange(len(self.links))
        following, previous = self.links.T
        heads = nodes.copy()
        heads[: len(pairs)] = np.where(pairs["tried"], len(pairs) + pairs["next_state"], nodes[: len(pairs)])
        circular = within(following, len(nodes)) and np.array_equal(previous[following], nodes)
        return circular and np.array_equal(heads[following], heads) and LastOutcomeModel.is_valid(self)


class _Totals(Struct):
    tries: int
    rewards: float
    link: int  # An action's successors are a linked list. Links count from 1, and 0 is the end.


class _Successor(Struct):
    count: int
    link: int
    next_state: Index
    terminated: bool


class _Pair(Struct):
    state: Index
    action: Int32


@compiled
class CountModel:
    """The maximum-likelihood model: mean rewards, and transition probabilities from counts."""

    totals: Records  # By state and action.
    successors: Stack
    tried: Stack
    cursor: Ints  # One number.

    def update(self, t: Transition) -> None:
        action = min(t.action, self.totals.shape[1] - 1)
        totals = self.totals[t.state, action]
        if totals.tries == 0:
            pair = self.tried.add()
            pair.state, pair.action = t.state, action
        totals.tries += 1
        totals.rewards += t.reward
        link = totals.link
        while link:
            successor = self.successors.records[link - 1]
            if successor.next_state == t.next_state and successor.terminated == t.terminated:
                successor.count += 1
                return
            link = successor.link
        successor = self.successors.add()
        successor.next_state = t.next_state
        successor.terminated = t.terminated
        successor.count = 1
        successor.link = totals.link
        totals.link = self.successors.size[0]

    def next_pair(self) -> tuple[int, int]:
        """The tried states and actions in turn, newest first."""
        self.cursor[0] = (self.cursor[0] or self.tried.size[0]) - 1
        pair = self.tried.records[self.cursor[0]]
        return pair.state, pair.action

    def mean_reward(self, state: int, action: int) -> float:
        mean: float = self.totals[state, action].rewards / self.totals[state, action].tries
        return mean

    def expected_max(self, q: ActionValues, state: int, action: int) -> float:
        """Σ p(s′|s,a)·max Q(s′,·)."""
        total = 0.0
        link = self.totals[state, action].link
        while link:
            successor = self.successors.records[link - 1]
            total += successor.count * (0.0 if successor.terminated else q.max(successor.next_state))
            link = successor.link
        mean: float = total / self.totals[state, action].tries
        return mean

    def is_valid(self) -> bool:
        successors = self.successors.filled()
        tried = self.tried.filled()
        return (
            within(tried["state"], len(self.totals))
            and within(tried["action"], self.totals.shape[1])
            and len(tried) == np.count_nonzero(self.totals["tries"])
            and within(self.cursor, len(tried) + 1)
            and within(self.totals["link"], len(successors) + 1)
            and within(successors["link"], np.arange(1, len(successors) + 1))
            and within(successors["next_state"], len(self.totals))
        )

    def outcomes(self, state: int, action: int) -> list[tuple[int, bool, float]]:
        """Each next state, whether it was terminal, and its share of the tries. Oldest first."""
        tries, _, link = self.totals[state, action].item()
        found = []
        while link:
            count, link, next_state, terminated = self.successors.records[link - 1].item()
            found.append((next_state, terminated, count / tries))
        return found[::-1]

    def target_of(self, update: Update) -> ModelMean:
        return ModelMean(self.outcomes(update.state, update.action))

    def frequencies(self, state: int, action: int, names: Names) -> str:
        shares = [f"{names.state_name(to)} {share:.0%}" for to, _, share in self.outcomes(state, action)]
        return f"{some(shares, ', ')} of {counted(self.totals[state, action].tries, 'step')}"

    def describe(self, state: int, names: Names) -> list[str]:
        return [
            f"model: {name} {self.frequencies(state, action, names)}"
            for action, name in enumerate(names.action_names(state))
            if self.totals[state, action].tries
        ]


def make_sample_model(setup: Setup) -> SampleModel:
    states, actions = setup.table_shape
    return SampleModel(
        outcomes=setup.state.array("model", setup.table_shape, Outcome.DTYPE),
        clock=setup.clock,
        seen=setup.state.array("seen", states + 1, np.uint32),
        taken=setup.state.array("taken", (states, actions + 1), np.uint32),
    )


def make_predecessor_model(setup: Setup) -> PredecessorModel:
    outcomes = setup.state.array("model", setup.table_shape, Outcome.DTYPE)
    nodes = outcomes.size + len(outcomes)
    links = setup.state.get_or_create(
        "links", lambda: np.arange(nodes, dtype=np.uint32).repeat(2).reshape(-1, 2)
    )
    return PredecessorModel(outcomes=outcomes, clock=setup.clock, links=links)


def make_count_model(setup: Setup, shape: tuple[int, int]) -> CountModel:
    """With one column, every action counts as the first."""
    totals = setup.state.array("totals", shape, _Totals.DTYPE)
    return CountModel(
        totals=totals,
        successors=setup.state.stack("successors", _Successor.DTYPE, 2 * totals.size * len(totals)),
        tried=setup.state.stack("tried", _Pair.DTYPE, totals.size),
        cursor=setup.state.array("cursor", 1, np.int64),
    )
