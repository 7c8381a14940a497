"""The checkpoint that a run starts or resumes from, and the learner that trains it."""

import sys
from pathlib import Path

import torch

from omega_env.agents.network import feature_observer
from omega_env.errors import InputError
from omega_env.workers.pool import Pool
from omega_training.algorithms.alphazero.learner import AlphaZeroLearner
from omega_training.algorithms.learner import Learner
from omega_training.algorithms.ppo.learner import PpoLearner
from omega_training.config import Config
from omega_training.models.board import BoardNetwork, NetworkShape
from omega_training.models.checkpoint import Checkpoint, check_fits, load_checkpoint
from omega_training.models.hardware import choose_device, choose_precision
from omega_training.pretrained import pretrained_file


def first_checkpoint(config: Config) -> Checkpoint:
    game, init = config.make_game(), config.init
    if init is not None:
        initial = load_checkpoint(pretrained_file(game) if init == "pretrained" else Path(init))
        check_fits(initial.game, game, init)
        return Checkpoint(game, initial.network)
    torch.manual_seed(config.seed)
    planes = len(feature_observer(game).planes)
    shape = NetworkShape(planes, game.players, config.network.channels, config.network.blocks)
    return Checkpoint(game, BoardNetwork(shape))


def with_shape_of(network: BoardNetwork, config: Config) -> Config:
    """A run that starts from other weights has their shape, whatever `config.network` says."""
    size = {"channels": network.shape.channels, "blocks": network.shape.blocks}
    for key, asked in config.network.model_dump(exclude_unset=True).items():
        if asked != size[key]:
            print(
                f"network.{key} is {size[key]}, not {asked}: the run keeps the shape of "
                "the weights that it starts from.",
                file=sys.stderr,
            )
    return config.model_copy(update={"network": config.network.model_copy(update=size)})


def make_learner(config: Config, checkpoint: Checkpoint, pool: Pool) -> Learner:
    network = checkpoint.network.to(choose_device(config.device))
    network.precision = choose_precision(config.precision, network.device)
    learner: Learner
    if config.algorithm == "ppo":
        learner = PpoLearner(config, checkpoint.game, network)
    else:
        learner = AlphaZeroLearner(config, checkpoint.game, network, pool)
    if checkpoint.state:
        try:
            learner.restore(checkpoint.state)
        except (LookupError, ValueError, RuntimeError) as error:
            raise InputError(f"the run's saved state does not fit its config: {error}") from error
        checkpoint.state = {}
    return learner
