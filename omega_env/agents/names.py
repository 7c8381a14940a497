"""From a name to an agent: the built-in ones, and how a name is read."""

import dataclasses
import functools
import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias

from omega_env._utils.errors import (
    InputError,
    one_of,
    real_number,
    true_or_false,
    unknown,
    whole_number,
)
from omega_env.agents.loading import ShippedPredictor, import_agent, load_predictor, loader
from omega_env.agents.network import NetworkAgent, Predictor
from omega_env.agents.policy import as_batch_agent
from omega_env.agents.protocol import MAX_TEMPERATURE, Agent, BatchAgent
from omega_env.agents.scripted import GreedyAgent, HeuristicAgent, RandomAgent
from omega_env.agents.searching import MctsAgent, SolverAgent, UctAgent
from omega_env.core.position import Action, Position
from omega_env.networks.experts import EXPERTS, expert_file
from omega_env.search.trees import MAX_SIMULATIONS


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


AGENTS: dict[str, Scripted | Searching | Trained] = {
    "random": Scripted("any legal move", RandomAgent),
    "greedy": Scripted("the move that scores best at once", GreedyAgent),
    "heuristic": Scripted("rules of thumb, with no search", HeuristicAgent),
    "uct": Searching("plain tree search with random playouts", UctAgent),
    "mcts": Searching("the best tree search without a network", MctsAgent),
    "solver": Searching("mcts with perfect endgames", SolverAgent),
    "pretrained": Trained("an earlier, weaker network", lambda: loader("pretrained")()),
    **{name: _expert(name) for name in EXPERTS},
}

#: The names that need no file. Those after `heuristic` take `:N`, the simulations per step.
BUILT_IN = tuple(AGENTS)


AgentLike: TypeAlias = str | os.PathLike[str] | Agent | Callable[[Position], Action]

_DEFAULT_SIMULATIONS = 1000
_OPTION = re.compile(r"(.+):(\w+)=([^:/\\]*)")
_SWITCH = {"on": True, "off": False, "true": True, "false": False}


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
    parsed = parse_name(name)
    if solver is not None:
        parsed = dataclasses.replace(parsed, solver=true_or_false("solver", solver))
    if temperature is not None:
        parsed = dataclasses.replace(parsed, temperature=temperature)
    return parsed.make(seed, true_or_false("allow_pickle", allow_pickle))


def as_agent(agent: AgentLike, allow_pickle: bool = False) -> BatchAgent:
    if isinstance(agent, str | os.PathLike):
        return make_agent(agent, allow_pickle=allow_pickle)
    return as_batch_agent(agent)


def modules_in(stored: object) -> Iterator[str]:
    """Those that the `python:` agents need, in a name or in lists and dicts that hold names."""
    if isinstance(stored, Mapping | list | tuple):
        for part in stored.items() if isinstance(stored, Mapping) else stored:
            yield from modules_in(part)
    elif isinstance(stored, str) and stored.strip().startswith("python:"):
        yield stored.split(":")[1]


def refuse_imports(stored: object, file: object) -> None:
    """A name from a file, which may be a stranger's, never imports a module."""
    for module in modules_in(stored):
        if module not in sys.modules:
            raise InputError(
                f"{file} names an agent in the module {module}, and importing that can run any "
                f"code; if you trust it, pass --import {module} (in Python, import it first)"
            )


def name_of(agent: str | os.PathLike[str]) -> str:
    """As text that stands for the same agent: a folder called `expert` is `./expert`."""
    text = os.fspath(agent).strip()
    is_mistaken = not isinstance(agent, str) and parse_name(text).source != "file"
    return os.path.join(os.curdir, text) if is_mistaken else text


@dataclasses.dataclass(frozen=True)
class AgentName:
    """An agent's name, taken apart.

    Attributes:
        source: What kind of thing `base` is.
        base: A built-in name, `python:module:name` or a path, without what follows.
        simulations: Per step, or 0 where the name gives none.
        version: The versioned name that `base` stands for, if it may come to stand for another.
    """

    source: Literal["built-in", "python", "file"]
    base: str
    simulations: int = 0
    temperature: float = 0.0
    solver: bool | None = None
    version: str | None = None

    @property
    def path(self) -> Path:
        return Path(os.path.expanduser(self.base))

    @property
    def summary(self) -> str:
        """A few words on what the agent is."""
        if self.source != "built-in":
            return "your own agent" if self.source == "python" else "a saved network"
        searches = f", with {self.simulations:,} simulations" if self.simulations else ""
        return AGENTS[self.base].summary + searches

    def make(self, seed: int | None = None, allow_pickle: bool = False) -> BatchAgent:
        if self.source == "python":
            agent = import_agent(self.base)
        elif self.source == "built-in":
            agent = self._built_in(seed)
        else:
            agent = self._from_file(seed, allow_pickle)
        if self.solver is not None and not isinstance(agent, NetworkAgent):
            raise InputError(
                f"only a network's search has a solver to switch, and {self.base} is none"
            )
        return agent.with_temperature(self.temperature)

    def _built_in(self, seed: int | None) -> BatchAgent:
        entry = AGENTS[self.version or self.base]
        if isinstance(entry, Searching):
            return entry.make(self.simulations or _DEFAULT_SIMULATIONS, seed)
        if not isinstance(entry, Scripted):
            return self._with_network(entry.predictor(), seed)
        if self.simulations:
            raise InputError(f"{self.base} does not search, so it takes no ':{self.simulations}'")
        return entry.make(seed)

    def _from_file(self, seed: int | None, allow_pickle: bool) -> BatchAgent:
        base, path = self.base, self.path
        if not base or not _exists(base):
            if path.suffix or len(path.parts) > 1:
                raise InputError(f"no agent at {base}: there is no such file or folder")
            raise unknown("agent", re.sub(r":\d+$", "", base), BUILT_IN)
        if path.suffix.lower() != ".zip":
            return self._with_network(load_predictor(path), seed)
        if not allow_pickle:
            raise InputError(
                f"{base} holds pickles, which can run any code as they load; "
                "if you trust it, pass --allow-pickle (in Python, allow_pickle=True)"
            )
        if self.simulations:
            raise InputError(f"{base} has no estimate of who wins, so it cannot search")
        agent: BatchAgent = loader("zip")(path)
        return agent

    def _with_network(self, predictor: Predictor, seed: int | None) -> BatchAgent:
        return NetworkAgent(predictor, self.simulations, seed, solver=self.solver is not False)


def parse_name(name: str | os.PathLike[str]) -> AgentName:
    """A path object is always a file's, though it may read like a built-in name."""
    if not isinstance(name, str | os.PathLike) or not isinstance(os.fspath(name), str):
        raise InputError(f"an agent's name must be text or a path, not {name!r}")
    text, options = _split_options(os.fspath(name).strip())
    if isinstance(name, str) and text.startswith("python:"):
        return AgentName("python", text, **options)
    base, simulations = _split_simulations(text)
    if not isinstance(name, str) or base not in BUILT_IN:
        return AgentName("file", base, simulations, **options)
    version = EXPERTS.get(base)
    version = None if version == base else version
    return AgentName("built-in", base, simulations, version=version, **options)


def _split_options(name: str) -> tuple[str, dict[str, Any]]:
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


def _split_simulations(name: str) -> tuple[str, int]:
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
