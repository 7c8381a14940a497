"""How far from perfect an agent is, on a board so small that every position is solved."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from omega_env.agents.protocol import BatchAgent
from omega_env.agents.scripted import RandomAgent
from omega_env.arena.endgames import MAX_POSITIONS, EndgameResult, won_positions
from omega_env.arena.entrants import AgentLike, enter
from omega_env.arrays import Ints, Rows
from omega_env.core.game import Game
from omega_env.core.rng import FOR_AGENTS, consecutive_streams
from omega_env.core.row import PLAYER
from omega_env.errors import InputError, whole_number
from omega_env.games import make_game
from omega_env.play.asking import Faults
from omega_env.play.refereed import RefereedGames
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
    """Let `agent` play on from a fixed set of won positions, and check each step with the solver.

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
