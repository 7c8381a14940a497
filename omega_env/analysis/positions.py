"""What a position is worth, by an agent's search or by the solver."""

import functools
import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from omega_env._utils.arrays import Floats
from omega_env._utils.errors import InputError
from omega_env.agents.names import make_agent
from omega_env.agents.protocol import BatchAgent
from omega_env.arena.entrants import AgentLike, enter
from omega_env.core.dice import Dice
from omega_env.core.game import Game
from omega_env.core.position import Position
from omega_env.core.rng import FOR_AGENTS, make_streams
from omega_env.reports import Reported
from omega_env.search import solver

MAX_LINE = 32
#: A doubtful endgame is solved from this many legal actions on, if the proof visits no more
#: than this many positions. Most need far fewer, and a few would take minutes.
PROVABLE_ACTIONS, PROOF_BUDGET = 20, 20_000_000


@dataclass(frozen=True, repr=False)
class PositionAnalysis(Reported):
    """A value for each move of one `position`.

    Attributes:
        values: Of shape (actions,): the mover's chance of the win after each action, a draw
            being shared. It is NaN for an illegal action.
        is_exact: Whether the values are the solver's, and so hold with best play by both.
    """

    position: Position
    values: Floats
    is_exact: bool

    @property
    def best(self) -> int:
        """The action with the highest value."""
        return int(np.nanargmax(self.values))

    @property
    def moves(self) -> dict[str, float]:
        """The values of the legal actions by name, the best first."""
        ranked = sorted(self.position.legal_actions(), key=lambda action: -self.values[action])
        names = self.position.game.action_names
        return {names[action]: float(self.values[action]) for action in ranked}


def analyse_position(
    position: Position, agent: AgentLike | None = None, seed: int = 0
) -> PositionAnalysis:
    """Give each legal move a value: the solver's if it reaches, and otherwise an agent's estimate.

    Args:
        position: A position in which someone is to move.
        agent: An agent that estimates who wins, or its name. By default, `default_analyst`. It
            searches once for each move.
        seed: Fixes the agent's random numbers.
    """
    if not isinstance(position, Position):
        raise InputError(f"analyse_position takes a Position, not a {type(position).__name__}")
    analyst = Analyst(enter(default_analyst(position.game) if agent is None else agent).agent, seed)
    analyst.ask_agent([position])  # so that a bad agent is refused, even where it is not needed
    values = exact_values(position)
    if values is not None:
        return PositionAnalysis(position.copy(), values, True)
    values = np.full(position.game.actions, np.nan, np.float32)
    for action in position.legal_actions():
        values[action] = analyst.value(after(position, action)).shares[position.player]
    return PositionAnalysis(position.copy(), values, False)


@functools.lru_cache(maxsize=32)
def default_analyst(game: Game) -> str:
    """`expert:200` if it plays this game, and otherwise `mcts:2000`."""
    try:
        make_agent("expert").check(game)
    except InputError:
        return "mcts:2000"
    return "expert:200"


def exact_values(position: Position) -> Floats | None:
    """The solver's value of each action, if the position is within its usual reach."""
    return (
        solver.action_values(position.game, position.row[None])[0] if _reaches(position) else None
    )


def is_provable(position: Position) -> bool:
    return _reaches(position, PROVABLE_ACTIONS)


def _reaches(position: Position, most_actions: int | None = None) -> bool:
    return bool(solver.within_reach(position.game, position.action_mask()[None], most_actions)[0])


def final_shares(position: Position) -> Floats:
    """Each player's share of a game that is over."""
    players = position.game.players
    if position.winner is None:
        return np.full(players, 1 / players, np.float32)
    shares: Floats = np.eye(players, dtype=np.float32)[position.winner]
    return shares


def after(position: Position, action: int) -> Position:
    """The position that an action leads to, before any roll."""
    return position.copy().play(action, roll=False)


def has_mover(position: Position) -> bool:
    return not (position.is_over or position.needs_roll)


class Value(NamedTuple):
    """What one position is worth."""

    shares: Floats  # each player's chance of the win
    is_exact: bool
    best: int = -1  # the best action, if someone is to move

    def is_win_for(self, player: int) -> bool:
        return self.is_exact and bool(self.shares[player] == 1)


@dataclass
class Analyst:
    """An agent's view of positions, which gives way to the solver's and to what a game showed."""

    agent: BatchAgent
    seed: int
    #: By position key. These two depend on the position alone, so games and workers can share them.
    searched: dict[bytes, Value] = field(default_factory=dict)
    solved: dict[bytes, Value | None] = field(default_factory=dict)  # None if it took too long
    #: Values that were carried back along a game. They overrule the others.
    reviewed: dict[bytes, Value] = field(default_factory=dict)

    def value(self, position: Position) -> Value:
        """The best that is known of any position: the mean over a roll, if one is due."""
        if position.is_over:
            return Value(final_shares(position), True)
        if not position.needs_roll:
            return self.reviewed.get(position.key()) or self.search([position])[0]
        outcomes, dice = [position.copy() for _ in range(position.game.faces)], Dice(self.seed)
        for face, outcome in enumerate(outcomes, 1):
            outcome.roll(face)
            while outcome.needs_roll:  # turns can be skipped without end, so these are sampled
                outcome.roll(dice=dice)
        # What the game showed of one face is left out, or the roll would count for the move.
        shares = [final_shares(outcome) for outcome in outcomes if outcome.is_over]
        shares += [value.shares for value in self.search(list(filter(has_mover, outcomes)))]
        return Value(np.mean(shares, axis=0), False)

    def action_value(self, position: Position, action: int) -> Value:
        """The value at the end of the turn, if it is finished as well as the analyst can."""
        mover, ahead = position.player, after(position, action)
        value = self.value(ahead)
        for _ in range(MAX_LINE):
            is_same_turn = has_mover(ahead) and ahead.player == mover
            if value.is_exact or not is_same_turn or ahead.key() in self.reviewed:
                break
            value = self.value(ahead.play(value.best, roll=False))
            # Short of a win, another way to finish the turn might have done better.
            value = value._replace(is_exact=value.is_win_for(mover))
        return value._replace(best=action)

    def line(self, position: Position, start: Value, length: int) -> tuple[int, ...]:
        """The best actions from here, up to the next roll or the end of the game."""
        line, ahead = [start.best], after(position, start.best)
        while len(line) < length and has_mover(ahead):
            value = self.value(ahead)
            has_choice = start.shares[ahead.player] > 0  # in a lost position, any move will do
            if start.is_exact and not value.is_exact and has_choice and is_provable(ahead):
                value = self.solve(ahead) or value
            line.append(value.best)
            ahead.play(value.best, roll=False)
        return tuple(line)

    def search(self, positions: Sequence[Position]) -> list[Value]:
        """The agent's values, found in one batch, or the solver's within its usual reach."""
        known, keys = self.searched, [position.key() for position in positions]
        new = {key: one for key, one in zip(keys, positions, strict=True) if key not in known}
        for key, position in list(new.items()):
            if _reaches(position):
                known[key] = _proved(new.pop(key))
        if new:
            known.update(zip(new, self.ask_agent(list(new.values())), strict=True))
        return [known[key] for key in keys]

    def solve(self, position: Position) -> Value | None:
        """The true value of a position beyond the solver's usual reach, if the proof is short."""
        key, known = position.key(), self.solved
        if key not in known:
            try:
                known[key] = _proved(position, self.search([position])[0].best, PROOF_BUDGET)
            except TimeoutError:
                known[key] = None
        return known[key]

    def ask_agent(self, positions: Sequence[Position]) -> list[Value]:
        # A position seeds its own search, so that neither batches nor workers change a value.
        seeds = [self.seed << 32 | zlib.crc32(position.key()) for position in positions]
        rows, streams = np.array([one.row for one in positions]), make_streams(seeds, FOR_AGENTS)
        actions, _, shares = self.agent.decide(positions[0].game, rows, streams)
        if shares is not None:
            return [_estimate(*found) for found in zip(shares, actions, strict=True)]
        analyses = map(self.agent.analyse, positions)  # an agent may have estimates only there
        return [_estimate(shares, policy.argmax()) for policy, shares in analyses]


def _proved(position: Position, first: int = -1, budget: float = math.inf) -> Value:
    best, share = solver.best_action(position.game, position.row, first, budget)
    return Value(np.where(np.arange(2) == position.player, share, 1 - share), True, best)


def _estimate(shares: Floats | None, best: np.integer) -> Value:
    if shares is None:
        raise InputError(
            "this agent does not estimate who wins; "
            "choose one that searches, as mcts:1000, or a trained network"
        )
    if not np.isfinite(shares).all():
        raise InputError(f"this agent gives {shares} as the chances of the win")
    return Value(np.clip(shares, 0, 1), False, int(best))
