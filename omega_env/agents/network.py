"""Agents that play by a network, with or without search. Any runtime or function can supply it."""

import functools
import math
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from omega_env._utils import errors
from omega_env._utils.arrays import Array, Floats, Mask, Planes, Rows, Streams
from omega_env._utils.errors import InputError, true_or_false
from omega_env.agents.protocol import BatchAgent, Opinion, PicklesAnyFunction, softmax
from omega_env.batching.planes import FEATURES, PLAIN, PLANE_SETS, Observer, observer_for
from omega_env.batching.stepping import win_probabilities_of
from omega_env.core.flow import masks_of
from omega_env.core.game import Game
from omega_env.core.row import PLAYER
from omega_env.search import gumbel, solver
from omega_env.search.trees import MAX_SIMULATIONS

__all__ = ["NetworkAgent", "Predictor"]

Policy = Callable[[Array, Mask], Any]

_LARGEST_LOGIT = 1e9
_LARGEST_BATCH = 65_536


class Predictor(Protocol):
    """A network, as an agent sees it.

    It may also have `planes`, the name of the planes that it observes if not "features", and
    methods `evaluate` and `search`, which then stand in for this module's functions.
    """

    #: The game that the network was trained on, or None.
    home_game: Game | None

    def check(self, game: Game) -> None:
        """Raise InputError if the network is not for `game`."""

    def predict(self, game: Game, planes: Planes, masks: Mask) -> tuple[Floats, Floats]:
        """From the movers' planes (N, H, W, C) and masks, logits (N, actions) and probabilities.

        Those are of the win, (N, players), with the mover's first and the rest in turn order.
        """


def evaluate(predictor: Predictor, game: Game, rows: Rows) -> tuple[Floats, Floats]:
    """Logits with -inf for illegal actions, and win probabilities by player."""
    if hasattr(predictor, "evaluate"):
        found: tuple[Floats, Floats] = predictor.evaluate(game, rows)
        return found
    planes, masks = observer_for(game, getattr(predictor, "planes", FEATURES)).observe(rows)
    outputs = predictor.predict(game, planes, masks)
    logits, by_seat = (np.asarray(one, np.float32) for one in outputs)
    wanted = masks.shape, (len(rows), game.players)
    if (logits.shape, by_seat.shape) != wanted:
        raise InputError(
            f"the network gave logits of shape {logits.shape} and win probabilities of shape "
            f"{by_seat.shape}, where this game needs {wanted[0]} and {wanted[1]}"
        )
    if np.isnan(by_seat).any() or np.isnan(logits[masks != 0]).any():
        raise InputError("the network's outputs hold NaN; its training may have diverged")
    seats = (np.arange(game.players) - rows[:, PLAYER, None]) % game.players
    finite = logits.clip(-_LARGEST_LOGIT, _LARGEST_LOGIT)  # so that some legal action is left
    by_player = np.take_along_axis(by_seat, seats, axis=1).clip(0, 1)
    return np.where(masks, finite, np.float32(-np.inf)), by_player


def search(
    predictor: Predictor, game: Game, rows: Rows, streams: Streams, settings: gumbel.Settings
) -> gumbel.SearchResult:
    """Gumbel search from each row, with this network at the leaves."""
    if hasattr(predictor, "search"):
        found: gumbel.SearchResult = predictor.search(game, rows, streams, settings)
        return found
    leaves = functools.partial(evaluate, predictor, game)
    return gumbel.search(game, rows, streams, leaves, settings)


class NetworkAgent(BatchAgent):
    """Takes the network's likeliest action, or the best that a search of `simulations` finds.

    Without search, `samples` draws the action from the network's policy. With search, `solver`
    plays solvable endgames exactly.
    """

    simulations = errors.WholeNumber(0, MAX_SIMULATIONS)
    _has_policy = True

    def __init__(
        self,
        predictor: Predictor,
        simulations: int = 0,
        seed: int | None = None,
        samples: bool = False,
        solver: bool = True,
    ) -> None:
        super().__init__(seed)
        if not hasattr(predictor, "predict") and not hasattr(predictor, "evaluate"):
            raise InputError(f"a predictor has a method predict, and {predictor!r} has none")
        self._samples = true_or_false("samples", samples)
        self._solves = true_or_false("solver", solver)
        self.predictor = predictor
        self.simulations = 0 if simulations is None else simulations
        self.home_game = predictor.home_game

    @property
    def keeps_wins(self) -> bool:  # type: ignore[override]
        return bool(self.simulations) and self._solves

    def check(self, game: Game) -> None:
        self.predictor.check(game)

    def _consider(self, game: Game, rows: Rows, streams: Streams) -> Opinion:
        if not self.simulations:
            logits, estimates = evaluate(self.predictor, game, rows)
            return Opinion(
                lambda: gumbel.sample(logits, streams) if self._samples else logits.argmax(axis=1),
                policy=lambda: softmax(logits),
                logits=lambda: logits,
                win_probabilities=lambda: estimates,
            )
        considered = min(16, max(2, self.simulations // 8))
        settings = gumbel.Settings(self.simulations, considered, value_scale=1.0, noise=0.0)
        found = search(self.predictor, game, rows, streams, settings)
        return Opinion(
            lambda: solver.keep_wins(game, rows, found.actions) if self._solves else found.actions,
            policy=lambda: found.policy,
            logits=lambda: self._safe_logits(game, rows, found.policy),
            win_probabilities=lambda: found.win_probabilities,
        )

    def _safe_logits(self, game: Game, rows: Rows, policy: Floats) -> Array:
        """So that a temperature never throws a solved win or draw away."""
        allowed = masks_of(game.rules, rows, game.actions)
        near = np.flatnonzero(solver.within_reach(game, allowed) & self._solves)
        if len(near):
            values = solver.action_values(game, rows[near])
            allowed[near] = values == np.nanmax(values, axis=1, keepdims=True)
        return np.where(allowed, np.log(policy.clip(np.finfo(np.float32).tiny)), -np.inf)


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
    if true_or_false("features", features) and planes not in (None, FEATURES):
        raise InputError(f"features=True means planes={FEATURES!r}; leave it out for {planes!r}")
    name = (FEATURES if features else PLAIN) if planes is None else planes
    PLANE_SETS[name]
    if batch_size is not None:
        batch_size = errors.whole_number("batch_size", batch_size, 1, _LARGEST_BATCH)
    predictor = _PolicyPredictor(policy, name, true_or_false("flat", flat), batch_size)
    return _PolicyAgent(predictor, simulations, seed, solver=solver).with_temperature(temperature)


class _PolicyPredictor(PicklesAnyFunction):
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
        if self.simulations and not self.predictor.gives_values:
            raise InputError("a search needs values, so the policy must return (logits, values)")
        if not self.predictor.gives_values:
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
        raise errors.IllegalActionError(f"the policy chose action {action}, which its mask forbids")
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
