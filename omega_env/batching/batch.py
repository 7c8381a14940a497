"""Many games stepped at once, with every seat the caller's."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from omega_env.arrays import Array, Flags, Floats, Ints, Mask, Planes, Row, Rows, Streams
from omega_env.batching.paying import Payer
from omega_env.batching.planes import Observer
from omega_env.batching.recycler import Recycler
from omega_env.batching.rewards import SHAPED, pay
from omega_env.batching.threads import checked_threads, map_slices
from omega_env.compiling.dispatch import Rules
from omega_env.compiling.jit import kernel
from omega_env.core import flow, interface
from omega_env.core.game import Game
from omega_env.core.painting import paint
from omega_env.core.position import Position
from omega_env.core.rng import FOR_DICE, consecutive_streams
from omega_env.core.row import FINISHED, NOBODY, PLAYER, STATUS, TRUNCATED, copy_row
from omega_env.errors import IllegalActionError, InputError, whole_number

MAX_BATCH_BYTES = 4 * 2**30
# A thread's least share of each kind of work. Less takes no longer than waking the thread.
_LEAST_CHECKS = 16_384
_LEAST_STEPS = 4096
_LEAST_STEPS_WITH_FEATURES = 256

_Outputs = tuple[Planes, Mask, Ints, Floats, Flags, Flags]  # a `BatchStep`, its planes still flat


class BatchStep(NamedTuple):
    """Where a game has just ended, the first three fields already show the next one."""

    observation: Array  # for the player to move
    action_mask: Mask
    player: Ints
    rewards: Floats  # (games, players)
    terminated: Flags
    truncated: Flags


def checked_batch_size(name: str, games: int, observer: Observer) -> int:
    """Refuse a batch whose positions and one step's observations would pass the limit."""
    observation = observer.size * (5 if observer.flat else 1)
    most = MAX_BATCH_BYTES // (observer.game.start().nbytes + observation + observer.game.actions)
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


@kernel
def _step(
    rules: Rules,
    start: Row,
    scheme: int,
    paints: bool,
    state: tuple[Rows, Streams, Array, Rows],
    actions: Ints,
    out: _Outputs,
    first: int,
    last: int,
) -> None:
    rows, dice, paid, finals = state
    painted, masks, players, rewards, terminated, truncated = out
    for game in range(np.uint64(first), np.uint64(last)):  # unsigned indices need no wrapping
        row = rows[game]
        interface.play(rules, row, actions[game])
        flow.roll_while_due(rules, row, dice[game])
        status = row[STATUS]
        if status >= FINISHED or scheme & SHAPED:
            pay(rules, row, scheme, paid[game], rewards[game])
        if status >= FINISHED:
            terminated[game] = status == FINISHED
            truncated[game] = status == TRUNCATED
            copy_row(row, finals[game])
            flow.begin(rules, start, row, dice[game])
            for player in range(rules.players):
                paid[game, player] = 0.0
        players[game] = row[PLAYER]
        if paints:
            paint(rules, row, players[game], painted[game])
        interface.mark_legal(rules, row, masks[game])


class Batch:
    """Games restart by themselves. One seed gives the same games on any number of threads."""

    def __init__(
        self,
        game: Game,
        games: int,
        *,
        features: bool = False,
        planes: str | None = None,
        flat: bool = False,
        reward: str = "win",
        shaped: bool = False,
        threads: int | None = None,
    ) -> None:
        self.game = game
        self._observer = Observer(game, features, flat, planes)
        self.games = checked_batch_size("the number of games", games, self._observer)
        self._payer = Payer(game, reward, shaped)
        self._threads = checked_threads(threads)
        if not self._observer.suits_threads:
            self._threads = 1
        self._least_steps = _LEAST_STEPS if self._observer.is_plain else _LEAST_STEPS_WITH_FEATURES
        self._start = game.start()
        self._rows = np.empty((self.games, len(self._start)), np.int16)
        self._finals = np.empty_like(self._rows)
        self._paid = np.zeros((self.games, game.players))
        self._dice: Streams | None = None
        self._planes = Recycler(self.games, self._observer.size)
        self._masks = Recycler(self.games, game.actions)

    def reset(self, seed: int | None = None) -> BatchStep:
        """Start every game anew. Game `i` rolls the dice of seed `seed + i`."""
        if seed is not None or self._dice is None:
            self._dice = consecutive_streams(seed, self.games, FOR_DICE)
        rows, dice, everyone = self._rows, self._dice, np.arange(self.games)
        out = self._outputs()
        painted, masks, players = out[:3]

        def restart(part: slice) -> None:
            flow.begin_games(self.game.rules, self._start, rows, dice, everyone[part])
            players[part] = rows[part, PLAYER]
            self._observer.fill(rows[part], players[part], painted[part])
            masks[part] = flow.masks_of(self.game.rules, rows[part], self.game.actions)

        map_slices(restart, self.games, self._threads, self._least_steps)
        self._paid[:] = 0
        return BatchStep(self._observer.present(painted), *out[1:])

    def step(self, actions: ArrayLike) -> BatchStep:
        """Take one action in each game. If any is illegal, raise and change nothing."""
        rules, rows, dice = self.game.rules, self._rows, self._started()
        chosen = checked_actions(actions, self.games)

        def find_illegal(part: slice) -> int:
            index = flow.first_illegal(rules, rows[part], chosen[part])
            return NOBODY if index == NOBODY else part.start + index

        for index in map_slices(find_illegal, self.games, self._threads, _LEAST_CHECKS):
            if index != NOBODY:
                raise refusal_in(self.game, rows[index], chosen[index], f"game {index}")
        out = self._outputs()
        painted, _, players, rewards, terminated, truncated = out
        scheme, paints = self._payer.scheme, self._observer.is_plain
        paid = self._paid if self._payer.is_compiled else self._paid.copy()

        def advance(part: slice) -> None:
            state = rows, dice, paid, self._finals
            _step(rules, self._start, scheme, paints, state, chosen, out, part.start, part.stop)
            if not paints:
                self._observer.fill(rows[part], players[part], painted[part])

        map_slices(advance, self.games, self._threads, self._least_steps)
        if not self._payer.is_compiled:
            ended = terminated | truncated
            rewards[:] = self._payer.pay(np.where(ended[:, None], self._finals, rows), self._paid)
            self._paid[ended] = 0
        return BatchStep(self._observer.present(painted), *out[1:])

    def position(self, index: int) -> Position:
        """A copy of one game's position."""
        self._started()
        return Position(self.game, self._rows[index].copy())

    def _outputs(self) -> _Outputs:
        """The last three start at zero, since most steps end no game and pay nothing."""
        return (
            self._planes.take(),
            self._masks.take(),
            np.empty(self.games, np.int64),
            np.zeros(self._paid.shape, np.float32),
            np.zeros(self.games, np.bool_),
            np.zeros(self.games, np.bool_),
        )

    def _started(self) -> Streams:
        if self._dice is None:
            raise InputError("call reset() first")
        return self._dice


def live_rows(batch: Batch) -> Rows:
    """The batch's own rows, for this package's kernels to read."""
    batch._started()
    return batch._rows
