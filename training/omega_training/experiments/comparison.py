"""Whether one setting trains better agents than another."""

import contextlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from omega_env._utils.errors import InputError, one_of, whole_number
from omega_env._utils.results import JSON_VERSION, Result, plain
from omega_env.arena import Estimate, play_match
from omega_env.arena.entrants import Entrant, enter
from omega_env.arena.reports import forfeit_lines
from omega_env.arena.running import Progress
from omega_env.arena.schedule import MAX_GAMES
from omega_env.core.game import Game
from omega_env.ladder import Ladder, ladder_for, rate
from omega_env.ladder.rungs import LadderLike, open_ladder
from omega_env.records.game_record import stored_game
from omega_env.stats.seeds import Difference, compare_scores, interquartile_mean
from omega_env.workers.pool import LazyPool
from omega_training.experiments.gathering import Settings, gather, last_opponent
from omega_training.runs.copies import ladder_of
from omega_training.runs.run import DRAWS, RATING, WINS, Run

#: What a learning curve can be drawn against.
AXES = ("steps", "seconds")

_MOST_POINTS = 60


@dataclass(frozen=True)
class Setting(Result):
    """The seeds of one setting, and how they did.

    Attributes:
        runs: One for each seed.
        scores: Each run's share of its fresh games, a draw counting half; or its rating.
        score: Their interquartile mean.
        curves: By `steps` and by `seconds`, the interquartile mean of the evaluations that were
            made in training, over the span that every seed covers.
    """

    runs: tuple[Run, ...]
    scores: tuple[float, ...]
    score: Estimate
    curves: dict[str, list[tuple[float, Estimate]]]

    def to_dict(self) -> dict[str, Any]:
        runs = [
            {"path": str(run.path), "seed": run.config.seed, "steps": run.steps}
            | {"seconds": round(run.seconds, 1), "finished": run.is_finished, "score": score}
            for run, score in zip(self.runs, self.scores, strict=True)
        ]
        curves = {
            axis: [{axis: round(x, 1), **y.to_dict()} for x, y in curve]
            for axis, curve in self.curves.items()
        }
        return {"interquartile_mean": plain(self.score), "runs": plain(runs), "curves": curves}


@dataclass(frozen=True)
class Comparison(Result):
    """What `compare` found.

    Attributes:
        opponent: The agent that each run played, or the ladder's name.
        games: How often it did.
        seed: Of those games.
        weights: "last" or "best".
        settings: By name, the best first.
        differences: One for each pair of settings, starting with those of the best.
        curve_opponent: The opponent in the curves, or None if the runs were evaluated on none
            in common.
        warnings: What may make the figures mislead.
        by_rating: Whether the scores are ratings.
    """

    game: Game
    opponent: str
    games: int
    seed: int
    weights: str
    settings: dict[str, Setting]
    differences: list[Difference]
    curve_opponent: str | None
    warnings: list[str]
    by_rating: bool = False

    _json_keys = (
        *("opponent", "by_rating", "games", "seed", "weights", "curve_opponent"),
        *("differences", "warnings", "conclusion"),
    )

    @property
    def conclusion(self) -> str:
        """One sentence, which may be that the data cannot tell."""
        (best, setting), *others = self.settings.items()
        if not others and self.by_rating:
            return f"{best} is rated {setting.score.value:z.0f} on {self.opponent}."
        if not others:
            return f"{best} scores {setting.score.value:.1%} against {self.opponent}."
        pairs = self.differences[: len(others)]
        beaten = _listed([pair.behind for pair in pairs if pair.is_clear], "and")
        level = _listed([pair.behind for pair in pairs if not pair.is_clear], "or")
        if not beaten:
            is_thin = min(len(one.runs) for one in self.settings.values()) == 1
            why = ", since one seed shows no spread" if is_thin else ""
            return f"The data cannot tell whether {best} is better than {level}{why}."
        doubt = f", but the data cannot tell it from {level}" if level else ""
        where = "On" if self.by_rating else "Against"
        return f"{where} {self.opponent}, {best} is better than {beaten}{doubt}."

    def to_dict(self) -> dict[str, Any]:
        """What `omega compare --json` prints."""
        settings = [{"name": name, **one.to_dict()} for name, one in self.settings.items()]
        fields = stored_game(self.game) | super().to_dict()
        return {"version": JSON_VERSION, **fields, "settings": settings}


def compare(
    settings: Settings,
    opponent: str | None = None,
    games: int = 400,
    seed: int = 0,
    *,
    rating: bool = False,
    ladder: LadderLike | None = None,
    weights: Literal["last", "best"] = "last",
    partial: bool = False,
    workers: int | None = 1,
    ray: str | None = None,
    allow_pickle: bool = False,
    progress: Progress | None = None,
) -> Comparison:
    """Score every run on fresh games, and compare the settings with seeds as the unit.

    `seed`, `workers`, `ray` and `allow_pickle` are as for `play_arena`.

    Args:
        settings: A list of folders, each a run or a folder of seeds; or a dict from names to
            such a folder or a list of them.
        opponent: An agent's name. By default, the last of the runs' evaluation opponents.
        games: For each run.
        rating: Whether to score by the rating on the runs' ladder, in place of an opponent.
        ladder: Another ladder to rate on, as for `rate`. It implies `rating`.
        weights: Which weights play. The best were picked on the runs' own evaluations.
        partial: Whether to go on, with a warning, though seeds are missing or unfinished.
        progress: Called with the number of runs scored, and the number in all.

    Raises:
        InputError: If the runs differ in their game or opponents, or some are incomplete.
    """
    one_of("weights", weights, ("last", "best"))
    games, seed = whole_number("games", games, 1, MAX_GAMES), whole_number("seed", seed, 0)
    warnings: list[str] = []
    gathered = gather(settings, partial, warnings)
    runs = [run for each in gathered.values() for run in each]
    rating = rating or ladder is not None
    if rating and opponent is not None:
        raise InputError("score by a rating or against an opponent, not both")
    game = runs[0].game
    rival: Entrant | Ladder
    if rating:
        rival = open_ladder(ladder or ladder_of(runs[0]) or ladder_for(game), game)
        opponent = rival.name
        shown = opponent if all(_is_rated_on(run, rival) for run in runs) else None
    else:
        opponent, rival = _opponent(runs, opponent, allow_pickle)
        met = [opponent, *reversed(runs[0].config.evaluation.opponents)]
        shown = next((one for one in met if all(_evaluations(run, one) for run in runs)), None)

    # Each seed has games of its own, so that the luck of the openings is part of the spread.
    files = (run.folder.latest if weights == "last" else run for run in runs)
    tasks = zip(map(enter, files), (seed + run.config.seed for run in runs), strict=True)
    score_of: dict[Run, float] = {}
    with contextlib.closing(LazyPool(workers, ray)) as pool:
        played = pool.map_in_order(lambda task: _play(game, rival, games, *task), tasks)
        for run, (value, cautions) in zip(runs, played, strict=True):
            score_of[run] = value
            warnings += cautions
            if progress:
                progress(len(score_of), len(runs))
    if shown is None:
        warnings.append("There are no curves, since the runs have no evaluation in common.")

    found, against = {}, None if rating else shown
    for name, own in gathered.items():
        scores = tuple(score_of[run] for run in own)
        curves = {axis: _curve(own, against, axis) if shown else [] for axis in AXES}
        score = interquartile_mean(scores, games, ratings=rating)
        found[name] = Setting(tuple(own), scores, score, curves)
    ranked = dict(sorted(found.items(), key=lambda item: -item[1].score.value))
    by_name = {name: one.scores for name, one in ranked.items()}
    pairs = compare_scores(by_name, games, ratings=rating)
    return Comparison(game, opponent, games, seed, weights, ranked, pairs, shown, warnings, rating)


def _play(
    game: Game, rival: Entrant | Ladder, games: int, agent: Entrant, seed: int
) -> tuple[float, list[str]]:
    """A run's score, and any warnings."""
    if isinstance(rival, Ladder):
        rated = rate(agent, game, games, seed, ladder=rival)
        return rated.rating, [f"{rated.agent}: {line}" for line in rated.warnings]
    match = play_match(game, agent, rival, games, seed)
    return (match.wins + match.draws / 2) / match.games, forfeit_lines(match.forfeits)


def _opponent(runs: Sequence[Run], name: str | None, allow_pickle: bool) -> tuple[str, Entrant]:
    if name is not None:
        return os.fspath(name), enter(name, allow_pickle)
    usual = runs[0].config.evaluation.opponents
    for run in runs:
        if set(own := run.config.evaluation.opponents) != set(usual):
            raise InputError(
                f"{runs[0].path} was evaluated against {', '.join(usual)}, and {run.path} against "
                f"{', '.join(own)}; choose one agent for all with --opponent"
            )
    return last_opponent(runs[0], allow_pickle)


def _is_rated_on(run: Run, ladder: Ladder) -> bool:
    """Whether its history holds ratings on this ladder's scale."""
    with contextlib.suppress(InputError):  # an old run's ladder may be gone
        own = ladder_of(run)
        return bool(own and own.digest == ladder.digest and _evaluations(run, None))
    return False


def _evaluations(run: Run, opponent: str | None, axis: str = "steps") -> list[tuple[float, float]]:
    """The scores against an opponent, or without one the ratings."""
    if opponent is None:
        return [(row[axis], row[RATING]) for row in run.history if RATING in row]
    wins, draws = WINS + opponent, DRAWS + opponent
    return [(row[axis], min(row[wins] + row[draws] / 2, 1)) for row in run.history if wins in row]


def _curve(runs: Sequence[Run], opponent: str | None, axis: str) -> list[tuple[float, Estimate]]:
    """Seeds are evaluated at different points, so each is read off its own straight segments."""
    lines = [np.array(_evaluations(run, opponent, axis)).T for run in runs]
    last = min(xs[-1] for xs, _ in lines)
    first = min(max(xs[0] for xs, _ in lines), last)
    points = np.unique([first, *lines[0][0].clip(first, last), last])
    if len(points) > _MOST_POINTS:
        points = np.linspace(first, last, _MOST_POINTS)
    by_point = np.array([np.interp(points, *line) for line in lines]).T
    if len(runs) == 1:  # there is no spread to draw a band from
        estimates = [Estimate(y, y, y) for [y] in by_point.tolist()]
    else:
        games = min(run.config.evaluation.games for run in runs)
        estimates = [interquartile_mean(ys, games, ratings=opponent is None) for ys in by_point]
    return list(zip(points.tolist(), estimates, strict=True))


def _listed(names: list[str], joiner: str) -> str:
    return f" {joiner} ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
