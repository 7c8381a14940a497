"""Users' own agents: a function of positions, or a policy that was trained elsewhere."""

import functools
import math
import pickle
from collections.abc import Callable, Iterable
from typing import Any

import cloudpickle
import numpy as np

from omega_env._utils import errors
from omega_env._utils.arrays import Array, Floats, Mask, Planes, Rows, Streams
from omega_env._utils.errors import IllegalActionError, InputError
from omega_env.agents.network import NetworkAgent
from omega_env.agents.protocol import BatchAgent, Opinion
from omega_env.batching.planes import FEATURES, PLAIN, PLANE_SETS, Observer
from omega_env.batching.stepping import win_probabilities_of
from omega_env.core.game import Game
from omega_env.core.position import Position, action_number, trusted_position

Policy = Callable[[Array, Mask], Any]

_LARGEST_BATCH = 65_536


class _PicklesAnyFunction:
    """Plain pickle, as in the pipes of vector envs, would refuse a lambda among the attributes."""

    def __getstate__(self) -> bytes:
        return bytes(cloudpickle.dumps(vars(self)))

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(pickle.loads(state))


class UserAgent(_PicklesAnyFunction, BatchAgent):
    """Asks the user's own agent or function, about a list of positions if it can take one."""

    def __init__(self, act_batch: Callable[[list[Position]], Any], is_batched: bool) -> None:
        super().__init__(0)
        self._act_batch, self.is_batched = act_batch, is_batched

    def _consider(self, game: Game, rows: Rows, streams: Streams) -> Opinion:
        answer = self._act_batch([trusted_position(game, row.copy()) for row in rows])
        answer = answer.tolist() if hasattr(answer, "tolist") else answer
        if not isinstance(answer, Iterable) or isinstance(answer, str):
            raise InputError(f"act_batch must return a list of actions, not {answer!r}")
        actions = np.array([action_number(game, action) for action in answer], np.int64)
        if len(actions) != len(rows):
            raise InputError(f"act_batch returned {len(actions)} actions for {len(rows)} positions")
        return Opinion(lambda: actions)


def as_batch_agent(agent: object) -> BatchAgent:
    """Any object with `act` or `act_batch`, or a function of a position, as a `BatchAgent`."""
    if isinstance(agent, BatchAgent):
        return agent
    if isinstance(agent, type):
        raise InputError(f"{agent.__name__} is a class; pass an instance of it")
    if callable(act_batch := getattr(agent, "act_batch", None)):
        return UserAgent(act_batch, is_batched=True)
    if not hasattr(agent, "act") and callable(make := getattr(agent, "agent", None)):
        return as_batch_agent(make())  # a run's model
    if callable(act := getattr(agent, "act", agent)):
        return UserAgent(functools.partial(map, act), is_batched=False)
    raise InputError(f"{agent!r} is no agent: it needs act(position), or to be such a function")


def policy_agent(
    policy: Policy,
    *,
    features: bool = False,
    planes: str | None = None,
    flat: bool = False,
    simulations: int = 0,
    temperature: float = 0.0,
    solver: bool = True,
    seed: int | None = None,
    batch_size: int | None = None,
) -> BatchAgent:
    """An agent from a function of batched observations, for the arena or as an opponent.

    Args:
        policy: `policy(observations, masks)` takes the movers' observations, as an environment
            with the next three options gives them, and int8 masks of shape (N, actions). It
            returns logits of that shape, which need not be masked; or `(logits, values)`; or
            the actions. A value is the expected `win` reward, from -1 to 1: of shape (N,) or
            (N, 1) for the mover, or (N, players) with the others after it in turn order.
        simulations: Above 0, each move is searched for, which needs the values.
        solver: Whether a search also plays solvable endgames exactly.
        batch_size: If given, the policy always gets exactly this many rows, so that a compiled
            one is traced once. More are split up, and fewer are padded with copies.
    """
    if not callable(policy):
        raise InputError(f"a policy is a function of observations and masks, not {policy!r}")
    if errors.true_or_false("features", features) and planes not in (None, FEATURES):
        raise InputError(f"features=True means planes={FEATURES!r}; leave it out for {planes!r}")
    name = (FEATURES if features else PLAIN) if planes is None else planes
    PLANE_SETS[name]
    if batch_size is not None:
        batch_size = errors.whole_number("batch_size", batch_size, 1, _LARGEST_BATCH)
    predictor = _PolicyPredictor(policy, name, errors.true_or_false("flat", flat), batch_size)
    return _PolicyAgent(predictor, simulations, seed, solver=solver).with_temperature(temperature)


class _PolicyPredictor(_PicklesAnyFunction):
    home_game: Game | None = None

    def __init__(self, policy: Policy, planes: str, flat: bool, batch_size: int | None) -> None:
        self._policy, self.planes, self._flat = policy, planes, flat
        self._batch_size = batch_size
        self._observer: Observer | None = None
        self.gives_values = True  # until it has been seen not to

    def check(self, game: Game) -> None:
        if self._observer is None or self._observer.game != game:
            self._observer = Observer(game, flat=self._flat, planes=self.planes)

    def predict(self, game: Game, planes: Planes, masks: Mask) -> tuple[Floats, Floats]:
        self.check(game)
        size, count = self._batch_size, len(masks)
        if size is None or not count:
            return self._ask(game, planes, masks)
        batches = np.resize(np.arange(count), (math.ceil(count / size), size))
        answers = [self._ask(game, planes[batch], masks[batch]) for batch in batches]
        logits, win_probabilities = map(np.concatenate, zip(*answers, strict=True))
        return logits[:count], win_probabilities[:count]

    def _ask(self, game: Game, planes: Planes, masks: Mask) -> tuple[Floats, Floats]:
        assert self._observer is not None
        answer = self._policy(self._observer.present(planes), masks.copy())
        is_pair = isinstance(answer, tuple) and len(answer) == 2
        logits, values = answer if is_pair else (answer, None)
        self.gives_values = values is not None
        outcomes = np.zeros((len(masks), game.players))
        if values is not None:
            outcomes = _outcomes(_numbers("values", values), len(masks), game.players)
        win_probabilities = win_probabilities_of(outcomes).clip(0, 1).astype(np.float32)
        return _logits(_numbers("logits", logits), masks), win_probabilities


class _PolicyAgent(NetworkAgent):
    predictor: _PolicyPredictor

    def _consider(self, game: Game, rows: Rows, streams: Streams) -> Opinion:
        opinion = super()._consider(game, rows, streams)
        if not self.predictor.gives_values:
            if self.simulations:
                raise InputError(
                    "a search needs values, so the policy must return (logits, values)"
                )
            opinion.win_probabilities = lambda: None
        return opinion


def _numbers(what: str, returned: Any) -> Array:
    if hasattr(returned, "detach"):  # torch, which this package does not import
        returned = returned.detach().cpu()
        returned = returned.float() if returned.is_floating_point() else returned
    array = errors.as_array(f"the policy's {what}", returned)
    if array.dtype.kind not in "biuf":
        raise InputError(f"the policy's {what} must be numbers, not {type(returned).__name__}")
    if np.isnan(array).any():
        raise InputError(f"the policy's {what} hold NaN; its training may have diverged")
    return array


def _logits(answer: Array, masks: Mask) -> Floats:
    if answer.shape == masks.shape:
        return answer.astype(np.float32)
    if answer.shape != masks.shape[:1] or answer.dtype.kind not in "iu":
        raise InputError(
            f"the policy returned {answer.dtype} of shape {answer.shape}; return logits of "
            f"shape {masks.shape}, or whole numbers of shape {masks.shape[:1]} as actions"
        )
    is_chosen = np.arange(masks.shape[1]) == answer[:, None]
    for action in answer[~(is_chosen & (masks != 0)).any(axis=1)]:
        raise IllegalActionError(f"the policy chose action {action}, which its mask forbids")
    return np.where(is_chosen, np.float32(0), np.float32(-np.inf))


def _outcomes(values: Array, count: int, players: int) -> Array:
    """Each seat's expected reward. Where only the mover's is given, the others share the rest."""
    if values.shape == (count, players):
        return values
    if values.shape not in ((count,), (count, 1)):
        raise InputError(
            f"the policy returned values of shape {values.shape}; "
            f"return ({count},) for the mover, or ({count}, {players}) with the mover first"
        )
    outcomes: Array = values.reshape(count, 1) * [1, *[-1 / (players - 1)] * (players - 1)]
    return outcomes
