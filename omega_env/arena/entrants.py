"""An agent as it takes part in an arena: under a unique name, and able to travel to workers."""

import functools
import hashlib
import os
import pickle
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

from omega_env._utils.errors import InputError, true_or_false
from omega_env.agents.names import AgentLike as AgentLike
from omega_env.agents.names import AgentName, label_of, name_of, parse_name
from omega_env.agents.protocol import BatchAgent, as_batch_agent
from omega_env.networks.experts import EXPERTS
from omega_env.workers.transport import pickled

MAX_AGENTS = 1000

Agents: TypeAlias = "Sequence[AgentLike | Entrant] | Mapping[str, AgentLike | Entrant]"


@functools.lru_cache(maxsize=64)
def _unpack(key: uuid.UUID, contents: AgentName | bytes) -> "Entrant":
    """A worker makes each entrant once, and keeps it under its `key` for the arena."""
    return Entrant(pickle.loads(contents) if isinstance(contents, bytes) else contents.make(0))


@dataclass(frozen=True)
class Entrant:
    agent: BatchAgent
    name: str | None = None  # or the path, if it was made from one
    #: Of a saved agent's weights, by which to tell that training has since changed them.
    digest: str | None = None
    parsed: AgentName | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return (Entrant, (self.agent,)) if self.name is None else (_unpack, self._packed)

    @functools.cached_property
    def _packed(self) -> tuple[uuid.UUID, AgentName | bytes]:
        # Workers never read a saved agent's files: training may replace them at any moment.
        if self.parsed and self.parsed.source != "file":
            return uuid.uuid4(), self.parsed
        return uuid.uuid4(), pickled(self.agent)

    @property
    def weights(self) -> str | None:
        """Which ones it has, if its name may come to stand for others."""
        return self.digest or (self.parsed.version if self.parsed else None)

    def with_weights(self, weights: object) -> "Entrant":
        """`expert` as the version that it stood for earlier. Any other agent stays as it is."""
        if not (self.parsed and self.parsed.version and weights in EXPERTS.values()):
            return self
        parsed = replace(self.parsed, version=str(weights))
        return replace(self, agent=parsed.make(0), parsed=parsed)


def enter(agent: AgentLike | Entrant, allow_pickle: bool = False) -> Entrant:
    if isinstance(agent, Entrant):
        return agent
    if not isinstance(agent, str | os.PathLike):
        return Entrant(as_batch_agent(agent))
    parsed = parse_name(agent)
    # The digest comes first. If the weights change in between, it is then that of none that
    # still exist, and no resume can take other weights for the ones that played.
    digest = weights_digest(parsed.path) if parsed.source == "file" else None
    made = parsed.make(0, true_or_false("allow_pickle", allow_pickle))
    return Entrant(made, name_of(agent), digest, parsed)


def weights_digest(path: Path) -> str:
    digest = hashlib.sha256()
    for file in sorted(path.glob("*.safetensors")) if os.path.isdir(path) else [path]:
        if os.path.isfile(file):
            with file.open("rb") as weights:
                digest.update(hashlib.file_digest(weights, "sha256").digest())
    return digest.hexdigest()[:16]


def enter_all(agents: Agents, allow_pickle: bool = False) -> dict[str, Entrant]:
    """Entrants by name. A repeated name gets a number, as `random #2`."""
    if isinstance(agents, str) or not isinstance(agents, Sequence | Mapping):
        raise InputError(f"agents must be a list, or a dict by name, not {agents!r}")
    if len(agents) > MAX_AGENTS:
        raise InputError(f"{len(agents):,} agents are named, and the limit is {MAX_AGENTS:,}")
    if isinstance(agents, Mapping):
        return {str(name): enter(agent, allow_pickle) for name, agent in agents.items()}
    entrants: dict[str, Entrant] = {}
    for agent in agents:
        entrant = enter(agent, allow_pickle)
        name = plain = entrant.name or label_of(entrant.agent)
        copies = 1
        while name in entrants:
            copies += 1
            name = f"{plain} #{copies}"
        entrants[name] = entrant
    return entrants
