"""How quick the rating is, how often its intervals hold, and how well it predicts a match.

The times and the predictions use the agents that `make baselines` has left.
"""

import argparse
import itertools
import json
import math
import pickle
import statistics
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.baselines.__main__ import FOLDER
from benchmarks.baselines.jobs import SEEDS, jobs
from omega_env import make_game
from omega_env.arena import play_match
from omega_env.ladder import build_ladder, ladder_for, rate
from omega_env.stats.intervals import score_of

_WEAK_MIDDLING_AND_STRONG = ("greedy", "heuristic", "expert-v1")
_CLOSE = 300  # points
_GAMES = 400
_SEEDS = range(1000, 1100)


def _times(folder: Path) -> Iterator[tuple[str, str]]:
    agent = _rated_on_side_5(folder)["fast"][0]
    for size in (5, 10):
        rate(agent, make_game(size=size), games=24)
        started = time.perf_counter()
        result = rate(agent, make_game(size=size), seed=SEEDS[0], workers=None)
        seconds, reach = time.perf_counter() - started, (result.high - result.low) / 2
        yield f"rating a run of `fast` on side {size}", f"{seconds:.0f} s, for ±{reach:.0f}"


def _coverage(folder: Path) -> Iterator[tuple[str, str]]:
    for agent in _WEAK_MIDDLING_AND_STRONG:
        results = [rate(agent, games=_GAMES, seed=seed) for seed in _SEEDS]
        long_run = statistics.fmean(result.rating for result in results)
        held = sum(result.low <= long_run <= result.high for result in results)
        yield f"intervals of `{agent}` that hold its mean rating, {long_run:.0f}", f"{held} of 100"


def _builds(folder: Path) -> Iterator[tuple[str, str]]:
    """Whether a ladder's own error covers how a rating differs from one build to the next."""
    built = (build_ladder(make_game(size=4), ["expert"], "mine", 200, seed) for seed in _SEEDS)
    results = [rate("heuristic", games=_GAMES, seed=one.seed, ladder=one) for one in built]
    mean = statistics.fmean(result.rating for result in results)
    errors = [(abs(one.rating - mean), (one.high - one.low) / 2, one) for one in results]
    alone = sum(error <= reach for error, reach, _ in errors)
    both = sum(error <= math.hypot(reach, one.ladder_error) for error, reach, one in errors)
    what = (
        f"of {len(results)} builds on side 4, those that hold the mean of `heuristic`, {mean:.0f}"
    )
    yield what, f"{alone} by the interval alone, and {both} with the ladder's own error"


def _predictions(folder: Path) -> Iterator[tuple[str, str]]:
    rungs = {rung.agent for rung in ladder_for(make_game()).rungs}
    rated = {name: one for name, one in _rated_on_side_5(folder).items() if name not in rungs}
    errors = {}
    for (a, (agent, rating)), (b, (opponent, other)) in itertools.combinations(rated.items(), 2):
        if abs(rating - other) <= _CLOSE:
            match = play_match("omega", agent, opponent, _GAMES, SEEDS[0])
            predicted, seen = score_of(rating - other), (match.wins + match.draws / 2) / _GAMES
            errors[f"`{a}` v `{b}`, predicted {predicted:.0%}, scored {seen:.0%}"] = (
                seen - predicted
            )
    mean = statistics.fmean(map(abs, errors.values()))
    yield f"mean error of the predicted score, over {len(errors)} pairs", f"{100 * mean:.1f} points"
    yield "the worst", max(errors, key=lambda pair: abs(errors[pair]))


def _rated_on_side_5(folder: Path) -> dict[str, tuple[Any, float]]:
    """Each built-in agent, and the first seed of each learner, with its rating."""
    rated = {}
    for job in jobs():
        file = job.file(folder)
        if (job.ladder.name, job.seed) == ("omega-5-v1", SEEDS[0]) and file.exists():
            entry = json.loads(file.read_text())
            if job.kind == "agents":
                rated[job.name] = job.name, entry["rating"]
            elif job.kind == "learners":
                agent = pickle.loads(file.with_suffix(".pickle").read_bytes())
                rated[job.name] = agent, entry["curve"][-1]["rating"]
    return rated


def main() -> None:
    parts = {"times": _times, "coverage": _coverage, "builds": _builds, "predictions": _predictions}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.ladder", description=__doc__)
    parser.add_argument("--folder", type=Path, default=FOLDER)
    parser.add_argument("--only", choices=parts)
    args = parser.parse_args()
    print("| what | measured |\n| --- | --- |")
    for name in [args.only] if args.only else parts:
        for what, figure in parts[name](args.folder):
            print(f"| {what} | {figure} |", flush=True)


if __name__ == "__main__":
    main()
