"""Learners on side 5, each trained for a budget of one core's time and rated as it goes."""

import functools
import importlib.util
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest import mock

import torch
from stable_baselines3.common.callbacks import ConvertCallback

import omega_training
from omega_env import Agent, make_game
from omega_env.agents.network import NetworkAgent
from omega_env.ladder import rate
from omega_env.networks.predictor import GraphPredictor
from omega_training.adapters.sb3 import SelfPlay, as_agent, make_model

sys.path.append(str(Path(__file__).parents[2] / "examples"))  # most learners are from there

LADDER = "omega-5-v1"

_POINTS = 5  # on a curve, each at twice the time of the one before
_CURVE_GAMES = 240
_ENDLESS = 10**12  # steps; the clock ends the run


class Budget:
    """Counts the processor's time, so that other work on the machine costs a learner nothing."""

    def __init__(self, seconds: float, seed: int) -> None:
        self.seconds, self._seed = seconds, seed
        self.curve: list[dict[str, Any]] = []
        self._due = seconds / 2 ** (_POINTS - 1)
        self.start()

    def start(self) -> None:
        self._zero = time.process_time()

    def spent(self) -> float:
        return time.process_time() - self._zero

    def share_left(self) -> float:
        return max(0, 1 - self.spent() / self.seconds)

    def allows_more(self, steps: int, agent: Callable[[], Agent]) -> bool:
        """Called between updates. It rates the agent when a point of the curve is due."""
        if self._due <= self.spent() < self.seconds:
            self._due = 2 * max(self._due, self.spent() / 2)
            self.note(steps, agent(), games=_CURVE_GAMES)
        return self.spent() < self.seconds

    def note(self, steps: int, agent: Agent, **how: Any) -> None:
        spent = self.spent()
        rated = rate(agent, ladder=LADDER, seed=self._seed, **how).to_dict()
        figures = {key: rated[key] for key in ("rating", "low", "high", "games")}
        self.curve.append({"seconds": round(spent, 1), "steps": steps, **figures})
        self._zero = time.process_time() - spent


#: Trains with a seed until the budget is spent, and returns the steps taken and the agent.
Learner = Callable[[int, Budget], tuple[int, Agent]]


def _ours(preset: str, changes: dict[str, Any], seed: int, budget: Budget) -> tuple[int, Agent]:
    class Rate(omega_training.Callback):
        def on_iteration(self, run: omega_training.Run, figures: dict[str, float]) -> None:
            budget.allows_more(run.steps, run.model.agent)

    unmeasured = {"every": _ENDLESS, "games": 2, "opponents": ["random"], "ladder": None}
    changes = changes | {"seed": seed, "threads": 1, "evaluation": unmeasured}
    train = functools.partial(omega_training.train, preset, workers=1, progress=False)
    with tempfile.TemporaryDirectory() as folder:
        train(Path(folder, "compiling"), overrides=changes | {"steps": 1})
        budget.start()
        with mock.patch("omega_training.runs.loop.perf_counter", budget.spent):
            timed = changes | {"minutes": budget.seconds / 60}
            run = train(Path(folder, "run"), overrides=timed, callbacks=[Rate()])
        return run.steps, run.agent("latest")


def _sb3(make: Callable[..., Any], seed: int, budget: Budget) -> tuple[int, Agent]:
    make(make_game(), seed=seed).learn(1, SelfPlay())  # compiles
    model = make(make_game(), seed=seed)
    agent = functools.partial(as_agent, model)
    # SB3's schedules take the share of the steps that is left, and here the clock gives that.
    for name in ("lr_schedule", "exploration_schedule"):
        if schedule := getattr(model, name, None):
            setattr(model, name, lambda _, schedule=schedule: schedule(budget.share_left()))
    clock = ConvertCallback(lambda *_: budget.allows_more(model.num_timesteps, agent))
    budget.start()
    model.learn(_ENDLESS, [clock, SelfPlay()])
    return model.num_timesteps, agent()


def _without_masks(algorithm: str, seed: int, budget: Budget) -> tuple[int, Agent]:
    example = importlib.import_module("sb3_without_masks")
    return _sb3(functools.partial(example.make_model, algorithm), seed, budget)


def _torch_example(name: str, seed: int, budget: Budget) -> tuple[int, Agent]:
    train, taken = importlib.import_module(name).train, 0

    def progress(steps: int) -> float:
        nonlocal taken
        taken = steps
        return 1 - budget.share_left() if budget.allows_more(steps, network.agent) else 1

    train(omega_training.make_network(), seed, lambda steps: steps)  # one update, which compiles
    torch.manual_seed(seed)
    network = omega_training.make_network()
    budget.start()
    train(network, seed, progress)
    return taken, network.agent()


def _jax_gumbel(seed: int, budget: Budget) -> tuple[int, Agent]:
    import jax  # which the environment of the other libraries lacks

    import omega_env.jax

    example = importlib.import_module("jax_gumbel")
    env = omega_env.jax.make("omega", planes="groups", reward="margin", shaped=True)
    network, key, steps = omega_env.jax.make_network(env), jax.random.key(seed), 0
    games, simulations = 32, 8  # the example's own
    iterate = jax.jit(functools.partial(example.iterate, env, network, games, simulations))
    learner = example.new_learner(network, key)

    def agent() -> Any:
        return NetworkAgent(GraphPredictor(learner[0], env.game, "the JAX network"))

    jax.block_until_ready(iterate(learner, key, 0.0))  # compiles
    budget.start()
    while budget.allows_more(steps, agent):
        done = 1 - budget.share_left()
        learner = jax.block_until_ready(iterate(learner, jax.random.fold_in(key, steps), done))
        steps += games * example.game_length(env)
    return steps, agent()


LEARNERS: dict[str, Learner] = {
    "fast": functools.partial(_ours, "fast", {}),
    "ppo": functools.partial(_ours, "quickstart", {}),
    # The preset has four boards. A short run goes further with small iterations on one.
    "alphazero": functools.partial(_ours, "alphazero", {"alphazero.boards": [{"games": 64}]}),
    "SB3 MaskablePPO": functools.partial(_sb3, make_model),
    "SB3 PPO": functools.partial(_without_masks, "ppo"),
    "SB3 DQN": functools.partial(_without_masks, "dqn"),
    "PyTorch": functools.partial(_torch_example, "torch_ppo"),
    "TorchRL": functools.partial(_torch_example, "torchrl_self_play"),
    "Tianshou": functools.partial(_torch_example, "tianshou_ppo"),
    "RLlib": functools.partial(_torch_example, "rllib_self_play"),
    "JAX Gumbel": _jax_gumbel,
}
_LIBRARIES = {"TorchRL": "torchrl", "Tianshou": "tianshou", "RLlib": "ray", "JAX Gumbel": "mctx"}


def installed_learners() -> list[str]:
    """No one environment has every library."""
    return [name for name in LEARNERS if importlib.util.find_spec(_LIBRARIES.get(name, "torch"))]
