"""Checkpoints as torch networks. `omega_env.networks.stored` knows the file itself."""

import dataclasses
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.modules.utils import consume_prefix_in_state_dict_if_present

from omega_env._utils.arrays import Array
from omega_env._utils.errors import InputError, whole_number
from omega_env.agents.network import Predictor
from omega_env.core.game import Game
from omega_env.games import make_game
from omega_env.networks.stored import (
    BEST,
    FORMAT_VERSION,
    LATEST,
    Blueprint,
    Stored,
    check_fits,
    checkpoint_file,
    read_stored,
    write_stored,
)
from omega_training.models.board import add_extra_head
from omega_training.models.model import Model, as_arrays, make_blueprint, outline, shapes_of

__all__ = [
    "BEST",
    "FORMAT_VERSION",
    "LATEST",
    "Checkpoint",
    "Tensors",
    "check_fits",
    "checkpoint_file",
    "load_checkpoint",
    "prefixed",
    "save_checkpoint",
    "under",
]

Tensors = dict[str, Tensor]


@dataclasses.dataclass
class Checkpoint:
    """A `network` with the `game` that it was trained on, and what its run needs in order to go on.

    `notes` are plain values such as the run's `history`, and `state` is the learner's. Without a
    `blueprint`, which says how to build the network, it can neither play nor be saved.
    """

    game: Game
    network: nn.Module
    steps: int = 0
    notes: dict[str, Any] = dataclasses.field(default_factory=dict)
    state: Tensors = dataclasses.field(default_factory=dict)
    blueprint: Blueprint | None = None

    @property
    def model(self) -> Model:
        """The network as a `Model`, which makes agents and plays other boards."""
        if self.blueprint is None:
            raise InputError("a checkpoint needs a blueprint, such as run.model.blueprint")
        return Model(self.network, make_game(self.game), self.blueprint)


def prefixed(prefix: str, tensors: Mapping[str, Tensor]) -> Tensors:
    """The tensors, each named `prefix/name`."""
    return {f"{prefix}/{name}": tensor for name, tensor in tensors.items()}


def under(prefix: str, tensors: Mapping[str, Tensor]) -> Tensors:
    """The tensors that `prefixed` gave this prefix, by their first names."""
    start = f"{prefix}/"
    return {name[len(start) :]: t for name, t in tensors.items() if name.startswith(start)}


def save_checkpoint(path: str | os.PathLike[str], checkpoint: Checkpoint | Model) -> None:
    """Write a checkpoint or a model in one step, or raise `InputError` if it would not open."""
    if isinstance(checkpoint, Model):
        checkpoint = Checkpoint(checkpoint.game, checkpoint.network, blueprint=checkpoint.blueprint)
    model, state = checkpoint.model, as_arrays(checkpoint.state)
    weights = model.arrays()
    consume_prefix_in_state_dict_if_present(weights, "_orig_mod.")  # which torch.compile adds
    try:
        blueprint = make_blueprint(*model.blueprint)
        steps = whole_number("steps", checkpoint.steps, 0)
        _model_of(model.game, blueprint, weights)
        notes = json.loads(json.dumps(checkpoint.notes, default=_plain))
    except InputError as error:
        raise InputError(f"cannot save checkpoint {path}: {error}") from error
    Path(path).expanduser().parent.mkdir(parents=True, exist_ok=True)
    write_stored(path, Stored(model.game, blueprint, weights, steps, notes, state))


def _plain(note: Any) -> Any:
    if not hasattr(note, "tolist"):  # as the numbers and arrays of NumPy and torch have
        raise InputError(f"its notes must be plain values, not {note!r}")
    return note.tolist()


def load_checkpoint(path: str | os.PathLike[str], with_state: bool = False) -> Checkpoint:
    """Read a checkpoint, or a run folder's best one. Its network is on the CPU, in eval mode."""
    stored = read_stored(path, notes=True, state=with_state)
    add_extra_head(stored)
    try:
        network = _model_of(stored.game, stored.blueprint, stored.weights).network.eval()
    except InputError as error:
        raise InputError(f"cannot use checkpoint {path}: {error}") from error
    state = {name: torch.from_numpy(array) for name, array in stored.state.items()}
    return Checkpoint(stored.game, network, stored.steps, stored.notes, state, stored.blueprint)


def _model_of(game: Game, blueprint: Blueprint, weights: Mapping[str, Array]) -> Model:
    misfit = InputError(
        f"its weights do not fit the network {blueprint.name!r} with the options "
        f"{blueprint.options} and the planes {blueprint.planes!r}, as those are registered now"
    )
    # Nothing is allocated on the description's word.
    empty = outline(game, blueprint)
    if empty is not None and shapes_of(empty.state_dict()) != shapes_of(weights):
        raise misfit
    try:
        return Model.from_weights(game, blueprint, weights)
    except RuntimeError as error:
        raise misfit from error


def load_predictor(path: Path) -> Predictor:
    return load_checkpoint(path).model.predictor(path)
