"""Checks of what callers pass to a batch of games, and of what their functions return."""

import reprlib
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from omega_env._utils.arrays import Array, Ints, Row
from omega_env._utils.errors import IllegalActionError, InputError, as_array, whole_number
from omega_env.core.game import Game
from omega_env.core.position import Position

MAX_BATCH_BYTES = 4 * 2**30
LARGEST_REWARD = 1e37  # so that a sum of a few is finite as a float32


class OwnsArrays:
    """Copies its arrays as it is unpickled, since Ray and others lend read-only buffers."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            vars(self)[name] = value.copy() if isinstance(value, np.ndarray) else value


def checked_batch_size(name: str, games: int, game: Game, observation_bytes: int) -> int:
    """Refuse a batch whose positions and one step's observations would pass the limit."""
    most = MAX_BATCH_BYTES // (game.start().nbytes + observation_bytes + game.actions)
    if whole_number(name, games, 1) > most:
        raise InputError(
            f"{games:,} games would pass the limit of {MAX_BATCH_BYTES // 2**30} GiB "
            f"for one batch; with these options the most is {most:,}"
        )
    return int(games)


def checked_actions(actions: ArrayLike, games: int) -> Ints:
    try:
        array = np.asarray(actions)
    except ValueError as error:
        raise IllegalActionError(f"expected one action for each of {games} games") from error
    if array.shape != (games,):
        raise IllegalActionError(f"expected actions of shape ({games},), not {array.shape}")
    if array.dtype.kind not in "iu":
        raise IllegalActionError(f"actions must be whole numbers, not of type {array.dtype}")
    if array.dtype == np.int64 and array.flags.carray:
        return array
    return np.array(array, np.int64)


def refusal_in(game: Game, row: Row, action: int, where: str) -> IllegalActionError:
    return IllegalActionError(f"{where}: {Position(game, row).refusal(int(action))}")


def chosen_games(games: ArrayLike, count: int) -> Ints:
    """Numbers from 0 to `count - 1`, from a list of them or from a flag for each game."""
    chosen = as_array("games", games)
    if chosen.dtype == np.bool_ and chosen.shape == (count,):
        return np.flatnonzero(chosen)
    is_whole = chosen.ndim == 1 and (chosen.dtype.kind in "iu" or not len(chosen))
    if not is_whole or (len(chosen) and not 0 <= chosen.min() <= chosen.max() < count):
        raise InputError(
            f"choose games by a list of numbers from 0 to {count - 1}, or by {count} booleans, "
            f"not by {_briefly(games)}"
        )
    return chosen.astype(np.int64)


def returned_array(source: str, returned: object) -> Array:
    """What a user's function returned, as an array of real numbers."""
    array = as_array(f"what {source} returned", returned)
    if array.dtype == object and all(isinstance(value, Real) for value in array.flat):
        return array.astype(np.float64)  # scores past 64 bits
    if array.dtype.kind not in "biuf":
        raise InputError(f"{source} returned {_briefly(returned)}; return an array of numbers")
    return array


def _briefly(value: object) -> str:
    return " ".join(reprlib.repr(value).split())
