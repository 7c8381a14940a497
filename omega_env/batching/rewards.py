"""Rewards by name, and when they are paid."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike

from omega_env._utils.arrays import Array, Floats, Rows
from omega_env._utils.errors import InputError, real_number, true_or_false
from omega_env._utils.registry import Registry
from omega_env.batching.checks import LARGEST_REWARD, returned_array
from omega_env.batching.positions import Positions, positions_of
from omega_env.batching.stepping import FORFEIT_MARGIN, MARGIN, SHAPED, WIN, pay_games, returns_of
from omega_env.core.game import Game
from omega_env.core.row import FINISHED, FORFEITED, STATUS

RewardFunction = Callable[[Positions], ArrayLike]


class _Reward(NamedTuple):
    function: RewardFunction | int  # or a compiled scheme, which a step pays in its own loop
    forfeit: float


REWARDS = Registry[_Reward]("reward", "omega_env.register_reward")
REWARDS.add("win", _Reward(WIN, 1.0))
REWARDS.add("margin", _Reward(MARGIN, FORFEIT_MARGIN))


def register_reward(name: str, function: RewardFunction, *, forfeit: float = 1.0) -> None:
    """Add a reward that every environment, batch and training config takes as `reward=name`.

    `function` takes `Positions`, and gives each player's return there, as (N, players). That is
    paid when a game is played to its end. With `shaped=True`, each step pays the change instead.

    `forfeit` is what a forfeit costs in all, which the other players share. Set it above the worst
    result, or a learner will resign lost games.
    """
    if not callable(function):
        raise InputError(f"the reward {name!r} must be a function of positions, not {function!r}")
    cost = real_number("forfeit", forfeit, 0, LARGEST_REWARD)
    REWARDS.add(name, _Reward(function, cost), function)


class Payer:
    """Pays one game's rewards. It keeps no state: the caller holds what was `paid` so far."""

    def __init__(self, game: Game, reward: str = "win", shaped: bool = False) -> None:
        self._game, self.name = game, reward
        function, self._forfeit = REWARDS[reward]
        self.shaped = true_or_false("shaped", shaped)
        self.is_compiled = isinstance(function, int)
        self.scheme = function + SHAPED * self.shaped if isinstance(function, int) else WIN
        self._function = cast(RewardFunction, function)

    def returns(self, rows: Rows) -> Array:
        """(games, players): the total that each player has earned on reaching these positions."""
        if self.is_compiled:
            return returns_of(self._game, rows, self.scheme)
        status = rows[:, STATUS]
        returns = np.zeros((len(rows), self._game.players))
        forfeited = status == FORFEITED
        if forfeited.any():
            returns[forfeited] = self._forfeit * returns_of(self._game, rows[forfeited], WIN)
        due = ~forfeited if self.shaped else status == FINISHED
        if due.any():
            returns[due] = self._ask(positions_of(self._game, rows[due]))
        return returns

    def pay(self, rows: Rows, paid: Array) -> Floats:
        """(games, players): what each player is due, which is also added to `paid`."""
        rewards = np.empty(paid.shape, np.float32)
        if self.is_compiled:
            pay_games(self._game.rules, rows, self.scheme, paid, rewards)
        else:
            returns = self.returns(rows)
            rewards[:], paid[:] = returns - paid, returns
        return rewards

    def _ask(self, positions: Positions) -> Array:
        returns = returned_array(f"the reward {self.name!r}", self._function(positions))
        shape = len(positions), self._game.players
        if returns.shape != shape:
            raise InputError(
                f"the reward {self.name!r} returned shape {returns.shape}; "
                f"return one number for each position and player, here {shape}"
            )
        largest = float(np.abs(returns.astype(np.float64)).max())
        if not largest < LARGEST_REWARD:
            raise InputError(
                f"the reward {self.name!r} returned {'NaN' if math.isnan(largest) else largest}; "
                f"make it give every position a number within ±{LARGEST_REWARD:g}"
            )
        return returns

    def __reduce__(self) -> tuple[Any, ...]:
        return Payer, (self._game, self.name, self.shaped)
