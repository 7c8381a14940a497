"""The checkpoint container, read and written without torch.

A checkpoint is one safetensors file, so it holds no pickle and can be replaced in one step.
Its header has a JSON description, and its arrays are in three groups, each with a checksum:
`network/` to play, and `notes/` and `state/` to resume. Format 1 had only one network, kept
the notes in the description, and had no checksum of the description itself.
"""

import dataclasses
import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from omega_env._utils.arrays import Array
from omega_env._utils.errors import InputError, refuse_newer
from omega_env._utils.files import write_atomically
from omega_env._utils.seed_folder import refuse_seeds
from omega_env.batching.planes import FEATURES
from omega_env.core.game import Game
from omega_env.games import make_game, self_contained
from omega_env.networks.planes import COMPILED_PLANES, GRAPH
from omega_env.networks.weights import weight_shapes

FORMAT_VERSION = 2
BEST, LATEST = "best.safetensors", "latest.safetensors"
BOARD = "board"  # the network of every checkpoint of format 1
MAX_CHANNELS, MAX_BLOCKS = 1024, 64  # of that network

_DESCRIPTION, _DESCRIPTION_CHECKSUM = "omega-env", "omega-env-sha256"
_DAMAGE = ValueError, LookupError, TypeError, AttributeError  # the last for a type that NumPy lacks


class Blueprint(NamedTuple):
    """What it takes to build a network again, in registered names and plain values."""

    name: str
    options: dict[str, Any]
    planes: str


@dataclasses.dataclass
class Stored:
    """What a checkpoint holds."""

    game: Game  # with the board that the network was trained on
    blueprint: Blueprint
    weights: dict[str, Array]  # by their names in the network's `state_dict`
    steps: int = 0
    notes: dict[str, Any] = dataclasses.field(default_factory=dict)  # such as the run's history
    state: dict[str, Array] = dataclasses.field(default_factory=dict)  # the learner's


def write_stored(path: str | os.PathLike[str], stored: Stored) -> None:
    """Write a checkpoint that `read_stored` accepts. A kill leaves the old file or the new one."""
    import safetensors.numpy

    # Notes grow with the run, and safetensors refuses a header of over 100 MB.
    notes = {"json": np.frombuffer(json.dumps(stored.notes).encode(), np.uint8)}
    groups = {"network": stored.weights, "notes": notes, "state": stored.state}
    description = json.dumps(
        {
            "format": FORMAT_VERSION,
            "game": stored.game.name,
            "game_version": stored.game.version,
            "options": stored.game.options,
            "network": {"name": stored.blueprint.name, "options": stored.blueprint.options},
            "planes": stored.blueprint.planes,
            "steps": stored.steps,
            "checksums": {name: _checksum(group, FORMAT_VERSION) for name, group in groups.items()},
        }
    )
    try:
        _described(json.loads(description), stored.weights)
        if os.path.exists(os.path.expanduser(path)):  # diverged weights may be kept, but apart
            check_finite(stored, "it")
    except InputError as error:
        raise InputError(f"cannot save {path}, since it would not open: {error}") from error
    header = {_DESCRIPTION: description, _DESCRIPTION_CHECKSUM: _text_checksum(description)}
    arrays = {
        f"{name}/{key}": np.asarray(array, order="C")
        for name, group in groups.items()
        for key, array in group.items()
    }
    write_atomically(Path(path).expanduser(), safetensors.numpy.save(arrays, header), patience=15)


def read_stored(
    path: str | os.PathLike[str], *, notes: bool = False, state: bool = False
) -> Stored:
    """Read a checkpoint, or a run folder's best one. Nothing that it names is imported."""
    import safetensors  # here, since `import omega_env` loads this module and seldom needs it

    path = checkpoint_file(Path(os.path.expanduser(path)))
    if not path.exists():
        raise InputError(f"no checkpoint at {path}: there is no such file or folder")
    try:
        with safetensors.safe_open(path, "np") as file:
            description = _description(file.metadata() or {})
            stored = _described(description, _group(file, description, "network"))
            if notes and description["format"] == 1:
                stored.notes = description["notes"]
            elif notes:
                stored.notes = json.loads(_group(file, description, "notes")["json"].tobytes())
            if state:
                stored.state = _group(file, description, "state")
            return stored
    except InputError as error:
        raise InputError(f"cannot use checkpoint {path}: {error}") from error
    except (safetensors.SafetensorError, *_DAMAGE) as error:
        raise InputError(f"{path} is damaged, or is not a checkpoint") from error


def checkpoint_file(path: Path) -> Path:
    """A run folder stands for its best checkpoint, or for its latest before it has one."""
    if not path.is_dir():
        return path
    for name in (BEST, LATEST):
        if (path / name).exists():
            return path / name
    refuse_seeds(path)
    raise InputError(f"{path} is not a run folder, or its run has saved no checkpoint yet")


def check_finite(stored: Stored, name: object) -> None:
    """Refuse weights that have diverged. A user's network may keep infinity in a mask."""
    is_ours = stored.blueprint.name in (BOARD, GRAPH)
    for array in stored.weights.values():
        if np.isnan(array).any() or (is_ours and np.isinf(array).any()):
            raise InputError(f"{name} has NaN or infinity in its weights, so it cannot play")


def check_fits(trained_on: Game, game: Game, name: object) -> None:
    """Raise `InputError`, about `name`, unless only the board differs between the two games."""
    if (trained_on.name, trained_on.players) != (game.name, game.players):
        raise InputError(
            f"{name} is for {trained_on.title} with {trained_on.players} players, "
            f"not {game.title} with {game.players}"
        )
    if trained_on.version != game.version:
        raise InputError(f"{name} is for {trained_on.versioned_name}, not {game.versioned_name}")


def _description(header: Mapping[str, str]) -> dict[str, Any]:
    if _DESCRIPTION not in header:
        raise InputError("it was not written by omega train")
    description: dict[str, Any] = json.loads(header[_DESCRIPTION])
    if _DESCRIPTION_CHECKSUM not in header:
        refuse_newer("it has format", description["format"], FORMAT_VERSION)
        if description["format"] == 1:
            return description
    if header.get(_DESCRIPTION_CHECKSUM) != _text_checksum(header[_DESCRIPTION]):
        raise InputError("it is damaged: its description does not match its checksum")
    refuse_newer("it has format", description["format"], FORMAT_VERSION)
    return description


def _described(description: Mapping[str, Any], weights: dict[str, Array]) -> Stored:
    options, network = self_contained(description["options"]), description["network"]
    if description["format"] == 1:
        sizes = {key: network[key] for key in ("channels", "blocks")}
        blueprint = Blueprint(BOARD, sizes, FEATURES)
    else:
        blueprint = Blueprint(network["name"], dict(network["options"]), description["planes"])
    game = make_game(description["game"], version=description["game_version"], **options)
    if blueprint.name == GRAPH and blueprint.planes in COMPILED_PLANES:  # compiled code trusts them
        sizes = {key: value for key, value in blueprint.options.items() if key in ("width", "hops")}
        wanted = weight_shapes(game, blueprint.planes, **sizes)
        if wanted != {name: array.shape for name, array in weights.items()}:
            raise InputError(
                f"its weights do not fit the network {GRAPH!r} with the options "
                f"{blueprint.options} and the planes {blueprint.planes!r} of {game!r}"
            )
    return Stored(game, blueprint, weights, description["steps"])


def _group(file: Any, description: Mapping[str, Any], name: str) -> dict[str, Array]:
    prefix = f"{name}/"
    keys = [key for key in file.keys() if key.startswith(prefix)]  # noqa: SIM118
    group = {key.removeprefix(prefix): file.get_tensor(key) for key in keys}
    if _checksum(group, description["format"]) != description["checksums"][name]:
        raise InputError("it is damaged: its contents do not match their checksum")
    return group


def _checksum(group: Mapping[str, Array], version: int) -> str:
    digest = hashlib.sha256()
    for name, array in sorted(group.items()):
        digest.update((name if version == 1 else f"{name} {array.dtype} {array.shape}").encode())
        digest.update(array.tobytes())
    return digest.hexdigest()


def _text_checksum(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
