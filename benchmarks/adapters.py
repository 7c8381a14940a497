"""Time the adapters' batched envs against their single ones. It needs the `pipelines` extra."""

import argparse
from collections.abc import Iterator
from typing import Any

import gymnasium
import numpy as np
import torch
from tianshou.data import Batch
from tianshou.env import DummyVectorEnv

from benchmarks.timing import Comparison, Work, measure, short
from omega_training.adapters.tianshou import MaskedEnv, MaskedVectorEnv
from omega_training.adapters.torchrl import BatchEnv, make_env

GAMES = 256
_STEPS = 60  # a whole game on side 5


def _rollouts(env: Any) -> Work:
    return lambda: int(env.rollout(_STEPS, break_when_any_done=False).numel())


def _games(envs: Any) -> Work:
    """Whole games by the first legal action, with observations as a `Collector` holds them."""

    def play() -> int:
        (seen, _), steps, ended = envs.reset(), 0, np.zeros(GAMES, np.bool_)
        while not ended.any():
            seen, _, ended, _, _ = envs.step(Batch(obs=seen).obs.mask.argmax(axis=1))
            steps += GAMES
        return steps

    return play


def comparisons() -> Iterator[Comparison]:
    for planes in ("plain", "groups"):
        batched, single = BatchEnv("omega", GAMES, planes=planes), make_env("omega", planes=planes)
        name = f"TorchRL's `BatchEnv`, `{planes}`"
        yield Comparison(name, "`make_env`", _rollouts(batched), _rollouts(single), 50)
    native = MaskedVectorEnv("omega", GAMES, planes="groups")
    singles = DummyVectorEnv(
        [lambda: MaskedEnv(gymnasium.make("omega_env/Omega-v0", planes="groups"))] * GAMES
    )
    name = "Tianshou's `MaskedVectorEnv`, `groups`"
    yield Comparison(name, "`DummyVectorEnv`", _games(native), _games(singles), 3)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.adapters", description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    torch.set_num_threads(1)
    print("| env and planes | steps a second | against | ratio | aim |")
    print("| --- | ---: | --- | ---: | ---: |")
    for comparison in comparisons():
        one = measure(comparison, rounds)
        against = f"{one.peer}, {short(one.theirs)}"
        print(f"| {one.work} | {short(one.ours)} | {against} | {one.ratio:.0f}× | {one.target}× |")


if __name__ == "__main__":
    main()
