"""What the network has said of recent positions, which a search meets again by other moves.

Threads share the table with no lock (Hyatt and Mann, 2002). An entry's key mixes the position's
hash with that of the entry itself, so one that is half written matches nothing.
"""

from typing import NamedTuple

import numpy as np

from omega_env.arrays import Array
from omega_env.compiling.jit import helper
from omega_env.core.game import Game
from omega_env.core.rng import mix
from omega_env.core.row import BOARD, PLAYER, RECENT
from omega_env.networks.planes import graph_of

_BYTES = 16 * 2**20


class Cache(NamedTuple):
    slots: tuple[int, int]  # the range of a row that decides what the network sees
    keys: Array
    entries: Array  # each the bits of some float32 numbers


def make_cache(game: Game) -> Cache:
    """With room in each entry for logits and win probabilities."""
    slots = RECENT if graph_of(game).shows_recent else PLAYER, BOARD + game.cells
    numbers = game.actions + game.players
    count = _BYTES // (4 * numbers)
    return Cache(slots, np.zeros(count, np.uint64), np.zeros((count, numbers), np.uint32))


@helper
def hash_of(numbers: Array) -> np.uint64:
    total = np.uint64(1)
    for number in numbers:
        total = mix(total + np.uint64(number))
    return total


@helper
def recall(cache: Cache, position: np.uint64, entry: Array) -> bool:
    """Whether the cache has the position with this hash. If so, `entry` now holds it."""
    slot = position % np.uint64(len(cache.keys))
    for index in range(len(entry)):
        entry[index] = cache.entries[slot, index]
    return bool(cache.keys[slot] == position ^ hash_of(entry))


@helper
def remember(cache: Cache, position: np.uint64, entry: Array) -> None:
    slot = position % np.uint64(len(cache.keys))
    for index in range(len(entry)):
        cache.entries[slot, index] = entry[index]
    cache.keys[slot] = position ^ hash_of(entry)
