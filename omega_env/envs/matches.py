"""Games between a learner and opponents who move inside the learner's step.

The Gymnasium env, the vector env and the SB3 env are thin covers over this.
"""

import os
from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from omega_env.agents import Agent, make_agent
from omega_env.agents.protocol import BatchAgent, as_batch_agent
from omega_env.arrays import Array, Flags, Floats, Ints, Mask, Rows, Streams
from omega_env.batching.batch import checked_actions, checked_batch_size, refusal_in
from omega_env.batching.paying import Payer
from omega_env.batching.planes import Observer
from omega_env.compiling.dispatch import Rules
from omega_env.compiling.jit import kernel
from omega_env.core import flow
from omega_env.core.dice import with_script
from omega_env.core.game import Game
from omega_env.core.position import Action, Position
from omega_env.core.rng import (
    FOR_AGENTS,
    FOR_DICE,
    below,
    consecutive_streams,
    make_streams,
    uniform,
)
from omega_env.core.row import (
    FINISHED,
    FORFEITED,
    NOBODY,
    PLAYER,
    STATUS,
    TO_MOVE,
    TRUNCATED,
    WINNER,
)
from omega_env.envs.options import game_for, raises_on_illegal, read_start
from omega_env.errors import InputError, whole_number

OneOpponent = str | os.PathLike[str] | Agent | Callable[[Position], Action]
#: One opponent, or several with weights. Each game draws one, who takes all the other seats.
Opponent = OneOpponent | Mapping[Any, float]

_MOST_DEALS = 1000


class Outcome(NamedTuple):
    rewards: Floats
    terminated: Flags
    truncated: Flags


@kernel
def _draw_sides(
    rules: Rules, games: Ints, seat: int, bounds: Array, streams: Streams, seats: Ints, rivals: Ints
) -> None:
    for game in games:
        seats[game] = below(streams[game], rules.players) if seat == NOBODY else seat
        draw = uniform(streams[game]) * bounds[-1]
        rivals[game] = 0
        while bounds[rivals[game]] < draw:
            rivals[game] += 1


@kernel
def _find_waiting(rows: Rows, seats: Ints, rivals: Ints, rival: int, games: Ints) -> int:
    """List the games in which this opponent is to move, and count them."""
    count = 0
    for game in range(len(rows)):
        to_move = rows[game, STATUS] == TO_MOVE and rows[game, PLAYER] != seats[game]
        if to_move and rivals[game] == rival:
            games[count] = game
            count += 1
    return count


@kernel
def _await_learner(rows: Rows, seats: Ints, games: Ints) -> bool:
    """False if one of these games is over, or was left in mid-turn by an opponent's error."""
    waiting = 0
    for game in games:
        waiting += rows[game, STATUS] == TO_MOVE and rows[game, PLAYER] == seats[game]
    return waiting == len(games)


class Matches:
    def __init__(
        self,
        game: str | Game,
        games: int,
        *,
        opponent: Opponent = "random",
        seat: int | str | None = "random",
        features: bool = False,
        planes: str | None = None,
        flat: bool = False,
        reward: str = "win",
        shaped: bool = False,
        illegal: str = "forfeit",
        **game_options: Any,
    ) -> None:
        self.game = game_for(game, game_options)
        self.observer = Observer(self.game, features, flat, planes)
        self.count = checked_batch_size("num_envs", games, self.observer)
        self._payer = Payer(self.game, reward, shaped)
        self._raises = raises_on_illegal(illegal)
        any_seat = seat in (None, "random")
        last_seat = self.game.players - 1
        self._seat = NOBODY if any_seat else whole_number("seat", seat, 0, last_seat)

        mix = opponent if isinstance(opponent, Mapping) else None
        self.opponents = [self._opponent(one) for one in (mix if mix is not None else [opponent])]
        self.set_weights(list(mix.values()) if mix is not None else [1.0])

        self.everyone = np.arange(self.count)
        self.rows = np.tile(self.game.start(), (self.count, 1))
        self.seats = np.zeros(self.count, np.int64)
        self.rivals = np.zeros(self.count, np.int64)  # each game's index into `opponents`
        self._paid = np.zeros((self.count, self.game.players))
        self._waiting = np.empty(self.count, np.int64)
        self._is_started = False
        self.seed(0)
        # Entropy is drawn at the first reset, so that copies of a new env play different games.
        self._is_seeded = False

    def _opponent(self, opponent: object) -> BatchAgent:
        if isinstance(opponent, str | os.PathLike):
            opponent = make_agent(opponent)
        agent = as_batch_agent(opponent)
        agent.check(self.game)
        return agent

    def set_weights(self, weights: Sequence[float]) -> None:
        """How often each of the opponents is drawn, from the next game on."""
        if not isinstance(weights, Sequence | np.ndarray) or len(weights) != len(self.opponents):
            raise InputError(f"expected a list of {len(self.opponents)} weights, not {weights!r}")
        usable = all(isinstance(weight, Real) and 0 <= weight < np.inf for weight in weights)
        if not usable or not sum(weights):
            raise InputError(
                f"each opponent needs a weight of 0 or more, and one above 0, not {list(weights)}"
            )
        self._bounds = np.cumsum(weights, dtype=np.float64)

    def seed(self, seed: int | None) -> None:
        """Give game `i` the seed `seed + i`."""
        self._dice = consecutive_streams(seed, self.count, FOR_DICE)
        self._streams = consecutive_streams(seed, self.count, FOR_AGENTS)
        self._is_seeded = True

    def seed_each(self, seeds: Mapping[int, int]) -> None:
        if not self._is_seeded:
            self.seed(None)
        games, values = list(seeds), list(seeds.values())
        self._dice[games, :1] = make_streams(values, FOR_DICE)
        self._streams[games] = make_streams(values, FOR_AGENTS)

    def reset(
        self,
        games: Ints,
        options: Mapping[str, Any] | None = None,
        seeds: Mapping[int, int] | None = None,
    ) -> None:
        """Start these games, and play each up to the learner's first step. `seeds` are by game."""
        rules = self.game.rules
        start, rolls = read_start(self.game, options)
        if seeds or not self._is_seeded:
            self.seed_each(seeds or {})
        if rolls or self._dice.shape[1] > 1:
            self._dice = with_script(self._dice, rolls, games)
        self._paid[games] = 0
        self._is_started = True
        for _ in range(_MOST_DEALS):
            _draw_sides(
                rules, games, self._seat, self._bounds, self._streams, self.seats, self.rivals
            )
            flow.begin_games(rules, start, self.rows, self._dice, games)
            self._let_opponents_move()
            # From a late start, a game can end before the learner's turn comes.
            games = games[self.rows[games, STATUS] >= FINISHED]
            if not len(games):
                return
        raise InputError("from this start, the game ends before the learner's seat gets a turn")

    def step(self, actions: ArrayLike, games: Ints | None = None) -> Outcome:
        """Play the learner's actions, in all games or only in `games`, and the replies."""
        chosen = checked_actions(actions, self.count)
        if games is None:
            games = self.everyone
        else:
            chosen = chosen[games]
        if not self._is_started or not _await_learner(self.rows, self.seats, games):
            raise InputError("no game is running; call reset() first")
        if self._raises:
            self._refuse_illegal(self.rows[games], chosen, games)
        flow.step_games(self.game.rules, self.rows, self._dice, games, chosen)
        self._let_opponents_move()

        rewards = self._payer.pay(self.rows, self._paid)
        status = self.rows[:, STATUS]
        truncated = status == TRUNCATED
        return Outcome(
            rewards[self.everyone, self.seats], (status >= FINISHED) ^ truncated, truncated
        )

    def _refuse_illegal(self, rows: Rows, actions: Ints, games: Ints, who: str = "") -> None:
        index = flow.first_illegal(self.game.rules, rows, actions)
        if index != NOBODY:
            raise refusal_in(self.game, rows[index], actions[index], f"{who}game {games[index]}")

    def _let_opponents_move(self) -> None:
        for rival, agent in enumerate(self.opponents):
            while count := _find_waiting(self.rows, self.seats, self.rivals, rival, self._waiting):
                games = self._waiting[:count]
                rows, streams = self.rows.take(games, axis=0), self._streams.take(games, axis=0)
                actions = checked_actions(agent.choose(self.game, rows, streams), count)
                self._refuse_illegal(rows, actions, games, "the opponent in ")
                self._streams[games] = streams
                flow.step_games(self.game.rules, self.rows, self._dice, games, actions)

    def observe(self, games: Ints | None = None) -> tuple[Array, Mask]:
        if games is None:
            return self.observer.observe(self.rows, self.seats)
        return self.observer.observe(self.rows[games], self.seats[games])

    def masks(self) -> Mask:
        return flow.masks_of(self.game.rules, self.rows, self.game.actions)

    def results(self) -> dict[str, Array]:
        """For games that are over: the learner's `outcome` (1, 0 or -1), and any `forfeit`."""
        winners, forfeits = self.rows[:, WINNER], self.rows[:, STATUS] == FORFEITED
        lost = forfeits | (winners != NOBODY)
        return {"outcome": np.where(winners == self.seats, 1, -1 * lost), "forfeit": forfeits}

    def position(self, game: int) -> Position:
        return Position(self.game, self.rows[game].copy())

    def state_dict(self) -> dict[str, Array]:
        """The live arrays that the games' future depends on, for a checkpoint to save or fill."""
        return {
            "rows": self.rows,
            "seats": self.seats,
            "rivals": self.rivals,
            "paid": self._paid,
            "dice": self._dice,
            "streams": self._streams,
        }
