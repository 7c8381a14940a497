"""The network `board`. It is convolutional, so its weights fit any board."""

import math
import warnings

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from omega_env._utils.errors import whole_number
from omega_env.networks.stored import BOARD, MAX_BLOCKS, MAX_CHANNELS
from omega_training.models.networks import NetworkSpec, Outputs, register_network

_HEAD_WIDTH = 64
_CELL_SHARE = 1 / 16  # scales each cell's part of a margin, so that the sum starts small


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

    takes_int8 = True

    def __init__(self, spec: NetworkSpec, channels: int = 32, blocks: int = 2) -> None:
        super().__init__()
        channels = whole_number("channels", channels, 1, MAX_CHANNELS)
        blocks = whole_number("blocks", blocks, 0, MAX_BLOCKS)
        game, planes, players = spec.game, spec.observation_shape[-1], spec.players
        if game.actions > game.cells + 1:
            warnings.warn(
                f"the network {BOARD!r} has one logit for all the extra actions of {game.title}, "
                "so it cannot choose among them; use the network 'graph'",
                stacklevel=2,
            )
        self._channels, self._players = channels, players
        #: Of the convolutions. The weights and the heads stay in float32.
        self.precision = torch.float32
        self.stem = _Convolution(planes, channels, gain=0.7)
        self.blocks = nn.ModuleList(_Block(channels, i % 2 == 1) for i in range(blocks))
        self.cell_head = nn.Linear(channels, 2 + 2 * players)
        summary = channels + planes + players + 1
        self.swap_head = nn.Linear(summary, 1)
        self.win_head = nn.Sequential(
            nn.Linear(summary, _HEAD_WIDTH), nn.ReLU(), nn.Linear(_HEAD_WIDTH, players)
        )
        for head in (self.cell_head, self.swap_head):
            nn.init.normal_(head.weight, std=0.01)
            nn.init.zeros_(head.bias)

        grid = game.grid
        on_board = np.isin(np.arange(grid.squares), grid.square_of).reshape(1, *grid.shape, 1)
        self.on_board = nn.Buffer(torch.from_numpy(on_board).float(), persistent=False)
        # Where each action's logit is, among those of the squares and the one beyond them.
        columns = np.concatenate([grid.square_of, np.full(game.actions - game.cells, grid.squares)])
        self.columns = nn.Buffer(torch.from_numpy(columns), persistent=False)

    def forward(self, planes: Tensor) -> Outputs:
        players, on_board, cells = self._players, self.on_board, self.on_board.sum()
        # Counts and margins run to 127, yet matter most near 0.
        raw = planes.to(self.precision)
        inputs = raw.sign() * raw.abs().log1p()

        inside = on_board.to(self.precision).expand(-1, -1, -1, self._channels).contiguous()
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
        colours = outputs[..., 1 + players :]
        return Outputs(logits[:, self.columns], to_come, self.win_head(summary), colours, summary)

    def muon_parameters(self) -> list[Tensor]:
        return [module.kernel for module in self.modules() if isinstance(module, _Convolution)]


register_network(BOARD, BoardNetwork)
