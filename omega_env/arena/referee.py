"""Games with an agent in every seat, in which a failure forfeits and every step is recorded."""

import errno
import functools
import itertools
import re
import select
from collections.abc import Mapping

import numpy as np

from omega_env._utils.arrays import Ints, Rows, Streams
from omega_env._utils.text import in_one_line
from omega_env.agents.protocol import BatchAgent, choose_unchecked
from omega_env.batching.random_steps import opening_actions
from omega_env.core import flow, interface
from omega_env.core.dice import next_face
from omega_env.core.game import Game
from omega_env.core.position import Position
from omega_env.core.row import NOBODY, PLAYER, STATUS, TO_ROLL
from omega_env.envs.games import Games
from omega_env.jit import kernel
from omega_env.jit.dispatch import Rules

Faults = dict[int, str]  # by row, why an agent's action is not to be played
_Log = list[tuple[Ints, Ints]]  # for each step, some of the games and a number for each

_EXHAUSTED = (errno.ENOMEM, errno.ENOSPC, errno.EDQUOT, errno.EMFILE, errno.ENFILE)

#: How torch, CUDA, JAX and ONNX Runtime word it on each system, none of them with a MemoryError.
_OUT_OF_MEMORY = re.compile(
    r"out of memory|not enough memory|(can't|cannot|failed to) allocate memory|bad[_ ]alloc"
    r"|STATUS_ALLOC_FAILED|paging file is too small",
    re.IGNORECASE,
)


def raise_unless_agents_fault(error: BaseException | None) -> None:
    """Raise what lies behind `error` if that is Ctrl-C, a spent resource or closed output."""
    seen: list[BaseException] = []
    while error is not None and error not in seen:
        if isinstance(error, KeyboardInterrupt | MemoryError):
            raise error
        if isinstance(error, OSError) and (error.errno in _EXHAUSTED or _is_closed_output(error)):
            raise error
        if _OUT_OF_MEMORY.search(str(error)):
            raise MemoryError(str(error)) from error
        seen.append(error)
        error = error.__cause__ or error.__context__  # numba can wrap even a KeyboardInterrupt


def _is_closed_output(error: OSError) -> bool:
    """Any other broken pipe is the agent's own, such as one to its engine."""
    is_broken = isinstance(error, BrokenPipeError)
    if not hasattr(select, "poll"):  # Windows cannot tell whose it is, and may call it EINVAL
        return is_broken or (error.errno == errno.EINVAL and error.filename is None)
    outputs = select.poll()
    for descriptor in (1, 2):
        outputs.register(descriptor, select.POLLERR | select.POLLHUP)
    return is_broken and bool(outputs.poll(0))


def ask(agent: BatchAgent, game: Game, rows: Rows, streams: Streams) -> tuple[Ints, Faults]:
    actions = np.full(len(rows), NOBODY, np.int64)
    faults: Faults = {}
    # An agent that gains nothing from a batch may still mind being asked twice.
    if not agent.is_batched or _try(agent, game, rows, streams, actions):
        for row in range(len(rows)):
            one = slice(row, row + 1)
            if fault := _try(agent, game, rows[one], streams[one], actions[one]):
                faults[row] = fault

    checked = 0
    while (found := flow.first_illegal(game.rules, rows[checked:], actions[checked:])) != NOBODY:
        row = checked + found
        faults.setdefault(row, str(Position(game, rows[row]).refusal(int(actions[row]))))
        checked = row + 1
    return actions, faults


def _try(agent: BatchAgent, game: Game, rows: Rows, streams: Streams, actions: Ints) -> str | None:
    """Fill in `actions` and advance `streams`, or change neither and say what went wrong."""
    advanced = streams.copy()
    try:
        chosen = np.asarray(choose_unchecked(agent, game, rows.copy(), advanced))
        np.copyto(actions, chosen.reshape(actions.shape), casting="same_kind")
    except BaseException as error:  # SystemExit and asyncio's CancelledError are no Exceptions
        raise_unless_agents_fault(error)
        return f"raised {in_one_line(error)}"
    streams[:] = advanced
    return None


class RefereedGames(Games):
    """Set `rows`, `dice` and `streams` before playing, where the defaults will not do."""

    def __init__(self, game: Game, count: int) -> None:
        super().__init__(game, count)
        self.moves: _Log = []
        self.rolls: _Log = []
        self.forfeits: Faults = {}  # by game

    def open(self, length: int) -> Ints:
        """Play up to `length` random moves in each game, and return how many."""
        played = np.zeros(self.count, np.int64)
        self._roll()
        for _ in range(length):
            actions = self.ask(opening_actions, self.everyone)
            games = np.flatnonzero(actions != NOBODY)
            self.play(games, actions[games])
            played[games] += 1
        return played

    def finish(self, agents: Mapping[int, BatchAgent], seatings: Ints, streams: Streams) -> None:
        """Play every game out, with each agent moving in all of its games at once.

        `seatings` (games, players) has the number of the agent in each seat. `streams` is
        (games, players, 1), so that no agent's draws change another's.
        """
        self.streams = streams.reshape(-1, 1)
        while len(self.in_play()):
            for number, agent in agents.items():
                live = self.in_play()
                games = live[seatings[live, self.rows[live, PLAYER]] == number]
                if len(games):
                    self.move(agent, games)

    def move(self, agent: BatchAgent, games: Ints) -> None:
        """Let an agent take one step in each of these games, or forfeit those where it fails."""
        actions, faults = self.actions_of(agent, games)
        if faults:
            for index, reason in faults.items():
                flow.forfeit(self.game, self.rows[games[index]])
                self.forfeits[int(games[index])] = reason
            games, actions = np.delete([games, actions], list(faults), axis=1).copy()
        self.play(games, actions)

    def actions_of(self, agent: BatchAgent, games: Ints) -> tuple[Ints, Faults]:
        """The agent's actions, and why some of them forfeit."""
        seats = games * self.game.players + self.rows[games, PLAYER]
        return self.ask(functools.partial(ask, agent), games, seats)

    def play(self, games: Ints, actions: Ints) -> None:
        """Play legal actions, and then one roll at a time, so that each can be written down."""
        _play_moves(self.game.rules, self.rows, games, actions)
        self.moves.append((games, actions))
        self._roll()

    def by_game(self, log: _Log) -> list[tuple[int, ...]]:
        """`moves` or `rolls`, read back game by game."""
        games, values = np.concatenate([np.empty((2, 0), np.int64), *log], axis=1)
        ordered = values[np.argsort(games, kind="stable")].tolist()
        ends = np.bincount(games, minlength=self.count).cumsum().tolist()
        return [tuple(ordered[start:end]) for start, end in itertools.pairwise([0, *ends])]

    def _roll(self) -> None:
        while self.game.faces and len(games := np.flatnonzero(self.rows[:, STATUS] == TO_ROLL)):
            faces = np.empty(len(games), np.int64)
            _roll_dice(self.game.rules, self.rows, games, self.dice, faces)
            self.rolls.append((games, faces))


@kernel
def _play_moves(rules: Rules, rows: Rows, games: Ints, actions: Ints) -> None:
    for index in range(len(games)):
        interface.play(rules, rows[games[index]], actions[index])


@kernel
def _roll_dice(rules: Rules, rows: Rows, games: Ints, dice: Streams, faces: Ints) -> None:
    for index in range(len(games)):
        faces[index] = next_face(dice[games[index]], rules.faces)
        interface.apply_roll(rules, rows[games[index]], faces[index])
