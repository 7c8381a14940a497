"""Dice belong to whoever runs a game, never to a position, so no agent can foresee them.

One game's dice are a uint64 row: a stream, a count of scripted rolls used, then the script.
"""

from collections.abc import Iterable

import numpy as np

from omega_env._utils.arrays import Stream, Streams
from omega_env._utils.errors import InputError, whole_number
from omega_env.core.rng import FOR_DICE, below, make_streams
from omega_env.jit import inlined

_USED = 1
_SCRIPT = 2


@inlined
def next_face(dice: Stream, faces: int) -> int:
    if len(dice) > _SCRIPT and _SCRIPT + np.int64(dice[_USED]) < len(dice):
        dice[_USED] += np.uint64(1)
        return int(np.int64(dice[_SCRIPT + np.int64(dice[_USED]) - 1]))
    return 1 + below(dice, faces)


def checked_rolls(rolls: Iterable[int], faces: int) -> list[int]:
    if isinstance(rolls, str) or not np.iterable(rolls):
        raise InputError(f"rolls must be a list of numbers, not {rolls!r}")
    script = list(rolls)
    if script and not faces:
        raise InputError("this game has no dice, so it takes no rolls")
    return [whole_number("a roll", face, 1, faces) for face in script]


def with_script(dice: Streams, rolls: list[int], chosen: slice | np.ndarray) -> Streams:
    """A copy of `dice` in which the chosen games roll `rolls` before they roll at random."""
    old_length = max(dice.shape[1] - _SCRIPT, 0)
    length = max(old_length, len(rolls))
    if not length:
        return dice.copy()
    # Scripts are aligned at the end of the row, and a shorter one starts part used.
    scripted = np.zeros((len(dice), _SCRIPT + length), np.uint64)
    scripted[:, 0] = dice[:, 0]
    scripted[:, _USED] = length - old_length
    if old_length:
        scripted[:, _USED] += dice[:, _USED]
        scripted[:, -old_length:] = dice[:, _SCRIPT:]
    scripted[chosen, _USED] = length - len(rolls)
    scripted[chosen, _SCRIPT + length - len(rolls) :] = rolls
    return scripted


class Dice:
    """A source of rolls for `Position.play` and `Position.roll`. Equal seeds give equal rolls."""

    def __init__(self, seed: int | None = None) -> None:
        self._stream: Stream = make_streams([seed], FOR_DICE)[0]

    @property
    def stream(self) -> Stream:
        """The generator's state: one uint64. Assigning an earlier copy repeats the rolls."""
        return self._stream

    @stream.setter
    def stream(self, stream: Stream) -> None:
        if not isinstance(stream, np.ndarray) or stream.dtype != np.uint64 or stream.shape != (1,):
            raise InputError(f"the stream of dice is an array of one uint64, not {stream!r}")
        self._stream = np.require(np.asarray(stream), requirements=["C", "A", "W"])

    def __setstate__(self, state: dict[str, Stream]) -> None:
        [self.stream] = state.values()  # which may have been unpickled as read-only
