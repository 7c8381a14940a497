"""Kills each learner and an arena again and again, and checks that resuming loses nothing.

Each subject first runs unbroken. It is then killed just before each of its file replacements in
turn, and at random moments, and resumed. What it leaves must equal the unbroken result.
Processes are forked from a parent that has imported and compiled everything, so this needs POSIX.
"""

import argparse
import contextlib
import csv
import itertools
import json
import logging
import os
import random
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from omega_env.cli import main as omega
from omega_env.networks.stored import read_stored
from omega_training import open_run

_RUN = {
    "game": {"size": 3},
    "steps": 512,
    "checkpoint_every": 256,
    "snapshot_every": 256,
    "threads": 1,
    "evaluation": {"every": 256, "games": 4, "opponents": ["random"]},
}
_SMALL = {"network": {"channels": 8, "blocks": 1}}
_LEARNERS: dict[str, dict[str, Any]] = {
    "ppo": {
        **_SMALL,
        "ppo": {
            "envs": 8,
            "rollout_steps": 128,
            "self_play": {"share": 0.5, "pool": 2, "snapshot_every": 128},
        },
    },
    "alphazero": {
        **_SMALL,
        "alphazero": {"boards": [{"games": 8}], "simulations": 3, "replay_size": 300, "reuse": 1},
    },
    "selfplay": {
        "network": {"name": "graph", "options": {"width": 16, "hops": 1}},
        "selfplay": {
            "boards": [{"games": 16}],
            "batch_size": 64,
            "curriculum": [{"opponents": {"self": 3, "greedy": 1}}],
        },
    },
}
_ARENA = ["arena", "random", "greedy", "uct:20", "--size", "3", "--games", "200"]


class _Subject(NamedTuple):
    name: str
    arguments: list[str]  # of `omega`, before `--out`
    has_begun: Callable[[Path], bool]  # and so is resumed, not started
    outcome: Callable[[Path], dict[str, Any]]


def _run_outcome(path: Path) -> dict[str, Any]:
    """All that a run leaves, but for its times."""
    run = open_run(path)
    checkpoints = {}
    for file in sorted(path.rglob("*.safetensors")):
        stored = read_stored(file, state=True)
        arrays = {name: array.tobytes() for name, array in (stored.weights | stored.state).items()}
        checkpoints[file.name] = stored.steps, arrays
    summary = json.loads(run.folder.summary.read_text())
    with run.folder.table.open() as table:
        rows = [
            {k: v for k, v in row.items() if "seconds" not in k} for row in csv.DictReader(table)
        ]
    events = EventAccumulator(str(run.folder.tensorboard)).Reload()
    return {
        "checkpoints": checkpoints,
        "config": run.folder.config.read_text(),
        "summary": {key: value for key, value in summary.items() if key != "seconds"},
        "table": rows,
        "curve": run.folder.curve.read_bytes(),
        "events": [event.step for event in events.Scalars("train/seconds")],
        "leftovers": list(path.rglob("*.partial")),
    }


def _arena_outcome(path: Path) -> dict[str, Any]:
    files = (file for file in sorted(path.iterdir()) if not file.name.endswith(".lock"))
    return {file.name: sorted(file.read_bytes().splitlines()) for file in files}


def _subjects(scratch: Path) -> Iterator[_Subject]:
    for name, settings in _LEARNERS.items():
        config = scratch / f"{name}.yaml"
        config.write_text(yaml.safe_dump({**_RUN, "algorithm": name, **settings}))
        yield _Subject(
            name, ["train", str(config)], lambda out: (out / "config.yaml").exists(), _run_outcome
        )
    yield _Subject("arena", _ARENA, lambda out: (out / "games.jsonl").exists(), _arena_outcome)


@contextlib.contextmanager
def _before_each_replacement(out: Path, action: Callable[[], object]) -> Iterator[None]:
    replace = os.replace

    def watched(source: Any, target: Any) -> None:
        if Path(target).is_relative_to(out):
            action()
        replace(source, target)

    os.replace = watched  # type: ignore[assignment]
    try:
        yield
    finally:
        os.replace = replace


def _command(subject: _Subject, out: Path) -> None:
    resume = ["--resume"] if subject.has_begun(out) else []
    with (
        tempfile.TemporaryFile("w+") as said,
        contextlib.redirect_stdout(said),
        contextlib.redirect_stderr(said),
    ):
        status = omega([*subject.arguments, "--workers=1", f"--out={out}", *resume])
        said.seek(0)
        if status:
            raise RuntimeError(f"{subject.name} ended with status {status}: {said.read()}")


def _is_killed(subject: _Subject, out: Path, replacement: int = 0, seconds: float = 0) -> bool:
    """Run in a child that is killed before that replacement, or after that long."""
    if child := os.fork():
        if seconds:
            time.sleep(seconds)
            os.kill(child, signal.SIGKILL)
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL
    count = itertools.count(1)

    def die_if_due() -> None:
        if next(count) == replacement:
            os.kill(os.getpid(), signal.SIGKILL)

    try:
        with _before_each_replacement(out, die_if_due):
            _command(subject, out)
    finally:
        os._exit(0)


def _soak(subject: _Subject, kills: int, scratch: Path, rng: random.Random) -> int:
    """Return how many kills did harm."""
    _command(subject, scratch / f"{subject.name}-warm-up")
    whole, count, started = scratch / subject.name, itertools.count(), time.perf_counter()
    with _before_each_replacement(whole, count.__next__):
        _command(subject, whole)
    seconds, replacements = time.perf_counter() - started, next(count)
    expected = subject.outcome(whole)

    planned = rng.sample(range(1, replacements + 1), min(replacements, kills - kills // 4))
    at_replacements, done, harmful = len(planned), 0, 0
    while done < kills:
        out = Path(tempfile.mkdtemp(dir=scratch), "out")
        when: dict[str, Any] = {"seconds": rng.uniform(0, seconds)}
        if planned:
            when = {"replacement": planned.pop()}
        if not _is_killed(subject, out, **when):
            continue  # it finished first
        done += 1
        _command(subject, out)
        found = subject.outcome(out)
        if wrong := [key for key in expected | found if found.get(key) != expected.get(key)]:
            harmful += 1
            print(f"{subject.name}, killed at {when}: {', '.join(wrong)} differ")
    print(
        f"{subject.name}: {kills} kills, at {at_replacements} of its {replacements} file "
        f"replacements and at {kills - at_replacements} random moments; {harmful} did harm",
        flush=True,
    )
    return harmful


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.soak", description=__doc__)
    parser.add_argument("--kills", type=int, default=100, help="in all (default: 100)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", choices=[*_LEARNERS, "arena"], help="these subjects")
    args = parser.parse_args()
    logging.getLogger("tensorboard").setLevel(logging.ERROR)  # it reports each resume
    rng, harmful = random.Random(args.seed), 0
    with tempfile.TemporaryDirectory() as scratch:
        subjects = [s for s in _subjects(Path(scratch)) if not args.only or s.name in args.only]
        for index, subject in enumerate(subjects):
            kills = len(range(index, args.kills, len(subjects)))
            harmful += _soak(subject, kills, Path(scratch), rng)
    return 1 if harmful else 0


if __name__ == "__main__":
    sys.exit(main())
