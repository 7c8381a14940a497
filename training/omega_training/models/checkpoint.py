"""Checkpoints: one safetensors file, whose header holds a JSON description. No pickle.

One file can be replaced in one step, so weights and description never disagree. Tensors are
in two groups, each with a checksum: `network/` to play, and optionally `state/` to resume.
"""

import dataclasses
import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch
from torch import Tensor

from omega_env.agents.network import feature_observer
from omega_env.core.game import Game
from omega_env.errors import InputError, refuse_newer
from omega_env.files import write_atomically
from omega_env.games import make_game
from omega_env.games.stored_options import self_contained
from omega_training.models.board import BoardNetwork, NetworkShape

FORMAT_VERSION = 1
BEST, LATEST = "best.safetensors", "latest.safetensors"
_HEADER_KEY = "omega-env"

Tensors = dict[str, Tensor]


@dataclasses.dataclass
class Checkpoint:
    game: Game  # the one trained on; the network plays it on any board
    network: BoardNetwork
    steps: int = 0
    notes: dict[str, Any] = dataclasses.field(default_factory=dict)  # plain values to resume from
    state: Tensors = dataclasses.field(default_factory=dict)


def prefixed(prefix: str, tensors: Mapping[str, Tensor]) -> Tensors:
    return {f"{prefix}/{name}": tensor for name, tensor in tensors.items()}


def under(prefix: str, tensors: Mapping[str, Tensor]) -> Tensors:
    start = f"{prefix}/"
    return {name[len(start) :]: t for name, t in tensors.items() if name.startswith(start)}


def _checksum(tensors: Mapping[str, Tensor]) -> str:
    digest = hashlib.sha256()
    for name, tensor in sorted(tensors.items()):
        digest.update(name.encode())
        digest.update(tensor.numpy().tobytes())
    return digest.hexdigest()


def save_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    groups = {
        group: {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
        for group, tensors in (
            ("network", checkpoint.network.state_dict()),
            ("state", checkpoint.state),
        )
    }
    description = {
        "format": FORMAT_VERSION,
        "game": checkpoint.game.name,
        "game_version": checkpoint.game.version,
        "options": checkpoint.game.options,
        "network": dataclasses.asdict(checkpoint.network.shape),
        "steps": checkpoint.steps,
        "notes": checkpoint.notes,
        "checksums": {group: _checksum(tensors) for group, tensors in groups.items()},
    }
    tensors = prefixed("network", groups["network"]) | prefixed("state", groups["state"])
    write_atomically(path, safetensors.torch.save(tensors, {_HEADER_KEY: json.dumps(description)}))


def checkpoint_file(path: Path) -> Path:
    """A run folder stands for its best checkpoint, or for its latest before it has one."""
    if not path.is_dir():
        return path
    for name in (BEST, LATEST):
        if (path / name).exists():
            return path / name
    raise InputError(f"{path} is not a run folder, or its run has saved no checkpoint yet")


def load_checkpoint(path: Path, with_state: bool = False) -> Checkpoint:
    path = checkpoint_file(Path(os.path.expanduser(path)))
    if not path.exists():
        raise InputError(f"no checkpoint at {path}: there is no such file or folder")
    try:
        with safetensors.safe_open(path, "pt") as file:
            header = (file.metadata() or {}).get(_HEADER_KEY)
            if header is None:
                raise InputError("it was not written by omega train")
            wanted = ("network/", "state/") if with_state else ("network/",)
            names = [name for name in file.keys() if name.startswith(wanted)]  # noqa: SIM118
            tensors = {name: file.get_tensor(name).clone() for name in names}
        return _assemble(json.loads(header), tensors, with_state)
    except InputError as error:
        raise InputError(f"cannot use checkpoint {path}: {error}") from error
    except (safetensors.SafetensorError, ValueError, LookupError, TypeError, RuntimeError) as error:
        raise InputError(f"{path} is damaged, or is not a checkpoint") from error


def _assemble(description: dict[str, Any], tensors: Tensors, with_state: bool) -> Checkpoint:
    refuse_newer("it has format", description["format"], FORMAT_VERSION)
    groups = {group: under(group, tensors) for group in ("network", "state")}
    for group in groups if with_state else ["network"]:
        if _checksum(groups[group]) != description["checksums"][group]:
            raise InputError("it is damaged: its contents do not match their checksum")

    game = make_game(description["game"], **self_contained(description["options"]))
    if description["game_version"] != game.version:
        raise InputError(
            f"it saw the observations of {game.name}_v{description['game_version']}, "
            f"and this release has v{game.version}"
        )
    shape = NetworkShape(**description["network"])
    if shape.blocks > len(groups["network"]) or shape.planes != len(feature_observer(game).planes):
        raise InputError("it is damaged: its description does not match its weights")
    with torch.device("meta"):  # so that nothing is allocated on the description's word
        network = BoardNetwork(shape)
    network.load_state_dict(groups["network"], assign=True)
    return Checkpoint(game, network, description["steps"], description["notes"], groups["state"])


def check_fits(trained_on: Game, game: Game, name: object) -> None:
    """Weights fit any board of their game and number of players."""
    if (trained_on.name, trained_on.players) != (game.name, game.players):
        raise InputError(
            f"{name} is for {trained_on.title} with {trained_on.players} players, "
            f"not {game.title} with {game.players}"
        )
