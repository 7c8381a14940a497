"""A figure that needs no opponent: how often an agent keeps a won endgame won."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from omega_env.arena.entrants import AgentLike, enter
from omega_env.arena.figures import proportion
from omega_env.arrays import Mask, Rows
from omega_env.core import flow
from omega_env.core.game import Game
from omega_env.core.rng import FOR_AGENTS, consecutive_streams
from omega_env.core.row import PLAYER
from omega_env.errors import InputError, whole_number
from omega_env.games import make_game
from omega_env.play.asking import ask
from omega_env.play.games import Games
from omega_env.search import solver

MAX_POSITIONS = 10_000

_FREE_CELLS = (7, 8, 9, 10)  # four in a row, so every step of a round occurs
_GAMES_AT_ONCE = 256
_MOST_GAMES_PER_POSITION = 100
_FOR_ENDGAMES = 103


@dataclass(frozen=True)
class EndgameResult:
    """How many of a set of won positions an agent kept won.

    Attributes:
        positions: How many it was given.
        kept: How many it kept.
        chance: The share that random moves keep, on average.
    """

    positions: int
    kept: int
    chance: float

    @property
    def rate(self) -> float:
        """The share that it kept."""
        return proportion(self.kept, self.positions).value

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval of `rate`."""
        _, low, high = proportion(self.kept, self.positions)
        return low, high

    def to_dict(self) -> dict[str, Any]:
        """What `omega eval --json` prints under `endgames`."""
        rate, *interval = proportion(self.kept, self.positions).to_dict().values()
        counts = {"positions": self.positions, "kept": self.kept}
        return {**counts, "rate": rate, "interval": interval, "chance": round(self.chance, 4)}


def score_endgames(
    game: str | Game,
    agent: AgentLike,
    positions: int = 200,
    seed: int = 0,
    *,
    allow_pickle: bool = False,
) -> EndgameResult:
    """Ask `agent` for one step in each of a fixed set of positions that its side has won.

    Args:
        game: One whose endgames can be solved, such as two-player Omega.
        agent: As for `play_arena`.
        positions: How many to try, up to 10,000. A tiny board may have fewer.
        seed: For the agent alone.
        allow_pickle: Load a `.zip` agent, which can run any code.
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
