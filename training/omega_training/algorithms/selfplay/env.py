"""The self-play learner's vector environment: the games in progress on one board."""

from collections.abc import Sequence

import numpy as np

from omega_env._utils.arrays import Flags, Floats, Ints, Rows, Streams
from omega_env.agents.protocol import BatchAgent
from omega_env.batching.random_steps import checked_opening
from omega_env.core import flow, interface
from omega_env.core.game import Game
from omega_env.core.row import FINISHED, NOBODY, STATUS, TO_MOVE, TO_ROLL, WINNER, copy_row
from omega_env.envs.games import LearnerGames
from omega_env.jit import kernel
from omega_env.jit.dispatch import Rules
from omega_training.algorithms.league import DRAWN, LOST, WON
from omega_training.algorithms.learner import tried_payer
from omega_training.algorithms.selfplay.settings import SelfPlay


class SelfPlayEnv(LearnerGames):
    """The learner has one seat against an opponent, or else every seat, and then `seats` is NOBODY.

    Attributes:
        tally: The learner's results against each opponent since `prepare`.
    """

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
        self.tally = np.zeros((len(self.opponents), 3))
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

        Returns:
            The rewards `(games, 2, players)`: the config's reward, and the share of the win.
            And whether each game has ended.
        """
        self.play(self.everyone, actions)
        self.let_opponents_move()
        dones = self.rows[:, STATUS] >= FINISHED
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
        copy_row(rows[game], by_face[0])
        interface.play(rules, by_face[0], actions[game])
        if by_face[0, STATUS] == TO_ROLL:
            all_go_on = True
            for face in range(rules.faces - 1, -1, -1):
                copy_row(by_face[0], by_face[face])
                interface.apply_roll(rules, by_face[face], face + 1)
                flow.roll_while_due(rules, by_face[face], dice[game])
                all_go_on &= by_face[face, STATUS] == TO_MOVE
            found[count] = game
            count += all_go_on
    return count
