"""Mistakes that show in the shape of a loss, whatever the algorithm is."""

from collections.abc import Iterator

import numpy as np
from scipy.special import softmax

from rltui.check.findings import Finding, finding
from rltui.check.network_record import RecordedLoss, Squash, floats
from rltui.check.networks.experience import inputs_of
from rltui.check.networks.heads import SOFTMAXES, Heads
from rltui.check.networks.source import LossSource
from rltui.check.record import Array
from rltui.check.recorder.networks import GAUSSIAN
from rltui.check.source import Place
from rltui.formatting import four_figures


def listed(values: Array) -> str:
    return ", ".join(four_figures(value) for value in values[:6])


def squash_place(heads: Heads, loss: RecordedLoss, squash: Squash) -> Place:
    source = LossSource(heads.experience.record, loss.site)
    return source.at(squash.site) if squash.site >= 0 else source.softmax()


def not_finite(heads: Heads) -> Iterator[Finding]:
    experience = heads.experience
    record = experience.record
    losses = record.networks.losses

    def is_wrong(loss: RecordedLoss) -> bool:
        return not (
            np.isfinite(loss.value) and all(np.isfinite(state.weight_sum) for state in loss.heads.values())
        )

    number = next((number for number, loss in enumerate(losses) if is_wrong(loss)), None)
    late_calls = [call for call in experience.calls[-20:] if call.layer != GAUSSIAN]
    weight_sums = [state.weight_sum for loss in losses[-1:] for state in loss.heads.values()]
    has_spread = any(not np.isfinite(floats(call.outputs)).all() for call in late_calls)
    has_spread |= not np.isfinite(weight_sums).all()
    # A script may skip its update where the loss is not finite.
    if not (losses and has_spread) or not np.isfinite(experience.reward).all():
        return
    loss = losses[-1 if number is None else number]
    if not np.isfinite(inputs_of(late_calls[-1:])).all():
        what = "The network is given a state that is not finite."
        cure = "Look at how the observations are scaled, for a division by 0."
    elif np.isfinite(loss.value):
        what = f"The loss was {four_figures(loss.value)}, but its gradient or its step was not finite."
        cure = "Look for the root or logarithm of 0, and try a lower learning rate."
    else:
        before = f", after {four_figures(losses[number - 1].value)}" if number else ""
        what = f"The loss of backward pass {(number or 0) + 1:,} is {loss.value}{before}."
        cure = (
            "Look for a division by a deviation of 0, or the logarithm of 0, and try a lower learning rate."
        )
    place = LossSource(record, loss.site).loss()
    yield finding(
        "not-finite",
        True,
        experience.step_at(loss.time),
        place,
        what,
        "From then on the network's outputs are not numbers.",
        cure,
    )


def broadcast(heads: Heads) -> Iterator[Finding]:
    experience = heads.experience
    for loss in experience.record.networks.losses[:10]:
        pairs = loss.pairs
        if pairs is None or pairs.rows in (experience.action_count, experience.action.shape[1]):
            continue
        rows: dict[int, int] = {}
        for call in loss.gradients:
            layer = experience.calls[call].layer
            rows[layer] = rows.get(layer, 0) + experience.calls[call].rows
        if pairs.rows not in (*rows.values(), *(experience.calls[call].rows for call in loss.gradients)):
            continue
        count = pairs.rows
        yield finding(
            "broadcast",
            True,
            experience.step_at(loss.time),
            LossSource(experience.record, loss.site).at(pairs.site),
            f"The shapes {' and '.join(map(str, pairs.shapes))} are broadcast to ({count}, {count}).",
            f"So the loss has {count * count:,} terms where it should have {count:,},",
            "and each row learns from the mean of the whole batch, and not from its own step.",
            _broadcast_example(loss, count),
            "Give them the same shape, with squeeze(-1) or unsqueeze(-1).",
        )
        return


def _broadcast_example(loss: RecordedLoss, rows: int) -> str:
    for errors in map(floats, loss.errors):
        if len(errors) == rows * rows:
            square = errors.reshape(rows, rows)
            means = max(square.mean(axis=0), square.mean(axis=1), key=lambda each: -each.std())
            row = abs(square.diagonal() - means).argmax()
            own = four_figures(square[row, row])
            return f"One row's error is {own}, but it is trained on {four_figures(means[row])}."
    return ""


def softmax_mistakes(heads: Heads) -> Iterator[Finding]:
    experience = heads.experience
    for layer, use, loss in heads.uses:
        if layer not in heads.policies or layer == GAUSSIAN or not use.squashes:
            continue
        call = experience.calls[use.call]
        logits = floats(call.outputs).reshape(call.rows, -1)
        first, *others = use.squashes
        right = softmax(logits, axis=1)
        step = experience.step_at(loss.time)
        if first.name in SOFTMAXES and first.is_over_batch:
            yield finding(
                "softmax-axis",
                True,
                step,
                squash_place(heads, loss, first),
                "The softmax is taken over the batch, and not over the actions.",
                f"One state gets the probabilities {listed(softmax(logits, axis=0)[0])},",
                f"where it should get {listed(right[0])}.",
                "Use dim=-1.",
            )
            return
        if first.name == "Softmax" and others and others[0].name in SOFTMAXES:
            ceiling = np.e / (np.e + call.width - 1)
            yield finding(
                "double-softmax",
                True,
                step,
                squash_place(heads, loss, first),
                "The output of this softmax is used as logits, so it goes through a second softmax.",
                f"One state's probabilities {listed(right[0])} become {listed(softmax(right[0]))},",
                f"and no action can ever have more than {ceiling:.2f}.",
                "Give the network's raw outputs as logits, or give the softmax as probs.",
            )
            return


def undiscounted(heads: Heads, gamma: float | None, source: LossSource) -> Iterator[Finding]:
    """`gamma` is the one that the updates have."""
    declared = source.declared_gamma()
    if gamma == 1 and declared:
        wanted, place = declared
        yield finding(
            "wrong-returns",
            True,
            heads.experience.step_at(heads.experience.record.networks.losses[0].time),
            source.carrying(),
            f"Line {place.line} sets the discount to {wanted:g}, but the updates are those of a γ of 1:",
            f"a reward that is 10 steps ahead counts in full, where it should count {wanted**10:.3g} times.",
            "Multiply what comes after the reward by γ, as in G = r + γ·G.",
        )


def trains_on_reset(heads: Heads, transitions: Array) -> Iterator[Finding]:
    """`transitions` are those of some rows that have a gradient."""
    experience = heads.experience
    resets = transitions[(transitions >= 0) & experience.is_reset[transitions]]
    if len(resets) >= 3:
        site = experience.record.sites[experience.site[resets[0]]]
        yield finding(
            "trains-on-reset",
            True,
            experience.step[resets.min()],
            Place(site.path, site.line),
            "A vector environment spends the step after the end of an episode on resetting itself.",
            f"The script learns from such steps, in {len(resets):,} of {len(transitions):,} sampled rows.",
            "Their action is ignored and their reward is 0.",
            "Leave those steps out, or make the environment with autoreset_mode=AutoresetMode.SAME_STEP.",
        )
