"""Finding the estimator, γ and λ that give the gradients of a policy, or the targets of a critic.

The gradient of a policy's loss at its outputs is −c·A·ratio·∇log π(a|s), plus a multiple of the entropy's.
Once γ and λ are chosen, that is linear in c and in whatever the script does to scale or centre A.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from rltui.check.episodes import share
from rltui.check.networks.estimators import (
    MISTAKES,
    OWN,
    RIGHT,
    Cut,
    Ending,
    Estimator,
    RolloutSteps,
    discounted_sums,
)
from rltui.check.networks.experience import Experience
from rltui.check.networks.rollouts import RecordedRollout
from rltui.check.record import Array

TOLERANCE = 2e-4  # Relative to the size of a batch's gradient.
ROUNDING = 2e-6  # Relative to the size of the returns and values that a difference is taken of.
FEWEST_ROWS = 10  # Smaller batches are pooled, and must share their scale.
# The columns of the regression. A fit may use the first 3, 4 or 6 of them.
REWARDS, VALUES, ENTROPY, CONSTANT, STEP_BONUS, END_BONUS = range(6)
PLAIN, CENTRED, SHAPED = 3, 4, 6


class Batch(NamedTuple):
    """The rows of one update. Each is `observed` = estimate·`direction` + a multiple of `entropy_slope`."""

    rollout: RecordedRollout
    transition: Array
    observed: Array
    direction: Array
    entropy_slope: Array
    size: int  # How many rows the update had, with those that are left out here.
    update: int  # Its position among the updates.


class Observations:
    """Batches, end to end. `are_returns` if the estimate is A + V, as a critic's target is."""

    def __init__(self, experience: Experience, batches: Sequence[Batch], are_returns: bool = False) -> None:
        self.are_returns = are_returns
        self.batches = sorted(
            batches, key=lambda batch: min(len(batch.transition), FEWEST_ROWS) + 1 / batch.size
        )
        rollout = RecordedRollout(
            *map(np.concatenate, zip(*(batch.rollout for batch in self.batches), strict=True))
        )
        self.rollout = rollout
        facts = (
            experience.terminated[rollout.transition],
            experience.truncated[rollout.transition],
            experience.age[rollout.transition],
            rollout.is_cut,
        )
        reward = experience.reward[rollout.transition]
        self.steps = [
            RolloutSteps(reward, np.nan_to_num(values), *facts)
            for values in (rollout.old_values, rollout.new_values)
        ]
        offsets = np.cumsum([0, *(len(batch.rollout.transition) for batch in self.batches)])
        self.row = np.concatenate(
            [offset + _positions(batch) for offset, batch in zip(offsets, self.batches, strict=False)]
        )
        self.observed = np.concatenate([batch.observed for batch in self.batches])
        self.direction = np.concatenate([batch.direction for batch in self.batches])
        self.entropy_slope = np.concatenate([batch.entropy_slope for batch in self.batches])
        counts = [len(batch.transition) for batch in self.batches]
        self.batch = np.repeat(np.arange(len(counts)), counts)
        pools = [
            -batch.size if len(batch.transition) < FEWEST_ROWS else i for i, batch in enumerate(self.batches)
        ]
        self.group = np.unique(pools, return_inverse=True)[1][
            self.batch
        ]  # The rows that share their weights.
        self._order = np.argsort(self.group, kind="stable")
        self._firsts = self.group[self._order].searchsorted(np.arange(self.group.max() + 1))
        self.norms = np.sqrt(self.sums((self.observed**2).sum(axis=1)))

    def sums(self, items: Array) -> Array:
        """Over the rows of each group."""
        return np.add.reduceat(items[self._order], self._firsts)

    @cached_property
    def has_values(self) -> bool:
        return bool(self.steps[0].values.any() or self.steps[1].values.any())

    @cached_property
    def values_changed(self) -> bool:
        return not np.array_equal(self.steps[0].values, self.steps[1].values)

    def reaching(self, ends: Array) -> Array:
        """For each row, whether its episode comes, within the rollout, to one of these steps."""
        steps = self.steps[0]
        goes_on = ~(steps.terminated | steps.truncated | steps.is_cut)
        return np.asarray(discounted_sums(ends[:, None].astype(float), goes_on)[self.row, 0] > 0)

    @cached_property
    def has_ending(self) -> Array:
        """For each group."""
        return self.sums(self.reaching(self.steps[0].terminated).astype(int)) > 0


def _positions(batch: Batch) -> Array:
    order = np.argsort(batch.rollout.transition)
    return np.asarray(order[batch.rollout.transition[order].searchsorted(batch.transition)])


@dataclass(frozen=True)
class Fit:
    observations: Observations
    estimator: Estimator
    gamma: float
    lam: float
    uses_new_values: bool = False
    columns: int = CENTRED
    left_out: int | None = None  # A column.

    @property
    def steps(self) -> RolloutSteps:
        return self.observations.steps[self.uses_new_values]

    def terms_of(self, estimator: Estimator) -> Array:
        """For each row, its columns before they are multiplied by its direction."""
        rows = self.observations.row
        rewards, values, step_bonus, end_bonus = estimator.terms(self.steps, self.gamma, self.lam)[rows].T
        if self.observations.are_returns:
            values = values + self.steps.values[rows, OWN]
            # With λ = 1 the values within an episode cancel, and what is left of them is rounding.
            values[abs(values) < 1e-9] = 0
        ones = np.ones(len(rows))
        terms = np.column_stack([rewards, values, 0 * ones, ones, step_bonus, end_bonus])
        terms[:, self.columns :] = 0
        if self.left_out is not None:
            terms[:, self.left_out] = 0
        return terms

    @cached_property
    def terms(self) -> Array:
        return self.terms_of(self.estimator)

    @cached_property
    def _design(self) -> Array:
        observations = self.observations
        design = observations.direction[:, :, None] * self.terms[:, None, : self.columns]
        design[:, :, ENTROPY] = observations.entropy_slope * (self.left_out != ENTROPY)
        return np.asarray(design)

    @cached_property
    def weights(self) -> Array:
        """Of each column, in each group, by least squares."""
        observations = self.observations
        design = self._design
        products = np.nan_to_num(observations.sums(design.transpose(0, 2, 1) @ design))
        wanted = observations.sums((design * observations.observed[:, :, None]).sum(axis=1))
        scale = 1 / np.sqrt(np.maximum(products.diagonal(axis1=1, axis2=2), 1e-200))
        inverse = np.linalg.pinv(products * scale[:, :, None] * scale[:, None, :], 1e-12, hermitian=True)
        weights = scale * (inverse @ (scale * wanted)[:, :, None])[:, :, 0]
        return np.pad(weights, ((0, 0), (0, SHAPED - self.columns)))

    @cached_property
    def misses(self) -> Array:
        weights = self.weights[self.observations.group, None, : self.columns]
        return np.asarray((self._design * weights).sum(axis=2) - self.observations.observed)

    @cached_property
    def relative_misses(self) -> Array:
        norms = self.observations.norms[self.observations.group, None]
        return np.nan_to_num(self.misses / np.maximum(norms, 1e-30), nan=1.0).ravel()

    @cached_property
    def error(self) -> float:
        return float(self.relative_misses @ self.relative_misses)

    @cached_property
    def exact_groups(self) -> Array:
        observations = self.observations
        sizes = abs(self.terms[:, REWARDS]) + abs(self.steps.values[observations.row, OWN])
        # A wrong fit may have huge weights that cancel, and they must not excuse its misses.
        rounding = (
            ROUNDING * np.sqrt(observations.sums(sizes**2)) * abs(self.weights[:, : VALUES + 1]).max(axis=1)
        )
        allowed = TOLERANCE * observations.norms + np.minimum(rounding, 0.01 * observations.norms)
        return np.asarray(
            np.sqrt(observations.sums((self.misses**2).sum(axis=1))) <= allowed + 1e-7 * self._largest
        )

    @property
    def _largest(self) -> float:
        return float(np.median(self.observations.norms))

    @cached_property
    def is_exact(self) -> bool:
        """Few batches may hold the end of an episode, so those are counted apart too."""
        with_ending = self.exact_groups[self.observations.has_ending]
        return share(self.exact_groups) >= 0.9 and (not len(with_ending) or share(with_ending) >= 0.9)

    def sign_of(self, column: int) -> int:
        """That of a column's weight; 0 if the fit is as exact without it."""
        if replace(self, left_out=column).is_exact:
            return 0
        is_used = self.observations.sums(abs(self.terms[:, column])) > 0
        return int(np.sign(np.median(self.weights[is_used & self.exact_groups, column])))

    def variants(self) -> Iterator["Fit"]:
        """With each of the things that a script may do at a time limit, at a cut and with its values."""
        observations = self.observations
        steps = self.steps
        endings = list(Ending) if steps.truncated.any() else [self.estimator.at_time_limit]
        cuts = (
            list(Cut)
            if (steps.is_cut & ~steps.terminated).any() and observations.has_values
            else [Cut.BOOTSTRAPS]
        )
        if steps.is_cut.all():
            cuts = [Cut.BOOTSTRAPS]
        for ending, cut, is_new in product(endings, cuts, (False, True)[: 1 + observations.values_changed]):
            estimator = self.estimator._replace(at_time_limit=ending, at_cut=cut)
            yield replace(self, estimator=estimator, uses_new_values=is_new)

    def best_variant(self) -> "Fit":
        fits = []
        for fit in self.variants():
            if fit.exact_groups.all():
                return fit
            fits.append(fit)
        return min(fits, key=lambda fit: fit.error)

    def refined(self) -> "Fit":
        """With the γ and λ that fit best, near its own."""
        has_lambda = self.observations.has_values and self.estimator.has_lambda

        def at(gamma: float, lam: float = 1.0) -> Fit:
            return replace(self, gamma=float(gamma), lam=float(lam))

        def from_point(point: Array) -> Fit:
            # While the critic says little, γλ is fixed far more sharply than γ, so it gets its own axis.
            return at(point[0], min(point[1] / point[0], 1)) if has_lambda else at(point[0])

        def misses(point: Array) -> Array:
            return from_point(point).relative_misses

        start = np.array([self.gamma, 0.999 * self.gamma * self.lam][: 1 + has_lambda]).clip(1e-3, 1 - 1e-3)
        found = from_point(least_squares(misses, start, bounds=(0, 1), max_nfev=20, gtol=1e-14).x)
        # People choose round numbers, and the search stops a little short of a bound.
        for decimals in range(6):
            rounded = at(round(found.gamma, decimals), round(found.lam, decimals))
            if rounded.is_exact and rounded.error < 2 * found.error + 1e-9:
                return rounded
        return found


def search(observations: Observations, estimator: Estimator, columns: int) -> Fit:
    """The best γ, λ and variant of an estimator."""
    lambdas = (0.0, 0.9, 1.0) if observations.has_values and estimator.has_lambda else (1.0,)
    starts = [
        Fit(observations, estimator, gamma, lam, columns=columns) for gamma in (0.9, 0.99) for lam in lambdas
    ]
    fit = min(starts, key=lambda start: start.error).best_variant().refined()
    if fit.is_exact:
        return fit
    # γ and λ have bent a little to make up for a wrong variant, which would then keep its lead.
    other = replace(fit, gamma=round(fit.gamma, 3), lam=round(fit.lam, 3)).best_variant()
    return (
        fit
        if other.estimator == fit.estimator and other.uses_new_values == fit.uses_new_values
        else other.refined()
    )


def candidates(has_values: bool) -> Iterator[tuple[Estimator, int]]:
    """Each estimator with the columns that it may use, in the order in which they are believed."""
    needing_values = ("bootstraps-terminal", "wrong-next-state")
    for estimator in (*RIGHT, *MISTAKES):
        column, _ = estimator.at_termination.value
        if has_values or not (
            estimator.code in needing_values or column or estimator.form == "reversed returns"
        ):
            yield estimator, CENTRED
    yield RIGHT[0], SHAPED
