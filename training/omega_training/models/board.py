"""The network `board`. It is convolutional, so its weights fit any board."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from omega_env._utils.errors import InputError, whole_number
from omega_env.batching.planes import FEATURES
from omega_env.core.game import Game
from omega_env.networks.stored import BOARD, MAX_BLOCKS, MAX_CHANNELS, Blueprint
from omega_training.models.model import Model
from omega_training.models.networks import (
    NetworkSpec,
    Outputs,
    masked_log_softmax,
    register_network,
)

__all__ = ["BoardNetwork", "NetworkShape", "Prediction", "action_columns", "masked_log_softmax"]

_HEAD_WIDTH = 64
_CELL_SHARE = 1 / 16  # scales each cell's part of a margin, so that the sum starts small


@dataclass(frozen=True)
class NetworkShape:
    """The sizes of a `BoardNetwork`."""

    planes: int
    players: int
    channels: int
    blocks: int


class Prediction(NamedTuple):
    """Seats count from the observer's, which is 0."""

    logits: Tensor  # (N, actions), not yet masked
    to_come: Tensor  # (N, seats): reward still to come; for AlphaZero, change in the margin
    colours: Tensor  # (N, squares, 1 + seats): logits of each square's last content, empty first
    summary: Tensor  # (N, features): what `win_logits` works from


def action_columns(game: Game) -> Tensor:
    """Where each action's logit is among those of the squares and the one beyond them."""
    beyond = np.full(game.actions - game.cells, game.grid.squares)
    return torch.from_numpy(np.concatenate([game.grid.square_of, beyond]))


class _Convolution(nn.Module):
    """3×3, with its weight kept as a matrix: Muon needs one, and it is channels-last already."""

    def __init__(self, inputs: int, outputs: int, gain: float = 1.0) -> None:
        super().__init__()
        self.kernel = nn.Parameter(
            torch.randn(outputs, 9 * inputs) * gain / math.sqrt(4.5 * inputs)
        )
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, x: Tensor, on_board: Tensor) -> Tensor:
        kernel = self.kernel.to(x.dtype).view(len(self.bias), 3, 3, -1).permute(0, 3, 1, 2)
        y = functional.conv2d(x.permute(0, 3, 1, 2), kernel, self.bias.to(x.dtype), padding=1)
        return y.permute(0, 2, 3, 1) * on_board


class _Block(nn.Module):
    """A residual block. Every second one also sees the mean over the board."""

    def __init__(self, channels: int, pools: bool) -> None:
        super().__init__()
        self.first = _Convolution(channels, channels)
        self.second = _Convolution(channels, channels, gain=0.2)
        self.pooled = nn.Linear(channels, channels) if pools else None

    def forward(self, x: Tensor, on_board: Tensor, cells: Tensor) -> Tensor:
        y = self.first(x, on_board)
        if self.pooled is not None:
            shift = self.pooled(x.sum((1, 2)).float() / cells).to(x.dtype)
            y = torch.addcmul(y, shift[:, None, None], on_board)
        return torch.relu_(x + self.second(torch.relu_(y), on_board))


class BoardNetwork(nn.Module):
    """Residual convolutions, with heads for the policy, the margin, the win and the colours."""

    def __init__(self, shape: NetworkShape) -> None:
        super().__init__()
        self.shape = shape
        #: Of the convolutions. The weights and the heads stay in float32.
        self.precision = torch.float32
        self.stem = _Convolution(shape.planes, shape.channels, gain=0.7)
        self.blocks = nn.ModuleList(_Block(shape.channels, i % 2 == 1) for i in range(shape.blocks))
        self.cell_head = nn.Linear(shape.channels, 2 + 2 * shape.players)
        summary = shape.channels + shape.planes + shape.players + 1
        self.swap_head = nn.Linear(summary, 1)
        self.win_head = nn.Sequential(
            nn.Linear(summary, _HEAD_WIDTH), nn.ReLU(), nn.Linear(_HEAD_WIDTH, shape.players)
        )
        for head in (self.cell_head, self.swap_head):
            nn.init.normal_(head.weight, std=0.01)
            nn.init.zeros_(head.bias)

    def forward(self, planes: Tensor, columns: Tensor) -> Prediction:
        """`planes` are observations with features, (N, H, W, C), all of one board."""
        on_board = planes[:1, :, :, : self.shape.players + 1].float().sum(-1, keepdim=True)
        return self._predict(planes, columns, on_board)

    def _predict(self, planes: Tensor, columns: Tensor, on_board: Tensor) -> Prediction:
        players, cells = self.shape.players, on_board.sum()
        # Counts and margins run to 127, yet matter most near 0.
        raw = planes.to(self.precision)
        inputs = raw.sign() * raw.abs().log1p()

        inside = on_board.to(self.precision).expand(-1, -1, -1, self.shape.channels).contiguous()
        x = torch.relu_(self.stem(inputs, inside))
        for block in self.blocks:
            x = block(x, inside, cells)

        by_square = x.flatten(1, 2).float()
        outputs = self.cell_head(by_square)
        mean = by_square.sum(1) / cells
        # A margin is a sum over the board, which carries over to other sizes.
        parts = outputs[..., 1 : 1 + players] * on_board.flatten(1, 2)
        to_come = parts.sum(1) * _CELL_SHARE
        size = (cells.log() - 4).expand(planes.shape[0], 1)
        summary = torch.cat([mean, inputs.sum((1, 2)).float() / cells, to_come, size], dim=1)
        logits = torch.cat([outputs[..., 0], self.swap_head(summary)], dim=1)
        return Prediction(logits[:, columns], to_come, outputs[..., 1 + players :], summary)

    def win_logits(self, prediction: Prediction) -> Tensor:
        """(N, seats): logits of each seat's share of the win."""
        logits: Tensor = self.win_head(prediction.summary)
        return logits

    @property
    def device(self) -> torch.device:
        return self.stem.kernel.device

    def muon_parameters(self) -> list[Tensor]:
        return [module.kernel for module in self.modules() if isinstance(module, _Convolution)]


class _OnOneBoard(BoardNetwork):
    """A `BoardNetwork` that knows its board, as every registered network does."""

    takes_int8 = True

    def __init__(self, spec: NetworkSpec, channels: int = 32, blocks: int = 2) -> None:
        channels = whole_number("channels", channels, 1, MAX_CHANNELS)
        blocks = whole_number("blocks", blocks, 0, MAX_BLOCKS)
        super().__init__(NetworkShape(spec.observation_shape[-1], spec.players, channels, blocks))
        grid = spec.game.grid
        on_board = np.isin(np.arange(grid.squares), grid.square_of).reshape(1, *grid.shape, 1)
        self.on_board = nn.Buffer(torch.from_numpy(on_board).float(), persistent=False)
        self.columns = nn.Buffer(action_columns(spec.game), persistent=False)

    def forward(self, planes: Tensor, columns: Tensor | None = None) -> Any:
        """`Outputs`, or with `columns` a `Prediction` for the board that they are of."""
        if columns is not None:
            return super().forward(planes, columns)
        found = self._predict(planes, self.columns, self.on_board)
        wins = self.win_logits(found)
        return Outputs(found.logits, found.to_come, wins, found.colours, found.summary)


register_network(BOARD, _OnOneBoard)


def as_model(network: nn.Module | Model, game: Game) -> Model:
    """A model on the board of `game` that shares the weights of a model or a `BoardNetwork`."""
    if isinstance(network, Model):
        return network.for_game(game)
    if not isinstance(network, BoardNetwork):
        raise InputError(
            f"a bare {type(network).__name__} does not say how it is built; "
            "pass the model that holds it, such as checkpoint.model or run.model"
        )
    options = {"channels": network.shape.channels, "blocks": network.shape.blocks}
    try:
        model = Model.from_weights(game, Blueprint(BOARD, options, FEATURES), network.state_dict())
    except RuntimeError as error:
        raise InputError(
            f"this network is not for the feature planes of {game!r}; "
            "for other planes, pass checkpoint.model or run.model"
        ) from error
    model.network.load_state_dict(network.state_dict(keep_vars=True), assign=True)
    model.network.train(network.training)
    return model.place(network.device, network.precision)
