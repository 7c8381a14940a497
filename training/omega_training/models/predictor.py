"""A torch network as the predictor behind an agent."""

from pathlib import Path

import torch

from omega_env.arrays import Floats, Mask, Planes
from omega_env.core.game import Game
from omega_training.models.board import BoardNetwork, action_columns
from omega_training.models.checkpoint import check_fits, load_checkpoint

_SQUARES_AT_ONCE = 256 * 81  # more would not stay in the processor's cache


class TorchPredictor:
    def __init__(self, network: BoardNetwork, game: Game, name: object = "this network") -> None:
        self.network = network
        self.home_game: Game | None = game
        self._trained_on = game
        self._name = name

    def check(self, game: Game) -> None:
        check_fits(self._trained_on, game, self._name)

    @torch.inference_mode()
    def predict(self, game: Game, planes: Planes, masks: Mask) -> tuple[Floats, Floats]:
        network = self.network
        columns = action_columns(game).to(network.device)
        parts = torch.from_numpy(planes).split(max(1, _SQUARES_AT_ONCE // game.grid.squares))
        predictions = [network(part.to(network.device), columns) for part in parts]
        logits = torch.cat([prediction.logits for prediction in predictions])
        win_logits = torch.cat([network.win_logits(prediction) for prediction in predictions])
        return logits.cpu().numpy(), win_logits.softmax(1).cpu().numpy()


def load_predictor(path: Path) -> TorchPredictor:
    """From a checkpoint or a run folder."""
    checkpoint = load_checkpoint(path)
    return TorchPredictor(checkpoint.network, checkpoint.game, path)
