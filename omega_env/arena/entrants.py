"""An agent as it takes part in an arena: under a unique name, and able to travel to workers."""

import functools
import hashlib
import os
import pickle
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

from omega_env.agents.names import BUILT_IN, make_agent, split_options, split_simulations
from omega_env.agents.protocol import Agent, BatchAgent, as_batch_agent
from omega_env.core.position import Action, Position
from omega_env.errors import InputError
from omega_env.networks.experts import EXPERTS
from omega_env.workers.tasks import pickled

MAX_AGENTS = 1000

AgentLike: TypeAlias = str | os.PathLike[str] | Agent | Callable[[Position], Action]


@dataclass(frozen=True)
class _Parcel:
    """An agent on its way to a worker, which unpacks it once and keeps it for the arena."""

    key: uuid.UUID
    contents: str | bytes = field(compare=False)  # a name or a pickle


@functools.lru_cache(maxsize=64)
def _unpack(parcel: _Parcel) -> "Entrant":
    contents = parcel.contents
    return Entrant(make_agent(contents, 0) if isinstance(contents, str) else pickle.loads(contents))


@dataclass(frozen=True)
class Entrant:
    agent: BatchAgent
    name: str | None = None  # or the path, if it was made from one
    #: Of a saved agent's weights, by which to tell that training has since changed them.
    digest: str | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return (Entrant, (self.agent,)) if self.name is None else (_unpack, (self._parcel,))

    @functools.cached_property
    def _parcel(self) -> _Parcel:
        # Workers never read a saved agent's files: training may replace them at any moment.
        is_loadable = self.name and self.digest is None
        return _Parcel(uuid.uuid4(), str(self.name) if is_loadable else pickled(self.agent))

    @property
    def built_in(self) -> str | None:
        """Which built-in agent this is, without its `:N`, whatever the arena calls it."""
        base = self.name.partition(":")[0] if self.name and self.digest is None else None
        return base if base in BUILT_IN else None

    @property
    def weights(self) -> str | None:
        """Which ones it has, if its name may come to stand for others."""
        version = EXPERTS.get(self.built_in or "")
        return self.digest or (None if version == self.built_in else version)


def enter(agent: AgentLike | Entrant, allow_pickle: bool = False) -> Entrant:
    if isinstance(agent, Entrant):
        return agent
    if not isinstance(agent, str | os.PathLike):
        return Entrant(as_batch_agent(agent))
    name = os.fspath(agent).strip()
    base, _ = split_simulations(split_options(name)[0])
    is_saved = not isinstance(agent, str) or not (base in BUILT_IN or name.startswith("python:"))
    # The digest comes first. If the weights change in between, it is then that of none that
    # still exist, and no resume can take other weights for the ones that played.
    digest = _digest(Path(os.path.expanduser(base))) if is_saved else None
    return Entrant(make_agent(agent, 0, allow_pickle=allow_pickle), name, digest)


def _digest(path: Path) -> str:
    digest = hashlib.sha256()
    for file in sorted(path.glob("*.safetensors")) if os.path.isdir(path) else [path]:
        if os.path.isfile(file):
            with file.open("rb") as weights:
                digest.update(hashlib.file_digest(weights, "sha256").digest())
    return digest.hexdigest()[:16]


def enter_all(
    agents: Sequence[AgentLike | Entrant] | Mapping[str, AgentLike | Entrant],
    allow_pickle: bool = False,
) -> dict[str, Entrant]:
    """Entrants by name. A repeated name gets a number, as `random #2`."""
    if isinstance(agents, str) or not isinstance(agents, Sequence | Mapping):
        raise InputError(f"agents must be a list, or a dict by name, not {agents!r}")
    if len(agents) > MAX_AGENTS:
        raise InputError(f"{len(agents):,} agents are named, and the limit is {MAX_AGENTS:,}")
    if isinstance(agents, Mapping):
        return {str(name): enter(agent, allow_pickle) for name, agent in agents.items()}
    entrants: dict[str, Entrant] = {}
    for agent in agents:
        name = plain = _name_of(agent)
        copies = 1
        while name in entrants:
            copies += 1
            name = f"{plain} #{copies}"
        entrants[name] = enter(agent, allow_pickle)
    return entrants


def _name_of(agent: AgentLike | Entrant) -> str:
    if isinstance(agent, Entrant):
        return agent.name or _name_of(agent.agent)
    if isinstance(agent, str | os.PathLike):
        return os.fspath(agent).strip()
    return getattr(agent, "__name__", type(agent).__name__)
