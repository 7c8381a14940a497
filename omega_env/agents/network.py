"""Agents that play by a trained network, with or without search. Any runtime can supply it."""

import functools
from typing import Protocol

import numpy as np

from omega_env._utils.arrays import Array, Floats, Mask, Planes, Rows, Streams
from omega_env._utils.errors import InputError, WholeNumber, true_or_false
from omega_env.agents.protocol import BatchAgent, Opinion, sample, softmax
from omega_env.batching.planes import FEATURES, observer_for
from omega_env.core.flow import masks_of
from omega_env.core.game import Game
from omega_env.core.row import PLAYER
from omega_env.search import gumbel, solver
from omega_env.search.trees import MAX_SIMULATIONS

__all__ = ["NetworkAgent", "Predictor"]

_LARGEST_LOGIT = 1e9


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

    simulations = WholeNumber(0, MAX_SIMULATIONS)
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
                lambda: sample(logits, streams) if self._samples else logits.argmax(axis=1),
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
