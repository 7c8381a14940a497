"""Many games stepped at once, with every seat the caller's."""

import weakref
from collections import deque
from collections.abc import Iterable
from typing import Literal, NamedTuple, overload

import numpy as np
from numpy.typing import ArrayLike

from omega_env._utils.arrays import Array, Flags, Floats, Ints, Mask, Planes, Rows, Streams
from omega_env._utils.errors import IllegalActionError, InputError, true_or_false, whole_number
from omega_env.batching import checks, stepping
from omega_env.batching import states as packing
from omega_env.batching.planes import Observer
from omega_env.batching.positions import Positions, checked_players, positions_of, rows_of
from omega_env.batching.random_steps import begin_games, checked_opening
from omega_env.batching.rewards import Payer
from omega_env.batching.threads import MAX_THREADS, map_slices
from omega_env.core.game import Game
from omega_env.core.position import Position
from omega_env.core.rng import FOR_DICE, consecutive_streams
from omega_env.core.row import FINISHED, NOBODY, STATUS, TO_ROLL

# A thread's least share of each kind of work. Less takes no longer than waking the thread.
_LEAST_CHECKS = 16_384
_LEAST_STEPS = 4096
_LEAST_STEPS_WITH_FEATURES = 256
_LEAST_RECYCLED = 2**20  # bytes; the allocator itself reuses smaller blocks


class BatchStep(NamedTuple):
    """What a batch shows. Where a game has restarted, the first three fields show the new one."""

    observation: Array  # (games, height, width, planes), as `player` sees it
    action_mask: Mask  # (games, actions), with 1 for each legal action
    player: Ints  # (games,), who moves or rolls next
    rewards: Floats  # (games, players), by player number
    terminated: Flags  # (games,), whether the game was played to its end
    truncated: Flags  # (games,), whether it was stopped at the turn limit


class Batch(checks.OwnsArrays):
    """Many games that step at once. `make_batch` makes one, and describes the options."""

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
        opening: int = 0,
        autoreset: bool = True,
        chance_nodes: bool = False,
        threads: int | None = None,
    ) -> None:
        if not isinstance(game, Game):
            raise InputError(f"Batch takes a Game, not {game!r}; make_batch takes a game's name")
        self._game = game
        self._observer = observer = Observer(game, features, flat, planes)
        self._count = checks.checked_batch_size("the number of games", games, game, observer.bytes)
        self._payer = Payer(game, reward, shaped)
        self._opening = checked_opening(game, opening)
        self._autoreset = true_or_false("autoreset", autoreset)
        self._chance_nodes = true_or_false("chance_nodes", chance_nodes)
        threads = None if threads is None else whole_number("threads", threads, 1, MAX_THREADS)
        self._threads = threads if observer.suits_threads else 1
        self._least_steps = _LEAST_STEPS if observer.is_plain else _LEAST_STEPS_WITH_FEATURES

        restarts_simply = self._payer.is_compiled and not (self._opening or self._chance_nodes)
        self._flags = (
            stepping.ROLLS * (not self._chance_nodes)
            + stepping.RESTARTS * (self._autoreset and restarts_simply)
            + stepping.PAYS * self._payer.is_compiled
            + stepping.PAINTS * observer.is_plain
        )
        self._start = game.start()
        self._rows = np.tile(self._start, (self._count, 1))
        self._finals = np.empty_like(self._rows)
        self._restarted = np.zeros(self._count, np.bool_)  # by the last step, from `_finals`
        self._paid = np.zeros((self._count, game.players))
        self._is_new = np.ones(self._count, np.bool_)  # with no step taken, and so nothing paid
        self._dice: Streams | None = None
        self._is_started = False
        self._planes = Recycler(self._count, observer.size)
        self._masks = Recycler(self._count, max(game.actions, game.faces * self._chance_nodes))

    @property
    def game(self) -> Game:
        """The game that is played."""
        return self._game

    @property
    def games(self) -> int:
        """How many are played at once."""
        return self._count

    def reset(self, seed: int | None = None) -> BatchStep:
        """Start every game. Game `i` gets the dice of `seed + i`; with no seed, they carry on."""
        if seed is not None:
            self.reseed(seed)
        self._begin(np.arange(self._count))
        self._is_started = True
        return self._shown()

    def step(self, actions: ArrayLike) -> BatchStep:
        """Take one action in each game, or raise `IllegalActionError` and take none.

        An ended game ignores its action. At a chance node, action `n` is a roll of `n + 1`.
        """
        rules, rows = self._game.rules, live_rows(self)
        chosen = checks.checked_actions(actions, self._count)
        self._refuse_illegal(chosen)
        out = self._outputs()
        painted, _, players, rewards, _, _ = out
        dice = self._seeded_dice()
        games = rows, dice, chosen, self._paid, self._restarted, self._finals, self._start
        scheme, flags = self._payer.scheme, self._flags
        was_live = None if flags & stepping.PAYS else rows[:, STATUS] < FINISHED
        is_usual = flags == stepping.DEFAULT_FLAGS
        step = stepping.step_by_default if is_usual else stepping.step_games

        def advance(part: slice) -> None:
            step(rules, scheme, flags, games, out, part.start, part.stop)
            if not flags & stepping.PAINTS:
                self._observer.fill(rows[part], players[part], painted[part])

        map_slices(advance, self._count, self._threads, self._least_steps)
        self._is_new[:] = self._restarted if self._autoreset else False
        if was_live is not None:
            paid = self._paid[was_live]
            rewards[was_live] = self._payer.pay(rows[was_live], paid)
            self._paid[was_live] = paid
        if self._autoreset and not flags & stepping.RESTARTS:
            self._restart_after_step(out)
        return BatchStep(self._observer.present(painted), *out[1:])

    def restart(self, games: ArrayLike | None = None) -> BatchStep:
        """Start some games anew, by default those that have ended, and show the whole batch."""
        ended = live_rows(self)[:, STATUS] >= FINISHED
        self._begin(np.unique(checks.chosen_games(ended if games is None else games, self._count)))
        return self._shown()

    def reseed(self, seed: int | None = None) -> None:
        """Give game `i` the dice of `seed + i`, or fresh ones, so that copies roll apart."""
        self._dice = consecutive_streams(seed, self._count, FOR_DICE)

    def get_state(self, games: ArrayLike | None = None) -> Rows:
        """A new int16 row for each game, or each of `games`, dice included, for `set_state`."""
        rows, dice = live_rows(self), self._seeded_dice()
        chosen = slice(None) if games is None else checks.chosen_games(games, self._count)
        return packing.packed(self._game, rows[chosen], dice[chosen], self._is_new[chosen])

    @overload
    def set_state(
        self, states: ArrayLike, games: ArrayLike | None = None, *, observe: Literal[True] = True
    ) -> BatchStep: ...

    @overload
    def set_state(
        self, states: ArrayLike, games: ArrayLike | None = None, *, observe: Literal[False]
    ) -> None: ...

    def set_state(
        self, states: ArrayLike, games: ArrayLike | None = None, *, observe: bool = True
    ) -> BatchStep | None:
        """Restore every game, or each of `games`, or raise `InputError` and change nothing.

        To show the whole batch costs about a step, so a search passes `observe=False`.
        """
        shows = true_or_false("observe", observe)
        chosen = self._chosen_to_set(games)
        given = packing.checked_states(self._game, states, len(chosen), self._start)
        self._refuse_unplayable(given[:, STATUS])
        dice = self._seeded_dice().view(np.int16)
        packing.unpack(self._game.rules, given, chosen, self._rows, dice)
        self._is_new[slice(None) if games is None else chosen] = is_new = given[:, -1] == 0
        if self._payer.shaped:
            self._paid[chosen] = self._payer.returns(self._rows[chosen]) * ~is_new[:, None]
        else:
            self._paid[slice(None) if games is None else chosen] = 0
        self._is_started = True
        self._restarted[:] = False
        return self._shown() if shows else None

    def set_positions(
        self, positions: Iterable[Position], games: ArrayLike | None = None
    ) -> BatchStep:
        """Like `set_state`, from a `Position` for each game. The batch keeps its own dice."""
        dice = self._seeded_dice()[self._chosen_to_set(games)]
        given = positions if isinstance(positions, Positions) else Positions(positions)
        if given.game != self._game or len(given) != len(dice):
            raise InputError(f"expected {len(dice)} positions of {self._game!r}, not {given!r}")
        is_new = np.ones(len(given), np.bool_)
        return self.set_state(packing.packed(self._game, rows_of(given), dice, is_new), games)

    def position(self, index: int) -> Position:
        """A copy of one game's position."""
        index = whole_number("a game's number", index, -self._count, self._count - 1)
        return positions_of(self._game, live_rows(self))[index]

    def positions(self) -> Positions:
        """A copy of every game's position."""
        return positions_of(self._game, live_rows(self).copy())

    def scores(self) -> Array:
        """(games, players): the exact scores of `positions()`; see `Positions.scores`."""
        return positions_of(self._game, live_rows(self)).scores()

    def needs_roll(self) -> Flags:
        """(games,): which games stand at a chance node."""
        return positions_of(self._game, live_rows(self)).needs_roll

    def final_positions(self) -> Positions:
        """Like `positions`, but a game that the last step restarted shows how it ended."""
        rows = live_rows(self).copy()
        if self._autoreset:
            rows[self._restarted] = self._finals[self._restarted]
        return positions_of(self._game, rows)

    def final_observation(self, players: ArrayLike | None = None) -> Array:
        """The observations of `final_positions()`, for `players` or else for the movers."""
        final = self.final_positions()
        observers = final.players if players is None else checked_players(final, players)
        return self._observer.observations(rows_of(final), observers)

    def _seeded_dice(self) -> Streams:
        """Entropy is drawn on first use, so that copies of a new batch play different games."""
        if self._dice is None:
            self._dice = consecutive_streams(None, self._count, FOR_DICE)
        return self._dice

    def _begin(self, games: Ints) -> None:
        self._paid[games], self._is_new[games] = 0, True
        if self._chance_nodes and not self._opening:
            self._rows[games] = self._start
            return
        dice = self._seeded_dice()

        def deal(part: slice) -> None:
            begin_games(self._game, self._start, self._rows, dice, games[part], self._opening)

        map_slices(deal, len(games), self._threads, self._least_steps)

    def _restart_after_step(self, out: stepping.Outputs) -> None:
        if len(games := np.flatnonzero(self._restarted)):
            self._finals[games] = self._rows[games]
            self._begin(games)
            shown = out[0][games], out[1][games], out[2][games]
            self._show(self._rows[games], shown)
            out[0][games], out[1][games], out[2][games] = shown

    def _refuse_illegal(self, actions: Ints) -> None:
        def find(part: slice) -> int:
            index = stepping.first_refused(self._game.rules, self._rows[part], actions[part])
            return NOBODY if index == NOBODY else part.start + index

        for index in map_slices(find, self._count, self._threads, _LEAST_CHECKS):
            if index == NOBODY:
                continue
            if self._rows[index, STATUS] == TO_ROLL:
                raise IllegalActionError(
                    f"game {index}: a roll is due, so actions run from 0 to "
                    f"{self._game.faces - 1}, not to {actions[index]}"
                )
            raise checks.refusal_in(self._game, self._rows[index], actions[index], f"game {index}")

    def _chosen_to_set(self, games: ArrayLike | None) -> Ints:
        if games is None:
            return np.arange(self._count)
        live_rows(self)
        return checks.chosen_games(games, self._count)

    def _refuse_unplayable(self, status: Array) -> None:
        if self._autoreset and (over := status >= FINISHED).any():
            raise InputError(
                f"state {over.argmax()} is a game that has ended; "
                "only a batch with autoreset=False can hold one"
            )
        if self._game.faces and not self._chance_nodes and (due := status == TO_ROLL).any():
            raise InputError(
                f"state {due.argmax()} waits for a roll; "
                "only a batch with chance_nodes=True can hold one"
            )

    def _show(self, rows: Rows, shown: stepping.Shown) -> None:
        def show(part: slice) -> None:
            stepping.show_games(self._game.rules, rows, self._flags, shown, part.start, part.stop)
            if not self._flags & stepping.PAINTS:
                painted, _, players = shown
                self._observer.fill(rows[part], players[part], painted[part])

        map_slices(show, len(rows), self._threads, self._least_steps)

    def _shown(self) -> BatchStep:
        """The batch as it stands, after anything but a step."""
        self._restarted[:] = False
        out = self._outputs()
        self._show(self._rows, out[:3])
        if not self._autoreset:
            stepping.flag_ends(self._rows, *out[4:])
        return BatchStep(self._observer.present(out[0]), *out[1:])

    def _outputs(self) -> stepping.Outputs:
        """The last three start at zero, since most steps end no game and pay nothing."""
        return (
            self._planes.take(),
            self._masks.take(),
            np.empty(self._count, np.int64),
            np.zeros(self._paid.shape, np.float32),
            np.zeros(self._count, np.bool_),
            np.zeros(self._count, np.bool_),
        )


def live_rows(batch: Batch) -> Rows:
    """The batch's own rows, for this package's kernels to read."""
    if not batch._is_started:
        raise InputError("call reset() first")
    return batch._rows


class Recycler:
    """Hands out arrays of one shape, reusing the memory of those that nobody holds any more.

    The system zeroes fresh pages, which takes longer than a step and does not spread over
    threads. An array that is still held, or any view of it, is never touched again.
    """

    def __init__(self, rows: int, columns: int) -> None:
        self._shape = rows, columns
        self._lent: deque[tuple[memoryview, weakref.ref[Planes]]] = deque(maxlen=3)

    def take(self) -> Planes:
        size = self._shape[0] * self._shape[1]
        if size < _LEAST_RECYCLED:
            return np.empty(self._shape, np.int8)
        for index, (block, holder) in enumerate(self._lent):  # noqa: B007 - the block is kept
            if holder() is None:
                del self._lent[index]
                break
        else:
            block = np.empty(size, np.int8).data
        # Going through a memoryview makes every view of `owner` keep it, not the block, alive.
        owner = np.frombuffer(block, np.int8)
        self._lent.append((block, weakref.ref(owner)))
        return owner.reshape(self._shape)

    def __reduce__(self) -> tuple[type["Recycler"], tuple[int, int]]:
        return Recycler, self._shape
