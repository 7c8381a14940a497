"""From a name to an agent: a built-in one, saved weights, or one in a user's module."""

import dataclasses
import functools
import importlib
import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from importlib import metadata
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias

from omega_env._utils import errors
from omega_env._utils.arrays import Floats, Mask, Planes, Rows, Streams
from omega_env._utils.errors import InputError, one_of, true_or_false
from omega_env._utils.registry import search_working_folder
from omega_env._utils.text import in_one_line, number_or_text
from omega_env.agents import network, scripted
from omega_env.agents.network import NetworkAgent, Predictor
from omega_env.agents.protocol import (
    MAX_TEMPERATURE,
    Agent,
    BatchAgent,
    Tempered,
    as_batch_agent,
    own_name,
)
from omega_env.core.game import Game
from omega_env.core.position import Action, Position
from omega_env.networks.experts import EXPERTS, expert_file
from omega_env.networks.planes import COMPILED_PLANES, GRAPH
from omega_env.networks.predictor import GraphPredictor
from omega_env.networks.stored import check_finite, read_stored
from omega_env.search import gumbel
from omega_env.search.trees import MAX_SIMULATIONS

AgentLike: TypeAlias = str | os.PathLike[str] | Agent | Callable[[Position], Action]

_DEFAULT_SIMULATIONS = 1000
_OPTION = re.compile(r"(.+):(\w+)=([^:/\\]*)")
_SWITCH = {"on": True, "off": False, "true": True, "false": False}


def loader(kind: str) -> Any:
    """Loaders are entry points, so that this package imports no network library itself."""
    for entry in metadata.entry_points(group="omega_env.loaders", name=kind):
        extra = "onnx" if kind == "onnx" else "train"
        return getattr(errors.import_extra(entry.module, extra), entry.attr)
    raise errors.MissingExtraError(f"no loader of {kind} agents is installed; reinstall omega-env")


def load_predictor(path: Path, name: object = None) -> Predictor:
    """From an ONNX file, a checkpoint or a run folder. Errors call it `name`, or its path."""
    is_onnx = path.suffix.lower() == ".onnx"
    stored = None if is_onnx else read_stored(path)
    if stored:
        check_finite(stored, name or path)
    if stored and stored.blueprint.name == GRAPH and stored.blueprint.planes in COMPILED_PLANES:
        return GraphPredictor.from_stored(stored, name or path)  # which needs no torch
    predictor: Predictor = loader("onnx" if is_onnx else "checkpoint")(path)
    return predictor


@functools.cache
def _load_shipped(path: Path) -> Predictor:
    return load_predictor(path, path.parent.name)


class ShippedPredictor:
    """Picks among the package's own weights by the game that it is asked about."""

    home_game: Game | None = None

    def __init__(self, file_for: Callable[[Game], Path]) -> None:
        self._file_for = file_for
        self._picked: dict[Game, Predictor] = {}

    def _pick(self, game: Game) -> Predictor:
        if (picked := self._picked.get(game)) is None:
            picked = self._picked[game] = _load_shipped(self._file_for(game))
        return picked

    def check(self, game: Game) -> None:
        self._pick(game).check(game)

    def predict(self, game: Game, planes: Planes, masks: Mask) -> tuple[Floats, Floats]:
        return self._pick(game).predict(game, planes, masks)

    def evaluate(self, game: Game, rows: Rows) -> tuple[Floats, Floats]:
        return network.evaluate(self._pick(game), game, rows)

    def search(
        self, game: Game, rows: Rows, streams: Streams, settings: gumbel.Settings
    ) -> gumbel.SearchResult:
        return network.search(self._pick(game), game, rows, streams, settings)

    def __reduce__(self) -> tuple[Any, ...]:
        return ShippedPredictor, (self._file_for,)


def _import_agent(name: str) -> BatchAgent:
    """`python:module:name`: an agent, a class of them with no arguments, or a function."""
    _, module, attribute = [*name.split(":", 2), "", ""][:3]
    if not module or not attribute:
        raise InputError(f"{name!r} should have the form python:module:name")
    search_working_folder()
    try:
        found = functools.reduce(getattr, attribute.split("."), importlib.import_module(module))
        made = found() if isinstance(found, type) else found
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot load {name}: {in_one_line(error)}") from error
    return as_batch_agent(made)


class Scripted(NamedTuple):
    summary: str
    kind: type[BatchAgent]


class Trained(NamedTuple):
    summary: str
    predictor: Callable[[], Predictor]


def _expert(name: str) -> Trained:
    is_newest = EXPERTS[name] != name
    summary = "the strongest network" if is_newest else "a version of expert that never changes"
    return Trained(summary, lambda: ShippedPredictor(functools.partial(expert_file, name)))


AGENTS: dict[str, Scripted | Trained] = {
    "random": Scripted("any legal move", scripted.RandomAgent),
    "greedy": Scripted("the move that scores best at once", scripted.GreedyAgent),
    "heuristic": Scripted("rules of thumb, with no search", scripted.HeuristicAgent),
    "uct": Scripted("plain tree search with random playouts", scripted.UctAgent),
    "mcts": Scripted("the best tree search without a network", scripted.MctsAgent),
    "solver": Scripted("mcts with perfect endgames", scripted.SolverAgent),
    "pretrained": Trained("an earlier, weaker network", lambda: loader("pretrained")()),
    **{name: _expert(name) for name in EXPERTS},
}

#: The names that need no file. Those after `heuristic` take `:N`, the simulations per step.
BUILT_IN = tuple(AGENTS)


def make_agent(
    name: str | os.PathLike[str],
    seed: int | None = None,
    *,
    allow_pickle: bool = False,
    temperature: float | None = None,
    solver: bool | None = None,
) -> BatchAgent:
    """The agent with a built-in name, at a path, or at `python:module:name`.

    A path is a run folder, a checkpoint, an `.onnx` file or, with `allow_pickle`, a MaskablePPO
    `.zip`, which can run any code as it loads. A network or a search takes `:N` for N simulations
    a move. Options come last, as in `expert:200:temperature=0.5:solver=off`, and the keywords of
    the same names overrule them.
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


def label_of(agent: BatchAgent) -> str:
    """What reports call an agent that came as an object. It is never a class of this package."""
    if isinstance(agent, Tempered):
        return f"{label_of(agent._agent)}:temperature={agent._temperature:g}"
    if not type(agent).__module__.startswith(("omega_env.", "omega_training.")):
        return own_name(agent)
    label = agent._label or _network_label(getattr(agent, "predictor", None))
    if not (simulations := getattr(agent, "simulations", 0)):
        return label
    is_solver_off = isinstance(agent, NetworkAgent) and not agent.keeps_wins
    return f"{label}:{simulations}" + (":solver=off" if is_solver_off else "")


def _network_label(predictor: object) -> str:
    """The name of the user's function, or else the file of its weights if it has one."""
    if isinstance(predictor, network._PolicyPredictor):
        return own_name(predictor._policy)
    source = getattr(predictor, "_name", None)
    return str(source) if isinstance(source, Path) else "network"


@dataclasses.dataclass(frozen=True)
class AgentName:
    """An agent's name, taken apart."""

    source: Literal["built-in", "python", "file"]
    base: str  # a built-in name, `python:module:name` or a path, without what follows
    simulations: int = 0  # where the name gives none
    temperature: float = 0.0
    solver: bool | None = None
    version: str | None = None  # what `base` stands for, if it may come to stand for another

    @property
    def path(self) -> Path:
        return Path(os.path.expanduser(self.base))

    @property
    def summary(self) -> str:
        if self.source != "built-in":
            return "your own agent" if self.source == "python" else "a saved network"
        searches = f", with {self.simulations:,} simulations" if self.simulations else ""
        return AGENTS[self.base].summary + searches

    def make(self, seed: int | None = None, allow_pickle: bool = False) -> BatchAgent:
        if self.source == "python":
            agent = _import_agent(self.base)
        elif self.source == "built-in":
            agent = self._built_in(seed)
        else:
            agent = self._from_file(seed, allow_pickle)
        if self.source != "python":
            agent._label = self.base
        if self.solver is not None and not isinstance(agent, NetworkAgent):
            raise InputError(f"only a network's search has a solver to switch, not {self.base}")
        return agent.with_temperature(self.temperature)

    def _built_in(self, seed: int | None) -> BatchAgent:
        entry = AGENTS[self.version or self.base]
        if isinstance(entry, Trained):
            return self._with_network(entry.predictor(), seed)
        if issubclass(entry.kind, scripted.MctsAgent):
            return entry.kind(self.simulations or _DEFAULT_SIMULATIONS, seed)
        if self.simulations:
            raise InputError(f"{self.base} does not search, so it takes no ':{self.simulations}'")
        return entry.kind(seed)

    def _from_file(self, seed: int | None, allow_pickle: bool) -> BatchAgent:
        base, path = self.base, self.path
        if not base or not _exists(base):
            if path.suffix or len(path.parts) > 1:
                raise InputError(f"no agent at {base}: there is no such file or folder")
            raise errors.unknown("agent", re.sub(r":\d+$", "", base), BUILT_IN)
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
    version = None if base in EXPERTS.values() else EXPERTS.get(base)
    return AgentName("built-in", base, simulations, version=version, **options)


def _split_options(name: str) -> tuple[str, dict[str, Any]]:
    options: dict[str, Any] = {}
    while (found := _OPTION.fullmatch(name)) and not _exists(name):
        name, key, value = found.groups()
        if one_of("option of an agent", key, ("temperature", "solver")) in options:
            raise InputError(f"an agent's name can give {key} only once")
        if key == "solver":
            options[key] = _SWITCH[one_of("value of solver", value.lower(), _SWITCH)]
        else:
            options[key] = errors.real_number(key, number_or_text(value), 0, MAX_TEMPERATURE)
    return name, options


def _split_simulations(name: str) -> tuple[str, int]:
    base, _, count = name.rpartition(":")
    if not base or _exists(name) or not (base in BUILT_IN or _exists(base)):
        return name, 0
    number = number_or_text(count)
    return base, errors.whole_number(f"the simulations in {name!r}", number, 1, MAX_SIMULATIONS)


def _exists(path: str) -> bool:
    return os.path.exists(os.path.expanduser(path))


def graph_network_of(agent: BatchAgent, game: Game) -> tuple[GraphPredictor, float] | None:
    """The network and the temperature of an agent that is no more than those."""
    temperature = 0.0
    if type(agent) is Tempered:
        temperature, agent = agent._temperature, agent._agent
    if type(agent) is not NetworkAgent or agent.simulations:
        return None
    predictor = agent.predictor
    if isinstance(predictor, ShippedPredictor):
        predictor = predictor._pick(game)
    if not isinstance(predictor, GraphPredictor):
        return None
    return predictor, temperature or float(agent._samples)
