"""PPO (Schulman et al., 2017) with one network in every seat: rollouts, advantages and the loss.

Three things set it apart from PPO for one agent:

- Values, rewards and returns have an entry for each player, since a player may move several
  times in a row and there may be four. An action's advantage is its mover's.
- There are two critics: one of the reward to come, and one of who wins.
- Control variates take the noise of the dice, and of sampling each action, out of the rewards.
"""

import itertools
import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import torch

from omega_env._utils.arrays import Array, Flags, Floats, Ints, Mask, Planes
from omega_env.agents import make_agent
from omega_env.core.flow import masks_of
from omega_env.core.row import PLAYER
from omega_env.jit import helper, inlined, kernel
from omega_training.algorithms.league import PAST, League, opponent_names, stage_at
from omega_training.algorithms.learner import Every
from omega_training.algorithms.selfplay import rollouts
from omega_training.algorithms.selfplay.rollouts import GraphRunner, Runner, SelfPlayGames
from omega_training.algorithms.selfplay.settings import SELF, SelfPlay
from omega_training.config.schema import Config
from omega_training.config.values import BoardSettings, value_at
from omega_training.distributed import Gradients, Group, copy_leader
from omega_training.models.checkpoint import Tensors, prefixed, under
from omega_training.models.graph.compiled import Backprop, add_gradient, run_forwards
from omega_training.models.model import Model, blank_planes
from omega_training.models.optimiser import Optimiser

LOSSES = ("policy_loss", "entropy", "value_loss", "win_loss", "approx_kl")
_POLICY_LOSS, _ENTROPY, _VALUE_LOSS, _WIN_LOSS, _KL = range(len(LOSSES))
_REWARD, _WIN = range(2)  # the critics
_MAX_GRADIENT_NORM = 1.0
_NOT_FINITE = "the network, whose logits are not finite, in "


class Actor:
    """The games on one board, the network for that board, and a buffer for their rollout."""

    def __init__(self, board: BoardSettings, env: SelfPlayGames, runner: Runner) -> None:
        self.board, self.env, self.runner = board, env, runner
        self.steps = 0

    def make_room(self, steps: int) -> None:
        if steps == self.steps:
            return
        self.steps, game, games = steps, self.env.game, self.env.count
        # The last observation and values come after the last step, and bootstrap the returns.
        self.observations = np.empty((steps + 1, games, *self.runner.planes_shape), np.int8)
        self.values = np.empty((steps + 1, games, 2, game.players), np.float32)  # by critic
        self.rewards = np.empty_like(self.values[1:])
        self.masks = np.empty((steps, games, game.actions), np.int8)
        self.movers, self.actions = np.empty((2, steps, games), np.int64)
        self.log_probs, self.entropies = np.empty((2, steps, games), np.float32)
        self.dones = np.empty((steps, games), np.bool_)


class Samples(NamedTuple):
    """A flat batch: step by step, and within a step game by game. Seats count from the mover's."""

    observations: Planes
    masks: Mask
    actions: Ints
    old_log_probs: Floats
    advantages: Floats
    returns: Floats  # (N, seats): the targets of the values
    win_returns: Floats  # (N, seats): the targets of the win probabilities

    def take(self, chosen: slice) -> "Samples":
        return Samples._make(part[chosen] for part in self)

    def split(self, whole: int, batch_size: int) -> list["Samples"]:
        """This rank's part of each minibatch of the `whole`, so all make as many updates.

        Neighbours in a rollout are different games, so a minibatch needs no shuffling.
        """
        own = len(self.actions)
        firsts = [first * own // whole for first in range(0, whole, batch_size)]
        return [self.take(slice(*ends)) for ends in itertools.pairwise([*firsts, own])]


class Objective(NamedTuple):
    clip_range: float
    entropy_weight: float
    value_weight: float
    win_weight: float


class SelfPlayPpo:
    """The network, its optimiser, and the games of one of `ranks` data-parallel processes."""

    def __init__(
        self,
        config: Config,
        opponents: Mapping[str, str],
        model: Model,
        threads: int,
        rank: int = 0,
        ranks: int = 1,
    ) -> None:
        settings: SelfPlay = config.settings
        self._settings, self._learning_rate, self._model = settings, config.learning_rate, model
        self._optimiser = Optimiser(model.network, config.weight_decay, config.optimiser)
        names = [name for name in opponent_names(settings.curriculum) if name != PAST]
        named = {name: None if name == SELF else make_agent(opponents[name]) for name in names}
        self._league = League(named, model, settings.pool_size)
        self._snapshots = Every(settings.past.snapshot_every)
        self._actors = []
        for board in settings.boards:
            game, games = config.make_game(**board.options), len(range(rank, board.games, ranks))
            on_board = model.for_game(game, "the network, and so each of selfplay.boards,")
            env = SelfPlayGames(game, games, settings, self._league.agents)
            self._actors.append(Actor(board, env, rollouts.runner_for(on_board, threads)))
        self._taken = 0  # the `step` of a run that goes by the clock is no count of steps
        with model.playing(), torch.no_grad():
            self._has_win_critic = model(blank_planes(model, 1)).win_logits is not None

    def iterate(
        self, step: int, seed: int, group: Group | None = None
    ) -> tuple[int, dict[str, float]]:
        """Collect a rollout on each board, estimate its advantages, and train on them all.

        The ranks of a `group` all get the same seed, and return the steps and metrics of all.
        """
        settings, rng = self._settings, np.random.default_rng(seed)
        own_rng = rng if group is None else rng.spawn(group.size)[group.rank]
        weights = stage_at(settings.curriculum, step).opponents
        shares = self._league.shares(weights, past=weights.get(PAST, 0.0))
        actors = [actor for actor in self._actors if actor.board.is_active(step)]
        gradients = None if group is None else Gradients(self._model.network.parameters(), group)
        rollout, batch_size = settings.sizes_after(self._taken)
        minibatches: list[tuple[Runner, Samples]] = []
        with actors[0].runner.torch_threads():
            for actor in actors:
                actor.make_room(rollout)
                actor.env.prepare(own_rng, shares)
                self._collect_rollout(actor, own_rng)
                samples = self._compute_advantages(actor, step)
                parts = samples.split(rollout * actor.board.games, batch_size)
                minibatches += [(actor.runner, part) for part in parts]
            losses = self._train(minibatches, step, rng, gradients)

        taken = rollout * sum(actor.board.games for actor in actors)
        self._taken += taken
        tally = np.sum([actor.env.tally for actor in actors], axis=0)
        if group:
            group.average(torch.from_numpy(losses))
            group.add_up(torch.from_numpy(tally))
        self._league.record_tally(tally)
        if settings.pool_size and self._snapshots.is_due(step, taken):
            if group:  # batch norm's running statistics are each rank's own
                copy_leader(self._model.network, group)
            self._league.take_snapshot()

        metrics = dict(zip(LOSSES, losses, strict=True)) | self._league.win_rates(tally)
        if gradients:
            metrics |= {"update_bytes": gradients.bytes, "exchange_seconds": gradients.seconds}
        return taken, metrics

    def _collect_rollout(self, actor: Actor, rng: np.random.Generator) -> None:
        env, game, rows = actor.env, actor.env.game, actor.env.rows
        predict, draws, rolls = actor.runner.predictor(), rng.random(actor.actions.shape), []
        for t, (masks, actions) in enumerate(zip(actor.masks, actor.actions, strict=True)):
            outputs = predict(rows, actor.observations[t])
            rollouts.values_by_player(outputs, rows, actor.values[t])
            actor.movers[t], masks[:] = rows[:, PLAYER], masks_of(game.rules, rows, game.actions)
            log_probs, entropies = actor.log_probs[t], actor.entropies[t]
            rollouts.sample_actions(outputs, masks, draws[t], actions, log_probs, entropies)
            env.refuse_illegal(env.everyone, actions, _NOT_FINITE)
            if game.faces and self._settings.average_rolls:
                rolling, after = env.after_each_face(actions)
                by_face = actor.runner.values_of(predict, after)
                rolls.append((rolling, by_face.reshape(-1, game.faces, 2, game.players).mean(1)))
            actor.rewards[t], actor.dones[t] = env.step(actions)
        rollouts.values_by_player(predict(rows, actor.observations[-1]), rows, actor.values[-1])

        # One roll changes a value by far more than the choice between two moves does. That change
        # averages to zero over the faces, so it is a control variate, and adds no bias.
        for t, (rolling, expected) in enumerate(rolls):
            noise = actor.values[t + 1, rolling] - expected
            actor.rewards[t, rolling] -= noise * ~actor.dones[t, rolling, None, None]

    def _compute_advantages(self, actor: Actor, step: int) -> Samples:
        settings, movers, dones = self._settings, actor.movers, actor.dones
        # An entropy is minus the mean log-probability, so these average to zero.
        centred_log_probs = (actor.log_probs + actor.entropies) * settings.average_actions
        advantages, returns = [], []
        for critic in (_REWARD, _WIN):
            values, rewards = actor.values[:, :, critic], actor.rewards[:, :, critic]
            td_errors = gae(values, rewards, dones, 0)
            noise = action_control_variate(td_errors, centred_log_probs, movers)
            # An action keeps the credit for its own part of that, but not for later actions'.
            for_policy = gae(values, rewards - noise, dones, settings.gae_lambda) + noise
            for_values = gae(values, rewards - noise, dones, settings.value_lambda)
            advantages.append(normalised(by_seat(for_policy, movers)[..., 0]))
            returns.append(by_seat(for_values + values[:-1], movers))
        win_share = value_at(settings.win_share, step) if self._has_win_critic else 0.0
        mixed = normalised((1 - win_share) * advantages[_REWARD] + win_share * advantages[_WIN])
        # The sampled action's entropy bonus, whose noise cancels some of the advantage's.
        mixed -= value_at(settings.entropy_weight, step) * centred_log_probs
        played = actor.observations[:-1], actor.masks, actor.actions, actor.log_probs
        return Samples(*(part.reshape(-1, *part.shape[2:]) for part in (*played, mixed, *returns)))

    def _train(
        self,
        minibatches: list[tuple[Runner, Samples]],
        step: int,
        rng: np.random.Generator,
        gradients: Gradients | None,
    ) -> Array:
        """Take a gradient step on each minibatch in each epoch, and return the mean `LOSSES`."""
        settings, parameters = self._settings, list(self._model.network.parameters())
        entropy_weight = value_at(settings.entropy_weight, step)
        objective = Objective(
            clip_range=float(settings.clip_range),
            entropy_weight=0.0 if settings.average_actions else entropy_weight,  # not twice
            value_weight=float(settings.value_weight),
            win_weight=float(settings.win_weight) if self._has_win_critic else 0.0,
        )
        self._optimiser.set_learning_rate(value_at(self._learning_rate, step))
        losses = []
        for _ in range(settings.epochs):
            for index in rng.permutation(len(minibatches)):
                runner, minibatch = minibatches[index]
                self._optimiser.zero_grad()
                losses.append(backward(runner, minibatch, objective).mean(0))
                if gradients:
                    gradients.average()
                torch.nn.utils.clip_grad_norm_(parameters, _MAX_GRADIENT_NORM)
                self._optimiser.step()
        runner, first = minibatches[0]  # the last may be a small remainder
        runner.model.update_statistics(first.observations)
        means: Array = np.mean(losses, axis=0)
        means[_WIN_LOSS] *= self._has_win_critic
        return means

    def games(self) -> Tensors:
        """Views of the environments' own arrays, each with a row for each game."""
        return {
            f"games/{board}/{name}": torch.from_numpy(getattr(actor.env, name))
            for board, actor in enumerate(self._actors)
            for name in ("rows", "seats", "rivals")
        }

    def state(self) -> Tensors:
        optimiser = prefixed("optimiser", self._optimiser.tensors())
        opponents = prefixed("opponents", self._league.state())
        return optimiser | opponents | self.games() | {"taken": torch.tensor([self._taken])}

    def restore(self, state: Tensors) -> None:
        self._optimiser.restore(under("optimiser", state))
        self._league.restore(under("opponents", state))
        self._taken = int(state.get("taken", 0))  # older runs have no ramp, and so no count
        for name, view in self.games().items():
            view.copy_(state[name].view(view.shape))
        for actor in self._actors:
            actor.env.check()


def gae(values: Floats, rewards: Floats, dones: Flags, gae_lambda: float) -> Floats:
    """Generalised advantage estimates (Schulman et al., 2016) by step, game and player; γ = 1."""
    non_terminal = ~dones[..., None]
    advantages: Array = rewards + non_terminal * values[1:] - values[:-1]  # the TD errors, δ
    for t in reversed(range(len(rewards) - 1)):
        advantages[t] += gae_lambda * non_terminal[t] * advantages[t + 1]
    return advantages


def action_control_variate(td_errors: Floats, centred_log_probs: Floats, movers: Ints) -> Floats:
    """The part of each player's TD error that the action's log-probability predicts.

    An entropy bonus makes an action's log-probability proportional to its advantage, so a
    least-squares line explains much of the error, as in direct advantage estimation (Pan et
    al., 2022). The line's mean under the policy is zero.
    """
    covariances = np.einsum("tg,tgs->s", centred_log_probs, by_seat(td_errors, movers))
    slopes = covariances / (np.square(centred_log_probs).sum() + np.float32(1e-6))
    return by_seat(centred_log_probs[..., None] * slopes, -movers)  # from seats back to players


def by_seat(by_player: Floats, movers: Ints) -> Floats:
    """From (..., players) to (..., seats), which count from the mover's."""
    players = by_player.shape[-1]
    return np.take_along_axis(by_player, (np.arange(players) + movers[..., None]) % players, -1)


def normalised(advantages: Floats) -> Floats:
    scaled: Floats = (advantages - advantages.mean()) / (advantages.std() + np.float32(1e-8))
    return scaled


def backward(runner: Runner, samples: Samples, objective: Objective) -> Array:
    """Set the parameters' gradients of the mean loss, and return each sample's `LOSSES`.

    The loss is compiled, with its gradient written out, so that the compiled network can take a
    position forwards and backwards while it is still in the processor's cache.
    """
    losses = np.empty((len(samples.actions), len(LOSSES)))

    def in_one_pass(backprop: Backprop, part: slice) -> None:
        d_outputs = np.empty_like(backprop.buffers.outputs[0])
        _graph_losses(backprop, objective, samples.take(part), d_outputs, losses[part])

    if isinstance(runner, GraphRunner):
        runner.backward_in_parts(in_one_pass, len(losses))
    else:
        with runner.backward(samples.observations) as (outputs, d_outputs):
            batch_losses(objective, samples, outputs, d_outputs, losses)
    return losses


@inlined
def _policy_loss(
    objective: Objective, samples: Samples, i: int, logits: Floats, d_logits: Floats, losses: Array
) -> None:
    """The clipped surrogate objective, and the entropy bonus."""
    action, advantage = samples.actions[i], samples.advantages[i]
    policy = d_logits  # until the last loop, which turns each probability into its gradient
    log_total = rollouts.softmax(logits, samples.masks[i], policy)
    log_ratio = logits[action] - log_total - samples.old_log_probs[i]
    ratio = math.exp(log_ratio)
    clipped = min(max(ratio, 1 - objective.clip_range), 1 + objective.clip_range)
    entropy = rollouts.entropy_of(logits, log_total, policy)
    losses[_POLICY_LOSS] = -min(ratio * advantage, clipped * advantage)
    losses[_ENTROPY], losses[_KL] = entropy, log_ratio**2 / 2

    d_log_ratio = -ratio * advantage if ratio * advantage <= clipped * advantage else 0.0
    for other in range(len(logits)):
        log_prob = logits[other] - log_total if policy[other] else 0.0
        d_logits[other] *= objective.entropy_weight * (entropy + log_prob) - d_log_ratio
    d_logits[action] += d_log_ratio


@helper
def _loss(
    objective: Objective,
    samples: Samples,
    i: int,
    outputs: Floats,
    d_outputs: Floats,
    losses: Array,
) -> None:
    """Write the `LOSSES` of sample `i`, and the gradient of their weighted sum."""
    actions, seats = samples.masks.shape[1], samples.returns.shape[1]
    _policy_loss(objective, samples, i, outputs[:actions], d_outputs[:actions], losses)
    win_logits, d_wins = outputs[actions + seats :], d_outputs[actions + seats :]
    log_total = rollouts.softmax(win_logits, None, d_wins)
    losses[_VALUE_LOSS] = losses[_WIN_LOSS] = 0
    for seat in range(seats):  # a squared error for the values, and cross-entropy for who wins
        error = outputs[actions + seat] - samples.returns[i, seat]
        target = samples.win_returns[i, seat]
        losses[_VALUE_LOSS] += error**2 / seats
        losses[_WIN_LOSS] += target * (log_total - win_logits[seat])
        d_outputs[actions + seat] = objective.value_weight * 2 * error / seats
        d_wins[seat] = objective.win_weight * (d_wins[seat] - target)


@kernel
def batch_losses(
    objective: Objective, samples: Samples, outputs: Floats, d_outputs: Floats, losses: Array
) -> None:
    for i in range(len(outputs)):
        _loss(objective, samples, i, outputs[i], d_outputs[i], losses[i])


@kernel
def _graph_losses(
    backprop: Backprop, objective: Objective, samples: Samples, d_outputs: Floats, losses: Array
) -> None:
    for i in range(len(losses)):
        run_forwards(backprop, samples.observations[i : i + 1])
        _loss(objective, samples, i, backprop.buffers.outputs[0], d_outputs, losses[i])
        add_gradient(backprop, samples.observations[i], d_outputs)
