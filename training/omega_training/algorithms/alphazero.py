"""Gumbel AlphaZero: learning from one round of self-play while the next is played.

A round is played by the weights from before the last round was learnt, however many workers
there are and however fast. A checkpoint holds those weights, so resuming plays the same games.
"""

import functools
import logging
import math
import os
import sys
import time
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
import torch
from pydantic import Field
from torch import Tensor
from torch.nn import functional

from omega_env._utils.arrays import Array, Floats, Ints, Rows, Streams
from omega_env.agents.network import search
from omega_env.agents.scripted import random_actions
from omega_env.batching.planes import observer_for
from omega_env.batching.rewards import Payer
from omega_env.batching.stepping import win_probabilities_of
from omega_env.core import flow
from omega_env.core.game import Game
from omega_env.core.row import BOARD, FIRST_OWNER, MAX_ACTIONS, PLAYER
from omega_env.envs.games import Games
from omega_env.search import gumbel, mcts, solver
from omega_env.search.trees import MAX_SIMULATIONS
from omega_env.workers import Pool
from omega_training.algorithms.learner import Footprint, Learner, Need, Setup, tried_payer
from omega_training.config import values
from omega_training.config.schema import Config
from omega_training.config.values import Count, Fraction, Positive, Section, Step, Weight
from omega_training.distributed import Background
from omega_training.models.checkpoint import Tensors, prefixed, under
from omega_training.models.model import Model, Portable, as_arrays, masked_log_softmax, shapes_of

_log = logging.getLogger(__name__)

_MAX_GRADIENT_NORM = 2.0
_NICENESS = 10
_SHARPNESS = 2.5  # logits for each standard deviation of the actions' values in `mcts`


class WarmStart(Section):
    steps: Step = Field(default=0, description="How many of the run's first steps `mcts` plays.")
    simulations: Count = Field(default=1000, le=MAX_SIMULATIONS, description="For each step.")


class AlphaZero(Section):
    """Self-play with Gumbel search, and a replay buffer."""

    boards: values.Boards = Field(
        default=[values.BoardSettings()], description="The boards that share the run."
    )
    games_at_once: Count = Field(default=128, le=4096, description="Games in one worker's task.")
    simulations: Count = Field(default=16, le=10_000, description="For each step.")
    considered: Count = Field(default=8, le=MAX_ACTIONS, description="Actions that the root tries.")
    value_scale: Positive = Field(default=0.5, description="How far values overrule the policy.")
    random_opening: Step = Field(
        default=4, le=10_000, description="Each game opens with up to this many random steps."
    )
    solved_actions: Step = Field(
        default=9,
        le=17,
        description="Positions with at most this many actions get the solver's labels, where it "
        "applies. 0 turns the solver off.",
    )
    value_lambda: Fraction = Field(
        default=0.8, description="1 learns values from results alone, and 0 from the search alone."
    )
    warm_start: WarmStart = Field(default=WarmStart(), description="First games from `mcts`.")
    replay_size: Count = Field(
        default=200_000, le=2_000_000, description="Positions kept for each board."
    )
    reuse: Positive = Field(default=4.0, le=1000, description="Samples for each new position.")
    batch_size: Count = Field(default=256, le=65_536, description="Positions in a minibatch.")
    value_weight: Weight = Field(default=1.0, description="Of the win loss; the policy's is 1.")
    margin_weight: Weight = Field(default=1.0, description="Of any margin loss.")
    colour_weight: Weight = Field(default=0.5, description="Of any colour loss.")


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
            parts = (np.empty((self._capacity, *part.shape[1:]), part.dtype) for part in new)
            self._ring = Examples(*parts)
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
        policy = _normalised(found.visits**2)
    else:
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
        self.background = Background(pool, play, tasks) if on_ray or pool.workers > 1 else None

    def examples(self) -> dict[int, Examples]:
        """By the index of their board. It also sets `seconds` to how long the games took."""
        if self.background is None:
            started = time.perf_counter()
            played = [play_games(task) for task in self._tasks]
            self.seconds = time.perf_counter() - started
        else:
            played, self.seconds = self.background.results(), self.background.seconds
        each = iter(played)
        return {board: joined([next(each) for _ in own]) for board, own in self._by_board.items()}


class AlphaZeroLearner(Learner):
    uses_workers = True

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._settings: AlphaZero = setup.config.settings
        self._optimiser = setup.optimiser()
        self._games = [setup.config.make_game(**board.options) for board in self._settings.boards]
        for game in self._games:
            setup.model.for_game(game, "the network, and so each of alphazero.boards,")
            tried_payer(game, "margin", shaped=True)  # which are targets
        self._buffers = [ReplayBuffer(self._settings.replay_size) for _ in self._games]
        self._lagged: dict[str, Array] = {}  # the next round's weights, if not the network's own
        self._round: Round | None = None
        at_once = self._settings.games_at_once
        tasks = sum(math.ceil(board.games / at_once) for board in self._settings.boards)
        if tasks < setup.pool.workers:
            advice = "raise the games of alphazero.boards or lower alphazero.games_at_once"
            _log.info("Self-play has only %d tasks. To use every worker, %s.", tasks, advice)

    def iterate(self, steps: int, seed: int) -> tuple[int, dict[str, float]]:
        started = time.perf_counter()
        this_round = self._round = self._round or self._begin_round(steps)
        fresh = this_round.examples()
        counts = {board: len(examples.rows) for board, examples in fresh.items()}
        taken = sum(counts.values())
        received = time.perf_counter()

        self._lagged = {name: array.copy() for name, array in self.setup.model.arrays().items()}
        is_last = steps + taken >= self.setup.config.steps
        self._round = None if is_last else self._begin_round(steps + taken)
        for board, examples in fresh.items():
            self._buffers[board].add(examples)
        metrics = self._learn(counts, steps, np.random.default_rng(seed))
        return taken, {
            **metrics,
            "games": sum(self._settings.boards[board].games for board in fresh),
            "example_bytes": sum(part.nbytes for examples in fresh.values() for part in examples),
            "self_play_seconds": this_round.seconds,
            "waiting_seconds": received - started,
            "learning_seconds": time.perf_counter() - received,
        }

    def _begin_round(self, steps: int) -> Round:
        settings, weights = self._settings, self.setup.for_workers()
        weights = weights._replace(weights=self._lagged or weights.weights)
        player = weights if steps >= settings.warm_start.steps else None
        # The loop gives an iteration its seed only when it starts, which is too late for this.
        [rng] = np.random.default_rng([self.setup.config.seed, steps]).spawn(1)
        tasks: dict[int, list[Task]] = defaultdict(list)
        for index, (board, game) in enumerate(zip(settings.boards, self._games, strict=True)):
            if board.is_active(steps):
                for first in range(0, board.games, settings.games_at_once):
                    count = min(settings.games_at_once, board.games - first)
                    seed = int(rng.integers(2**62))
                    tasks[index].append(Task(game, count, seed, settings, player))
        return Round(tasks, self.setup.pool, on_ray=self.setup.ray is not None)

    def _learn(
        self, counts: dict[int, int], steps: int, rng: np.random.Generator
    ) -> dict[str, float]:
        """Each board is sampled `reuse` times for every position that it has just added."""
        settings, model = self._settings, self.setup.model
        weights = {
            "policy_loss": 1.0,
            "value_loss": settings.value_weight,
            "margin_loss": settings.margin_weight,
            "colour_loss": settings.colour_weight,
        }
        batches = [math.ceil(settings.reuse * n / settings.batch_size) for n in counts.values()]
        order = rng.permutation(np.repeat(list(counts), batches))
        self._optimiser.set_learning_rate(values.value_at(self.setup.config.learning_rate, steps))
        means: dict[str, float] = defaultdict(float)
        for board in order:
            game = self._games[board]
            batch = self._buffers[board].sample(settings.batch_size, rng)
            parts = losses(model.for_game(game), batch, int(rng.integers(len(game.symmetries))))
            self._optimiser.zero_grad()
            torch.stack([weights[name] * part for name, part in parts.items()]).sum().backward()
            torch.nn.utils.clip_grad_norm_(model.network.parameters(), _MAX_GRADIENT_NORM)
            self._optimiser.step()
            for name, part in parts.items():
                means[name] += part.item() / len(order)
        return means

    def state(self) -> Tensors:
        state = prefixed("optimiser", self._optimiser.tensors())
        state |= prefixed("lagged", {k: torch.from_numpy(v) for k, v in self._lagged.items()})
        for board, buffer in enumerate(self._buffers):
            state |= prefixed(f"replay/{board}", buffer.state())
        return state

    def restore(self, state: Tensors) -> None:
        self._optimiser.restore(under("optimiser", state))
        self._lagged = as_arrays(under("lagged", state))  # format 1 has none
        if self._lagged and shapes_of(self._lagged) != shapes_of(self.setup.model.arrays()):
            raise ValueError("its weights for self-play are of another network")
        for board, buffer in enumerate(self._buffers):
            if stored := under(f"replay/{board}", state):
                rows = self._games[board].checked_rows(stored["rows"].numpy())
                buffer.restore(stored | {"rows": torch.from_numpy(rows)})

    def close(self) -> None:
        if self._round and self._round.background:
            self._round.background.cancel()

    @classmethod
    def fixed(cls, config: Config) -> dict[str, Any]:
        boards = config.settings.boards
        return {"alphazero.boards": [config.make_game(**one.options).options for one in boards]}

    @classmethod
    def memory(cls, config: Config, footprint: Footprint) -> dict[str, Need]:
        settings: AlphaZero = config.settings
        replay = fresh = trees = squares = 0
        for board in settings.boards:
            game = config.make_game(**board.options)
            example = game.start().nbytes + 2 * game.actions + game.cells
            replay += min(settings.replay_size, config.steps) * example
            fresh += board.games * game.cells * example  # a game has about a step for each cell
            nodes = min(board.games, settings.games_at_once) * settings.simulations
            trees = max(trees, nodes * (game.start().nbytes + 8 * game.actions))
            squares = max(squares, game.grid.squares)
        position = footprint.activations * squares / config.make_game().grid.squares
        return {
            "alphazero.replay_size": Need(2 * replay),  # it is copied for a checkpoint
            "the games of alphazero.boards": Need(2 * fresh),
            "alphazero.games_at_once": Need(trees),
            "alphazero.batch_size": Need(settings.batch_size * position, on_device=True),
        }


def losses(model: Model, batch: Examples, symmetry: int) -> dict[str, Tensor]:
    """The network sees the board under a symmetry, and its answers are read back through it."""
    game = model.game
    planes, masks = observer_for(game, model.planes).observe(batch.rows)
    images = game.symmetries[symmetry].copy()

    def tensor(array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(model.device)

    outputs = model(tensor(game.transform_planes(planes, symmetry)))
    log_policy = masked_log_softmax(outputs.logits.index_select(1, tensor(images)), tensor(masks))
    found = {
        "policy_loss": -(tensor(batch.policy).float() * log_policy).sum(1).mean(),
        "value_loss": functional.cross_entropy(outputs.wins, tensor(batch.shares).float()),
    }
    if outputs.win_logits is not None:
        found["margin_loss"] = functional.huber_loss(outputs.values, tensor(batch.to_come).float())
    if outputs.colours is not None:
        squares = tensor(game.grid.square_of[images[: game.cells]]).long()
        colours = outputs.colours.index_select(1, squares).transpose(1, 2)
        found["colour_loss"] = functional.cross_entropy(colours, tensor(batch.colours).long())
    return found
