"""The part of the `graph` network that sees one node at a time, and a cache of its results.

Most nodes have the very features of another, in the same position or a recent one. Their first row,
and the first hop's product of it, are then copied, which gives the same bits for less work.
"""

from typing import Any, NamedTuple

import numpy as np

from omega_env._utils.arrays import Array, Floats, Planes
from omega_env.core.graph import ONE
from omega_env.jit import inlined, vectors
from omega_env.jit.pointers import packed
from omega_env.jit.vectors import LANES, WORD, aligned_zeros, load, load_word, splat, store

LEAK = 0.01  # the slope of the leaky ReLU below 0

_SLOTS = 768  # at most a few boards' nodes, so that they stay in the processor's own cache
_HASH_BITS = 12
_USED, _OWNER = range(2)
_ODD = np.uint64(0x9E3779B97F4A7C15)


class StemCache(NamedTuple):
    """One thread's memory. Slots are filled in order, and all are dropped when they run out."""

    state: Array  # how many slots are used, and the `number` of the weights that filled them
    by_hash: Array  # the latest slot whose features have this hash
    features: Array  # by slot, as words
    rows: Floats  # (slots, width)
    messages: Floats  # (slots, 2 * width)
    slot_of: Array  # by node
    inputs: Floats  # (nodes, cell features), of those that the cache lacks


def make_stem_cache(cells: int, features: int, width: int) -> StemCache:
    cache = StemCache(
        state=np.zeros(2, np.int64),
        by_hash=np.zeros(2**_HASH_BITS, np.uint16),
        features=np.zeros((_SLOTS, -(-features // WORD)), np.uint64),
        rows=aligned_zeros(_SLOTS, width),
        messages=aligned_zeros(_SLOTS, 2 * width),
        slot_of=np.zeros(cells, np.uint16),
        inputs=aligned_zeros(cells, features),
    )
    return packed(cache)


@inlined
def leaky_relu(vector: Any) -> Any:
    return vectors.larger(vector, vector * splat(LEAK))


@inlined
def read_features(planes: Planes, square: int, inputs: Floats, row: int) -> None:
    features = inputs.shape[1]
    for first in range(0, features, LANES):
        column = min(first, features - LANES)
        store(inputs, row, column, load(planes, square, column) * splat(1 / ONE))


@inlined
def _find_slot(cache: StemCache, planes: Planes, square: int, used: int) -> int:
    """The slot that has this square's features. If none had, they are now in slot `used`."""
    words, last = cache.features.shape[1], cache.inputs.shape[1] - WORD
    total = unlike = np.uint64(0)
    for index in range(words):
        word = load_word(planes, square, min(index * WORD, last))
        total += word * (_ODD * np.uint64(2 * index + 1))
    place = total >> np.uint64(64 - _HASH_BITS)
    slot = cache.by_hash[place]
    for index in range(words):
        word = load_word(planes, square, min(index * WORD, last))
        unlike |= word ^ cache.features[slot, index]
        cache.features[np.uint64(used), index] = word
    if unlike or slot >= used:
        cache.by_hash[place] = slot = np.uint16(used)
    return int(slot)


@inlined
def run_stem(trunk: Any, cache: StemCache, planes: Planes, squares: Array) -> None:
    """Find or fill a slot for each node, whose features are on these squares."""
    first = cache.state[_USED]
    if first + len(squares) >= _SLOTS or cache.state[_OWNER] != trunk.number[0]:
        first, cache.state[_OWNER] = 0, trunk.number[0]
    used = first
    for node in range(len(squares)):
        cache.slot_of[node] = slot = _find_slot(cache, planes, squares[node], used)
        if slot == used:
            read_features(planes, squares[node], cache.inputs, used - first)
            used += 1
    cache.state[_USED] = used

    rows = cache.rows[first:used]
    vectors.multiply(cache.inputs[: len(rows)], trunk.stem, rows)
    for column in range(0, rows.shape[1], LANES):
        shift = load(trunk.biases, 0, column)
        for row in range(len(rows)):
            store(rows, row, column, leaky_relu(load(rows, row, column) + shift))
    vectors.multiply(rows, trunk.hops[0], cache.messages[first:])
