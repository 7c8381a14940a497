"""Every feature through each interface that users call, on a small and a large input.

A feature's first interface is its most direct. The ratios to that one show what the others add.
"""

import argparse
import contextlib
import itertools
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from starlette.testclient import TestClient

import omega_env
import omega_env.jax
import omega_training
from benchmarks import jax_opponent, ours
from benchmarks.jax_step import step_loop
from benchmarks.timing import Work, median_rates
from omega_env.analysis import analyse_game
from omega_env.arena import play_arena, play_match
from omega_env.datasets import make_dataset
from omega_env.games.omega.game import Omega
from omega_env.ladder import rate
from omega_env.records import GameRecord, read_records
from omega_env.web.roster import Roster
from omega_env.web.server import make_app
from omega_training.adapters.sb3 import NativeVecEnv, SelfPlay, make_model

_SEARCHER = "expert:64"
_NUMBERS = itertools.count()  # for new files


class Size(NamedTuple):
    """Nothing was tuned on these boards."""

    game: Omega
    at_once: int  # games in an env
    games: int  # in a match
    steps: int  # of training

    @property
    def flags(self) -> list[str]:
        return [f"--{key}={self.game.options[key]}" for key in ("size", "players")]


SIZES = Size(Omega(size=6), 8, 24, 8192), Size(Omega(size=9, players=3), 512, 96, 65_536)
Ways = dict[str, Work]


def _whole(function: Callable[..., object], *arguments: Any, **options: Any) -> Work:
    return lambda: (function(*arguments, **options), 1)[1]


def _omega(*words: object) -> None:
    command = [sys.executable, "-m", "omega_env", *map(str, words)]
    subprocess.run(command, check=True, capture_output=True)


def _replaying(reset: Callable[[], Any], step: Callable[[Any], Any], size: Size) -> Work:
    """One seat's steps in whole games. Both functions return the masks."""
    rng, masks, script = np.random.default_rng(0), reset(), []
    for _ in range(size.game.stones // size.game.players - 1):
        script.append(ours.random_legal(masks, rng))
        masks = step(script[-1])

    def work() -> int:
        reset()
        for actions in script:
            step(actions)
        return np.size(script) * size.game.players

    return work


def _one_seat(size: Size, opponent: str) -> Ways:
    options: dict[str, Any] = size.game.options | {"opponent": opponent}
    vector = gymnasium.make_vec("omega_env/Omega-v0", size.at_once, **options)
    single, sb3 = (
        gymnasium.make("omega_env/Omega-v0", **options),
        NativeVecEnv("omega", size.at_once, **options),
    )

    def sb3_masks(_: object) -> Any:
        return np.stack(sb3.env_method("action_masks"))  # as MaskablePPO gets them

    return {
        "Gymnasium's vector env": _replaying(
            lambda: vector.reset(seed=0)[1]["action_mask"],
            lambda actions: vector.step(actions)[-1]["action_mask"],
            size,
        ),
        "SB3": _replaying(
            lambda: sb3_masks((sb3.seed(0), sb3.reset())),
            lambda actions: sb3_masks(sb3.step(actions)),
            size,
        ),
        "Gymnasium, one game": _replaying(
            lambda: single.reset(seed=0)[1]["action_mask"],
            lambda action: single.step(action)[-1]["action_mask"],
            size,
        ),
    }


def stepping(size: Size) -> Ways:
    """a stone, whoever places it"""
    game, games = size.game, size.at_once
    return {
        "Python": ours.batch_loop("omega", games, game.stones, **game.options),
        "JAX": step_loop(omega_env.jax.make(game), games, game.stones),
        "PettingZoo": ours.aec_loop(omega_env.omega_v0.env(**game.options)),
        **_one_seat(size, "random"),
    }


def facing_expert(size: Size) -> Ways:
    """the same against `expert`"""
    play = jax_opponent.each_way(size.game, "expert", size.at_once)["in JAX with on_host"]
    return _one_seat(size, "expert") | {"JAX, on the host": lambda: len(play()) * size.game.stones}


def _recorded(size: Size, games: int) -> Path:
    seed = next(_NUMBERS)
    play_arena(size.game, ["heuristic", "greedy"], games, seed, record=f"{seed}.jsonl")
    return Path(f"{seed}.jsonl")


def _on_new_games(size: Size, games: int, use: Callable[[GameRecord], object]) -> Work:
    """Agents and the page remember what they have searched."""
    records = iter(read_records(_recorded(size, games)))
    return _whole(lambda: use(next(records)))


def _page(size: Size, path: str, moves: int | None = None) -> Callable[[GameRecord], None]:
    game = size.game
    app = make_app(game, ["human"] * game.players, Roster([_SEARCHER]))
    page = TestClient(app, base_url="http://127.0.0.1")
    about = {"game": game.name, "options": game.options, "rolls": [], "variations": []}

    def ask(record: GameRecord) -> None:
        names = [game.action_names[move] for move in record.moves[:moves]]
        question = about | {"moves": names, "agents": record.agents, "agent": _SEARCHER}
        answer = {"done": 0}
        while "done" in answer:  # a long review comes in parts
            answer = page.post(path, json=question | answer).raise_for_status().json()

    return ask


def searching(size: Size) -> Ways:
    """a move of `expert:64`"""
    agent, game = omega_env.make_agent(_SEARCHER), size.game

    def move(record: GameRecord) -> int:
        return agent.act(omega_env.Position.from_moves(game, record.moves[:12]))

    return {
        "Python": _on_new_games(size, 3000, move),
        "the page": _on_new_games(size, 3000, _page(size, "/api/move", 12)),
    }


def analysing(size: Size) -> Ways:
    """a game's review"""
    file = _recorded(size, 1)
    return {
        "Python": _on_new_games(size, 100, lambda record: analyse_game(record, _SEARCHER)),
        "command": _whole(_omega, "analyse", file, "--game=1", "--agent", _SEARCHER),
        "the page": _on_new_games(size, 100, _page(size, "/api/review")),
    }


def matches(size: Size) -> Ways:
    """a match"""
    agents = "expert", "heuristic"
    return {
        "Python": _whole(play_match, size.game, *agents, size.games),
        "command": _whole(_omega, "eval", *agents, "--games", size.games, *size.flags),
    }


def rating(size: Size) -> Ways:
    """a rating"""
    return {
        "Python": _whole(rate, "heuristic", size.game, size.games),
        "command": _whole(_omega, "rate", "heuristic", "--games", size.games, *size.flags),
    }


def reading(size: Size) -> Ways:
    """reading a record"""
    file = _recorded(size, 10 * size.games)
    return {
        "Python": _whole(read_records, file),
        "command": _whole(_omega, "replay", file, "--list"),
    }


def datasets(size: Size) -> Ways:
    """a dataset"""
    agent, games = "heuristic", size.games

    def new() -> str:
        return f"timing-{next(_NUMBERS)}-v0"

    return {
        "Python": _whole(lambda: make_dataset(new(), [agent], game=size.game, games=games)),
        "command": _whole(lambda: _omega("dataset", new(), agent, "--games", games, *size.flags)),
    }


def training(size: Size) -> Ways:
    """a short training run"""
    changes = {"steps": size.steps, "selfplay.boards": [{"games": 512}], "evaluation.games": 3}
    words = [f"{key}={value}" for key, value in changes.items()]
    changes["game"] = size.game
    return {
        "Python": _whole(omega_training.train, "fast", overrides=changes, progress=False),
        "command": _whole(_omega, "train", "fast", *size.flags, "--set", *words),
        "SB3": _whole(lambda: make_model(size.game).learn(size.steps, SelfPlay())),
    }


FEATURES = {
    feature.__name__: feature
    for feature in (
        *(stepping, facing_expert, searching, analysing),
        *(matches, rating, reading, datasets, training),
    )
}


def _cells(ways: Ways, rounds: int) -> dict[str, str]:
    rates = median_rates([*ways.values()], rounds)
    return {
        way: f"{_duration(1 / rate)} | {rates[0] / rate:.1f}×"
        for way, rate in zip(ways, rates, strict=True)
    }


def _duration(seconds: float) -> str:
    unit, scale = ("µs", 1e6) if seconds < 1e-3 else ("ms", 1e3) if seconds < 1 else ("s", 1)
    return f"{seconds * scale:.3g} {unit}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.interfaces", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=FEATURES, default=FEATURES)
    parser.add_argument("--rounds", type=int, default=3, help="timings of which each is the median")
    args = parser.parse_args()
    print("| work | interface | small | ratio | large | ratio |\n" + "| --- " * 6 + "|")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        os.environ["MINARI_DATASETS_PATH"] = folder
        for feature in map(FEATURES.__getitem__, args.only):
            small, large = (_cells(feature(size), args.rounds) for size in SIZES)
            for way in small:
                print(f"| {feature.__doc__} | {way} | {small[way]} | {large[way]} |", flush=True)


if __name__ == "__main__":
    main()
