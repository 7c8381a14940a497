"""A checkpoint or a bare network as the predictor behind an agent."""

from pathlib import Path

from torch import nn

from omega_env.agents.network import Predictor
from omega_env.core.game import Game
from omega_training.models.board import as_model
from omega_training.models.checkpoint import load_checkpoint
from omega_training.models.model import Model, ModelPredictor


class TorchPredictor(ModelPredictor):
    """Plays a `BoardNetwork` that you hold, or any `Model`, in torch."""

    def __init__(
        self, network: nn.Module | Model, game: Game, name: object = "this network"
    ) -> None:
        super().__init__(as_model(network, game), name)


def load_predictor(path: Path) -> Predictor:
    """From a checkpoint or a run folder."""
    return load_checkpoint(path).model.predictor(path)
