"""How far from perfect an agent is, on a board so small that every position is solved."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from omega_env.agents.protocol import BatchAgent
from omega_env.agents.scripted import RandomAgent
from omega_env.arena.asking import ask
from omega_env.arena.endgames import MAX_POSITIONS, EndgameResult, won_positions
from omega_env.arena.entrants import AgentLike, enter
from omega_env.arrays import Ints, Rows
from omega_env.core import flow
from omega_env.core.game import Game
from omega_env.core.rng import FOR_AGENTS, consecutive_streams
from omega_env.core.row import PLAYER, STATUS, TO_MOVE
from omega_env.errors import InputError, whole_number
from omega_env.games import make_game
from omega_env.search import solver

_FOR_REPLIES = 104
_RANDOM_TRIES = 20  # from each position, to find what chance keeps


@dataclass(frozen=True)
class WholeGameResult:
    """What an agent makes of won positions from every stage of the game.

    Attributes:
        one_step: Those that are still won after its next step.
        to_the_end: Those that are still won after each of its steps, until the game is over.
    """

    one_step: EndgameResult
    to_the_end: EndgameResult

    def to_dict(self) -> dict[str, Any]:
        """What `omega eval --json` prints under `whole_game`."""
        return {"one_step": self.one_step.to_dict(), "to_the_end": self.to_the_end.to_dict()}


def score_whole_game(
    game: str | Game,
    agent: AgentLike,
    positions: int = 200,
    seed: int = 0,
    *,
    allow_pickle: bool = False,
) -> WholeGameResult:
    """Let `agent` play on from a fixed set of won positions, and judge each step by the solver.

    The other side has only losing moves, and picks among them at random.

    Args:
        game: One that is solved outright, such as two-player Omega on side 3.
        agent: As for `play_arena`.
        positions: How many to try, up to 10,000. A tiny board may have fewer.
        seed: For the agent alone.
        allow_pickle: Load a `.zip` agent, which can run any code.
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


def _first_mistakes(game: Game, agent: BatchAgent, start: Rows, seed: int) -> Ints:
    """From each position, the number of the step that threw the win away, or 0 if none did."""
    rows, mistakes, lot = start.copy(), np.zeros(len(start), np.int64), RandomAgent(0)
    own_streams = consecutive_streams(seed, len(rows), FOR_AGENTS)
    reply_streams = consecutive_streams(0, len(rows), _FOR_REPLIES)
    step = 0
    while (is_live := (rows[:, STATUS] == TO_MOVE) & (mistakes == 0)).any():
        step += 1
        is_own = rows[:, PLAYER] == start[:, PLAYER]
        actions = np.zeros(len(rows), np.int64)
        for mover, streams, turn in ((agent, own_streams, is_own), (lot, reply_streams, ~is_own)):
            if len(games := np.flatnonzero(is_live & turn)):
                drawn = streams[games]
                actions[games], faults = ask(mover, game, rows[games], drawn)
                streams[games] = drawn
                mistakes[games[list(faults)]] = step
        if len(games := np.flatnonzero(is_live & is_own & (mistakes == 0))):
            values = solver.action_values(game, rows[games])
            mistakes[games[values[np.arange(len(games)), actions[games]] < 1]] = step
        games = np.flatnonzero(is_live & (mistakes == 0))
        flow.step_games(game.rules, rows, reply_streams, games, actions[games])
    return mistakes
