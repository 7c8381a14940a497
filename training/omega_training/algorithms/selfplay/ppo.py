"""PPO (Schulman et al., 2017) with one network in every seat. Read `iterate` first.

Three things set it apart from PPO for one agent:

- Values, rewards and returns have an entry for each player, since a player may move several
  times in a row and there may be four. An action's advantage is its mover's.
- There are two critics: one of the reward to come, and one of who wins.
- The luck of each roll of the dice, and of each sampled action, is taken out of the rewards.

`advantages.py` has the estimators, `losses.py` the clipped objective, and `runners.py` runs the
network forwards and backwards.
"""

import contextlib
import itertools
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import torch

from omega_env._utils.arrays import Array, Flags, Floats, Ints, Mask, Planes
from omega_env.agents import make_agent
from omega_env.batching.planes import observer_for
from omega_env.batching.rewards import Payer
from omega_env.core.flow import masks_of
from omega_env.core.game import Game
from omega_env.core.row import PLAYER
from omega_training.algorithms.league import League
from omega_training.algorithms.learner import Every, try_reward
from omega_training.algorithms.selfplay.env import SelfPlayEnv
from omega_training.algorithms.selfplay.losses import LOSSES, Objective, Samples
from omega_training.algorithms.selfplay.runners import (
    Predict,
    Runner,
    runner_for,
    sample_actions,
    values_by_player,
)
from omega_training.algorithms.selfplay.settings import SELF, SelfPlay
from omega_training.config.schema import Config
from omega_training.config.values import PAST, BoardSettings, opponent_names, stage_at, value_at
from omega_training.distributed.group import Gradients, Group, copy_leader
from omega_training.models.checkpoint import Tensors, prefixed, under
from omega_training.models.graph import GraphNetwork
from omega_training.models.model import Model
from omega_training.models.optimiser import Optimiser


def gae(values: Floats, rewards: Floats, dones: Flags, gae_lambda: float) -> Floats:
    """Generalised advantage estimates (Schulman et al., 2016) for every player, with γ = 1.

    Args:
        values: (steps + 1, games, players), before each step and after the last.
        rewards: (steps, games, players).
        dones: (steps, games), whether the step ended its game.
        gae_lambda: λ.
    """
    non_terminal = ~dones[..., None]
    advantages: Array = rewards + non_terminal * values[1:] - values[:-1]  # the TD errors, δ
    for t in reversed(range(len(rewards) - 1)):
        advantages[t] += gae_lambda * non_terminal[t] * advantages[t + 1]
    return advantages


def luck_of_actions(td_errors: Floats, log_odds: Floats, movers: Ints) -> Floats:
    """What each player gained from the sampling of each action, by a least-squares line.

    An entropy bonus makes an action's log-probability proportional to its advantage, so it
    foretells much of the TD error. `log_odds` average to zero under the policy, which makes the
    result a control variate, as in direct advantage estimation (Pan et al., 2022).

    Args:
        td_errors: (steps, games, players).
        log_odds: (steps, games), each action's log-probability plus its policy's entropy.
        movers: (steps, games).
    """
    covariances = np.einsum("tg,tgs->s", log_odds, by_seat(td_errors, movers))
    slopes = covariances / (np.square(log_odds).sum() + np.float32(1e-6))
    return by_seat(log_odds[..., None] * slopes, -movers)  # which turns seats back into players


def by_seat(by_player: Floats, movers: Ints) -> Floats:
    """From (..., players) to (..., seats), which count from the mover's."""
    players = by_player.shape[-1]
    return np.take_along_axis(by_player, (np.arange(players) + movers[..., None]) % players, -1)


def normalised(advantages: Floats) -> Floats:
    scaled: Floats = (advantages - advantages.mean()) / (advantages.std() + np.float32(1e-8))
    return scaled


_MAX_GRADIENT_NORM = 1.0
_NOT_FINITE = "the network, whose logits are not finite, in "
_REWARD, _WIN = range(2)  # the critics

Part = tuple[int, int]  # a rank, and how many there are


class Actor(NamedTuple):
    """The network and its games on one board, with room for a rollout's observations."""

    board: BoardSettings
    env: SelfPlayEnv
    runner: Runner
    observations: Planes


class Rollout(NamedTuple):
    """Each array starts with the axes (steps, games)."""

    observations: Planes
    masks: Mask
    movers: Ints
    actions: Ints
    log_probabilities: Floats
    entropies: Floats
    values: Floats  # (steps + 1, games, critics, players); the last bootstraps the returns
    rewards: Floats  # (steps, games, critics, players)
    dones: Flags


class SelfPlayPpo:
    """The network, its optimiser, and the games of one rank. By default, it has them all."""

    def __init__(
        self,
        config: Config,
        opponents: Mapping[str, str],
        model: Model,
        threads: int,
        part: Part = (0, 1),
    ) -> None:
        settings: SelfPlay = config.settings
        self._settings, self._learning_rate = settings, config.learning_rate
        self._model, self._threads = model, threads
        self._optimiser = Optimiser(model.network, config.weight_decay, config.optimiser)
        names = [name for name in opponent_names(settings.curriculum) if name != PAST]
        named = {name: None if name == SELF else make_agent(opponents[name]) for name in names}
        self._league = League(named, model, settings.pool_size)
        self._snapshots = Every(settings.past.snapshot_every)
        self._actors = [
            self._actor(board, config.make_game(**board.options), part) for board in settings.boards
        ]

    def iterate(
        self, step: int, seed: int, group: Group | None = None
    ) -> tuple[int, dict[str, float]]:
        """Collect a rollout on each board, estimate its advantages, and optimise on them all.

        The ranks of a `group` all get the same seed, and return the steps and figures of all.
        """
        settings, rng = self._settings, np.random.default_rng(seed)
        own_rng = rng if group is None else rng.spawn(group.size)[group.rank]
        weights = stage_at(settings.curriculum, step).opponents
        shares = self._league.shares(weights, past=weights.get(PAST, 0.0))
        actors = [actor for actor in self._actors if actor.board.is_active(step)]
        gradients = None if group is None else Gradients(self._model.network.parameters(), group)
        minibatches: list[tuple[Runner, Samples]] = []
        with self._torch_threads():
            for actor in actors:
                actor.env.prepare(own_rng, shares)
                rollout = self._collect(actor, own_rng)
                samples = self._samples(rollout, step, actor.runner.has_win_logits)
                minibatches += [(actor.runner, part) for part in self._split(samples, actor.board)]
            losses = self._optimise(minibatches, step, rng, gradients)

        taken = settings.rollout * sum(actor.board.games for actor in actors)
        tally = np.sum([actor.env.tally for actor in actors], axis=0)
        if group:
            group.average(torch.from_numpy(losses))
            group.add_up(torch.from_numpy(tally))
        self._league.record_tally(tally)
        if settings.pool_size and self._snapshots.is_due(step, taken):
            if group:  # batch norm's running figures are each rank's own
                copy_leader(self._model.network, group)
            self._league.take_snapshot()

        figures = dict(zip(LOSSES, losses, strict=True)) | self._league.win_rates(tally)
        if gradients:
            figures |= {"update_bytes": gradients.bytes, "exchange_seconds": gradients.seconds}
        return taken, figures

    def _collect(self, actor: Actor, rng: np.random.Generator) -> Rollout:
        """Run the policy for `rollout` steps in every game."""
        _, env, runner, observations = actor
        game, rows, shape = env.game, env.rows, (self._settings.rollout, env.count)
        masks = np.empty((*shape, game.actions), np.int8)
        movers, actions = np.empty((2, *shape), np.int64)
        log_probabilities, entropies = np.empty((2, *shape), np.float32)
        dones = np.empty(shape, np.bool_)
        values = np.empty((len(observations), env.count, 2, game.players), np.float32)
        rewards = np.empty_like(values[1:])
        predict, draws, rolls = runner.predictor(), rng.random(shape), []
        for t in range(self._settings.rollout):
            outputs = predict(rows, observations[t])
            values_by_player(outputs, rows, values[t])
            movers[t], masks[t] = rows[:, PLAYER], masks_of(game.rules, rows, game.actions)
            sample_actions(
                outputs, masks[t], draws[t], actions[t], log_probabilities[t], entropies[t]
            )
            env.refuse_illegal(env.everyone, actions[t], _NOT_FINITE)
            if game.faces and self._settings.average_rolls:
                rolls.append(_values_before_roll(actor, predict, actions[t]))
            rewards[t], dones[t] = env.step(actions[t])
        values_by_player(predict(rows, observations[-1]), rows, values[-1])

        # One roll changes a value by far more than the choice between two moves does. Its luck
        # averages to zero over the faces, so it is a control variate, and adds no bias.
        for t, (games, expected) in enumerate(rolls):
            luck = values[t + 1, games] - expected
            rewards[t, games] -= luck * ~dones[t, games, None, None]
        policy = actions, log_probabilities, entropies
        return Rollout(observations[:-1], masks, movers, *policy, values, rewards, dones)

    def _samples(self, rollout: Rollout, step: int, has_win_critic: bool) -> Samples:
        """The rollout as a flat batch, with the movers' advantages and each seat's returns."""
        settings, movers, dones = self._settings, rollout.movers, rollout.dones
        # How much likelier each action was than its policy's usual one. Its mean is zero.
        log_odds = (rollout.log_probabilities + rollout.entropies) * settings.average_actions
        advantages, returns = [], []
        for critic in (_REWARD, _WIN):
            values, rewards = rollout.values[:, :, critic], rollout.rewards[:, :, critic]
            luck = luck_of_actions(gae(values, rewards, dones, 0), log_odds, movers)
            # An action keeps the credit for its own luck, but not for that of later actions.
            for_policy = gae(values, rewards - luck, dones, settings.gae_lambda) + luck
            for_values = gae(values, rewards - luck, dones, settings.value_lambda)
            advantages.append(normalised(by_seat(for_policy, movers)[..., 0]))
            returns.append(by_seat(for_values + values[:-1], movers))
        win_share = value_at(settings.win_share, step) if has_win_critic else 0.0
        mixed = normalised((1 - win_share) * advantages[_REWARD] + win_share * advantages[_WIN])
        # The sampled action's entropy bonus, whose noise cancels some of the advantage's.
        mixed -= value_at(settings.entropy_weight, step) * log_odds
        samples = Samples(
            observations=rollout.observations,
            masks=rollout.masks,
            actions=rollout.actions,
            log_probabilities=rollout.log_probabilities,
            advantages=mixed,
            returns=returns[_REWARD],
            win_returns=returns[_WIN],
        )
        return Samples._make(part.reshape(-1, *part.shape[2:]) for part in samples)

    def _split(self, samples: Samples, board: BoardSettings) -> list[Samples]:
        """This rank's part of each minibatch, so every rank makes the same number of updates.

        Neighbours in a rollout are different games, so a minibatch needs no shuffling.
        """
        own, whole = len(samples.actions), self._settings.rollout * board.games
        firsts = [first * own // whole for first in range(0, whole, self._settings.batch_size)]
        return [samples.take(slice(*ends)) for ends in itertools.pairwise([*firsts, own])]

    def _optimise(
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
            entropy_weight=0.0 if settings.average_actions else entropy_weight,  # see `_samples`
            value_weight=float(settings.value_weight),
            win_weight=float(settings.win_weight),
        )
        self._optimiser.set_learning_rate(value_at(self._learning_rate, step))
        losses = []
        for _ in range(settings.epochs):
            for index in rng.permutation(len(minibatches)):
                runner, minibatch = minibatches[index]
                self._optimiser.zero_grad()
                losses.append(runner.backward(minibatch, objective).mean(0))
                if gradients:
                    gradients.average()
                torch.nn.utils.clip_grad_norm_(parameters, _MAX_GRADIENT_NORM)
                self._optimiser.step()
        runner, minibatch = minibatches[0]  # the last may be a small remainder
        runner.update_statistics(minibatch)
        means: Array = np.mean(losses, axis=0)
        return means

    def _actor(self, board: BoardSettings, game: Game, part: Part) -> Actor:
        settings, (rank, ranks) = self._settings, part
        games = len(range(rank, board.games, ranks))
        model = self._model.for_game(game, "the network, and so each of selfplay.boards,")
        try_reward(game, reward=settings.reward, shaped=settings.shaped)
        for opponent in filter(None, self._league.agents):
            opponent.check(game)
        if isinstance(model.network, GraphNetwork):
            model.network.threads = self._threads
        payer = Payer(game, settings.reward, settings.shaped)
        env = SelfPlayEnv(game, games, payer, self._league.agents, settings.opening)
        runner = runner_for(model, self._threads)
        planes = observer_for(game, model.planes).shape[-1]
        observations = np.empty((settings.rollout + 1, games, game.grid.squares, planes), np.int8)
        return Actor(board, env, runner, observations)

    @contextlib.contextmanager
    def _torch_threads(self) -> Iterator[None]:
        """Beside the graph network's own threads, torch's would only spin and wait."""
        before, is_compiled = torch.get_num_threads(), isinstance(self._model.network, GraphNetwork)
        torch.set_num_threads(1 if is_compiled else self._threads)
        try:
            yield
        finally:
            torch.set_num_threads(before)

    def games(self) -> Tensors:
        """Views of the environments' own arrays, each with a row for each game."""
        return {
            f"games/{board}/{name}": torch.from_numpy(array)
            for board, actor in enumerate(self._actors)
            for name, array in actor.env.state().items()
        }

    def state(self) -> Tensors:
        optimiser = prefixed("optimiser", self._optimiser.tensors())
        return optimiser | prefixed("opponents", self._league.state()) | self.games()

    def restore(self, state: Tensors) -> None:
        self._optimiser.restore(under("optimiser", state))
        self._league.restore(under("opponents", state))
        for name, view in self.games().items():
            view.copy_(state[name].view(view.shape))
        for actor in self._actors:
            actor.env.check()


def _values_before_roll(actor: Actor, predict: Predict, actions: Ints) -> tuple[Ints, Floats]:
    """The games in which a roll follows the action, and their mean values over its faces."""
    game, (games, rows) = actor.env.game, actor.env.after_each_face(actions)
    values = np.empty((len(rows), 2, game.players), np.float32)
    if len(rows):
        observations = np.empty((len(rows), *actor.observations.shape[2:]), np.int8)
        values_by_player(predict(rows, observations), rows, values)
    return games, values.reshape(-1, game.faces, 2, game.players).mean(1)
