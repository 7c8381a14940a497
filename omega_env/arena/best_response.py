"""The best response to an agent, found exactly in a game that is solved outright.

Where the responder has a forced win, it takes it. Elsewhere it searches for the line on which the
agent is likeliest to throw its own win away, trying first the positions with the fewest ways to
keep it. The agent is asked several times in each position, which shows whether it plays at random.
"""

import time
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from omega_env._utils.arrays import Array, Ints, Row, Rows, Streams
from omega_env._utils.errors import InputError, whole_number
from omega_env._utils.results import Result
from omega_env.agents.protocol import BatchAgent
from omega_env.arena.referee import ask
from omega_env.arena.running import Progress
from omega_env.core.game import Game
from omega_env.core.position import Position
from omega_env.core.rng import FOR_AGENTS, consecutive_streams
from omega_env.core.row import FINISHED, PLAYER, STATUS, WINNER
from omega_env.search import solver
from omega_env.search.tablebase import rows_after

#: How often the agent is asked in each position.
ANSWERS = 8
#: The most random stones in an opening, since every opening is searched.
MAX_OPENING = 3

_FORFEIT = -1
_FIRST_ALLOWANCE = 8


@dataclass(frozen=True)
class ExactResult(Result):
    """What the search for a best response found.

    Attributes:
        win_rate: The response's share of the wins, over every opening and both seats.
        starts: The number of those openings and seats.
        unfinished: How many of them the search had not finished when its time ran out. With
            any, `win_rate` is a lower bound.
        is_deterministic: Whether the agent always gave the same answer in a position. If not,
            `win_rate` holds for the answers that were drawn, and can be too high.
    """

    win_rate: float
    starts: int
    unfinished: int
    is_deterministic: bool

    _json_keys = ("win_rate", "starts", "unfinished")

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"deterministic": self.is_deterministic}


class PlannedResponse(BatchAgent):
    """Plays a forced win, or else its plan, or else the move that is hardest to answer."""

    def __init__(self, plan: dict[bytes, int]) -> None:
        super().__init__(0)
        self._plan = plan

    def choose(self, game: Game, rows: Rows, streams: Streams) -> Ints:
        planned = [self._plan.get(_key(row)) for row in rows]
        actions = [
            _by_promise(game, row)[0] if action is None else action
            for row, action in zip(rows, planned, strict=True)
        ]
        return solver.keep_wins(game, rows, np.array(actions, np.int64))


def best_response(
    game: Game,
    agent: BatchAgent,
    opening: int,
    seconds: float,
    seed: int = 0,
    progress: Progress | None = None,
) -> tuple[PlannedResponse, ExactResult]:
    """The play that beats `agent` most often, as an agent, and what it achieves.

    Games start with `opening` random moves, as in an arena. After so many `seconds` the search
    gives up on the starts that are still open, which `progress` counts. `seed` is the agent's.
    """
    if not solver.solves_outright(game):
        raise InputError(f"{game!r} is too large for an exact best response")
    opening = whole_number("the opening of an exact response", opening, 0, MAX_OPENING)
    starts = [(start, seat) for start in _openings(game, opening) for seat in (0, 1)]
    search = _Search(agent, seed, time.monotonic() + seconds)
    values, waiting, allowance = np.zeros(len(starts)), set(range(len(starts))), _FIRST_ALLOWANCE
    # Each start gets more positions in each round, so that a hard one cannot starve the rest.
    while waiting and (allowance == _FIRST_ALLOWANCE or not search.is_late):
        for index in sorted(waiting):
            search.allowance = allowance
            values[index], is_final = search.value(*starts[index])
            if is_final:
                waiting.remove(index)
            if progress:
                progress(len(starts) - len(waiting), len(starts))
        allowance *= 2
    result = ExactResult(float(values.mean()), len(starts), len(waiting), search.is_deterministic)
    return PlannedResponse(search.plan), result


def _openings(game: Game, length: int) -> list[Position]:
    """The equally likely starts of an arena's games, whose openings end at a choice like a swap."""
    starts = [Position(game)]
    for _ in range(length):
        if starts[0].action_mask()[game.cells :].any():
            break
        starts = [start.copy().play(cell) for start in starts for cell in start.legal_actions()]
    return starts


def _key(row: Row) -> bytes:
    return row[PLAYER:].tobytes()


def _by_promise(game: Game, row: Row) -> list[int]:
    """The mover's actions, starting with those that leave the opponent the fewest good answers."""
    _, actions, children = rows_after(game, row[None])
    order = np.argsort(_ease(game, children, row[PLAYER]), stable=True)
    return [int(action) for action in actions[order]]


def _ease(game: Game, rows: Rows, responder: int) -> Array:
    """The mean value of the opponent's next step, once the responder has made it hardest."""
    ease: Array = (rows[:, WINNER] != responder).astype(float)
    is_live = rows[:, STATUS] < FINISHED
    is_ours = rows[:, PLAYER] == responder
    theirs, ours = is_live & ~is_ours, is_live & is_ours
    if theirs.any():
        ease[theirs] = np.nanmean(solver.action_values(game, rows[theirs]), axis=1)
    if ours.any():
        parents, _, children = rows_after(game, rows[ours])
        firsts = np.flatnonzero(np.diff(parents, prepend=-1))
        ease[ours] = np.minimum.reduceat(_ease(game, children, responder), firsts)
    return ease


class _Search:
    """Expectimax, with the agent's answers as chance. What is left open counts as lost."""

    def __init__(self, agent: BatchAgent, seed: int, deadline: float) -> None:
        self.plan: dict[bytes, int] = {}
        self.allowance = 0  # of new positions to ask the agent about
        self.is_deterministic = True
        self._agent, self._deadline = agent, deadline
        self._streams = consecutive_streams(seed, ANSWERS, FOR_AGENTS)
        self._orders: dict[bytes, list[int]] = {}
        self._answers: dict[bytes, Counter[int]] = {}
        self._known: dict[tuple[bytes, int], tuple[float, bool]] = {}

    @property
    def is_late(self) -> bool:
        return time.monotonic() > self._deadline

    def value(self, position: Position, seat: int) -> tuple[float, bool]:
        """The responder's share of the win in `seat`, and whether that is final."""
        if position.is_over:
            return 0.5 if position.winner is None else float(position.winner == seat), True
        key = _key(position.row), seat
        if key not in self._known:
            best = float(np.nanmax(solver.action_values(position.game, position.row[None])))
            value = best if position.player == seat else 1 - best
            self._known[key] = value, value == 1 or self._agent.keeps_wins
        value, is_final = self._known[key]
        if not is_final and self.allowance > 0 and not self.is_late:
            if position.player == seat:
                self._known[key] = self._respond(position, seat, value)
            else:
                self._known[key] = self._expect(position, seat)
        return self._known[key]

    def _respond(self, position: Position, seat: int, best: float) -> tuple[float, bool]:
        key, is_final = _key(position.row), True
        if key not in self._orders:
            self._orders[key] = _by_promise(position.game, position.row)
        for action in self._orders[key]:
            value, is_settled = self.value(position.copy().play(action), seat)
            if value > best:
                best, self.plan[key] = value, action
            is_final &= is_settled
            if best == 1:
                return best, True
        return best, is_final

    def _expect(self, position: Position, seat: int) -> tuple[float, bool]:
        total, is_final = 0.0, True
        for action, count in self._answers_in(position).items():
            value, is_settled = 1.0, True
            if action != _FORFEIT:
                value, is_settled = self.value(position.copy().play(action), seat)
            total += value * count / ANSWERS
            is_final &= is_settled
        return total, is_final

    def _answers_in(self, position: Position) -> Counter[int]:
        key = _key(position.row)
        if key not in self._answers:
            rows = np.tile(position.row, (ANSWERS, 1))
            actions, faults = ask(self._agent, position.game, rows, self._streams)
            actions[list(faults)] = _FORFEIT
            self._answers[key] = Counter(actions.tolist())
            self.is_deterministic &= len(self._answers[key]) == 1
            self.allowance -= 1
        return self._answers[key]
