"""What an agent is. It implements one method, and `BatchAgent` derives the rest from that."""

import functools
import pickle
from abc import ABC
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, overload, runtime_checkable

import cloudpickle
import numpy as np

from omega_env._utils.arrays import Array, Floats, Ints, Rows, Streams
from omega_env._utils.errors import InputError, real_number
from omega_env.batching.batch import Batch, live_rows
from omega_env.batching.positions import Positions, positions_of, rows_of
from omega_env.core.flow import masks_of
from omega_env.core.game import Game
from omega_env.core.position import Action, Position, action_number, trusted_position
from omega_env.core.rng import FOR_AGENTS, consecutive_streams, make_streams
from omega_env.core.row import STATUS, TO_MOVE, TO_ROLL
from omega_env.search.gumbel import sample

TIE = 1e-12  # logits this close differ only by the order of their sums
MAX_TEMPERATURE = 1000.0
_COLDEST = 1e-9  # lower temperatures are no different, and could overflow
_NO_POLICY = (
    "this agent gives only moves, so it takes no temperature; "
    "omega_env.policy_agent makes one that has a policy"
)


class Analysis(NamedTuple):
    """How an agent sees one position: a probability for each action, and `shares`.

    Those are each player's chance of the win, a draw being shared, or None if not estimated.
    """

    policy: Floats
    shares: Floats | None

    @property
    def win_probabilities(self) -> Floats | None:
        """`shares`, by the name that the rest of the package uses."""
        return self.shares


class Decisions(NamedTuple):
    """An agent's (N,) actions in `N` positions, with what led to them if the agent can say.

    The policy is (N, actions), and the win probabilities are (N, players), by player number.
    """

    actions: Ints
    policy: Floats | None = None
    win_probabilities: Floats | None = None


@dataclass(slots=True)
class Opinion:
    """What an agent makes of `N` positions. Each part is worked out only when it is called."""

    actions: Callable[[], Ints]  # may draw on the positions' streams
    policy: Callable[[], Floats] | None = None
    logits: Callable[[], Array] | None = None  # for a temperature, if not the policy's logarithm
    win_probabilities: Callable[[], Floats | None] = lambda: None

    @classmethod
    def of(cls, decided: Decisions) -> "Opinion":
        actions, policy, win_probabilities = decided
        given = None if policy is None else lambda: policy
        return cls(lambda: actions, given, None, lambda: win_probabilities)


def softmax(logits: Array) -> Floats:
    weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
    policy: Floats = (weights / weights.sum(axis=-1, keepdims=True)).astype(np.float32)
    return policy


@runtime_checkable
class Agent(Protocol):
    """Anything with this one method can play wherever an agent can.

    If it also has `act_batch(positions)`, which takes a list of positions and returns an action
    for each, the arena and the environments call that instead.
    """

    def act(self, position: Position) -> Action:
        """The next step for `position.player`."""


class BatchAgent(ABC):  # noqa: B024 - a subclass implements any one of three methods
    """An agent that moves in many games at once. Every agent of `make_agent` is one.

    A subclass implements `choose`, or `decide` if it also has a policy, or else `analyse`. The
    other methods follow from that one. `seed` is for `act`, `act_batch` and `analyse`.
    """

    #: The game that this agent was trained on, if it was.
    home_game: Game | None = None
    #: False if it gains nothing from being asked about many positions at once.
    is_batched = True
    #: Whether it is sure to play perfectly wherever the solver reaches.
    keeps_wins = False
    _has_policy = False
    _label: str | None = None  # what the user made it from, without its search and temperature

    def __init__(self, seed: int | None = None) -> None:
        self._streams = make_streams([seed], FOR_AGENTS)

    def check(self, game: Game) -> None:  # noqa: B027 - most agents play anything
        """Raise InputError if this agent cannot play `game`."""

    def choose(self, game: Game, rows: Rows, streams: Streams) -> Ints:
        """An action for each row. Each has a mover, and draws only on its own stream."""
        return self._consider(game, *_checked(self, game, rows, streams)).actions()

    def decide(self, game: Game, rows: Rows, streams: Streams) -> Decisions:
        """`choose`, with the policy and the estimates behind it. A temperature needs the policy."""
        opinion = self._consider(game, *_checked(self, game, rows, streams))
        policy = opinion.policy() if opinion.policy else None
        return Decisions(opinion.actions(), policy, opinion.win_probabilities())

    def analyse(self, position: Position) -> Analysis:
        """How this agent sees a position. One with no policy weighs its favourite moves alike."""
        row = self._row_of(position)
        opinion = _full_opinion(self, position.game, row, self._own_stream())
        if opinion.policy:
            [policy] = opinion.policy()
        elif opinion.logits:
            [logits] = opinion.logits()
            is_best = (logits >= logits.max() - TIE).astype(np.float32)
            policy = is_best / is_best.sum()
        else:
            [action] = opinion.actions()
            if action not in position.legal_actions():
                raise position.refusal(action)
            [policy] = np.eye(1, position.game.actions, action, np.float32)
        estimates = opinion.win_probabilities()
        return Analysis(policy, None if estimates is None else estimates[0])

    def act(self, position: Position) -> int:
        """The number of this agent's action in a position where someone is to move."""
        row = self._row_of(position)
        return int(choose_unchecked(self, position.game, row, self._own_stream())[0])

    @overload
    def act_batch(self, positions: Batch) -> Ints: ...

    @overload
    def act_batch(self, positions: Iterable[Position]) -> list[int]: ...

    def act_batch(self, positions: Batch | Iterable[Position]) -> Ints | list[int]:
        """`act` for many positions of one game, which a network answers in one pass.

        For a `Batch` it returns an array that `batch.step` takes: a game that has ended gets 0,
        and one that waits for a roll gets a random face less 1. Otherwise it returns a list.
        """
        if isinstance(positions, Batch):
            return self._act_in(positions.game, live_rows(positions))
        if not isinstance(positions, Iterable):
            raise InputError(f"act_batch takes a list of positions, not {positions!r}")
        if not isinstance(positions, Positions):
            if not (listed := list(positions)):
                return []
            for position in listed:
                _refuse_unless_to_move(position)
            positions = Positions(listed)
        rows, streams = _checked(self, positions.game, rows_of(positions), None)
        actions: list[int] = choose_unchecked(self, positions.game, rows, streams).tolist()
        return actions

    def with_temperature(self, temperature: float) -> "BatchAgent":
        """An agent that draws its moves from this one's policy, raised to `1 / temperature`.

        At 0 this agent itself is returned, at 1 the policy is followed as it is, and the most is
        1,000. An agent with no policy raises `InputError`.
        """
        if not real_number("temperature", temperature, 0, MAX_TEMPERATURE):
            return self
        is_derived = _overrides(self, "analyse") and not _overrides(self, "choose")
        if not (self._has_policy or _overrides(self, "decide") or is_derived):
            raise InputError(_NO_POLICY)
        return Tempered(self, float(temperature))

    def _consider(self, game: Game, rows: Rows, streams: Streams) -> Opinion:
        """The one method of a built-in agent. For any other, it asks the one that was written."""
        if _overrides(self, "choose"):
            return Opinion.of(Decisions(self.choose(game, rows, streams)))
        if _overrides(self, "decide"):
            return Opinion.of(self.decide(game, rows, streams))
        if not _overrides(self, "analyse"):
            raise TypeError(f"{type(self).__name__} needs one of choose, decide and analyse")
        policies, estimates = zip(*map(self.analyse, positions_of(game, rows)), strict=True)
        policy = np.where(masks_of(game.rules, rows, game.actions), policies, np.float32(0))
        shares = None if estimates[0] is None else np.array(estimates)
        return Opinion.of(Decisions(policy.argmax(axis=1), policy, shares))

    def _act_in(self, game: Game, rows: Rows) -> Ints:
        self.check(game)
        streams = self._new_streams(len(rows))
        is_moving = rows[:, STATUS] == TO_MOVE
        if is_moving.all():
            return choose_unchecked(self, game, rows.copy(), streams)
        actions = np.zeros(len(rows), np.int64)
        if is_moving.any():
            actions[is_moving] = choose_unchecked(self, game, rows[is_moving], streams[is_moving])
        is_rolling = rows[:, STATUS] == TO_ROLL
        actions[is_rolling] = streams[is_rolling, 0] % max(game.faces, 1)
        return actions

    def _own_stream(self) -> Streams:
        if not self._streams.flags.writeable:  # as Ray and others unpickle arrays
            self._streams = self._streams.copy()
        return self._streams

    def _new_streams(self, count: int) -> Streams:
        streams = consecutive_streams(int(self._streams[0, 0]), count + 1, FOR_AGENTS)
        self._streams = streams[:1].copy()
        return streams[1:]

    def _row_of(self, position: Position) -> Rows:
        _refuse_unless_to_move(position)
        self.check(position.game)
        return position.game.checked_row(position.row)[None]


def _full_opinion(agent: BatchAgent, game: Game, rows: Rows, streams: Streams) -> Opinion:
    """`_consider`, unless a subclass has more to say in a `decide` of its own."""
    if _overrides(agent, "decide"):
        return Opinion.of(agent.decide(game, rows, streams))
    return agent._consider(game, rows, streams)


def _overrides(agent: BatchAgent, method: str) -> bool:
    return getattr(getattr(agent, method), "__func__", None) is not getattr(BatchAgent, method)


def _checked(
    agent: BatchAgent, game: Game, rows: Rows, streams: Streams | None
) -> tuple[Rows, Streams]:
    """A caller's arrays, made safe for compiled code."""
    if not isinstance(game, Game):
        raise InputError(f"an agent needs a game, as from make_game('omega'), not {game!r}")
    agent.check(game)
    rows = game.checked_rows(rows)
    for row in rows[rows[:, STATUS] != TO_MOVE]:
        _refuse_unless_to_move(trusted_position(game, row))
    if streams is None:
        streams = agent._new_streams(len(rows))
    fits = isinstance(streams, np.ndarray) and streams.ndim == 2 and streams.shape[1]
    if not fits or streams.dtype != np.uint64 or len(streams) != len(rows):
        raise InputError(f"streams must be None, or a uint64 array of shape ({len(rows)}, 1)")
    return rows, streams if streams.flags.writeable else streams.copy()


def _refuse_unless_to_move(position: object) -> None:
    if not isinstance(position, Position):
        kind = type(position).__name__
        raise InputError(f"an agent takes a Position, as env.unwrapped.position, not a {kind}")
    if position.row[STATUS] != TO_MOVE:
        reason = "the game is over" if position.is_over else "a roll is due first"
        raise InputError(f"there is no move to choose: {reason}")


def choose_unchecked(agent: BatchAgent, game: Game, rows: Rows, streams: Streams) -> Ints:
    """`agent.choose`, for rows and streams that this package made itself."""
    if _overrides(agent, "choose"):
        return agent.choose(game, rows, streams)
    return agent._consider(game, rows, streams).actions()


class Tempered(BatchAgent):
    """Draws from another agent's policy. Its own policy is the one that it draws from."""

    def __init__(self, agent: BatchAgent, temperature: float) -> None:
        self._agent, self._temperature = agent, max(temperature, _COLDEST)
        self._streams = agent._streams.copy()
        self.home_game = agent.home_game

    def check(self, game: Game) -> None:
        self._agent.check(game)

    def with_temperature(self, temperature: float) -> BatchAgent:
        return self._agent.with_temperature(temperature)

    def _consider(self, game: Game, rows: Rows, streams: Streams) -> Opinion:
        opinion = _full_opinion(self._agent, game, rows, streams)
        if opinion.logits:
            logits = opinion.logits()
        elif opinion.policy:
            with np.errstate(divide="ignore"):
                logits = np.log(opinion.policy())
        else:
            raise InputError(_NO_POLICY)
        logits = (logits - logits.max(axis=1, keepdims=True)) / self._temperature
        actions = sample(logits, streams)
        return Opinion(lambda: actions, lambda: softmax(logits), None, opinion.win_probabilities)


class PicklesAnyFunction:
    """Plain pickle, as in the pipes of vector envs, would refuse a lambda among the attributes."""

    def __getstate__(self) -> bytes:
        return bytes(cloudpickle.dumps(vars(self)))

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(pickle.loads(state))


class UserAgent(PicklesAnyFunction, BatchAgent):
    """Asks the user's own agent or function, about a list of positions if it can take one."""

    def __init__(
        self, act_batch: Callable[[list[Position]], Any], is_batched: bool, label: str
    ) -> None:
        super().__init__(0)
        self._act_batch, self.is_batched, self._label = act_batch, is_batched, label

    def _consider(self, game: Game, rows: Rows, streams: Streams) -> Opinion:
        answer = self._act_batch([trusted_position(game, row.copy()) for row in rows])
        answer = answer.tolist() if hasattr(answer, "tolist") else answer
        if not isinstance(answer, Iterable) or isinstance(answer, str):
            raise InputError(f"act_batch must return a list of actions, not {answer!r}")
        actions = np.array([action_number(game, action) for action in answer], np.int64)
        if len(actions) != len(rows):
            raise InputError(f"act_batch returned {len(actions)} actions for {len(rows)} positions")
        return Opinion(lambda: actions)


def own_name(thing: object) -> str:
    """That of a function, or of an object's class."""
    while isinstance(thing, functools.partial):
        thing = thing.func
    return str(getattr(thing, "__name__", type(thing).__name__))


def as_batch_agent(agent: object) -> BatchAgent:
    """Any object with `act` or `act_batch`, or a function of a position, as a `BatchAgent`."""
    if isinstance(agent, BatchAgent):
        return agent
    if isinstance(agent, type):
        raise InputError(f"{agent.__name__} is a class; pass an instance of it")
    if callable(act_batch := getattr(agent, "act_batch", None)):
        return UserAgent(act_batch, is_batched=True, label=own_name(agent))
    if not hasattr(agent, "act") and callable(make := getattr(agent, "agent", None)):
        return as_batch_agent(make())  # a run's model
    if callable(act := getattr(agent, "act", agent)):
        return UserAgent(functools.partial(map, act), is_batched=False, label=own_name(agent))
    raise InputError(f"{agent!r} is no agent: it needs act(position), or to be such a function")
