"""What an agent is."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from omega_env.arrays import Floats, Ints, Rows, Streams
from omega_env.core.game import Game
from omega_env.core.position import Action, Position, action_number
from omega_env.core.rng import FOR_AGENTS, make_streams
from omega_env.core.row import STATUS, TO_MOVE
from omega_env.errors import InputError


@runtime_checkable
class Agent(Protocol):
    """Anything with this one method can play wherever an agent can."""

    def act(self, position: Position) -> Action:
        """The next step for `position.player`."""


class Analysis(NamedTuple):
    policy: Floats  # a probability for each action
    shares: Floats | None  # each player's chance of the win, a draw being shared; if estimated

    @property
    def win_probabilities(self) -> Floats | None:
        """`shares`, by the name that the rest of the package uses."""
        return self.shares


class BatchAgent(ABC):
    """An agent that moves in many games at once, as environments and the arena ask it to."""

    #: The game that this agent was trained on, if it was.
    home_game: Game | None = None

    def __init__(self, seed: int | None = None) -> None:
        self._streams = make_streams([seed], FOR_AGENTS)

    def check(self, game: Game) -> None:  # noqa: B027 - most agents play anything
        """Raise InputError if this agent cannot play `game`."""

    @abstractmethod
    def choose(self, game: Game, rows: Rows, streams: Streams) -> Ints:
        """An action for each row. Each has a mover, and draws only on its own stream."""

    def act(self, position: Position) -> int:
        row = self._row_of(position)
        return int(self.choose(position.game, row, self._streams)[0])

    def act_batch(self, positions: Iterable[Position]) -> list[int]:
        """`act` for several positions of one game, which a network answers in one pass."""
        if not isinstance(positions, Iterable):
            raise InputError(f"act_batch takes a list of positions, not {positions!r}")
        positions = list(positions)
        if not positions:
            return []
        each_row = [self._row_of(position) for position in positions]
        if any(position.game != positions[0].game for position in positions):
            raise InputError("positions in one batch must share a game and its options")
        rows = np.concatenate(each_row)
        seeds = np.random.default_rng(self._streams[0]).integers(2**63, size=len(rows) + 1)
        streams = make_streams(seeds.tolist(), FOR_AGENTS)
        self._streams = streams[:1].copy()
        actions: list[int] = self.choose(positions[0].game, rows, streams[1:]).tolist()
        return actions

    def analyse(self, position: Position) -> Analysis:
        """How this agent sees a position. By default: all weight on the action that it picks."""
        action = self.act(position)
        if action not in position.legal_actions():
            raise position.refusal(action)
        policy = np.zeros(position.game.actions, np.float32)
        policy[action] = 1
        return Analysis(policy, None)

    def _row_of(self, position: Position) -> Rows:
        if not isinstance(position, Position):
            kind = type(position).__name__
            raise InputError(f"an agent takes a Position, as env.unwrapped.position, not a {kind}")
        if position.row[STATUS] != TO_MOVE:
            reason = "the game is over" if position.is_over else "a roll is due first"
            raise InputError(f"there is no move to choose: {reason}")
        self.check(position.game)
        return position.row[None]


class UserAgent(BatchAgent):
    """Asks the user's own agent or function about one position after another."""

    def __init__(self, act: Callable[[Position], Action]) -> None:
        super().__init__(0)
        self._act = act

    def choose(self, game: Game, rows: Rows, streams: Streams) -> Ints:
        actions = (self._act(Position(game, row.copy())) for row in rows)
        return np.array([action_number(game, action) for action in actions], np.int64)


def as_batch_agent(agent: object) -> BatchAgent:
    if isinstance(agent, BatchAgent):
        return agent
    if isinstance(agent, type):
        raise InputError(f"{agent.__name__} is a class; pass an instance of it")
    if isinstance(agent, Agent):
        return UserAgent(agent.act)
    if callable(agent):
        return UserAgent(agent)
    raise InputError(f"{agent!r} is no agent: it needs act(position), or to be such a function")
