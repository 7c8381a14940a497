"""The agents that need no file, each with a few words on what it is."""

import functools
from collections.abc import Callable
from typing import NamedTuple

from omega_env.agents.loading import ShippedPredictor, loader
from omega_env.agents.network import Predictor
from omega_env.agents.protocol import BatchAgent
from omega_env.agents.scripted import GreedyAgent, HeuristicAgent, RandomAgent
from omega_env.agents.searching import MctsAgent, SolverAgent, UctAgent
from omega_env.networks.experts import EXPERTS, expert_file
from omega_env.registry import Registry


class Scripted(NamedTuple):
    summary: str
    make: Callable[[int | None], BatchAgent]  # from a seed


class Searching(NamedTuple):
    summary: str
    make: Callable[[int, int | None], BatchAgent]  # from the simulations and a seed


class Trained(NamedTuple):
    summary: str
    predictor: Callable[[], Predictor]


def _expert(name: str) -> Trained:
    is_newest = EXPERTS[name] != name
    summary = "the strongest network" if is_newest else "a version of expert that never changes"
    return Trained(summary, lambda: ShippedPredictor(functools.partial(expert_file, name)))


_OURS: dict[str, Scripted | Searching | Trained] = {
    "random": Scripted("any legal move", RandomAgent),
    "greedy": Scripted("the move that scores best at once", GreedyAgent),
    "heuristic": Scripted("rules of thumb, with no search", HeuristicAgent),
    "uct": Searching("plain tree search with random playouts", UctAgent),
    "mcts": Searching("the best tree search without a network", MctsAgent),
    "solver": Searching("mcts with perfect endgames", SolverAgent),
    "pretrained": Trained("an earlier, weaker network", lambda: loader("pretrained")()),
    **{name: _expert(name) for name in EXPERTS},
}

AGENTS = Registry[Scripted | Searching | Trained]("agent", "omega_env.make_agent")
for _name, _entry in _OURS.items():
    AGENTS.add(_name, _entry)

#: The names that need no file. Those after `heuristic` take `:N`, the simulations per step.
BUILT_IN = tuple(_OURS)
