"""Random numbers for compiled code: SplitMix64, whose whole state is one integer.

Every game has its own streams, so results depend on neither batch size nor threads.
"""

import secrets
from collections.abc import Sequence

import numpy as np

from omega_env._utils.arrays import Stream, Streams
from omega_env._utils.errors import whole_number
from omega_env.jit import inlined, kernel

# Streams made from one seed for different purposes are unrelated.
FOR_DICE = 1
FOR_AGENTS = 2

_STEP = np.uint64(0x9E3779B97F4A7C15)
_MIX_1 = np.uint64(0xBF58476D1CE4E5B9)
_MIX_2 = np.uint64(0x94D049BB133111EB)


@inlined
def mix(bits: np.uint64) -> np.uint64:
    bits = (bits ^ (bits >> np.uint64(30))) * _MIX_1
    bits = (bits ^ (bits >> np.uint64(27))) * _MIX_2
    return bits ^ (bits >> np.uint64(31))


@inlined
def next_bits(stream: Stream) -> np.uint64:
    stream[0] += _STEP
    return mix(stream[0])


@inlined
def below(stream: Stream, bound: int) -> int:
    """A whole number from 0 to `bound - 1`; each has its share to within 2^-32."""
    top = next_bits(stream) >> np.uint64(32)
    return int(np.int64(top * np.uint64(bound) >> np.uint64(32)))


@inlined
def uniform(stream: Stream) -> float:
    """A number strictly between 0 and 1."""
    return (float(next_bits(stream) >> np.uint64(12)) + 0.5) / 2.0**52


@kernel
def _scramble(streams: Streams, purpose: int) -> None:
    for game in range(len(streams)):
        streams[game, 0] = mix(mix(streams[game, 0]) + np.uint64(purpose) * _STEP)


def checked_seed(seed: int | None) -> int:
    """The seed itself, or fresh entropy for None."""
    return secrets.randbits(63) if seed is None else whole_number("seed", seed, 0) % 2**64


def make_streams(seeds: Sequence[int | None], purpose: int) -> Streams:
    streams = np.array([checked_seed(seed) for seed in seeds], np.uint64).reshape(-1, 1)
    _scramble(streams, purpose)
    return streams


def consecutive_streams(seed: int | None, count: int, purpose: int) -> Streams:
    """The streams for seeds `seed`, `seed + 1`, and so on."""
    streams = (np.arange(count, dtype=np.uint64) + np.uint64(checked_seed(seed))).reshape(-1, 1)
    _scramble(streams, purpose)
    return streams
