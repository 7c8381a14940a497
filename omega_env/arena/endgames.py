"""A figure that needs no opponent: how often an agent keeps a won endgame won."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from omega_env.agents.scripted import RandomAgent
from omega_env.arena.asking import ask
from omega_env.arena.entrants import AgentLike, enter
from omega_env.arena.figures import proportion
from omega_env.arrays import Mask, Rows
from omega_env.core import flow
from omega_env.core.game import Game
from omega_env.core.rng import FOR_AGENTS, consecutive_streams
from omega_env.core.row import PLAYER
from omega_env.errors import InputError, whole_number
from omega_env.games import make_game
from omega_env.search import solver

MAX_POSITIONS = 10_000

_FREE_CELLS = np.array([7, 8, 9, 10])  # four in a row, so every step of a round occurs
_GAMES_AT_ONCE = 256
_MOST_GAMES_PER_POSITION = 100
_FOR_ENDGAMES = 103


@dataclass(frozen=True)
class EndgameResult:
    positions: int
    kept: int
    chance: float  # the share that random moves keep, on average

    @property
    def rate(self) -> float:
        return proportion(self.kept, self.positions).value

    @property
    def interval(self) -> tuple[float, float]:
        _, low, high = proportion(self.kept, self.positions)
        return low, high

    def to_dict(self) -> dict[str, Any]:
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

    `seed` is for the agent alone. A tiny board may have fewer positions than asked for.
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


@functools.lru_cache(maxsize=8)
def won_endgames(game: Game, count: int) -> tuple[Rows, Mask]:
    """Positions that the mover wins by force, but with at most half of the moves; and those moves.

    They come from random games, so that no agent's style and no agent's tuning shapes them.
    """
    found: dict[bytes, tuple[Rows, Mask]] = {}
    for first in range(0, count * _MOST_GAMES_PER_POSITION, _GAMES_AT_ONCE):
        rows = _random_endgames(game, first)
        legal = flow.masks_of(game.rules, rows, game.actions)
        wins = solver.winning_actions(game, rows, legal)
        testing = wins.any(axis=1) & (2 * wins.sum(axis=1) <= legal.sum(axis=1))
        for row, winning in zip(rows[testing], wins[testing], strict=True):
            found.setdefault(row[PLAYER:].tobytes(), (row, winning))
        if len(found) >= count:
            break
    chosen = list(found.values())[:count]
    return np.array([row for row, _ in chosen]), np.array([winning for _, winning in chosen])


def _random_endgames(game: Game, first_seed: int) -> Rows:
    rows = np.tile(game.start(), (_GAMES_AT_ONCE, 1))
    streams = consecutive_streams(first_seed, len(rows), _FOR_ENDGAMES)
    wanted = np.resize(_FREE_CELLS, len(rows))
    if game.cells < _FREE_CELLS.max():
        wanted -= _FREE_CELLS.max() - game.cells
    lot = RandomAgent(0)
    while True:
        free = flow.masks_of(game.rules, rows, game.actions)[:, : game.cells].sum(axis=1)
        games = np.flatnonzero(free > wanted)
        if not len(games):
            endgames: Rows = rows[free > 0]
            return endgames
        drawn = streams[games]
        flow.step_games(game.rules, rows, streams, games, lot.choose(game, rows[games], drawn))
        streams[games] = drawn
