"""AlphaZero's self-play: games played here or by workers, and the examples that they give."""

import functools
import os
import sys
import time
from typing import NamedTuple

import numpy as np
import torch

from omega_env._utils.arrays import Array, Floats, Ints, Rows, Streams
from omega_env.agents.network import search
from omega_env.agents.scripted import random_actions
from omega_env.batching.rewards import Payer
from omega_env.batching.stepping import win_probabilities_of
from omega_env.core import flow
from omega_env.core.game import Game
from omega_env.core.row import BOARD, FIRST_OWNER, PLAYER
from omega_env.envs.games import Games
from omega_env.search import gumbel, mcts, solver
from omega_env.workers import Pool
from omega_training.algorithms.alphazero.settings import AlphaZero
from omega_training.distributed.team import Background
from omega_training.models.checkpoint import Tensors
from omega_training.models.model import Portable


class Examples(NamedTuple):
    """Seats count from the mover's, which is 0."""

    rows: Rows
    policy: Array  # float16 (N, actions)
    shares: Array  # float16 (N, seats): of the win
    to_come: Array  # float16 (N, seats): change in the score margin until the end
    colours: Array  # int8 (N, cells): each cell's last content: 0 empty, else 1 + seat

    def take(self, chosen: Array | slice) -> "Examples":
        return Examples(*(part[chosen] for part in self))


def joined(parts: list[Examples]) -> Examples:
    return Examples(*map(np.concatenate, zip(*parts, strict=True)))


class ReplayBuffer:
    """A ring: once it is full, each new example takes the place of the oldest.

    Examples are drawn and stored by their age, so where the ring starts makes no difference.
    """

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._ring: Examples | None = None
        self._added = 0

    def __len__(self) -> int:
        return min(self._added, self._capacity)

    def add(self, new: Examples) -> None:
        new = new.take(slice(-self._capacity, None))
        if self._ring is None:  # the system gives a page memory only when it is first written
            self._ring = Examples(
                *(np.empty((self._capacity, *part.shape[1:]), part.dtype) for part in new)
            )
        places = (self._added + np.arange(len(new.rows))) % self._capacity
        for kept, part in zip(self._ring, new, strict=True):
            kept[places] = part
        self._added += len(places)

    def _from_oldest(self, indices: Array) -> Examples:
        assert self._ring is not None
        return self._ring.take((self._added - len(self) + indices) % self._capacity)

    def sample(self, count: int, rng: np.random.Generator) -> Examples:
        return self._from_oldest(rng.integers(len(self), size=count))

    def state(self) -> Tensors:
        parts = self._from_oldest(np.arange(len(self)))._asdict() if self._added else {}
        return {name: torch.from_numpy(part) for name, part in parts.items()}

    def restore(self, state: Tensors) -> None:
        self.add(Examples(*(state[name].numpy() for name in Examples._fields)))


_NICENESS = 10
_SHARPNESS = 2.5  # logits for each standard deviation of the actions' values in `mcts`


class Task(NamedTuple):
    game: Game
    games: int
    seed: int
    settings: AlphaZero
    weights: Portable | None  # None during the warm start, when `mcts` plays


class _Step(NamedTuple):
    games: Ints
    rows: Rows
    found: gumbel.SearchResult
    is_exact: Array


def _playout_search(task: Task, game: Game, rows: Rows, streams: Streams) -> gumbel.SearchResult:
    """Visits name only a few actions, so where RAVE values them all, it ranks the rest."""
    found = mcts.search(game, rows, streams, task.settings.warm_start.simulations)
    if game.search_style.rave_bias is None:
        return gumbel.SearchResult(
            found.actions, _normalised(found.visits**2), found.win_probabilities
        )
    legal = flow.masks_of(game.rules, rows, game.actions).astype(np.bool_)
    spread = found.action_values.std(axis=1, where=legal, keepdims=True) + 1e-3
    best = found.action_values.max(axis=1, keepdims=True)
    ranked = legal * np.exp(_SHARPNESS * (found.action_values - best) / spread)
    policy = (_normalised(ranked) + _normalised(found.visits)) / 2
    return gumbel.SearchResult(found.actions, policy, found.win_probabilities)


def _normalised(weights: Array) -> Floats:
    shares: Floats = weights / weights.sum(axis=1, keepdims=True)
    return shares


def _correct_endgames(task: Task, rows: Rows, found: gumbel.SearchResult) -> Array:
    """Replace what the search found with the truth where the solver knows it, and say where."""
    masks = flow.masks_of(task.game.rules, rows, task.game.actions)
    is_exact = solver.within_reach(task.game, masks, task.settings.solved_actions)
    if is_exact.any():
        near = np.flatnonzero(is_exact)
        wins = solver.winning_actions(task.game, rows[near], masks[near])
        is_won, movers = wins.any(axis=1), rows[near, PLAYER]
        found.win_probabilities[near] = np.eye(2)[np.where(is_won, movers, 1 - movers)]
        won = near[is_won]
        found.policy[won] = _normalised((found.policy[won] + 1e-3) * wins[is_won])
        found.actions[won] = found.policy[won].argmax(axis=1)
    return is_exact


def play_games(task: Task) -> Examples:
    searcher = functools.partial(_playout_search, task)
    if task.weights is not None:
        options, predictor = task.settings, task.weights.model().predictor()
        settings = gumbel.Settings(options.simulations, options.considered, options.value_scale)
        searcher = functools.partial(search, predictor, settings=settings)
    batch = Games(task.game, task.games, task.seed)
    batch.begin(batch.everyone)
    longest_opening = task.settings.random_opening
    openings = np.random.default_rng(task.seed).integers(longest_opening + 1, size=task.games)

    steps: list[_Step] = []
    while len(games := batch.in_play()):
        rows, found = batch.rows[games], batch.ask(searcher, games)
        steps.append(_Step(games, rows, found, _correct_endgames(task, rows, found)))
        # An opening's positions are searched and learnt from too, though its moves are random.
        at_random = batch.ask(random_actions, games)
        batch.play(games, np.where(len(steps) <= openings[games], at_random, found.actions))
    return _label(task, steps, batch.rows)


def _label(task: Task, steps: list[_Step], ends: Rows) -> Examples:
    """Work back from the end. A value target blends the search's value with later targets."""
    game, players, blend = task.game, task.game.players, task.settings.value_lambda
    shares = win_probabilities_of(Payer(game).returns(ends))
    margins_of = Payer(game, "margin", shaped=True).returns
    margins = margins_of(ends)
    boards = ends[:, BOARD : BOARD + game.cells]
    if task.weights is None:
        blend = (1 + blend) / 2  # random playouts judge a position worse than a network does

    examples = []
    for games, rows, found, is_exact in reversed(steps):
        mixed = blend * shares[games] + (1 - blend) * found.win_probabilities
        shares[games] = np.where(is_exact[:, None], found.win_probabilities, mixed)
        to_come = margins[games] - margins_of(rows)
        by_seat = (rows[:, PLAYER, None] + np.arange(players)) % players
        seats = (boards[games] - 1 + rows[:, FIRST_OWNER, None] - rows[:, PLAYER, None]) % players
        examples.append(
            Examples(
                rows,
                found.policy.astype(np.float16),
                np.take_along_axis(shares[games], by_seat, axis=1).astype(np.float16),
                np.take_along_axis(to_come, by_seat, axis=1).astype(np.float16),
                np.where(boards[games] > 0, 1 + seats, 0).astype(np.int8),
            )
        )
    return joined(examples)


@functools.cache
def _give_way() -> None:
    """Torch's threads wait for each other, so the learner suffers most from a shared core."""
    if sys.platform != "win32":
        os.nice(_NICENESS)


def _play_beside_learner(task: Task) -> Examples:
    _give_way()
    return play_games(task)


class Round:
    """One iteration's games. Workers begin at once; with none, this process plays when asked."""

    def __init__(self, by_board: dict[int, list[Task]], pool: Pool, on_ray: bool) -> None:
        self.seconds, self._by_board = 0.0, by_board
        self._tasks = tasks = [task for own in by_board.values() for task in own]
        play = play_games if on_ray else _play_beside_learner  # Ray lowers the priority itself
        self._background = Background(pool, play, tasks) if on_ray or pool.workers > 1 else None

    def examples(self) -> dict[int, Examples]:
        """By the index of their board. It also sets `seconds` to how long the games took."""
        if self._background is None:
            started = time.perf_counter()
            played = [play_games(task) for task in self._tasks]
            self.seconds = time.perf_counter() - started
        else:
            played, self.seconds = self._background.results(), self._background.seconds
        each = iter(played)
        return {board: joined([next(each) for _ in own]) for board, own in self._by_board.items()}

    def cancel(self) -> None:
        if self._background is not None:
            self._background.cancel()
