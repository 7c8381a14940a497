"""The network `board`. It is convolutional, so its weights fit any board."""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from omega_env._utils.errors import whole_number
from omega_env.core.row import MAX_ACTIONS, MAX_SIDE
from omega_env.networks.stored import BOARD, MAX_BLOCKS, MAX_CHANNELS, Stored
from omega_training.models.model import NetworkSpec, Outputs, register_network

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
        # Several extra actions each add a part of their own to the swap's logit.
        self._extras, self.extra_head = game.actions - game.cells, None
        if self._extras > 1:
            self.extra_head = nn.Parameter(torch.zeros(MAX_ACTIONS, summary + 2 * MAX_SIDE))

        grid = game.grid
        on_board = np.isin(np.arange(grid.squares), grid.square_of).reshape(1, *grid.shape, 1)
        self.on_board = nn.Buffer(torch.from_numpy(on_board).float(), persistent=False)
        # Where each action's logit is, among those of the squares and those beyond them.
        columns = np.concatenate([grid.square_of, grid.squares + np.arange(self._extras)])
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
        extras = self.swap_head(summary)
        if self.extra_head is not None:  # an action may name a row or a column, so it sees each
            squares = outputs[..., 0].unflatten(1, x.shape[1:3]) * on_board[..., 0]
            lines = [squares.sum(axis) for axis in (1, 2)]
            padded = [functional.pad(sums, (0, MAX_SIDE - sums.shape[1])) for sums in lines]
            extras = extras + torch.cat([summary, *padded], 1) @ self.extra_head[: self._extras].T
        logits = torch.cat([outputs[..., 0], extras], dim=1)
        colours = outputs[..., 1 + players :]
        return Outputs(logits[:, self.columns], to_come, self.win_head(summary), colours, summary)

    def muon_parameters(self) -> list[Tensor]:
        return [module.kernel for module in self.modules() if isinstance(module, _Convolution)]


def add_extra_head(stored: Stored) -> None:
    """Release 0.2 had none, and each copy of its network plays the same with one of zeros."""
    if stored.blueprint.name == BOARD and stored.game.actions > stored.game.cells + 1:
        for arrays in (stored.weights, stored.state):
            for name in [name for name in arrays if name.endswith("swap_head.weight")]:
                zeros = np.zeros((MAX_ACTIONS, arrays[name].shape[1] + 2 * MAX_SIDE), np.float32)
                arrays.setdefault(name.replace("swap_head.weight", "extra_head"), zeros)


register_network(BOARD, BoardNetwork)
