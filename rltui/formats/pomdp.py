"""Cassandra's .pomdp format, as described at pomdp.org/code/pomdp-file-spec.html and its page of grammar."""

import math
import re
from collections.abc import Iterator
from itertools import chain, islice, pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from rltui.arrays import Floats, Ints
from rltui.errors import suggest
from rltui.formats.wildcard_table import ANY, MAX_ENTRIES, WildcardTable
from rltui.formatting import counted
from rltui.worlds.checks import LayoutError
from rltui.worlds.pomdp_model import PomdpModel, list_outcomes, observation_rows

MAX_CHARACTERS = 100_000_000
MAX_COUNTS = {"states": 1_000_000, "actions": 1_000, "observations": 100_000}
MAX_PAIRS = 5_000_000  # Of a state and an action.
MAX_REWARD = 1e100  # So that no total overflows.
SUM_TOLERANCE = 0.005  # Allows for probabilities rounded to three decimals.

_PREAMBLE = ("discount", "values", "states", "actions", "observations")
_STARTS = ("start", "start include", "start exclude")
_AXES = {
    "T": ("actions", "states", "states"),
    "O": ("actions", "states", "observations"),
    "R": ("actions", "states", "states", "observations"),
}
_KEYWORDS = (*_PREAMBLE, *_STARTS, *_AXES)
# Line breaks mean nothing, so a statement is known by its chain of words that end in colons.
_HEAD = re.compile(r"(?<!\S)(start\s++(?:in|ex)clude|[^\s:]++)\s*+:((?:\s*+[^\s:]++\s*+:){0,4})")
_WHOLE_NUMBER = re.compile(r"[0-9]{1,18}")


class _Statement(NamedTuple):
    """In `T: a : s 0.5 0.5` the keyword is T, and the words are a, s, 0.5 and 0.5."""

    keyword: str
    words: list[str]
    n_indexes: int  # The colons: one before each index.
    offset: int  # Of the keyword in the text.


def read_pomdp(text: str) -> PomdpModel:
    if len(text) > MAX_CHARACTERS:
        raise LayoutError(f"the file is longer than the limit of {MAX_CHARACTERS:,} characters")
    return _Reader(text).read()


class _Reader:
    def __init__(self, text: str) -> None:
        text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))
        self.text = re.sub(r"#.*", "", text)
        self.given: dict[str, _Statement] = {}  # The preamble and the start.
        self.names: dict[str, tuple[str, ...]] = {}
        self.indexes: dict[str, dict[str, int]] = {}

    def read(self) -> PomdpModel:
        entries = self._read_preamble()
        gamma = self._discount()
        sign = self._reward_sign()
        for kind in MAX_COUNTS:
            self._declare(kind)
        if len(self.names["states"]) * len(self.names["actions"]) > MAX_PAIRS:
            message = f"there are more than the limit of {MAX_PAIRS:,} pairs of a state and an action"
            raise self._error(message, self.given["states"])
        start = self._start()
        start_states = np.flatnonzero(start)

        tables = {
            keyword: WildcardTable(keyword, tuple(len(self.names[kind]) for kind in kinds))
            for keyword, kinds in _AXES.items()
        }
        for entry in entries:
            if entry.keyword not in tables:
                raise self._error(f"{entry.keyword}: must come before the first T:, O: or R:", entry)
            self._enter(entry, tables[entry.keyword], start, start_states)

        transition = self._distributions(tables["T"])
        observation = self._distributions(tables["O"])
        return PomdpModel(
            states=self.names["states"],
            actions=self.names["actions"],
            observations=self.names["observations"],
            transition=transition,
            observation=observation,
            reward=sign * _rewards(tables["R"], transition, observation) + 0.0,  # Adding turns -0 into 0.
            start=start,
            gamma=gamma,
        )

    def _statements(self) -> Iterator[_Statement]:
        first = re.search(r"\S{1,40}", self.text)
        if first and not _HEAD.match(self.text, first.start()):
            message = f"expected a keyword and a colon, such as discount:, not {first[0]!r}"
            raise LayoutError(f"{message}; a comment begins with #", line=self._line(first.start()))
        for head, following in pairwise(chain(_HEAD.finditer(self.text), [None])):
            assert head is not None
            rest = self.text[head.end() : following.start() if following else None]
            indexes = head[2].replace(":", " ").split()
            words = indexes + rest.split(maxsplit=MAX_ENTRIES)
            statement = _Statement(" ".join(head[1].split()), words, len(indexes) + 1, head.start())
            if statement.keyword not in _KEYWORDS:
                hint = suggest(statement.keyword, _KEYWORDS)
                raise self._error(f"unknown keyword {statement.keyword!r:.40}; {hint}", statement)
            if len(words) > MAX_ENTRIES:
                raise self._error(f"this has more than the limit of {MAX_ENTRIES:,} numbers", statement)
            if len(words) < statement.n_indexes:
                raise self._error(f"nothing follows the last colon of {statement.keyword}:", statement)
            yield statement

    def _read_preamble(self) -> Iterator[_Statement]:
        """Returns the statements from the first T, O or R on."""
        statements = self._statements()
        for statement in statements:
            if statement.keyword in _AXES:
                return chain([statement], statements)
            keyword = statement.keyword.split()[0]
            if keyword in self.given:
                raise self._error(f"{keyword}: is given twice; remove one", statement)
            if statement.n_indexes > 1:
                raise self._error(f"{keyword}: has no value, or a second colon", statement)
            self.given[keyword] = statement
        return statements

    def _required(self, keyword: str) -> _Statement:
        if keyword not in self.given:
            raise LayoutError(f"{keyword}: is missing; a POMDP gives it before the first T:, O: or R:")
        return self.given[keyword]

    def _discount(self) -> float:
        statement = self._required("discount")
        return self._numbers(statement, 0, 1)[0]

    def _reward_sign(self) -> int:
        statement = self.given.get("values")
        if statement is None or statement.words == ["reward"]:
            return 1
        if statement.words == ["cost"]:
            return -1
        raise self._error(f"values: is reward or cost, not {' '.join(statement.words)!r:.40}", statement)

    def _declare(self, kind: str) -> None:
        """Read the states, the actions or the observations, as a count or as names."""
        statement = self._required(kind)
        words = statement.words
        is_count = len(words) == 1 and _WHOLE_NUMBER.fullmatch(words[0])
        if len(words) == 1 and not is_count and words[0][0] in "+-.0123456789":
            raise self._error(f"{kind}: takes names or a whole number, not {words[0]!r:.40}", statement)
        count = int(words[0]) if is_count else len(words)
        if not 1 <= count <= MAX_COUNTS[kind]:
            raise self._error(
                f"there must be from 1 to {MAX_COUNTS[kind]:,} {kind}, not {count:,}", statement
            )
        indexes = {str(index): index for index in range(count)}
        names = tuple(indexes) if is_count else tuple(words)
        for index, name in enumerate(names):
            # A name that is another's number would be ambiguous, but `states: 0 1 2` is not.
            if indexes.setdefault(name, index) != index:
                cause = "is the number of another, counting from 0" if name.isdigit() else "is listed twice"
                raise self._error(f"in {kind}:, {name!r:.40} {cause}; rename it", statement, index)
            if name == "*" or ":" in name or "," in name or not name.isprintable():
                message = f"{name!r:.40} cannot be a name; separate names with spaces"
                raise self._error(message, statement, index)
        self.names[kind] = names
        self.indexes[kind] = indexes | {"*": ANY}

    def _start(self) -> Floats:
        count = len(self.names["states"])
        statement = self.given.get("start")
        if statement is None or (statement.keyword == "start" and statement.words == ["uniform"]):
            return np.full(count, 1 / count)
        words = statement.words
        is_one_state = len(words) == 1 and (count > 1 or words[0] in self.indexes["states"])
        if statement.keyword == "start" and not is_one_state:
            if words[0][0].isalpha():
                raise self._error("list several states after start include:, not start:", statement)
            start = np.array(self._numbers(statement, 0, count))
            if abs(start.sum() - 1) > SUM_TOLERANCE:
                raise self._error(f"the start's probabilities sum to {start.sum():.6g}, not 1", statement)
        else:
            listed = [self._index(statement, place, "states") for place in range(len(words))]
            is_listed = np.isin(np.arange(count), listed) | (ANY in listed)
            start = ~is_listed if statement.keyword == "start exclude" else is_listed
            if not start.any():
                raise self._error("every state is excluded from the start", statement)
        return np.asarray(start / start.sum())

    def _enter(self, entry: _Statement, table: WildcardTable, start: Floats, start_states: Ints) -> None:
        """Add an entry, a row or a matrix to its table."""
        kinds = _AXES[entry.keyword]
        fewest = len(kinds) - 2
        if not fewest <= entry.n_indexes <= len(kinds):
            message = f"{entry.keyword}: takes from {fewest} to {len(kinds)} indexes, not {entry.n_indexes}"
            raise self._error(message, entry)
        index = [self._index(entry, place, kinds[place]) for place in range(entry.n_indexes)]
        shape = table.shape[len(index) :]
        words = entry.words[len(index) :]
        if not shape:
            table.add(index, self._numbers(entry, len(index), 1)[0], entry.offset)
        elif words == ["uniform"] and entry.keyword != "R":
            table.fill(index, 1 / shape[-1], entry.offset)
        elif words == ["identity"] and entry.keyword != "R":
            if shape != (shape[0], shape[0]):
                raise self._error("identity needs a square matrix, after the action alone", entry)
            diagonal = np.arange(shape[0])
            table.add_block(index, (diagonal, diagonal), np.ones(shape[0]), entry.offset)
        elif words == ["reset"] and entry.keyword == "T":
            table.add_block(index, [start_states], start[start_states], entry.offset)
        else:
            block = np.reshape(self._numbers(entry, len(index), math.prod(shape)), shape)
            table.add_block(index, block.nonzero(), block[block != 0], entry.offset)

    def _index(self, statement: _Statement, place: int, kind: str) -> int:
        word = statement.words[place]
        index = self.indexes[kind].get(word)
        if index is None and _WHOLE_NUMBER.fullmatch(word):
            index = self.indexes[kind].get(str(int(word)))
        if index is None:
            names = self.names[kind]
            hint = f"use a name from {kind}:, or a number from 0 to {len(names) - 1}"
            if not word.isdigit():
                hint = suggest(word, names[:1000], hint)
            raise self._error(f"unknown {kind.removesuffix('s')} {word!r:.40}; {hint}", statement, place)
        return index

    def _numbers(self, statement: _Statement, first: int, count: int) -> list[float]:
        """The `count` numbers that end a statement, from its word `first` on."""
        low, high = (-MAX_REWARD, MAX_REWARD) if statement.keyword == "R" else (0, 1 + SUM_TOLERANCE)
        if statement.keyword == "discount":
            high = 1
        numbers = []
        for place in range(first, len(statement.words)):
            word = statement.words[place]
            try:
                number = float(word)
            except ValueError:
                raise self._error(f"expected a number, not {word!r:.40}", statement, place) from None
            if not low <= number <= high:
                message = f"{statement.keyword}: takes numbers from {low:g} to {high:.1g}, not {word:.40}"
                raise self._error(message, statement, place)
            numbers.append(number)
        if len(numbers) != count:
            head = f"{statement.keyword}: {' : '.join(statement.words[:first])}".strip()
            raise self._error(f"{head:.80} needs {counted(count, 'number')}, not {len(numbers):,}", statement)
        return numbers

    def _distributions(self, table: WildcardTable) -> csr_array:
        """T or O as the model has it, with each row scaled to sum to 1."""
        n_actions, n_states, width = table.shape
        (actions, states, columns), values = table.nonzero()
        rows = states * n_actions + actions
        totals = np.bincount(rows, values, n_states * n_actions)
        wrong = np.flatnonzero(abs(totals - 1) > SUM_TOLERANCE)
        if len(wrong):
            state, action = divmod(wrong[0], n_actions)
            offset = table.last_offset((np.full(width, action), np.full(width, state), np.arange(width)))
            row = f"{table.name}: {self.names['actions'][action]:.40} : {self.names['states'][state]:.40}"
            if not offset:
                raise LayoutError(f"no probabilities are given for {row}")
            message = f"the probabilities of {row} sum to {totals[wrong[0]]:.6g}, not 1"
            raise LayoutError(message, line=self._line(offset))
        return csr_array((values / totals[rows], (rows, columns)), shape=(len(totals), width))

    def _error(self, message: str, statement: _Statement, place: int | None = None) -> LayoutError:
        """An error on the line of a statement's keyword, or of one of its words."""
        offset = statement.offset
        if place is not None:
            words = re.compile(r"[^\s:]+").finditer(self.text, self.text.index(":", offset))
            offset = next((word.start() for word in islice(words, place, None)), offset)
        return LayoutError(message, line=self._line(offset))

    def _line(self, offset: int) -> int:
        return self.text.count("\n", 0, offset) + 1


def _rewards(table: WildcardTable, transition: csr_array, observation: csr_array) -> Floats:
    """R(a,s,s′,o) for each outcome that can happen."""
    if np.diff(observation.indptr)[observation_rows(transition)].sum() > MAX_ENTRIES:
        raise LayoutError(
            f"more than the limit of {MAX_ENTRIES:,} combinations of state, action, next state and"
            " observation can happen; make the world smaller or less random"
        )
    outcomes = list_outcomes(transition, observation)
    return table.values_at((outcomes.action, outcomes.state, outcomes.successor, outcomes.observation))
