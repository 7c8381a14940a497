"""How far a network is from a batch of examples."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from omega_env.batching.planes import observer_for
from omega_training.algorithms.alphazero.examples import Examples
from omega_training.models.masking import masked_log_softmax
from omega_training.models.model import Model


def losses(model: Model, batch: Examples, symmetry: int) -> dict[str, Tensor]:
    """The network sees the board under a symmetry, and its answers are read back through it."""
    game = model.game
    planes, masks = observer_for(game, model.planes).observe(batch.rows)
    images = game.symmetries[symmetry].copy()

    def tensor(array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(model.device)

    outputs = model(tensor(game.transform_planes(planes, symmetry)))
    log_policy = masked_log_softmax(outputs.logits.index_select(1, tensor(images)), tensor(masks))
    found = {
        "policy_loss": -(tensor(batch.policy).float() * log_policy).sum(1).mean(),
        "value_loss": functional.cross_entropy(outputs.wins, tensor(batch.shares).float()),
    }
    if outputs.win_logits is not None:
        found["margin_loss"] = functional.huber_loss(outputs.values, tensor(batch.to_come).float())
    if outputs.colours is not None:
        squares = tensor(game.grid.square_of[images[: game.cells]]).long()
        colours = outputs.colours.index_select(1, squares).transpose(1, 2)
        found["colour_loss"] = functional.cross_entropy(colours, tensor(batch.colours).long())
    return found
