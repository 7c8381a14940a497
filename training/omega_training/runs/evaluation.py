"""Measuring a network during training, and keeping the weights that did best."""

import contextlib
import logging
import math
import statistics
from collections.abc import Iterator

import torch

from omega_env._utils.errors import AgentFailedError
from omega_env.arena import play_match
from omega_env.ladder import rate
from omega_training.models.model import Model
from omega_training.runs.run import (
    DRAWS,
    RATING,
    RATING_KEYS,
    WINS,
    Metrics,
    Run,
    agent_of,
    ladder_of,
    load_model,
    loggable,
)

_log = logging.getLogger(__name__)

# The best checkpoint is picked on these games, so they are not the ones that `omega eval` plays.
_SEED = 2**40


class Evaluator:
    """Evaluates a run. Its best weights give way only to those that do better in the same test."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self.best: Model | None = None  # the weights of `run.best`, as they were measured

    def evaluate(self) -> Metrics:
        run = self._run
        if self.best is None and run.best and run.folder.best.exists():
            # A resume may have changed the test, so the stored weights take it again.
            self.best = _player(run, load_model(run.folder.best))
            run.best = {"steps": run.best["steps"], **measure(run, self.best)}
        player = _player(run, run.model)
        results = measure(run, player)
        if results and self._is_better(player, results):
            self.best, run.best = player, {"steps": run.steps, **results}
        return results

    def _is_better(self, player: Model, results: Metrics) -> bool:
        run, games = self._run, self._run.config.evaluation.games
        if self.best is None or run.best is None:
            return True
        if run.best.keys() - results.keys() - {"steps", *RATING_KEYS[1:]}:
            return False  # a forfeit has voided a part of the test
        if lead := _clear_lead(results, run.best, games):
            return lead > 0
        # Scores against fixed opponents level off, and a match still tells two networks apart.
        match = play_match(run.game, player.agent(), self.best.agent(), games, _SEED)
        return match.wins * run.game.players > match.games - match.draws  # beyond an even share


def _player(run: Run, model: Model) -> Model:
    """A copy, as it would play from its checkpoint."""
    player = model.copy().place(run.model.device, torch.float32)
    player.network.eval()
    return player


def measure(run: Run, model: Model) -> Metrics:
    """The rating, and the shares won and drawn against each opponent. A forfeit voids its part."""
    agent, settings = model.agent(), run.config.evaluation
    results: Metrics = {}
    for name in settings.opponents:
        with _unless_forfeited(name):
            match = play_match(run.game, agent, agent_of(run, name), settings.games, _SEED)
            if match.forfeits:
                raise AgentFailedError(match.forfeits[0].reason)
            results[WINS + name] = match.wins / match.games
            results[DRAWS + name] = match.draws / match.games
    if ladder := ladder_of(run):
        with _unless_forfeited("the rating"):
            rated = rate(agent, games=settings.games, seed=_SEED, ladder=ladder)
            if rated.forfeits:
                raise AgentFailedError(rated.forfeits[0].reason)
            figures = rated.rating, rated.low, rated.high
            results |= loggable(dict(zip(RATING_KEYS, figures, strict=True)))
    return results


@contextlib.contextmanager
def _unless_forfeited(part: str) -> Iterator[None]:
    try:
        yield
    except AgentFailedError as error:
        _log.warning("left %s out of the evaluation: %s", part, error)


def _clear_lead(new: Metrics, old: Metrics, games: int) -> float:
    """In rating, or else in mean score, where that is beyond chance. 0 if neither tells."""
    if RATING in new and RATING in old:
        return new[RATING] - old[RATING]
    shared = [name for name in opponents_in(new) if WINS + name in old]
    if not shared:
        return 0
    new_score, old_score = (
        statistics.fmean(results[WINS + name] + results[DRAWS + name] / 2 for name in shared)
        for results in (new, old)
    )
    variance = new_score * (1 - new_score) + old_score * (1 - old_score)
    error = math.sqrt(variance / (games * len(shared)))
    return new_score - old_score if abs(new_score - old_score) > 2 * error else 0


def opponents_in(results: Metrics) -> list[str]:
    return [key.removeprefix(WINS) for key in results if key.startswith(WINS)]
