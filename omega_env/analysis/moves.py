"""What each move in a position is worth."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from omega_env.agents.names import make_agent
from omega_env.agents.protocol import BatchAgent
from omega_env.arena.entrants import AgentLike, enter
from omega_env.arrays import Floats
from omega_env.core.dice import Dice
from omega_env.core.game import Game
from omega_env.core.position import Position
from omega_env.core.rng import FOR_AGENTS, make_streams
from omega_env.errors import InputError
from omega_env.search import solver


@dataclass(frozen=True)
class PositionAnalysis:
    """A value for each move of one position.

    Attributes:
        position: The position that was analysed.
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

    The agent is asked about the position after each move, so this costs one search for each.

    Args:
        position: A position in which someone is to move.
        agent: An agent that estimates who wins, or its name. By default, `default_analyst`.
        seed: Fixes the agent's random numbers.

    Example:
        >>> from omega_env import Position, make_game
        >>> analysis = analyse_position(Position(make_game("omega", size=3)))
        >>> analysis.moves["a2"], analysis.moves["c3"], analysis.is_exact
        (1.0, 0.0, True)
    """
    if not isinstance(position, Position):
        raise InputError(f"analyse_position takes a Position, not a {type(position).__name__}")
    analyst = Analyst(enter(default_analyst(position.game) if agent is None else agent).agent, seed)
    analyst.check(position)
    values = exact_values(position)
    if values is not None:
        return PositionAnalysis(position.copy(), values, True)
    values = np.full(position.game.actions, np.nan, np.float32)
    for action in position.legal_actions():
        values[action] = analyst.shares_after(position, action)[position.player]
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
    """The solver's value of each action, if the position is within its reach."""
    if not solver.within_reach(position.game, position.action_mask()[None])[0]:
        return None
    values: Floats = solver.action_values(position.game, position.row[None])[0]
    return values


def exact_shares(position: Position, value: float) -> Floats:
    """Both players' shares of the win where the solver gives the mover `value`."""
    return np.where(np.arange(2) == position.player, value, 1 - value)


def final_shares(position: Position) -> Floats:
    """Each player's share of a game that is over."""
    players = position.game.players
    if position.winner is None:
        return np.full(players, 1 / players, np.float32)
    shares: Floats = np.eye(players, dtype=np.float32)[position.winner]
    return shares


def expected_shares(
    position: Position, estimate: Callable[[Position], Floats], dice: Dice
) -> Floats:
    """Each player's chance of the win in any position: the mean over a roll, if one is due.

    `estimate` is asked only about positions in which someone is to move.
    """
    if position.is_over:
        return final_shares(position)
    if not position.needs_roll:
        return estimate(position)
    outcomes = [position.copy() for _ in range(position.game.faces)]
    for face, outcome in enumerate(outcomes, 1):
        outcome.roll(face)
        while outcome.needs_roll:  # turns can be skipped without end, so these are sampled
            outcome.roll(dice=dice)
    mean: Floats = np.mean([expected_shares(one, estimate, dice) for one in outcomes], axis=0)
    return mean


class Analyst:
    """An agent's view of positions, which gives way to the solver's wherever that reaches."""

    def __init__(self, agent: BatchAgent, seed: int) -> None:
        self._agent = agent
        self._streams = make_streams([seed], FOR_AGENTS)
        self._dice = Dice(seed=seed)

    def check(self, position: Position) -> None:
        """Raise InputError unless the agent can say who wins this position."""
        self._estimate(position)

    def view(self, position: Position) -> tuple[int, Floats]:
        """The best action, and each player's chance of the win."""
        action, shares = self._estimate(position)
        values = exact_values(position)
        if values is None:
            return action, shares
        best = action if values[action] == np.nanmax(values) else int(np.nanargmax(values))
        return best, exact_shares(position, values[best])

    def shares_after(self, position: Position, action: int) -> Floats:
        """Each player's chance of the win after an action, before any roll that follows."""
        after = position.copy().play(action, roll=False)
        return expected_shares(after, lambda reached: self.view(reached)[1], self._dice)

    def line(self, position: Position, first: int, length: int) -> tuple[int, ...]:
        """`first` and the best actions after it, up to the next roll or the end of the game."""
        line, ahead = [first], position.copy().play(first, roll=False)
        while len(line) < length and not (ahead.is_over or ahead.needs_roll):
            line.append(self.view(ahead)[0])
            ahead.play(line[-1], roll=False)
        return tuple(line)

    def _estimate(self, position: Position) -> tuple[int, Floats]:
        actions, _, shares = self._agent.decide(position.game, position.row[None], self._streams)
        if shares is not None:
            return int(actions[0]), shares[0]
        policy, estimates = self._agent.analyse(position)  # it may have these only here
        if estimates is None:
            raise InputError(
                "this agent does not estimate who wins; "
                "choose one that searches, as mcts:1000, or a trained network"
            )
        return int(policy.argmax()), estimates
