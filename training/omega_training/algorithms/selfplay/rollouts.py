"""What a rollout on one board takes: its games in progress, and a runner of the network.

A network's outputs for a position are one row: the logits, then the values and the win logits.
"""

import contextlib
import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from omega_env._utils.arrays import Array, Flags, Floats, Ints, Mask, Planes, Rows, Streams
from omega_env.agents.protocol import BatchAgent
from omega_env.batching.planes import observer_for
from omega_env.batching.random_steps import checked_opening
from omega_env.batching.threads import map_slices
from omega_env.core import flow, interface, row
from omega_env.core.game import Game
from omega_env.core.row import MAX_ACTIONS, NOBODY, PLAYER, STATUS, TO_MOVE, WINNER
from omega_env.envs.games import LearnerGames
from omega_env.jit import inlined, kernel, scratch
from omega_env.jit.dispatch import Rules
from omega_env.networks.planes import COMPILED_PLANES
from omega_training.algorithms.league import DRAWN, LOST, WON
from omega_training.algorithms.learner import tried_payer
from omega_training.algorithms.selfplay.settings import SelfPlay
from omega_training.models.graph import GraphNetwork
from omega_training.models.graph.compiled import Job, driver_for, workspace_for
from omega_training.models.hardware import torch_threads
from omega_training.models.model import Model

_LEAST_CELLS = 4096  # for a thread: observing fewer takes no longer than waking it

#: The outputs for some positions, whose planes it also writes.
Predict = Callable[[Rows, Planes], Floats]


class SelfPlayGames(LearnerGames):
    """The learner has one seat against an opponent, or every seat, and then `seats` is NOBODY."""

    def __init__(
        self, game: Game, games: int, settings: SelfPlay, opponents: Sequence[BatchAgent | None]
    ) -> None:
        super().__init__(game, games, opponents)
        self._payer = tried_payer(game, settings.reward, settings.shaped)
        self._opening = checked_opening(game, settings.opening)
        for opponent in filter(None, opponents):
            opponent.check(game)
        self.seats[:] = self.rivals[:] = NOBODY  # a game with no rival has yet to be dealt

    def prepare(self, rng: np.random.Generator, shares: Sequence[float]) -> None:
        """Seed the next steps, and give each opponent its share of the games to come."""
        self._rng, self._bounds = rng, np.cumsum(shares)
        self.tally = np.zeros((len(self.opponents), 3))  # its results against each
        self.dice, self.streams = rng.integers(2**64, size=(2, self.count, 1), dtype=np.uint64)
        undealt = np.flatnonzero(self.rivals == NOBODY)
        # Games that were all at one stage would make each minibatch teach that stage alone.
        self.deal(undealt, None, self._opening, rng.integers(self.game.cells, size=len(undealt)))
        self._paid = self._payer.returns(self.rows)

    def draw_sides(self, games: Ints) -> None:
        is_learner = np.array([opponent is None for opponent in self.opponents])
        draws = self._rng.random(len(games)) * self._bounds[-1]
        self.rivals[games] = rivals = self._bounds.searchsorted(draws, side="right")
        seats = self._rng.integers(self.game.players, size=len(games))
        self.seats[games] = np.where(is_learner[rivals], NOBODY, seats)

    def step(self, actions: Ints) -> tuple[Floats, Flags]:
        """Take a step in every game, with any opponent's replies. A game that ends starts again.

        Returns the reward and the share of the win, `(games, 2, players)`, and which games ended.
        """
        self.play(self.everyone, actions)
        self.let_opponents_move()
        dones = self.rows[:, STATUS] >= row.FINISHED
        ended, players = np.flatnonzero(dones), self.game.players
        winners = self.rows[ended, WINNER, None]
        rewards = np.zeros((self.count, 2, players), np.float32)
        rewards[:, 0] = self._payer.pay(self.rows, self._paid)
        rewards[ended, 1] = np.where(winners == NOBODY, 1 / players, winners == np.arange(players))

        for game in ended[self.seats[ended] != NOBODY]:
            winner = self.rows[game, WINNER]
            result = WON if winner == self.seats[game] else DRAWN if winner == NOBODY else LOST
            self.tally[self.rivals[game], result] += 1
        self.deal(ended, None, self._opening)
        self._paid[ended] = self._payer.returns(self.rows[ended])
        return rewards, dones

    def after_each_face(self, actions: Ints) -> tuple[Ints, Rows]:
        """The self-play games in which a roll follows the action, and their rows for each face."""
        games = np.flatnonzero(self.seats == NOBODY)
        found, width = np.empty(len(games), np.int64), self.rows.shape[1]
        after = np.empty((len(games), self.game.faces, width), np.int16)
        count = _try_faces(self.game.rules, self.rows, actions, games, self.dice, found, after)
        return found[:count], after[:count].reshape(-1, width)

    def check(self) -> None:
        """Raise ValueError unless what a checkpoint has filled in is safe to play on."""
        if (
            flow.first_invalid(self.game.rules, self.rows) != NOBODY
            or np.any(self.rows[self.rivals != NOBODY, STATUS] != TO_MOVE)
            or self.seats.max() >= self.game.players
            or self.rivals.max() >= len(self.opponents)
        ):
            raise ValueError("its games in progress are not positions of their board")


@kernel
def _try_faces(
    rules: Rules, rows: Rows, actions: Ints, games: Ints, dice: Streams, found: Ints, after: Rows
) -> int:
    count = 0
    for game in games:
        by_face = after[count]
        row.copy_row(rows[game], by_face[0])
        interface.play(rules, by_face[0], actions[game])
        if by_face[0, STATUS] == row.TO_ROLL:
            all_go_on = True
            for face in range(rules.faces - 1, -1, -1):
                row.copy_row(by_face[0], by_face[face])
                interface.apply_roll(rules, by_face[face], face + 1)
                flow.roll_while_due(rules, by_face[face], dice[game])
                all_go_on &= by_face[face, STATUS] == TO_MOVE
            found[count] = game
            count += all_go_on
    return count


class Runner:
    """Runs any network in torch."""

    def __init__(self, model: Model, threads: int) -> None:
        self.model, self._threads = model, threads
        self._observer = observer_for(model.game, model.planes)
        self.planes_shape = model.game.grid.squares, self._observer.shape[-1]
        if isinstance(model.network, GraphNetwork):
            model.network.threads = threads

    def torch_threads(self) -> contextlib.AbstractContextManager[None]:
        """Beside the graph network's own threads, torch's would only spin and wait."""
        return torch_threads(1 if isinstance(self.model.network, GraphNetwork) else self._threads)

    def predictor(self) -> Predict:
        """With the present weights. Ask again once they have changed."""

        def predict(rows: Rows, planes: Planes) -> Floats:
            def fill(part: slice) -> None:
                self._observer.fill(rows[part], rows[part, PLAYER].astype(np.int64), planes[part])

            threads = self._threads if self._observer.suits_threads else 1
            map_slices(fill, len(rows), threads, _LEAST_CELLS // self.model.game.cells)
            with self.model.playing(), torch.no_grad():
                return self._forward(planes).cpu().numpy()

        return predict

    def values_of(self, predict: Predict, rows: Rows) -> Floats:
        values = np.empty((len(rows), 2, self.model.game.players), np.float32)
        if len(rows):
            planes = np.empty((len(rows), *self.planes_shape), np.int8)
            values_by_player(predict(rows, planes), rows, values)
        return values

    @contextlib.contextmanager
    def backward(self, planes: Planes) -> Iterator[tuple[Floats, Floats]]:
        """Gives the outputs and room for each one's gradient, and then propagates their mean."""
        with self.model.on_policy():
            outputs = self._forward(planes)
            d_outputs = np.empty(outputs.shape, np.float32)
            yield outputs.numpy(force=True), d_outputs
            outputs.backward(torch.from_numpy(d_outputs / len(outputs)).to(outputs.device))

    def _forward(self, planes: Planes) -> Tensor:
        on_grid = torch.from_numpy(planes).view(-1, *self._observer.shape)
        outputs = self.model(on_grid.to(self.model.device))
        return torch.cat([outputs.logits, outputs.values, outputs.wins], dim=1)


class GraphRunner(Runner):
    """Each thread takes its positions all the way, so that little waits for Python."""

    def predictor(self) -> Predict:
        driver = driver_for(self.model.game, self.model.arrays(), self._threads)
        return lambda rows, planes: driver.forwards(planes, rows)

    def backward_in_parts(self, job: Job, count: int) -> None:
        """Set the gradients to the mean of what `job` adds up for each of `count` positions."""
        workspace = workspace_for(self.model.game, self.model.arrays(), self._threads)
        totals = workspace.summed_gradients(job, count)
        trained = {name: p for name, p in self.model.network.named_parameters() if p.requires_grad}
        # By way of autograd, so that the parameters' hooks run.
        torch.autograd.backward([*trained.values()], [totals[name].div_(count) for name in trained])


def runner_for(model: Model, threads: int) -> Runner:
    is_compiled = model.device.type == "cpu" and model.precision == torch.float32
    if type(model.network) is GraphNetwork and model.planes in COMPILED_PLANES and is_compiled:
        return GraphRunner(model, threads)
    return Runner(model, threads)


@inlined
def softmax(logits: Floats, mask: Mask | None, probabilities: Floats) -> float:
    """Returns what to take from a logit to get the logarithm of its probability."""
    allowed, count = scratch(np.uint16, MAX_ACTIONS), 0  # a list, since a branch would mispredict
    for index in range(len(logits)):
        probabilities[index], allowed[np.uint64(count)] = 0, index
        count += mask is None or mask[index] != 0
    top, total = np.float32(-np.inf), 0.0
    for action in allowed[:count]:
        top = max(top, logits[action])
    for action in allowed[:count]:
        probabilities[action] = math.exp(logits[action] - top)
        total += probabilities[action]
    for index in range(len(logits)):
        probabilities[index] *= np.float32(1 / total)
    return float(top + math.log(total))


@inlined
def entropy_of(logits: Floats, log_total: float, probabilities: Floats) -> float:
    """From what `softmax` has found."""
    entropy = 0.0
    for index in range(len(logits)):
        term = probabilities[index] * (logits[index] - log_total)
        entropy -= term if probabilities[index] else 0
    return entropy


@kernel
def sample_actions(
    outputs: Floats,
    masks: Mask,
    draws: Array,
    actions: Ints,
    log_probs: Floats,
    entropies: Floats,
) -> None:
    """Sample each policy, with `draws` from 0 to 1. Where it is not finite, the action is -1."""
    probabilities = scratch(np.float32, MAX_ACTIONS)
    for game in range(len(actions)):
        logits = outputs[game, : masks.shape[1]]
        log_total, left, chosen = softmax(logits, masks[game], probabilities), draws[game], -1
        for action in range(len(logits)):
            chosen = action if (probabilities[action] > 0) & (left >= 0) else chosen
            left -= probabilities[action]
        actions[game], log_probs[game] = chosen, logits[chosen] - log_total
        entropies[game] = entropy_of(logits, log_total, probabilities)


@kernel
def values_by_player(outputs: Floats, rows: Rows, values: Floats) -> None:
    """Write in (games, 2, players) the values and the win probabilities."""
    players, wins = values.shape[2], scratch(np.float32, MAX_ACTIONS)
    for game in range(len(rows)):
        by_seat = outputs[game, outputs.shape[1] - 2 * players :]
        softmax(by_seat[players:], None, wins)
        for seat in range(players):
            player = (rows[game, PLAYER] + seat) % players
            values[game, 0, player], values[game, 1, player] = by_seat[seat], wins[seat]
