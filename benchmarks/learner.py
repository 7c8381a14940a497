"""Seconds of training until 95% against `greedy`: the quickstart preset, and stock MaskablePPO.

Evaluation is off the clock for both, on the same 400 games.
"""

import argparse
import functools
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import DummyVecEnv

from omega_env.agents.network import NetworkAgent
from omega_env.arena import play_match
from omega_training.adapters.sb3_zip import load_zip_agent
from omega_training.algorithms.ppo.learner import PpoLearner
from omega_training.config import load_config
from omega_training.models.hardware import choose_precision
from omega_training.models.predictor import TorchPredictor
from omega_training.preset_files import presets
from omega_training.runs.start import first_checkpoint

_TARGET = 0.95


def _race(name: str, train: Callable[[], int], agent: Callable[[], Any], limit: float) -> float:
    seconds = steps = best = 0.0
    while seconds < limit and best < _TARGET:
        started = time.perf_counter()
        steps += train()
        seconds += time.perf_counter() - started
        result = play_match("omega", agent(), "greedy", 400, seed=1000)
        best = max(best, result.wins / result.games)
    print(f"{name}: {best:.1%} after {seconds:.1f} s and {steps:,.0f} steps", flush=True)
    return seconds


def quickstart(seed: int, limit: float) -> None:
    config = load_config(presets()["quickstart"], [f"seed={seed}"])
    start = first_checkpoint(config)
    start.network.precision = choose_precision(config.precision, start.network.device)
    learner = PpoLearner(config, start.game, start.network)
    steps, in_env = 0, 0.0

    def timed(method: Callable[..., Any], *arguments: Any) -> Any:
        nonlocal in_env
        started = time.perf_counter()
        result = method(*arguments)
        in_env += time.perf_counter() - started
        return result

    def train() -> int:
        nonlocal steps
        taken = learner.iterate(steps, seed + steps)[0]
        steps += taken
        return taken

    for name in ("step_wait", "action_masks"):
        setattr(learner.env, name, functools.partial(timed, getattr(learner.env, name)))
    agent = NetworkAgent(TorchPredictor(start.network, start.game))
    seconds = _race(f"quickstart, seed {seed}", train, lambda: agent, limit)
    started = time.perf_counter()
    while steps < config.steps:
        train()
    share = in_env / (seconds + time.perf_counter() - started)
    print(f"  over the whole preset, the environment and its opponents take {share:.1%}")


def stock(limit: float, envs: int = 8, **options: Any) -> None:
    make = functools.partial(gymnasium.make, "omega_env/Omega-v0", opponent="greedy", **options)
    model = MaskablePPO("MlpPolicy", DummyVecEnv([make] * envs), seed=0)

    def train() -> int:
        model.learn(model.n_steps * envs, reset_num_timesteps=False)
        return model.n_steps * envs

    def agent() -> Any:
        with tempfile.TemporaryDirectory() as folder:
            model.save(path := Path(folder, "model.zip"))
            return load_zip_agent(path)

    _race(f"stock MaskablePPO, options {options}", train, agent, limit)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.learner", description=__doc__)
    parser.add_argument("--seconds", type=float, default=180, help="when a learner gives up")
    limit = parser.parse_args().seconds
    quickstart(0, limit)
    stock(limit)
    stock(limit, features=True, flat=True, reward="margin", shaped=True)
