"""Trying a user's planes and reward on random games, before a run writes anything."""

import numpy as np

from omega_env.arrays import Rows
from omega_env.batching.paying import Payer
from omega_env.core.game import Game
from omega_env.errors import InputError
from omega_env.play.games import Games

GAMES = 5  # more than the players, so that swapped axes show
_STEPS_PER_CELL = 20  # a game need not end


def random_games(game: Game) -> list[Rows]:
    """Their positions at each step, up to the one in which the first of them ends."""
    games = Games(game, GAMES)
    games.begin(games.everyone)
    steps = [games.rows.copy()]
    while len(games.in_play()) == GAMES and len(steps) <= _STEPS_PER_CELL * game.cells:
        games.move_at_random(games.everyone)
        steps.append(games.rows.copy())
    return steps


def try_reward(game: Game, reward: str, shaped: bool) -> None:
    """Raise whatever `InputError` this reward meets in a whole game."""
    payer = Payer(game, reward, shaped)
    if not all(np.isfinite(payer.worth(rows)).all() for rows in random_games(game)):
        raise InputError(f"{game!r} pays a reward of NaN or infinity; check its standings")
