"""The sums of `omega_env/networks/groups.py`, in torch."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from omega_env.core.game import Game
from omega_env.core.graph import LIMIT
from omega_env.networks.groups import COLOUR, NUMBER, most_groups
from omega_env.networks.planes import board_of


def linked_squares(game: Game) -> Tensor:
    """(squares, links): a square, or the number of squares where there is none."""
    board, squares = board_of(game), game.grid.squares
    linked = np.full((squares, board.links.shape[1]), squares)
    linked[board.square_of] = np.append(board.square_of, squares)[board.links]
    return torch.tensor(linked)


def touched_groups(planes: Tensor, links: Tensor) -> Tensor:
    """(N, squares × links): each group that a node touches, once, and otherwise 0."""
    by_square = planes.flatten(1, 2)
    colours, numbers = by_square[..., COLOUR].long(), by_square[..., NUMBER].long()
    groups = functional.pad(((colours - 1) * LIMIT + numbers).clamp(min=0), (0, 1))[:, links]
    is_repeat = (groups[..., None] == groups[..., None, :]).long().tril(-1).sum(3) > 0
    return torch.where(is_repeat | (by_square[..., :1] == 0), 0, groups).flatten(1)


def hear_groups(matrices: Tensor, touched: Tensor, rows: Tensor) -> Tensor:
    """For each of the `rows`, (N, H, W, width), the sum of its groups' messages."""
    (colours, _, width), by_square = matrices.shape, rows.flatten(1, 2)
    links = touched.shape[1] // by_square.shape[1]
    index = touched[..., None].expand(-1, -1, width)
    sent = by_square[:, :, None].expand(-1, -1, links, -1).flatten(1, 2)
    zeros = rows.new_zeros(rows.shape[0], most_groups(colours), width)
    sums, tops = zeros.scatter_add(1, index, sent), zeros.scatter_reduce(1, index, sent, "amax")
    pooled = torch.cat([sums, tops], dim=2)[:, 1:].unflatten(1, (colours, LIMIT))
    messages = functional.pad((pooled @ matrices).flatten(1, 2), (0, 0, 1, 0))
    heard: Tensor = messages.gather(1, index).unflatten(1, (-1, links)).sum(2)
    return heard.view_as(rows)
