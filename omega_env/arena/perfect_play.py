"""How far from perfect an agent is: in won endgames, and on a board that is solved outright."""

import functools
from dataclasses import dataclass

import numpy as np

from omega_env._utils.arrays import Ints, Mask, Rows
from omega_env._utils.errors import InputError, whole_number
from omega_env._utils.results import Result
from omega_env.agents.protocol import BatchAgent
from omega_env.agents.scripted import RandomAgent
from omega_env.arena.entrants import AgentLike, enter
from omega_env.arena.referee import Faults, RefereedGames, ask
from omega_env.core import flow
from omega_env.core.game import Game
from omega_env.core.rng import FOR_AGENTS, consecutive_streams
from omega_env.core.row import PLAYER
from omega_env.envs.games import Games
from omega_env.games import make_game
from omega_env.search import solver
from omega_env.stats.intervals import proportion

MAX_POSITIONS = 10_000

_FREE_CELLS = (7, 8, 9, 10)  # four in a row, so every step of a round occurs
_GAMES_AT_ONCE = 256
_MOST_GAMES_PER_POSITION = 100
_FOR_ENDGAMES = 103


@dataclass(frozen=True)
class EndgameResult(Result):
    """Of so many won `positions`, an agent `kept` so many. Random moves keep the share `chance`."""

    positions: int
    kept: int
    chance: float

    _json_keys = ("positions", "kept", "rate", "interval", "chance")

    @property
    def rate(self) -> float:
        """The share that it kept."""
        return proportion(self.kept, self.positions).value

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval of `rate`."""
        return proportion(self.kept, self.positions)[1:]


def score_endgames(
    game: str | Game,
    agent: AgentLike,
    positions: int = 200,
    seed: int = 0,
    *,
    allow_pickle: bool = False,
) -> EndgameResult:
    """Ask `agent` for one step in each of a fixed set of positions that its side has won.

    The game's endgames must be solvable, as those of two-player Omega are. There can be up to
    10,000 `positions`, and a tiny board may have fewer. `seed` is for the agent alone.
    """
    game, player = make_game(game), enter(agent, allow_pickle).agent
    if not solver.can_solve(game):
        raise InputError(f"the endgames of {game!r} cannot be solved")
    player.check(game)
    rows, wins = won_endgames(game, whole_number("endgames", positions, 1, MAX_POSITIONS))
    if not len(rows):
        return EndgameResult(0, 0, 0.0)
    actions, faults = ask(player, game, rows, consecutive_streams(seed, len(rows), FOR_AGENTS))
    kept = sum(int(wins[at, action]) for at, action in enumerate(actions) if at not in faults)
    legal = flow.masks_of(game.rules, rows, game.actions)
    return EndgameResult(len(rows), kept, float(np.mean(wins.sum(axis=1) / legal.sum(axis=1))))


def won_endgames(game: Game, count: int) -> tuple[Rows, Mask]:
    shortfall = max(0, max(_FREE_CELLS) - game.cells)
    return won_positions(game, count, tuple(free - shortfall for free in _FREE_CELLS), True)


@functools.lru_cache(maxsize=8)
def won_positions(
    game: Game, count: int, free_cells: tuple[int, ...], is_sharp: bool
) -> tuple[Rows, Mask]:
    """Positions that the mover wins by force, but not with every move; and the winning moves.

    If `is_sharp`, at most half of the moves win. The positions come from random games, so that
    no agent's style and no agent's tuning shapes them.
    """
    found: dict[bytes, tuple[Rows, Mask]] = {}
    for first in range(0, count * _MOST_GAMES_PER_POSITION, _GAMES_AT_ONCE):
        rows = _random_positions(game, first, free_cells)
        legal = flow.masks_of(game.rules, rows, game.actions)
        wins = solver.winning_actions(game, rows, legal)
        most = legal.sum(axis=1) // 2 if is_sharp else legal.sum(axis=1) - 1
        testing = wins.any(axis=1) & (wins.sum(axis=1) <= most)
        for row, winning in zip(rows[testing], wins[testing], strict=True):
            found.setdefault(row[PLAYER:].tobytes(), (row, winning))
        if len(found) >= count:
            break
    chosen = list(found.values())[:count]
    return np.array([row for row, _ in chosen]), np.array([winning for _, winning in chosen])


def _random_positions(game: Game, first_seed: int, free_cells: tuple[int, ...]) -> Rows:
    batch = Games(game, _GAMES_AT_ONCE)
    batch.streams = consecutive_streams(first_seed, batch.count, _FOR_ENDGAMES)
    wanted = np.resize(free_cells, batch.count)
    while True:
        free = flow.masks_of(game.rules, batch.rows, game.actions)[:, : game.cells].sum(axis=1)
        games = np.flatnonzero(free > wanted)
        if not len(games):
            unfinished: Rows = batch.rows[free > 0]
            return unfinished
        batch.move_at_random(games)


_FOR_REPLIES = 104
_RANDOM_TRIES = 20  # from each position, to find what chance keeps


@dataclass(frozen=True)
class WholeGameResult(Result):
    """What an agent makes of won positions from every stage of the game.

    Attributes:
        one_step: Those that are still won after its next step.
        to_the_end: Those that are still won after each of its steps, until the game is over.
    """

    one_step: EndgameResult
    to_the_end: EndgameResult

    _json_keys = ("one_step", "to_the_end")


def score_whole_game(
    game: str | Game,
    agent: AgentLike,
    positions: int = 200,
    seed: int = 0,
    *,
    allow_pickle: bool = False,
) -> WholeGameResult:
    """Let `agent` play on from a fixed set of won positions, and check each step with the solver.

    The game must be solved outright, as two-player Omega on side 3 is. The other side has only
    losing moves, and picks among them at random. The arguments are as for `score_endgames`.
    """
    game, player = make_game(game), enter(agent, allow_pickle).agent
    if not solver.solves_outright(game):
        raise InputError(f"{game!r} is not solved from its first move; Omega on side 3 is")
    player.check(game)
    count = whole_number("positions", positions, 1, MAX_POSITIONS)
    rows, _ = won_positions(game, count, tuple(range(1, game.cells + 1)), is_sharp=False)
    if not len(rows):
        return WholeGameResult(*[EndgameResult(0, 0, 0.0)] * 2)
    own = _first_mistakes(game, player, rows, seed)
    by_chance = _first_mistakes(game, RandomAgent(0), np.tile(rows, (_RANDOM_TRIES, 1)), 0)
    return WholeGameResult(
        EndgameResult(len(rows), int(np.sum(own != 1)), float(np.mean(by_chance != 1))),
        EndgameResult(len(rows), int(np.sum(own == 0)), float(np.mean(by_chance == 0))),
    )


class _UntilMistake(RefereedGames):
    """A step that throws the win away forfeits the game."""

    def __init__(self, game: Game, start: Rows, agent: BatchAgent) -> None:
        super().__init__(game, len(start))
        self.rows[:], self._agent = start, agent

    def hear(self, agent: BatchAgent, games: Ints) -> tuple[Ints, Faults]:
        actions, faults = super().hear(agent, games)
        if agent is self._agent:
            values = solver.action_values(self.game, self.rows[games])
            for index, action in enumerate(actions):
                if index not in faults and values[index, action] < 1:
                    faults[index] = "threw the win away"
        return actions, faults


def _first_mistakes(game: Game, agent: BatchAgent, start: Rows, seed: int) -> Ints:
    """From each position, the number of the step that threw the win away, or 0 if none did."""
    is_reply = np.arange(game.players) != start[:, PLAYER, None]
    own_streams = consecutive_streams(seed, len(start), FOR_AGENTS)
    reply_streams = consecutive_streams(0, len(start), _FOR_REPLIES)
    streams = np.where(is_reply, reply_streams, own_streams)[..., None]
    games = _UntilMistake(game, start, agent)
    games.finish({0: agent, 1: RandomAgent(0)}, is_reply.astype(np.int64), streams)
    played = enumerate(games.moves.by_game())
    return np.array([len(moves) + 1 if at in games.forfeits else 0 for at, moves in played])
