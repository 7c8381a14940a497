"""From a name to an agent."""

import os
import re
from collections.abc import Callable
from importlib import metadata
from pathlib import Path
from typing import Any, cast

from omega_env.agents.imported import import_agent
from omega_env.agents.network import NetworkAgent, Predictor
from omega_env.agents.protocol import MAX_TEMPERATURE, BatchAgent
from omega_env.agents.scripted import GreedyAgent, HeuristicAgent, RandomAgent
from omega_env.agents.searching import MctsAgent, SolverAgent, UctAgent
from omega_env.errors import (
    InputError,
    MissingExtraError,
    import_extra,
    one_of,
    real_number,
    true_or_false,
    unknown,
    whole_number,
)
from omega_env.networks.experts import EXPERTS, ExpertPredictor
from omega_env.networks.planes import GRAPH
from omega_env.networks.predictor import GraphPredictor
from omega_env.networks.stored import read_stored
from omega_env.search.trees import MAX_SIMULATIONS

_SCRIPTED: dict[str, Callable[[int | None], BatchAgent]] = {
    "random": RandomAgent,
    "greedy": GreedyAgent,
    "heuristic": HeuristicAgent,
}
_SEARCHING = {"uct": UctAgent, "mcts": MctsAgent, "solver": SolverAgent}
_DEFAULT_SIMULATIONS = 1000
_OPTION = re.compile(r"(.+):(\w+)=([^:/\\]*)")
_SWITCH = {"on": True, "off": False, "true": True, "false": False}

#: The names that need no file. Those after `heuristic` take `:N`, the simulations per step.
BUILT_IN = (*_SCRIPTED, *_SEARCHING, "pretrained", *EXPERTS)


def make_agent(
    name: str | os.PathLike[str],
    seed: int | None = None,
    *,
    allow_pickle: bool = False,
    temperature: float | None = None,
    solver: bool | None = None,
) -> BatchAgent:
    """The agent with a built-in name, at a path, or at `python:module:name`.

    Args:
        name: A path is a run folder, a checkpoint or an `.onnx` file. Like the built-in agents
            that can search, it takes `:N` for N simulations a move. After that, any name takes
            `:temperature=T` and `:solver=off`, as in `expert:200:temperature=0.5`.
        seed: Of the agent's random choices.
        allow_pickle: Needed for a MaskablePPO `.zip`, which can run any code as it loads.
        temperature: Above 0, moves are drawn from the agent's policy. It overrules the name.
        solver: False leaves the endgame solver out of a network's search. It overrules the name.

    Example:
        >>> agent = make_agent("mcts:200:temperature=0.5", seed=0)
    """
    if not isinstance(name, str | os.PathLike) or not isinstance(os.fspath(name), str):
        raise InputError(f"an agent's name must be text or a path, not {name!r}")
    text, options = split_options(os.fspath(name).strip())
    solves = options.get("solver") if solver is None else true_or_false("solver", solver)
    is_trusted = true_or_false("allow_pickle", allow_pickle)
    agent = _agent(text, isinstance(name, str), seed, is_trusted, solves is not False)
    if solves is not None and not isinstance(agent, NetworkAgent):
        raise InputError(f"only a network's search has a solver to switch, and {text} is none")
    return agent.with_temperature(
        options.get("temperature", 0) if temperature is None else temperature
    )


def _agent(
    text: str, is_name: bool, seed: int | None, allow_pickle: bool, solves: bool
) -> BatchAgent:
    if is_name and text.startswith("python:"):
        return import_agent(text)
    base, simulations = split_simulations(text)

    if is_name and base in BUILT_IN:
        if base in _SEARCHING:
            return _SEARCHING[base](simulations or _DEFAULT_SIMULATIONS, seed)
        if base in EXPERTS:
            return NetworkAgent(
                cast(Predictor, ExpertPredictor(base)), simulations, seed, solver=solves
            )
        if base not in _SCRIPTED:
            return NetworkAgent(_loader("pretrained")(), simulations, seed, solver=solves)
        if simulations:
            raise InputError(f"{base} does not search, so it takes no ':{simulations}'")
        return _SCRIPTED[base](seed)

    path = Path(os.path.expanduser(base))
    if not base or not _exists(base):
        if path.suffix or len(path.parts) > 1:
            raise InputError(f"no agent at {base}: there is no such file or folder")
        raise unknown("agent", re.sub(r":\d+$", "", base), BUILT_IN)
    if path.suffix.lower() == ".zip":
        if not allow_pickle:
            raise InputError(
                f"{base} holds pickles, which can run any code as they load; "
                "if you trust it, pass --allow-pickle (in Python, allow_pickle=True)"
            )
        if simulations:
            raise InputError(f"{base} has no estimate of who wins, so it cannot search")
        agent: BatchAgent = _loader("zip")(path)
        return agent
    return NetworkAgent(_predictor(path), simulations, seed, solver=solves)


def _predictor(path: Path) -> Any:
    if path.suffix.lower() == ".onnx":
        return _loader("onnx")(path)
    stored = read_stored(path)
    if stored.blueprint.name == GRAPH:  # which needs no torch
        return GraphPredictor.from_stored(stored, path)
    return _loader("checkpoint")(path)


def split_options(name: str) -> tuple[str, dict[str, Any]]:
    """`("mcts:100", {"temperature": 0.5})` for `mcts:100:temperature=0.5`."""
    options: dict[str, Any] = {}
    while (found := _OPTION.fullmatch(name)) and not _exists(name):
        name, key, value = found.groups()
        if one_of("option of an agent", key, ("temperature", "solver")) in options:
            raise InputError(f"an agent's name can give {key} only once")
        if key == "solver":
            options[key] = _SWITCH[one_of("value of solver", value.lower(), _SWITCH)]
        else:
            options[key] = real_number(key, _parsed(value, float), 0, MAX_TEMPERATURE)
    return name, options


def split_simulations(name: str) -> tuple[str, int]:
    """`("mcts", 100)` for `mcts:100`; the count is 0 where the name has none."""
    base, _, count = name.rpartition(":")
    if not base or _exists(name) or not (base in BUILT_IN or _exists(base)):
        return name, 0
    number = _parsed(count, int)
    return base, whole_number(f"the simulations in {name!r}", number, 1, MAX_SIMULATIONS)


def _parsed(text: str, kind: type) -> object:
    """A number, or else the text itself, for a check to refuse in its own words."""
    try:
        return kind(text)
    except ValueError:
        return text


def _exists(path: str) -> bool:
    return os.path.exists(os.path.expanduser(path))


def _loader(kind: str) -> Any:
    """Loaders are entry points, so that this package imports no network library itself."""
    for entry in metadata.entry_points(group="omega_env.loaders", name=kind):
        extra = "onnx" if kind == "onnx" else "train"
        return getattr(import_extra(entry.module, extra), entry.attr)
    raise MissingExtraError(f"no loader of {kind} agents is installed; reinstall omega-env")
