"""From a name to an agent."""

import os
import re
from collections.abc import Callable
from importlib import metadata
from pathlib import Path
from typing import Any

from omega_env.agents.imported import import_agent
from omega_env.agents.network import NetworkAgent
from omega_env.agents.protocol import BatchAgent
from omega_env.agents.scripted import GreedyAgent, HeuristicAgent, RandomAgent
from omega_env.agents.searching import MctsAgent, SolverAgent, UctAgent
from omega_env.errors import InputError, MissingExtraError, import_extra, unknown, whole_number
from omega_env.search.trees import MAX_SIMULATIONS

_SCRIPTED: dict[str, Callable[[int | None], BatchAgent]] = {
    "random": RandomAgent,
    "greedy": GreedyAgent,
    "heuristic": HeuristicAgent,
}
_SEARCHING = {"uct": UctAgent, "mcts": MctsAgent, "solver": SolverAgent}
_DEFAULT_SIMULATIONS = 1000

#: The names that need no file. Those after `heuristic` take `:N`, the simulations per step.
BUILT_IN = (*_SCRIPTED, *_SEARCHING, "pretrained")


def make_agent(
    name: str | os.PathLike[str], seed: int | None = None, *, allow_pickle: bool = False
) -> BatchAgent:
    """The agent with a built-in name, at a path, or at `python:module:name`.

    A path is a run folder, a checkpoint or an `.onnx` file, and takes `:N` to play with search.
    A MaskablePPO `.zip` can run any code as it loads, so it needs `allow_pickle`.
    """
    if not isinstance(name, str | os.PathLike):
        raise InputError(f"an agent's name must be text or a path, not {name!r}")
    text = os.fspath(name).strip()
    if isinstance(name, str) and text.startswith("python:"):
        return import_agent(text)
    base, simulations = split_simulations(text)

    if isinstance(name, str) and base in BUILT_IN:
        if base in _SEARCHING:
            return _SEARCHING[base](simulations or _DEFAULT_SIMULATIONS, seed)
        if base not in _SCRIPTED:
            return NetworkAgent(_loader("pretrained")(), simulations, seed)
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
    kind = "onnx" if path.suffix.lower() == ".onnx" else "checkpoint"
    return NetworkAgent(_loader(kind)(path), simulations, seed)


def split_simulations(name: str) -> tuple[str, int]:
    """`("mcts", 100)` for `mcts:100`; the count is 0 where the name has none."""
    base, _, count = name.rpartition(":")
    if not base or _exists(name) or not (base in BUILT_IN or _exists(base)):
        return name, 0
    try:
        number: object = int(count)
    except ValueError:
        number = count
    return base, whole_number(f"the simulations in {name!r}", number, 1, MAX_SIMULATIONS)


def _exists(path: str) -> bool:
    return os.path.exists(os.path.expanduser(path))


def _loader(kind: str) -> Any:
    """Loaders are entry points, so that this package imports no network library itself."""
    for entry in metadata.entry_points(group="omega_env.loaders", name=kind):
        extra = "onnx" if kind == "onnx" else "train"
        return getattr(import_extra(entry.module, extra), entry.attr)
    raise MissingExtraError(f"no loader of {kind} agents is installed; reinstall omega-env")
