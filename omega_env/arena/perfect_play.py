"""How far from perfect an agent is: the won positions that it keeps, and the best response."""

import functools
import time
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from omega_env._utils.arrays import Array, Ints, Mask, Row, Rows, Streams
from omega_env._utils.errors import InputError, whole_number
from omega_env._utils.results import Result
from omega_env.agents.protocol import BatchAgent
from omega_env.agents.scripted import RandomAgent
from omega_env.arena.entrants import AgentLike, enter
from omega_env.arena.referee import Faults, RefereedGames, ask
from omega_env.arena.running import Progress
from omega_env.core import flow
from omega_env.core.game import Game
from omega_env.core.position import Position
from omega_env.core.rng import FOR_AGENTS, consecutive_streams
from omega_env.core.row import FINISHED, PLAYER, STATUS, WINNER
from omega_env.envs.games import Games
from omega_env.games import make_game
from omega_env.search import solver
from omega_env.search.tablebase import rows_after
from omega_env.stats.intervals import proportion

MAX_POSITIONS = 10_000
MAX_OPENING = 3  # random stones before a best response, since every opening is searched
ANSWERS = 8  # how often it asks the agent in each position

_FREE_CELLS = (7, 8, 9, 10)  # four in a row, so every step of a round occurs
_GAMES_AT_ONCE = 256
_MOST_GAMES_PER_POSITION = 100
_FOR_ENDGAMES, _FOR_REPLIES = 103, 104
_RANDOM_TRIES = 20  # from each position, to find what chance keeps
_FORFEIT = -1
_FIRST_ALLOWANCE = 8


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
            found.setdefault(_key(row), (row, winning))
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


@dataclass(frozen=True)
class WholeGameResult(Result):
    """Of won positions from every stage, those still won after `one_step`, and `to_the_end`."""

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

    def actions_of(self, agent: BatchAgent, games: Ints) -> tuple[Ints, Faults]:
        actions, faults = super().actions_of(agent, games)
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
    played = enumerate(games.by_game(games.moves))
    return np.array([len(moves) + 1 if at in games.forfeits else 0 for at, moves in played])


@dataclass(frozen=True)
class ExactResult(Result):
    """A best response's `win_rate` over so many `starts`, each an opening and a seat.

    If time ran out with some starts `unfinished`, the rate is a lower bound. Unless the agent
    `is_deterministic`, it holds for the answers that were drawn, and can be too high.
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
    """Expectimax, with the agent's answers as chance. What is left open counts as lost.

    Without a forced win, it looks for the line on which the agent is likeliest to throw its own
    away, trying first the positions with the fewest ways to keep it.
    """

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
        key, total, is_final = _key(position.row), 0.0, True
        if key not in self._answers:
            rows = np.tile(position.row, (ANSWERS, 1))
            actions, faults = ask(self._agent, position.game, rows, self._streams)
            actions[list(faults)] = _FORFEIT
            self._answers[key] = Counter(actions.tolist())
            self.is_deterministic &= len(self._answers[key]) == 1
            self.allowance -= 1
        for action, count in self._answers[key].items():
            value, is_settled = 1.0, True
            if action != _FORFEIT:
                value, is_settled = self.value(position.copy().play(action), seat)
            total += value * count / ANSWERS
            is_final &= is_settled
        return total, is_final
