"""The measurements, each kept in a file of its own, so that a run can stop and go on."""

import json
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle
import torch

import omega_training
from benchmarks.baselines.learners import LADDER, LEARNERS, Budget
from omega_env._utils.files import write_atomically
from omega_env.arena import play_match
from omega_env.ladder import Ladder, ladders, rate
from omega_env.ladder.rating import DEFAULT_GAMES
from omega_env.ladder.rungs import FIRST_LADDERS, open_ladder

SEEDS = (1000, 1001, 1002)
KINDS = ("agents", "fast", "learners")

#: With the simulations of a step, or for `pretrained` about as many as its network costs.
AGENTS = {
    "random": 1,
    "greedy": 1,
    "heuristic": 1,
    "uct:1000": 1000,
    "mcts:100": 100,
    "mcts:1000": 1000,
    "pretrained": 200,
    "expert-v1": 20,
    "expert-v2": 20,
    "expert-v3": 20,
}
_YARDSTICKS = ("heuristic", "mcts:1000", "expert-v3")  # which `omega rate` shows on every ladder
_WORK = 5e8  # simulations × cells² × games, for one rating
_FEWEST_GAMES = 72


class Job(NamedTuple):
    kind: str
    name: str
    ladder: Ladder
    seed: int = SEEDS[0]

    def file(self, folder: Path) -> Path:
        name = self.name.replace(":", "-").replace(" ", "-")
        return folder / f"{self.kind}-{name}-{self.ladder.name}-{self.seed}.json"


def jobs() -> Iterator[Job]:
    for ladder in map(open_ladder, FIRST_LADDERS):
        yield Job("fast", "fast", ladder)
        yield from (Job("agents", name, ladder) for name in AGENTS)
    later = [ladder for ladder in ladders() if ladder.name not in FIRST_LADDERS]
    yield from (Job("agents", name, ladder) for ladder in later for name in _YARDSTICKS)
    side_5 = open_ladder(LADDER)
    yield from (Job("learners", name, side_5, seed) for seed in SEEDS for name in LEARNERS)


def run_job(folder: Path, seconds: float, job: Job) -> Job:
    torch.set_num_threads(1)
    if job.kind == "learners":
        figures = _learner(job, seconds, job.file(folder).with_suffix(".pickle"))
    else:
        figures = _fast(job) if job.kind == "fast" else _built_in(job)
    names = {"name": job.name, "ladder": job.ladder.name, "seed": job.seed}
    write_atomically(job.file(folder), json.dumps(names | figures).encode())
    return job


def _rated(job: Job, agent: Any, games: int = DEFAULT_GAMES) -> dict[str, Any]:
    fields = rate(agent, games=games, seed=job.seed, ladder=job.ladder).to_dict()
    return {key: fields[key] for key in ("rating", "low", "high", "games", "rungs_disagree")}


def _built_in(job: Job) -> dict[str, Any]:
    affordable = int(_WORK / (AGENTS[job.name] * job.ladder.game.cells**2))
    return _rated(job, job.name, min(max(affordable, _FEWEST_GAMES), DEFAULT_GAMES))


def _fast(job: Job) -> dict[str, Any]:
    """The whole preset, with only the game given. Its time includes its own evaluations."""
    game = job.ladder.game
    changes = {"game": game, "seed": job.seed, "threads": 1}
    with tempfile.TemporaryDirectory() as folder:
        short = changes | {"steps": 1}
        omega_training.train("fast", Path(folder, "compiling"), overrides=short, progress=False)
        started = time.process_time()
        run = omega_training.train("fast", Path(folder, "run"), overrides=changes, progress=False)
        seconds, agent = time.process_time() - started, run.agent()
    match = play_match(game, agent, "heuristic", 2000 if game.faces else 408, job.seed)
    return {
        "steps": run.steps,
        "seconds": round(seconds, 1),
        "against_heuristic": [match.wins, match.draws, match.losses],
        **_rated(job, agent, DEFAULT_GAMES if game.cells < 100 else 480),
    }


def _learner(job: Job, seconds: float, kept: Path) -> dict[str, Any]:
    budget = Budget(seconds, job.seed)
    steps, agent = LEARNERS[job.name](job.seed, budget)
    budget.note(steps, agent)
    write_atomically(kept, cloudpickle.dumps(agent))  # for benchmarks.ladder
    return {"curve": budget.curve}
