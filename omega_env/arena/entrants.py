"""An agent as it takes part in an arena: under a unique name, and able to travel to workers."""

import functools
import hashlib
import os
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from omega_env.agents.names import BUILT_IN, make_agent, split_simulations
from omega_env.agents.protocol import Agent, BatchAgent, as_batch_agent
from omega_env.core.position import Action, Position
from omega_env.errors import InputError

AgentLike: TypeAlias = str | os.PathLike[str] | Agent | Callable[[Position], Action]


@dataclass(frozen=True)
class _Recipe:
    """A named agent travels as its name, and each worker loads it once."""

    name: str | Path
    allow_pickle: bool
    arena: uuid.UUID  # a later arena must load afresh, since the file may have changed


@functools.lru_cache(maxsize=64)
def _load(recipe: _Recipe) -> "Entrant":
    return Entrant(make_agent(recipe.name, 0, allow_pickle=recipe.allow_pickle))


@dataclass(frozen=True)
class Entrant:
    agent: BatchAgent
    recipe: _Recipe | None = None
    path: Path | None = None  # of a saved agent

    def __reduce__(self) -> tuple[Any, ...]:
        return (Entrant, (self.agent,)) if self.recipe is None else (_load, (self.recipe,))

    @property
    def built_in(self) -> str | None:
        """Which built-in agent this is, without its `:N`, whatever the arena calls it."""
        base = str(self.recipe.name).partition(":")[0] if self.recipe else None
        return base if base in BUILT_IN else None

    def digest(self) -> str | None:
        """Of a saved agent's weights, by which to tell that training has since changed them."""
        if self.path is None:
            return None
        files = sorted(self.path.rglob("*.safetensors")) if self.path.is_dir() else [self.path]
        parts = b"".join(hashlib.sha256(file.read_bytes()).digest() for file in files)
        return hashlib.sha256(parts).hexdigest()[:16]


def enter(agent: AgentLike | Entrant, allow_pickle: bool = False) -> Entrant:
    if isinstance(agent, Entrant):
        return agent
    if not isinstance(agent, str | os.PathLike):
        return Entrant(as_batch_agent(agent))
    loaded = make_agent(agent, 0, allow_pickle=allow_pickle)
    name = os.fspath(agent).strip()
    base, simulations = split_simulations(name)
    if isinstance(agent, str) and (base in BUILT_IN or name.startswith("python:")):
        return Entrant(loaded, _Recipe(name, allow_pickle, uuid.uuid4()))
    path = Path(base).expanduser().absolute()  # a cluster's workers start in another folder
    located = Path(f"{path}:{simulations}") if simulations else path
    return Entrant(loaded, _Recipe(located, allow_pickle, uuid.uuid4()), path)


def enter_all(
    agents: Sequence[AgentLike] | Mapping[str, AgentLike | Entrant], allow_pickle: bool = False
) -> dict[str, Entrant]:
    """Entrants by name. A repeated name gets a number, as `random #2`."""
    if isinstance(agents, Mapping):
        return {str(name): enter(agent, allow_pickle) for name, agent in agents.items()}
    if isinstance(agents, str) or not isinstance(agents, Sequence):
        raise InputError(f"agents must be a list, or a dict by name, not {agents!r}")
    entrants: dict[str, Entrant] = {}
    for agent in agents:
        name = plain = _name_of(agent)
        copies = 1
        while name in entrants:
            copies += 1
            name = f"{plain} #{copies}"
        entrants[name] = enter(agent, allow_pickle)
    return entrants


def _name_of(agent: AgentLike) -> str:
    if isinstance(agent, str | os.PathLike):
        return os.fspath(agent).strip()
    return getattr(agent, "__name__", type(agent).__name__)
