"""Agents that are folders of training: which weights a run stands for, and the runs of seeds."""

import logging
import os
from collections.abc import Mapping, Sequence

from omega_env._utils.errors import InputError
from omega_env._utils.hints import command_hint
from omega_env._utils.seed_folder import SeedFolder
from omega_env._utils.text import listed, printable
from omega_env.agents.names import name_of, parse_name
from omega_env.arena.entrants import AgentLike, Agents, Entrant
from omega_env.networks.stored import BEST

_log = logging.getLogger(__name__)

_MOST_NAMED = 6


def weights_of(agent: object) -> str | None:
    """Which weights of a run an agent stands for, "best" or "last", if it names a run's folder."""
    name = agent.name if isinstance(agent, Entrant) else agent
    if not isinstance(name, str | os.PathLike):
        return None
    parsed = parse_name(name)
    if parsed.source != "file" or not os.path.isdir(parsed.path):
        return None
    return "best" if (parsed.path / BEST).exists() else "last"


def run_weights(agents: Mapping[str, object]) -> dict[str, str]:
    return {name: weights for name, agent in agents.items() if (weights := weights_of(agent))}


def weights_note(weights: Mapping[str, str]) -> str:
    """As "The best weights of runs/a and runs/b are used.", or nothing if there is no run."""
    sentences = []
    for kind in dict.fromkeys(weights.values()):
        runs = [name for name in weights if weights[name] == kind]
        who = listed(runs, "and") if len(runs) <= _MOST_NAMED else f"{len(runs):,} runs"
        sentences.append(f"The {kind} weights of {who} are used.")
    return " ".join(sentences)


def log_weights(*names: str | None) -> None:
    """For a command that prints no report of its agents."""
    if note := weights_note(run_weights({name: name for name in names if name})):
        _log.info("%s", printable(note))


def _seeds_of(agent: object) -> dict[str, str]:
    """If an agent names a folder of seeds, the agent of each run, by the name of its folder."""
    if not isinstance(agent, str | os.PathLike) or not weights_of(agent):
        return {}
    parsed = parse_name(agent)
    folder, options = SeedFolder(parsed.path), os.fspath(agent).strip().removeprefix(parsed.base)
    runs = list(map(folder.run, folder.seeds()))
    if empty := next((run for run in runs if not any(run.glob("*.safetensors"))), None):
        resume = command_hint("train", folder.path, "--resume")
        raise InputError(f"{empty} has no weights yet; train it with {resume}, or name the others")
    return {run.name: name_of(run) + options for run in runs}


def with_seeds(agents: Agents, gauntlet: bool) -> Agents:
    """Each folder of seeds gives way to its runs."""
    if isinstance(agents, str) or not isinstance(agents, Sequence | Mapping):
        return agents  # for `enter_all` to refuse
    given = list(agents.values() if isinstance(agents, Mapping) else agents)
    if gauntlet and given and len(_seeds_of(given[0])) > 1:
        raise InputError("a gauntlet is for one agent, and the first is a folder of seeds")
    if not isinstance(agents, Mapping):
        return [run for agent in given for run in _seeds_of(agent).values() or [agent]]
    named: dict[str, AgentLike | Entrant] = {}
    for name, agent in agents.items():
        runs = {f"{name}/{seed}": run for seed, run in _seeds_of(agent).items()}
        named |= runs if runs else {name: agent}
    return named
