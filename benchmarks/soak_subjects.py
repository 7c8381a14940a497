"""Every command that writes, made small, and how to read what it leaves."""

import csv
import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import minari
import yaml
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from omega_env.networks.stored import read_stored
from omega_env.records import read_records
from omega_training.runs.run import read_run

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

Outcome = dict[str, Any]


class Subject(NamedTuple):
    """A command that writes into the working folder.

    Attributes:
        name: As `--only` takes it.
        words: Those after `omega`.
        outcome: What it has left in the folder, but for times.
        again: The flag with which it is run again after a fault, if it has left `begun`.
        begun: A file or folder.
        kept: Opens what a fault has left, and raises if that is damaged.
        is_resumable: Whether even SIGKILL must do no harm.
    """

    name: str
    words: str
    outcome: Callable[[Path], Outcome]
    again: str = "--overwrite"
    begun: str = "."
    kept: Callable[[Path], object] = lambda folder: None
    is_resumable: bool = False


def subjects(inputs: Path) -> Iterator[Subject]:
    """Those that come later read, from `inputs`, what the first few leave when unbroken."""
    for name, settings in _LEARNERS.items():
        config = inputs / f"{name}.yaml"
        config.write_text(yaml.safe_dump({**_RUN, "algorithm": name, **settings}))
        words = f"train {config} --out=out --workers=1"
        yield Subject(name, words, _run, "--resume", "out/config.yaml", is_resumable=True)
    words = f"train {inputs / 'selfplay.yaml'} --out=out --workers=1 --seeds 0 1"
    yield Subject("seeds", words, _seeds, "--resume", "out/seeds.json", is_resumable=True)
    arena = "arena random greedy uct:20 --size=3 --games=200 --out=out --workers="
    yield Subject("arena", arena + "1", _lines, "--resume", "out/games.jsonl", is_resumable=True)
    yield Subject("workers", arena + "2", _lines, "--resume", "out/games.jsonl", is_resumable=True)
    words = "eval uct:20 greedy --size=3 --games=400 --endgames=0 --record=games --workers=1"
    yield Subject("eval", words, _lines, "--resume", "games", is_resumable=True)
    words = "dataset a-v0 random --size=3 --games=100 --workers=1"
    yield Subject("dataset", words, _episodes, kept=_episodes, is_resumable=True)
    words = "play uct:200 uct:200 --size=3 --seed=0 --terminal --save=games"
    yield Subject("play", words, _last_game, again="", kept=_last_game)

    run, games = inputs / "selfplay" / "out", inputs / "arena" / "out"
    page = "--html=page.html --workers=1"
    yield Subject("replay", f"replay {games} --gif=game.gif", _lines)
    yield Subject("analyse", f"analyse {games} --agent=mcts:50 {page}", _lines)
    yield Subject("export", f"export {run} --out=out.onnx", _names)
    yield Subject("compare", f"compare {run} --csv=runs.csv {page}", _lines)
    yield Subject("snapshots", f"snapshots {run} {page}", _lines)
    yield Subject("exploit", f"exploit greedy --size=2 {page}", _lines)
    yield Subject("rate", f"rate random --games=100 {page}", _lines)
    words = "ladder --build expert-v2 --size=3 --games=20 --out=mine.json --workers=1"
    yield Subject("ladder", words, _lines)


def _files(folder: Path) -> list[Path]:
    return sorted(file for file in folder.rglob("*") if file.is_file() and file.suffix != ".lock")


def _names(folder: Path) -> Outcome:
    return {file.name: True for file in _files(folder)}


def _lines(folder: Path) -> Outcome:
    return {file.name: sorted(file.read_bytes().splitlines()) for file in _files(folder)}


def _last_game(folder: Path) -> Outcome:
    return {"game": read_records(folder / "games")[-1:] if (folder / "games").exists() else []}


def _episodes(folder: Path) -> Outcome:
    datasets = (minari.MinariDataset(data) for data in folder.glob("[!.]*/data"))
    actions = [episode.actions.tolist() for dataset in datasets for episode in dataset]
    return {"actions": actions, **_names(folder)}


def _seeds(folder: Path) -> Outcome:
    return {seed: _run(folder, f"out/{seed}") for seed in ("seed-0", "seed-1")}


def _run(folder: Path, name: str = "out") -> Outcome:
    path = folder / name
    run = read_run(path)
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
