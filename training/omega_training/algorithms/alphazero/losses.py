"""How far a network is from a batch of examples."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from omega_env.agents.network import feature_observer
from omega_env.core.game import Game
from omega_training.algorithms.alphazero.examples import Examples
from omega_training.models.board import BoardNetwork, action_columns, masked_log_softmax


def losses(network: BoardNetwork, game: Game, batch: Examples, symmetry: int) -> dict[str, Tensor]:
    """The network sees the board under a symmetry, and its answers are read back through it."""
    planes, masks = feature_observer(game).observe(batch.rows)
    columns = action_columns(game)[game.symmetries[symmetry].copy()].to(network.device)

    def tensor(array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(network.device)

    prediction = network(tensor(game.transform_planes(planes, symmetry)), columns)
    log_policy = masked_log_softmax(prediction.logits, tensor(masks))
    colours = prediction.colours.index_select(1, columns[: game.cells]).transpose(1, 2)
    return {
        "policy_loss": -(tensor(batch.policy).float() * log_policy).sum(1).mean(),
        "value_loss": functional.cross_entropy(
            network.win_logits(prediction), tensor(batch.shares).float()
        ),
        "margin_loss": functional.huber_loss(prediction.to_come, tensor(batch.to_come).float()),
        "colour_loss": functional.cross_entropy(colours, tensor(batch.colours).long()),
    }
