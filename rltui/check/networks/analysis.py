"""Working out the algorithm of a script that trains a network, and judging it."""

from dataclasses import dataclass

import numpy as np

from rltui.check.episodes import Episodes
from rltui.check.findings import Analysis, finding
from rltui.check.networks.acting import Acting, GreedyActing, sampling_findings, training_steps
from rltui.check.networks.advantage_fit import REWARDS, SHAPED, VALUES
from rltui.check.networks.dqn_checks import DqnChecks
from rltui.check.networks.experience import Experience
from rltui.check.networks.heads import Heads, commonest
from rltui.check.networks.loss_checks import (
    broadcast,
    not_finite,
    softmax_mistakes,
    trains_on_reset,
    undiscounted,
)
from rltui.check.networks.policy_checks import PolicyChecks
from rltui.check.networks.policy_rule import PolicyRule, read_rule
from rltui.check.networks.q_targets import QTargets, read_targets
from rltui.check.networks.source import LossSource
from rltui.check.networks.weight_checks import WeightChecks, are_enough
from rltui.check.record import Array, Record
from rltui.check.recorder.networks import GAUSSIAN
from rltui.formatting import counted, four_figures, significant

TITLES = {"dqn": "DQN", "reinforce": "REINFORCE", "actor-critic": "Actor-critic", "ppo": "PPO"}
FIRST_UPDATES = 32  # Whose rows are all looked at, as a sample may miss the few steps that only reset.
UNKNOWN_RULE = "the updates, which are not those of DQN, REINFORCE, actor-critic or PPO"
NO_LOSS = "the updates, as the script has not called backward on a loss"
CHANGED_REWARDS = "the rewards, which the script changes"


@dataclass(kw_only=True)
class NetworkAnalysis(Analysis):
    heads: Heads
    acting: Acting
    targets: QTargets | None = None  # Of a DQN.
    greedy: GreedyActing | None = None  # Likewise.
    rule: PolicyRule | None = None  # Of a policy gradient.
    optimizer: str = ""

    @property
    def title(self) -> str:
        if self.algorithm is None:
            return "No known rule"
        kinds = [kind.capitalize() for kind in ("dueling", "double", "gaussian") if self.settings.get(kind)]
        return " ".join([*kinds, TITLES[self.algorithm]])

    @property
    def setting_texts(self) -> list[str]:
        settings = self.settings
        parts = [] if self.gamma is None else [f"γ {four_figures(self.gamma)}"]
        for name, label in (("n", "n"), ("lambda", "λ"), ("clip", "clip"), ("entropy", "entropy")):
            if settings.get(name) or (name == "lambda" and name in settings):
                parts.append(f"{label} {four_figures(settings[name])}")
        if self.alpha is not None:
            parts.append(f"{self.optimizer} {four_figures(self.alpha)}")
        if "batch" in settings:
            parts.append(f"batch {settings['batch']:,}")
        if "tau" in settings:
            parts.append(f"target follows at τ {settings['tau']:g}")
        elif "sync_every" in settings:
            parts.append(f"target copied every {counted(int(settings['sync_every']), 'step')}")
        return parts + self.epsilon_texts


def analyse_networks(record: Record, episodes: Episodes) -> NetworkAnalysis:
    experience = Experience(record)
    heads = Heads(experience)
    acting = Acting(heads)
    analysis = NetworkAnalysis(record, episodes, heads=heads, acting=acting)
    analysis.findings += [*broadcast(heads), *softmax_mistakes(heads), *acting.stale_state()]
    if heads.policies:
        _judge_policy(analysis, heads, acting)
    elif heads.action_values and (targets := read_targets(heads)):
        _judge_dqn(analysis, heads, acting, targets)
    else:
        analysis.doubts.append(UNKNOWN_RULE if record.networks.losses else NO_LOSS)
    if analysis.algorithm and analysis.gamma is None:
        _read_gamma_from_source(analysis)
    if not analysis.has_bug:  # Otherwise such values are likely to follow from it.
        analysis.findings += not_finite(heads)
    return analysis


def _read_gamma_from_source(analysis: NetworkAnalysis) -> None:
    record = analysis.record
    if declared := LossSource(record, record.networks.losses[0].site).declared_gamma():
        analysis.gamma = declared[0]
        analysis.unchecked.append("γ, which was read from the code")


def _judge_dqn(analysis: NetworkAnalysis, heads: Heads, acting: Acting, targets: QTargets) -> None:
    experience = heads.experience
    checks = DqnChecks(heads, targets)
    rows = targets.sampled
    online = commonest(rows.layer.tolist())
    analysis.targets = targets
    analysis.findings += [*checks.findings(), *trains_on_reset(heads, rows.transition[rows.gradient != 0])]
    analysis.doubts += checks.doubts()
    _judge_weights(analysis, heads, {online}, acting, checks.source)
    is_training = _note_training(analysis, experience, rows.transition)
    analysis.greedy = GreedyActing(acting, targets.reader.form, is_training)
    analysis.epsilon = analysis.greedy.epsilon
    if not any(each.code == "stale-state" for each in analysis.findings):
        analysis.findings += analysis.greedy.findings()
    if analysis.greedy.choices.epsilon is None or (analysis.epsilon or (1, 1))[1] > 0.8:
        analysis.doubts.append("the choice of actions, as nearly all were random")
    else:
        analysis.checked.append("the choice of actions")
    if checks.line.is_exact or analysis.has_bug:
        analysis.algorithm = "dqn"
    analysis.is_judged = checks.line.is_exact
    analysis.gamma = checks.gamma
    if not analysis.has_bug:
        analysis.findings += undiscounted(heads, checks.gamma, checks.source)
    analysis.settings["double"] = checks.line.is_exact and checks.next_value.is_double
    analysis.settings["dueling"] = targets.reader.form.centre is not None
    analysis.settings["batch"] = int(np.median(np.unique(rows.loss, return_counts=True)[1]))
    if targets.n > 1:
        analysis.settings["n"] = targets.n
    if checks.line.is_exact:
        updates = f"{len(np.unique(rows.loss)):,} of {len(experience.record.networks.losses):,} updates"
        analysis.checked.append(f"{len(rows):,} targets, from {updates}")
        if checks.changes_rewards:
            analysis.unchecked.append(CHANGED_REWARDS)
    _judge_target_network(analysis, heads, online, checks.source)


def _judge_target_network(analysis: NetworkAnalysis, heads: Heads, online: int, source: LossSource) -> None:
    losses = heads.experience.record.networks.losses
    assert analysis.targets
    rows = analysis.targets.sampled
    layers = set(rows.target_layer.tolist()) - set(rows.layer.tolist())
    if not layers or heads.is_frozen(online):
        return
    weights = WeightChecks(heads)
    others = {
        layer
        for loss in losses
        for layer in loss.heads
        if layer > min(layers) and heads.width(layer) == heads.width(online)
    }
    if sync := weights.target_sync(online, layers | (others - heads.trained if len(layers) > 1 else set())):
        analysis.settings["sync_every"] = max(1, round(sync.period))
        if sync.tau < 1:
            analysis.settings["tau"] = float(significant(sync.tau, 2))
        analysis.checked.append("the target network")
    elif weights.is_left_behind(min(layers), source):
        analysis.findings.append(
            finding(
                "target-never-synced",
                True,
                heads.experience.step_at(losses[-1].time),
                source.target_network(),
                f"After {counted(len(losses), 'update')} the target network still has its first weights,",
                "so the values never look more than one step ahead.",
                f"In the last batch the highest of its values was {four_figures(rows.batch_max[-1])}.",
                "Every few hundred steps, call target.load_state_dict(network.state_dict()).",
            )
        )
    else:
        analysis.doubts.append("the target network, which has not yet been updated")


def _judge_policy(analysis: NetworkAnalysis, heads: Heads, acting: Acting) -> None:
    rule = analysis.rule = read_rule(heads)
    if rule.algorithm is None:
        analysis.doubts.append(UNKNOWN_RULE)
        return
    checks = PolicyChecks(rule)
    updates = [rule.updates[position] for position in rule.sample]
    rows = [update.policy_rows for update in (*updates, *rule.updates[:FIRST_UPDATES])]
    transitions = np.concatenate([each.transition for each in rows])
    has_gradient = np.concatenate([each.gradient.any(axis=1) for each in rows])
    is_gaussian = GAUSSIAN in heads.policies
    if not analysis.has_bug:  # Any of those makes the probabilities other than they seem.
        analysis.findings += [*checks.findings(), *sampling_findings(acting, updates, is_gaussian)]
    analysis.findings += trains_on_reset(heads, transitions[has_gradient])
    analysis.doubts += checks.doubts()
    _judge_weights(analysis, heads, heads.policy_layers | heads.state_values, acting, checks.source)
    _note_training(analysis, heads.experience, transitions)
    if rule.fit or analysis.has_bug or rule.algorithm == "ppo":
        analysis.algorithm = rule.algorithm
    analysis.settings["gaussian"] = is_gaussian
    if rule.algorithm == "ppo":
        analysis.settings["clip"] = round(rule.clip, 5)
        analysis.settings["batch"] = int(np.median([len(each.transition) for each in rows]))
    if fit := rule.fit:
        analysis.is_judged = True
        # Where every row has the same weight, as after a broadcast, any γ would fit.
        analysis.gamma = round(fit.gamma, 5) if fit.sign_of(REWARDS) or fit.sign_of(VALUES) else None
        if not analysis.has_bug:
            analysis.findings += undiscounted(heads, analysis.gamma, checks.source)
        if heads.state_values:
            analysis.settings["lambda"] = round(fit.lam, 4)
        analysis.settings["entropy"] = float(significant(rule.entropy_weight or 0.0, 2))
        batches = fit.observations.batches
        analysis.checked.append(
            f"the policy's gradient, in {len(batches):,} of {counted(len(rule.updates), 'update')}"
        )
        if rule.critic_fit:
            analysis.checked.append("the critic's targets")
        if fit.columns == SHAPED or rule.heads is not heads:
            analysis.unchecked.append(CHANGED_REWARDS)


def _judge_weights(
    analysis: NetworkAnalysis, heads: Heads, layers: set[int], acting: Acting, source: LossSource
) -> None:
    """`layers` are the heads that are meant to learn."""
    networks = heads.experience.record.networks
    weights = WeightChecks(heads)
    found = [each for layer in sorted(layers) for each in weights.training(layer)]
    analysis.findings += {each.code: each for each in reversed(found)}.values()
    copies = acting.layers - layers
    if not found and not acting.layers & layers:
        analysis.findings += weights.acting(copies, source)
        if any(map(heads.is_frozen, copies)):
            analysis.doubts.append("the network that chooses the actions, which has not yet been updated")
    if not are_enough(networks.losses) or (not found and any(map(heads.is_frozen, layers))):
        analysis.doubts.append("the optimizer, as too few updates were seen")
    else:
        analysis.checked.append("the optimizer")
    chosen = heads.policy_layers or layers
    if step := next((step for step in networks.optimizer_steps if chosen.intersection(step.layers)), None):
        analysis.optimizer = step.name
        analysis.alpha = step.learning_rate


def _note_training(analysis: NetworkAnalysis, experience: Experience, learned: Array) -> Array:
    """Tell training from evaluation. Returns whether each transition is training."""
    is_training = training_steps(experience, learned)
    steps = analysis.record.steps
    sites = np.unique(experience.site[is_training])
    analysis.learned_from = np.isin(steps["site"][analysis.episodes.starts], sites)
    return is_training
