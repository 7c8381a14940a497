"""Whether one setting trains better agents than another."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from omega_env.analysis.statistics import Difference, compare_scores, interquartile_mean
from omega_env.arena import Estimate, Standing, play_match
from omega_env.arena.entrants import Entrant, enter
from omega_env.arena.reports.findings import forfeit_lines
from omega_env.arena.running import Progress
from omega_env.arena.schedule import MAX_GAMES
from omega_env.core.game import Game
from omega_env.errors import InputError, one_of, whole_number
from omega_env.networks.stored import checkpoint_file
from omega_env.records.game_record import stored_game
from omega_env.workers import map_tasks
from omega_training.experiments.gathering import Settings, gather
from omega_training.runs.run import DRAWS, WINS, Run

COMPARISON_VERSION = 1
#: What a learning curve can be drawn against.
AXES = ("steps", "seconds")

_MOST_POINTS = 60


@dataclass(frozen=True)
class Setting:
    """The seeds of one setting, and how they did.

    Attributes:
        runs: One for each seed.
        scores: Each run's share of its fresh games, a draw counting half.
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
        opponent: The agent that each run played.
        games: How often it did.
        seed: Of those games.
        weights: "last" or "best".
        settings: By name, the best first.
        differences: One for each pair of settings, starting with those of the best.
        curve_opponent: The opponent in the curves, or None if the runs were evaluated on none
            in common.
        warnings: What may make the figures mislead.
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

    @property
    def conclusion(self) -> str:
        """One sentence, which may be that the data cannot tell."""
        (best, setting), *others = self.settings.items()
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
        return f"Against {self.opponent}, {best} is better than {beaten}{doubt}."

    def to_dict(self) -> dict[str, Any]:
        """What `omega compare --json` prints."""
        return {
            "version": COMPARISON_VERSION,
            **stored_game(self.game),
            "opponent": self.opponent,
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
    opponent: Entrant
    games: int
    seed: int


def compare(
    settings: Settings,
    opponent: str | None = None,
    games: int = 400,
    seed: int = 0,
    *,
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
    opponent, game = _usual_opponent(runs) if opponent is None else opponent, runs[0].game
    rival = enter(opponent, allow_pickle)
    rival.agent.check(game)

    # Each seed has games of its own, so that the luck of the openings is part of the spread.
    matches = (
        _Match(number, game, enter(_weights_of(run, weights)), rival, games, seed + run.config.seed)
        for number, run in enumerate(runs)
    )
    standings: dict[int, Standing] = {}
    with contextlib.closing(map_tasks(_play, matches, workers, ray)) as played:
        for number, standing in played:
            standings[number] = standing
            if progress:
                progress(len(standings), len(runs))
    ordered = [standings[number] for number in range(len(runs))]
    warnings += forfeit_lines(forfeit for standing in ordered for forfeit in standing.forfeits)

    shown = _curve_opponent(runs, str(opponent))
    if shown is None:
        warnings.append("There are no curves, since the runs were evaluated on no common opponent.")
    shares, found = ((one.wins + one.draws / 2) / one.games for one in ordered), {}
    for name, own_runs in gathered.items():
        scores = tuple(next(shares) for _ in own_runs)
        curves = {axis: _curve(own_runs, shown, axis) if shown else [] for axis in AXES}
        found[name] = Setting(tuple(own_runs), scores, interquartile_mean(scores, games), curves)
    ranked = dict(sorted(found.items(), key=lambda item: -item[1].score.value))
    pairs = compare_scores({name: one.scores for name, one in ranked.items()}, games)
    return Comparison(game, str(opponent), games, seed, weights, ranked, pairs, shown, warnings)


def _weights_of(run: Run, weights: str) -> Path:
    return run.folder.latest if weights == "last" else checkpoint_file(run.path)


def _play(match: _Match) -> tuple[int, Standing]:
    standing = play_match(match.game, match.agent, match.opponent, match.games, match.seed)
    return match.number, standing


def _usual_opponent(runs: Sequence[Run]) -> str:
    usual = runs[0].config.evaluation.opponents
    for run in runs:
        if set(own := run.config.evaluation.opponents) != set(usual):
            raise InputError(
                f"{runs[0].path} was evaluated against {', '.join(usual)}, and {run.path} against "
                f"{', '.join(own)}; choose one agent for all with --opponent"
            )
    return usual[-1]


def _curve_opponent(runs: Sequence[Run], wanted: str) -> str | None:
    """`wanted`, or else the last opponent against which every run has results."""
    for name in [wanted, *reversed(runs[0].config.evaluation.opponents)]:
        if all(any(WINS + name in figures for figures in run.history) for run in runs):
            return name
    return None


def _curve(runs: Sequence[Run], opponent: str, axis: str) -> Sequence[tuple[float, Estimate]]:
    """Seeds are evaluated at different points, so each is read off its own straight segments."""
    wins, draws = WINS + opponent, DRAWS + opponent
    lines = [
        np.array([(row[axis], row[wins] + row[draws] / 2) for row in run.history if wins in row]).T
        for run in runs
    ]
    last = min(xs[-1] for xs, _ in lines)
    first = min(max(xs[0] for xs, _ in lines), last)
    points = np.unique([first, *lines[0][0].clip(first, last), last])
    if len(points) > _MOST_POINTS:
        points = np.linspace(first, last, _MOST_POINTS)
    by_point = np.array([np.interp(points, *line) for line in lines]).T.clip(0, 1)
    if len(runs) == 1:  # there is no spread to draw a band from
        return [
            (x, Estimate(y, y, y))
            for x, [y] in zip(points.tolist(), by_point.tolist(), strict=True)
        ]
    games = min(run.config.evaluation.games for run in runs)
    return [
        (x, interquartile_mean(ys, games)) for x, ys in zip(points.tolist(), by_point, strict=True)
    ]


def _listed(names: list[str], joiner: str) -> str:
    return f" {joiner} ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
