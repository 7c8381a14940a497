"""Measuring a network during training, and telling which measurement is the better."""

import logging
import math
import statistics
from collections.abc import Collection

import torch

from omega_env.arena import play_match
from omega_env.core.game import Game
from omega_env.ladder import Ladder, ladders, rate
from omega_env.ladder.rungs import open_ladder
from omega_training.algorithms.league import make_opponent
from omega_training.models.model import Model
from omega_training.runs.run import (
    DRAWS,
    RATING,
    RATING_HIGH,
    RATING_KEYS,
    WINS,
    Figures,
    Run,
    loggable,
)
from omega_training.settings.schema import Evaluation

_log = logging.getLogger(__name__)

# The best checkpoint is picked on these games, so they are not the ones that `omega eval` plays.
_SEED = 2**40


def ladder_of(settings: Evaluation, game: Game) -> Ladder | None:
    if settings.ladder == "auto":
        return next((ladder for ladder in ladders() if ladder.game == game), None)
    return None if settings.ladder is None else open_ladder(settings.ladder, game)


def evaluate(model: Model, settings: Evaluation, expert: str = "expert") -> Figures:
    """The rating, and the shares won and drawn against each opponent. A forfeit voids its part."""
    player = model.copy().place(model.device, torch.float32)  # as it plays from its checkpoint
    player.network.eval()
    agent = player.agent()
    results: Figures = {}
    for name in settings.opponents:
        match = play_match(model.game, agent, make_opponent(name, expert), settings.games, _SEED)
        if match.forfeits:
            _log.warning("left %s out of the evaluation: %s", name, match.forfeits[0].reason)
        else:
            results[WINS + name] = match.wins / match.games
            results[DRAWS + name] = match.draws / match.games
    if ladder := ladder_of(settings, model.game):
        rated = rate(agent, games=settings.games, seed=_SEED, ladder=ladder)
        if rated.forfeits:
            _log.warning("left the rating out of the evaluation: %s", rated.forfeits[0].reason)
        else:
            figures = rated.rating, rated.low, rated.high
            results |= loggable(dict(zip(RATING_KEYS, figures, strict=True)))
    return results


def _opponents(results: Figures) -> list[str]:
    return [key.removeprefix(WINS) for key in results if key.startswith(WINS)]


def _is_clearly_above(one: Figures, other: Figures) -> bool:
    """Scores against fixed opponents level off, and one lost game would then pick the best."""
    return RATING in one and RATING in other and one[RATING] > other.get(RATING_HIGH, math.inf)


def is_no_worse(new: Figures, old: Figures, opponents: Collection[str] = ()) -> bool:
    """By rating where they clearly differ, or else by mean score against the opponents of both.

    A draw counts half. `new` cannot win without a result that `old` has against one of the run's
    `opponents`.
    """
    if not _opponents(new) or any(WINS + n in old and WINS + n not in new for n in opponents):
        return False
    if _is_clearly_above(new, old) or _is_clearly_above(old, new):
        return new[RATING] > old[RATING]
    shared = [name for name in _opponents(new) if WINS + name in old]

    def score(results: Figures) -> float:
        return statistics.fmean(results[WINS + name] + results[DRAWS + name] / 2 for name in shared)

    return not shared or score(new) >= score(old)


def in_words(results: Figures) -> str:
    rates = []
    for name in _opponents(results):
        draws = f" (draws {results[DRAWS + name]:.0%})" if results[DRAWS + name] else ""
        rates.append(f"{name} {results[WINS + name]:.0%}{draws}")
    rating = f"rating {results[RATING]:z.0f}; " if RATING in results else ""
    return f"{rating}wins v {', '.join(rates)}"


def report(run: Run, results: Figures) -> str:
    return f"{run.steps:>11,} steps {run.seconds:6.0f} s  {in_words(results)}"
