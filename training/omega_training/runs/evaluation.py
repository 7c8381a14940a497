"""A run's opponents and ladder, measuring its network on them, and keeping the best weights.

A run keeps a copy of each opponent and ladder that is a file, and goes on with that, since the
original may be moved, or may be a run that is still training.
"""

import contextlib
import logging
import math
import os
import statistics
from collections.abc import Iterator

import torch

from omega_env._utils.errors import AgentFailedError, one_of
from omega_env.agents.names import parse_name
from omega_env.arena import play_match
from omega_env.ladder import Ladder, ladders, rate
from omega_env.ladder.rungs import FIRST_LADDERS, copy_weights, open_ladder, shipped_for
from omega_env.networks.experts import EXPERTS
from omega_training.algorithms.league import PAST, opponent_names
from omega_training.models.checkpoint import load_checkpoint
from omega_training.models.model import Model
from omega_training.runs.run import DRAWS, RATING, RATING_KEYS, WINS, Metrics, Run, loggable

_log = logging.getLogger(__name__)

# The best checkpoint is picked on these games, so they are not the ones that `omega eval` plays.
_SEED = 2**40
_AUTO = "evaluation.ladder=auto"  # among the names of a run's copies


def agents_of(run: Run) -> dict[str, str]:
    curriculum = getattr(run.config.settings, "curriculum", [])
    trained_on = [name for name in opponent_names(curriculum) if name not in ("self", PAST)]
    return {name: agent_of(run, name) for name in [*trained_on, *run.config.evaluation.opponents]}


def agent_of(run: Run, name: str) -> str:
    """What a name stands for in this run: its own copy, or its version of `expert`."""
    if name.partition(":")[0] == "expert":  # the version comes from a file, so it could be anything
        return one_of("version of expert", run.expert, EXPERTS) + name.removeprefix("expert")
    return _copy_of(run, name) or name


def ladder_of(run: Run) -> Ladder | None:
    name = run.config.evaluation.ladder
    if name == "auto":
        return _auto_ladder(run)
    return None if name is None else open_ladder(_copy_of(run, name) or name, run.game)


def _auto_ladder(run: Run) -> Ladder | None:
    """The game's newest as the run began, so that all its ratings are on one ladder."""
    versions = {ladder.name: ladder for ladder in shipped_for(run.game)}
    if _AUTO in run._copies:
        return versions[one_of("ladder of this run", run._copies[_AUTO], versions)]
    if run.steps:  # it began with none, or before runs noted theirs
        return next((versions[name] for name in versions if name in FIRST_LADDERS), None)
    return next(iter(versions.values()), None)


def ladder_file(run: Run) -> str | None:
    """The run's copy of its ladder, if that is not a shipped one."""
    return _copy_of(run, run.config.evaluation.ladder or "")


def _copy_of(run: Run, name: str) -> str | None:
    return os.path.join(run.path, run._copies[name]) if name in run._copies else None


def make_copies(run: Run) -> None:
    """Each is named by its contents, so it replaces none that an older checkpoint needs."""
    for name in agents_of(run).keys() - run._copies.keys():
        if parse_name(name).source == "file":
            copy = copy_weights(name, run.folder.copies)
            run._copies[name] = os.path.relpath(copy, run.path).replace(os.sep, "/")
    if auto := _auto_ladder(run):
        run._copies[_AUTO] = auto.name  # a shipped one never changes, so its name will do
    if (ladder := ladder_of(run)) and ladder not in ladders() and not ladder_file(run):
        run.folder.copies.mkdir(exist_ok=True)
        ladder.save(path := run.folder.copies / f"{ladder.digest}.json")
        run._copies[str(run.config.evaluation.ladder)] = path.relative_to(run.path).as_posix()


class Evaluator:
    """Evaluates a run. Its best weights give way only to those that do better in the same test."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self.best: Model | None = None  # the weights of `run.best`, as they were measured

    def evaluate(self) -> Metrics:
        run = self._run
        if self.best is None and run.best and run.folder.best.exists():
            # A resume may have changed the test, so the stored weights take it again.
            self.best = _player(run, load_checkpoint(run.folder.best).model)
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
