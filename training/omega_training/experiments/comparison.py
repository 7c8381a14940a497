"""Whether one setting trains better agents than another."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from omega_env._utils.errors import InputError, one_of, whole_number
from omega_env.agents.names import refuse_imports
from omega_env.arena import Estimate, Standing, play_match
from omega_env.arena.entrants import Entrant, enter
from omega_env.arena.reports import forfeit_lines
from omega_env.arena.running import Progress
from omega_env.arena.schedule import MAX_GAMES
from omega_env.core.game import Game
from omega_env.ladder import Ladder, Rating, ladder_for, rate
from omega_env.ladder.rungs import LadderLike, open_ladder
from omega_env.networks.stored import checkpoint_file
from omega_env.records.game_record import stored_game
from omega_env.stats.seeds import Difference, compare_scores, interquartile_mean
from omega_env.workers import map_tasks
from omega_training.experiments.gathering import Settings, gather
from omega_training.runs.copies import ladder_of
from omega_training.runs.run import DRAWS, RATING, WINS, Run

COMPARISON_VERSION = 1
#: What a learning curve can be drawn against.
AXES = ("steps", "seconds")

_MOST_POINTS = 60


@dataclass(frozen=True)
class Setting:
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
    curves: dict[str, Sequence[tuple[float, Estimate]]]

    def to_dict(self) -> dict[str, Any]:
        """As plain values, for JSON."""
        return {
            "interquartile_mean": self.score.to_dict(),
            "runs": [
                {
                    "path": str(run.path),
                    "seed": run.config.seed,
                    "steps": run.steps,
                    "seconds": round(run.seconds, 1),
                    "finished": run.is_finished,
                    "score": round(score, 4),
                }
                for run, score in zip(self.runs, self.scores, strict=True)
            ],
            "curves": {
                axis: [{axis: round(x, 1), **y.to_dict()} for x, y in curve]
                for axis, curve in self.curves.items()
            },
        }


@dataclass(frozen=True)
class Comparison:
    """What `compare` found.

    Attributes:
        game: The game that every run was trained on.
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
        return {
            "version": COMPARISON_VERSION,
            **stored_game(self.game),
            "opponent": self.opponent,
            "by_rating": self.by_rating,
            "games": self.games,
            "seed": self.seed,
            "weights": self.weights,
            "curve_opponent": self.curve_opponent,
            "settings": [{"name": name, **one.to_dict()} for name, one in self.settings.items()],
            "differences": [pair.to_dict() for pair in self.differences],
            "warnings": self.warnings,
            "conclusion": self.conclusion,
        }


class _Match(NamedTuple):
    number: int
    game: Game
    agent: Entrant
    opponent: Entrant | Ladder
    games: int
    seed: int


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

    Args:
        settings: A list of folders, each a run or a folder of seeds; or a dict from names to
            such a folder or a list of them.
        opponent: An agent's name. By default, the last of the runs' evaluation opponents.
        games: For each run.
        seed: Fixes the games.
        rating: Whether to score by the rating on the runs' ladder, in place of an opponent.
        ladder: Another ladder to rate on, as for `rate`. It implies `rating`.
        weights: Which weights play. The best were picked on the runs' own evaluations.
        partial: Whether to go on, with a warning, though seeds are missing or unfinished.
        workers: As for `open_pool`. It changes nothing in the result.
        ray: Likewise.
        allow_pickle: Whether the opponent may be a `.zip` file, which can run any code.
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
    game, rival = runs[0].game, _rival(runs, opponent, rating, ladder, allow_pickle)

    # Each seed has games of its own, so that the luck of the openings is part of the spread.
    matches = (
        _Match(number, game, enter(_weights_of(run, weights)), rival, games, seed + run.config.seed)
        for number, run in enumerate(runs)
    )
    results: dict[int, Standing | Rating] = {}
    with contextlib.closing(map_tasks(_play, matches, workers, ray)) as played:
        for number, result in played:
            results[number] = result
            if progress:
                progress(len(results), len(runs))
    ordered = [results[number] for number in range(len(runs))]
    warnings += _cautions(ordered)

    against = str(rival.name or opponent)
    shown = _curve_opponent(runs, against, rating)
    if shown is None:
        warnings.append("There are no curves, since the runs have no evaluation in common.")
    all_scores, found = map(_score, ordered), {}
    for name, own_runs in gathered.items():
        scores = tuple(next(all_scores) for _ in own_runs)
        curves = {axis: _curve(own_runs, shown, axis, rating) if shown else [] for axis in AXES}
        score = interquartile_mean(scores, games, ratings=rating)
        found[name] = Setting(tuple(own_runs), scores, score, curves)
    ranked = dict(sorted(found.items(), key=lambda item: -item[1].score.value))
    by_name = {name: one.scores for name, one in ranked.items()}
    pairs = compare_scores(by_name, games, ratings=rating)
    return Comparison(game, against, games, seed, weights, ranked, pairs, shown, warnings, rating)


def _rival(
    runs: Sequence[Run],
    opponent: str | None,
    by_rating: bool,
    ladder: LadderLike | None,
    allow_pickle: bool,
) -> Entrant | Ladder:
    first = runs[0]
    if by_rating:
        if opponent is not None:
            raise InputError("score by a rating or against an opponent, not both")
        if ladder is not None:
            return open_ladder(ladder, first.game)
        return ladder_of(first) or ladder_for(first.game)
    rival = enter(_usual_opponent(runs) if opponent is None else opponent, allow_pickle)
    rival.agent.check(first.game)
    return rival


def _weights_of(run: Run, weights: str) -> Path:
    return run.folder.latest if weights == "last" else checkpoint_file(run.path)


def _play(match: _Match) -> tuple[int, Standing | Rating]:
    number, game, agent, opponent, games, seed = match
    if isinstance(opponent, Ladder):
        return number, rate(agent, game, games, seed, ladder=opponent)
    return number, play_match(game, agent, opponent, games, seed)


def _score(result: Standing | Rating) -> float:
    if isinstance(result, Rating):
        return result.rating
    return (result.wins + result.draws / 2) / result.games


def _cautions(results: Sequence[Standing | Rating]) -> list[str]:
    ratings = [one for one in results if isinstance(one, Rating)]
    if ratings:
        return [f"{one.agent}: {warning}" for one in ratings for warning in one.warnings]
    return forfeit_lines(forfeit for result in results for forfeit in result.forfeits)


def _usual_opponent(runs: Sequence[Run]) -> str:
    usual = runs[0].config.evaluation.opponents
    for run in runs:
        if set(own := run.config.evaluation.opponents) != set(usual):
            raise InputError(
                f"{runs[0].path} was evaluated against {', '.join(usual)}, and {run.path} against "
                f"{', '.join(own)}; choose one agent for all with --opponent"
            )
    refuse_imports(usual[-1], runs[0].folder.config)
    return usual[-1]


def _curve_opponent(runs: Sequence[Run], wanted: str, by_rating: bool) -> str | None:
    """`wanted`, or else the last opponent against which every run has results."""
    if by_rating and len({run.config.evaluation.ladder for run in runs}) > 1:
        return None
    for name in [wanted, *reversed(runs[0].config.evaluation.opponents)]:
        if all(_evaluations(run, name, "steps", by_rating) for run in runs):
            return name
    return None


def _evaluations(run: Run, opponent: str, axis: str, by_rating: bool) -> list[tuple[float, float]]:
    if by_rating:
        return [(row[axis], row[RATING]) for row in run.history if RATING in row]
    wins, draws = WINS + opponent, DRAWS + opponent
    return [(row[axis], min(row[wins] + row[draws] / 2, 1)) for row in run.history if wins in row]


def _curve(
    runs: Sequence[Run], opponent: str, axis: str, by_rating: bool
) -> Sequence[tuple[float, Estimate]]:
    """Seeds are evaluated at different points, so each is read off its own straight segments."""
    lines = [np.array(_evaluations(run, opponent, axis, by_rating)).T for run in runs]
    last = min(xs[-1] for xs, _ in lines)
    first = min(max(xs[0] for xs, _ in lines), last)
    points = np.unique([first, *lines[0][0].clip(first, last), last])
    if len(points) > _MOST_POINTS:
        points = np.linspace(first, last, _MOST_POINTS)
    by_point = np.array([np.interp(points, *line) for line in lines]).T
    if len(runs) == 1:  # there is no spread to draw a band from
        return [
            (x, Estimate(y, y, y))
            for x, [y] in zip(points.tolist(), by_point.tolist(), strict=True)
        ]
    games = min(run.config.evaluation.games for run in runs)
    return [
        (x, interquartile_mean(ys, games, ratings=by_rating))
        for x, ys in zip(points.tolist(), by_point, strict=True)
    ]


def _listed(names: list[str], joiner: str) -> str:
    return f" {joiner} ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
