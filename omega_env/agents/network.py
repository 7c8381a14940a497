"""Agents that play by a trained network, with or without search. Any runtime can supply it."""

import functools
from typing import Protocol

import numpy as np

from omega_env.agents.protocol import Analysis, BatchAgent, Decisions, softmax
from omega_env.arrays import Array, Floats, Ints, Mask, Planes, Rows, Streams
from omega_env.batching.planes import FEATURES, Observer, observer_for
from omega_env.core.flow import masks_of
from omega_env.core.game import Game
from omega_env.core.position import Position
from omega_env.core.row import PLAYER
from omega_env.errors import InputError, WholeNumber, true_or_false
from omega_env.search import gumbel, solver
from omega_env.search.trees import MAX_SIMULATIONS

__all__ = ["NetworkAgent", "Predictor"]

_LARGEST_LOGIT = 1e9


class Predictor(Protocol):
    """A network, as an agent sees it.

    It may also have any of these:

    - `planes`: the name of the registered planes that it observes, if not "features";
    - `evaluate(game, rows)`, which then stands in for this module's `evaluate`;
    - `search(game, rows, streams, settings)`, which then stands in for this module's `search`.

    Attributes:
        home_game: The game that the network was trained on, or None.
    """

    home_game: Game | None

    def check(self, game: Game) -> None:
        """Raise InputError if the network is not for `game`."""

    def predict(self, game: Game, planes: Planes, masks: Mask) -> tuple[Floats, Floats]:
        """The network's view of `N` positions.

        Args:
            game: Their game.
            planes: (N, H, W, C), the movers' observations.
            masks: (N, actions).

        Returns:
            Logits (N, actions), and win probabilities (N, players) by seat: the mover's first,
            and the rest in turn order.
        """


def feature_observer(game: Game) -> Observer:
    return observer_for(game, FEATURES)


def evaluate(predictor: Predictor, game: Game, rows: Rows) -> tuple[Floats, Floats]:
    """Logits with -inf for illegal actions, and win probabilities by player."""
    if hasattr(predictor, "evaluate"):
        found: tuple[Floats, Floats] = predictor.evaluate(game, rows)
        return found
    planes, masks = observer_for(game, getattr(predictor, "planes", FEATURES)).observe(rows)
    logits, by_seat = (
        np.asarray(one, np.float32) for one in predictor.predict(game, planes, masks)
    )
    wanted = masks.shape, (len(rows), game.players)
    if (logits.shape, by_seat.shape) != wanted:
        raise InputError(
            f"the network gave logits of shape {logits.shape} and win probabilities of shape "
            f"{by_seat.shape}, where this game needs {wanted[0]} and {wanted[1]}"
        )
    seats = (np.arange(game.players) - rows[:, PLAYER, None]) % game.players
    # A network that has diverged must still leave the search a legal action.
    finite = np.nan_to_num(logits.clip(-_LARGEST_LOGIT, _LARGEST_LOGIT))
    by_player = np.nan_to_num(np.take_along_axis(by_seat, seats, axis=1).clip(0, 1))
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
    """Takes the network's likeliest action, or the best that a search finds.

    Args:
        predictor: The network.
        simulations: Per move, up to a million; 0 for no search.
        seed: Of its random choices.
        samples: Without search, whether to draw an action from the network's policy.
        solver: With search, whether to play solvable endgames exactly.
    """

    simulations = WholeNumber(0, MAX_SIMULATIONS)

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
    def keeps_wins(self) -> bool:
        return bool(self.simulations) and self._solves

    def check(self, game: Game) -> None:
        self.predictor.check(game)

    def choose(self, game: Game, rows: Rows, streams: Streams) -> Ints:
        if self.simulations:
            actions = self._search(game, rows, streams).actions
            return solver.keep_wins(game, rows, actions) if self._solves else actions
        return self._pick(evaluate(self.predictor, game, rows)[0], streams)

    def decide(self, game: Game, rows: Rows, streams: Streams) -> Decisions:
        if self.simulations:
            found = self._search(game, rows, streams)
            actions = solver.keep_wins(game, rows, found.actions) if self._solves else found.actions
            return Decisions(actions, found.policy, found.win_probabilities)
        logits, estimates = evaluate(self.predictor, game, rows)
        return Decisions(self._pick(logits, streams), softmax(logits), self._estimates(estimates))

    def analyse(self, position: Position) -> Analysis:
        row = self._row_of(position)
        if self.simulations:
            found = self._search(position.game, row, self._streams)
            return Analysis(found.policy[0], found.win_probabilities[0])
        logits, estimates = self._preferences(position.game, row, self._streams)
        return Analysis(softmax(logits[0]), None if estimates is None else estimates[0])

    def _preferences(self, game: Game, rows: Rows, streams: Streams) -> tuple[Array, Floats | None]:
        if not self.simulations:
            logits, estimates = evaluate(self.predictor, game, rows)
            return logits, self._estimates(estimates)
        found = self._search(game, rows, streams)
        allowed = masks_of(game.rules, rows, game.actions)
        near = np.flatnonzero(solver.within_reach(game, allowed) & self._solves)
        if len(near):  # a temperature never throws a solved win or draw away
            values = solver.action_values(game, rows[near])
            allowed[near] = values == np.nanmax(values, axis=1, keepdims=True)
        logits = np.log(found.policy.clip(np.finfo(np.float32).tiny))
        return np.where(allowed, logits, -np.inf), found.win_probabilities

    def _pick(self, logits: Floats, streams: Streams) -> Ints:
        noisy = logits + gumbel.noise(streams, logits.shape[1]) if self._samples else logits
        actions: Ints = noisy.argmax(axis=1)
        return actions

    def _estimates(self, win_probabilities: Floats) -> Floats | None:
        """What the network has just given, or None where that was only a stand-in."""
        return win_probabilities

    def _search(self, game: Game, rows: Rows, streams: Streams) -> gumbel.SearchResult:
        considered = min(16, max(2, self.simulations // 8))
        settings = gumbel.Settings(self.simulations, considered, value_scale=1.0, noise=0.0)
        found = search(self.predictor, game, rows, streams, settings)
        self._estimates(found.win_probabilities)
        return found
