"""A small graph network over a position's nodes. Its weights fit any board of their game.

`trunk.py` and `head.py` in `omega_env/networks` give its equations, and on the CPU do the work.
On other devices, and for export, torch takes the same sums over the whole grid.
"""

import functools
import math
import warnings
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.hooks import unserializable_hook

from omega_env._utils.arrays import Ints
from omega_env._utils.errors import InputError, true_or_false
from omega_env.batching.planes import observer_for
from omega_env.core.game import Game
from omega_env.core.graph import LIMIT, ONE
from omega_env.networks.default_graph import ACTION_NUMBER
from omega_env.networks.head import PART_SCALE
from omega_env.networks.planes import ACTIONS, GRAPH, board_of, graph_of
from omega_env.networks.predictor import GraphPredictor
from omega_env.networks.stem import LEAK
from omega_env.networks.ties import colour_ties
from omega_env.networks.trunk import COLOUR, GROUP_PLANES, NUMBER, most_groups
from omega_env.networks.weights import (
    HOPS,
    INITIAL_GAINS,
    WIDTH,
    appended_planes,
    scales,
    weight_shapes,
)
from omega_training.models.graph.compiled import run_compiled
from omega_training.models.model import NetworkSpec, Outputs, as_arrays

_FAR = 1e4  # beyond any standing
_leaky_relu = functools.partial(functional.leaky_relu, negative_slope=LEAK)


def _linked_squares(game: Game) -> Tensor:
    """(squares, links): a square, or the number of squares where there is none."""
    board, squares = board_of(game), game.grid.squares
    linked = np.full((squares, board.links.shape[1]), squares)
    linked[board.square_of] = np.append(board.square_of, squares)[board.links]
    return torch.tensor(linked)


def _touched_groups(planes: Tensor, links: Tensor) -> Tensor:
    """(N, squares × links): each group that a node touches, once, and otherwise 0."""
    by_square = planes.flatten(1, 2)
    colours, numbers = by_square[..., COLOUR].long(), by_square[..., NUMBER].long()
    groups = functional.pad(((colours - 1) * LIMIT + numbers).clamp(min=0), (0, 1))[:, links]
    is_repeat = (groups[..., None] == groups[..., None, :]).long().tril(-1).sum(3) > 0
    return torch.where(is_repeat | (by_square[..., :1] == 0), 0, groups).flatten(1)


def _aggregate_groups(matrices: Tensor, touched: Tensor, rows: Tensor) -> Tensor:
    """For each of the `rows`, (N, H, W, width), the sum of its groups' messages."""
    (colours, _, width), by_square = matrices.shape, rows.flatten(1, 2)
    links = touched.shape[1] // by_square.shape[1]
    index = touched[..., None].expand(-1, -1, width)
    sent = by_square[:, :, None].expand(-1, -1, links, -1).flatten(1, 2)
    zeros = rows.new_zeros(rows.shape[0], most_groups(colours), width)
    sums, tops = zeros.scatter_add(1, index, sent), zeros.scatter_reduce(1, index, sent, "amax")
    pooled = torch.cat([sums, tops], dim=2)[:, 1:].unflatten(1, (colours, LIMIT))
    messages = functional.pad((pooled @ matrices).flatten(1, 2), (0, 0, 1, 0))
    summed: Tensor = messages.gather(1, index).unflatten(1, (-1, links)).sum(2)
    return summed.view_as(rows)


class _Ties:
    """Keeps equal the weights that `colour_ties` puts in one set."""

    def __init__(self, sets: Ints) -> None:
        self._sets, self._sizes = torch.tensor(sets), torch.tensor(np.bincount(sets)[sets])

    @unserializable_hook  # type: ignore[untyped-decorator]  # a copied network registers it again
    def mean(self, tensor: Tensor) -> Tensor:
        """Each number replaced by the mean of those that are tied with it."""
        flat = tensor.reshape(-1, len(self._sets))
        sets = self._sets.to(tensor.device).expand_as(flat)
        totals = torch.zeros_like(flat).scatter_add_(1, sets, flat).gather(1, sets)
        return (totals / self._sizes.to(tensor.device)).view(tensor.shape)

    def equalise(self, tensor: Tensor) -> Tensor:
        """Random weights made equal where they are tied, with the same spread as before."""
        flat = tensor.reshape(-1, len(self._sets))
        return flat.index_select(1, self._sets.to(tensor.device)).view(tensor.shape)


class GraphNetwork(nn.Module):
    """The network called `graph`.

    It sees the planes `graph`, `groups` or `actions`. Planes that extend those become further
    features of the nodes. Each node has `width` numbers, a multiple of 16, and passes messages for
    `hops` rounds. A `symmetric` network's nodes treat every colour alike, which learns sooner.
    """

    default_planes = GRAPH
    takes_int8 = True

    def __init__(
        self, spec: NetworkSpec, width: int = WIDTH, hops: int = HOPS, symmetric: bool = False
    ) -> None:
        super().__init__()
        shapes = weight_shapes(spec.game, spec.planes, width, hops)
        appended = appended_planes(spec.game, spec.planes)
        if spec.game.actions > spec.game.cells + 1 and "extras" not in shapes:
            warnings.warn(
                f"with the planes {spec.planes!r}, the network {GRAPH!r} has one logit for all the "
                f"extra actions of {spec.game.title}; use or extend the planes {ACTIONS!r}",
                stacklevel=2,
            )
        self.game = spec.game
        self.threads: int | None = None  # for the compiled code; by default as many as torch has
        self._names = tuple(shapes)

        def matrix(name: str) -> nn.Parameter:
            shape = shapes[name]
            return nn.Parameter(torch.randn(shape) * INITIAL_GAINS[name] / math.sqrt(shape[-2]))

        self.stem = matrix("stem")
        self.hops = matrix("hops")
        self.pools = matrix("pools")
        self.biases = matrix("biases")
        self.queries = matrix("queries")
        self.gains = matrix("gains")
        self.hidden = matrix("hidden")
        self.out = matrix("out")
        # From zero, so that weights which were trained without groups can go on with them.
        self.groups = nn.Parameter(torch.zeros(shapes["groups"])) if "groups" in shapes else None
        self.extras = nn.Parameter(torch.zeros(shapes["extras"])) if "extras" in shapes else None
        names = [plane.name for plane in observer_for(spec.game, spec.planes).planes]
        features = *names[: len(self.stem) - len(appended)], *(plane.name for plane in appended)
        is_symmetric = true_or_false("symmetric", symmetric)
        tied = colour_ties(features, self.game.players, width) if is_symmetric else {}
        self._ties = {name: _Ties(sets) for name, sets in tied.items() if name in shapes}
        for name, ties in self._ties.items():
            weights = self.get_parameter(name)
            weights.data = ties.equalise(weights.data)
        self._tie_gradients()

        offsets = graph_of(self.game).offsets
        self._reach = reach = max(abs(step) for offset in offsets for step in offset)
        stencil = torch.zeros(width, 1, 2 * reach + 1, 2 * reach + 1)
        for down, right in offsets:
            stencil[..., reach + down, reach + right] = 1
        self.stencil = nn.Buffer(stencil, persistent=False)
        self.squares = nn.Buffer(torch.tensor(self.game.grid.square_of), persistent=False)
        self.hop_scales = nn.Buffer(torch.tensor(scales(width)["hops"]), persistent=False)
        self.group_scales = nn.Buffer(torch.tensor(scales(width)["groups"]), persistent=False)
        self.links = nn.Buffer(_linked_squares(self.game), persistent=False)
        self.seats = nn.Buffer(torch.arange(self.game.players), persistent=False)
        self.not_itself = nn.Buffer(torch.eye(self.game.players) * -_FAR, persistent=False)
        factors = [max(1, ONE // max(1, plane.high, -plane.low)) for plane in appended]
        self.appended_scales = nn.Buffer(torch.tensor(factors, dtype=torch.int8), persistent=False)
        self._first_square = int(self.game.grid.square_of[0])
        self._action_plane = len(graph_of(self.game).cell_features) + ACTION_NUMBER
        self._shape = spec.observation_shape

    def _tie_gradients(self) -> None:
        for name, ties in self._ties.items():
            if (weights := self.get_parameter(name)).requires_grad:
                weights.register_hook(ties.mean)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A copy of a parameter has none of its hooks."""
        super().__setstate__(state)  # type: ignore[no-untyped-call]
        self._tie_gradients()

    def forward(self, planes: Tensor) -> Outputs:
        """From planes `(N, H, W, C)` to logits, values and win logits."""
        if planes.shape[1:] != self._shape:
            raise InputError(f"expected planes of shape (N, *{self._shape}), not {planes.shape}")
        planes = self._with_facts_last(planes)
        if not self._can_compile(planes):
            return self._forward_in_torch(planes)
        threads = self.threads or torch.get_num_threads()
        weights = {name: getattr(self, name) for name in self._names}
        outputs = run_compiled(self.game, planes, weights, threads)
        return Outputs(*outputs.split([self.game.actions, *[self.game.players] * 2], dim=1))

    def _with_facts_last(self, planes: Tensor) -> Tensor:
        """Appended planes move in behind the cells' features, scaled to fill those ones' range."""
        if not (count := len(self.appended_scales)):
            return planes
        features = len(self.stem) - count
        appended = planes[..., -count:] * self.appended_scales
        return torch.cat([planes[..., :features], appended, planes[..., features:-count]], dim=3)

    def _can_compile(self, planes: Tensor) -> bool:
        is_plain = type(planes) is Tensor and not torch.compiler.is_compiling()
        is_float32 = self.stem.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
        return is_plain and planes.is_cpu and is_float32

    def _forward_in_torch(self, planes: Tensor) -> Outputs:
        players, steps = self.game.players, len(self.queries)
        last = None if self.groups is None else -GROUP_PLANES
        facts = planes.flatten(1, 2)[:, self._first_square, len(self.stem) : last].float() / ONE
        logits, total, top = self._trunk(planes, facts[:, players : players + steps] @ self.queries)
        standings = facts[:, players + steps : 2 * players + steps]
        final_leads = self._leads(standings + total @ self.gains)
        squashed = functional.softsign(torch.cat([total, top], dim=1))
        summary = torch.cat([squashed, facts, 2 * final_leads.detach().asinh()], dim=1)
        hidden = _leaky_relu(summary @ self.hidden)
        out = hidden @ self.out
        values = final_leads - self._leads(standings) + out[:, :players]
        if extras := self.game.actions - self.game.cells:
            extra_logits = out[:, -1:].expand(-1, extras)
            if self.extras is not None:
                numbers = planes.flatten(1, 2)[:, self.squares, self._action_plane]
                fills = numbers[..., None] == torch.arange(1, extras + 1, device=planes.device)
                of_nodes = (logits[..., None] * fills).sum(1)
                extra_logits = extra_logits + hidden @ self.extras[:extras].T + of_nodes
            logits = torch.cat([logits, extra_logits], dim=1)
        colours = (facts[:, :players].argmax(1, keepdim=True) + self.seats) % players
        return Outputs(logits, values.gather(1, colours), out[:, players:-1].gather(1, colours))

    def _leads(self, standings: Tensor) -> Tensor:
        return standings - (standings[:, None] + self.not_itself).amax(2)

    def _trunk(self, planes: Tensor, queries: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Logits by cell, and the scaled sum and the top of the rows."""
        features, width = self.stem.shape
        inputs = planes[..., :features].float() / ONE
        is_node = inputs[..., :1]
        rows = _leaky_relu(inputs @ self.stem + self.biases[0]) * is_node
        hops = self.hops * self.hop_scales
        touched = None if self.groups is None else _touched_groups(planes, self.links)
        for hop, (pool, bias) in enumerate(zip(self.pools, self.biases[1:], strict=True)):
            own, sent = (rows @ hops[hop]).split(width, dim=3)
            if self.groups is not None and touched is not None:
                own = own + _aggregate_groups(self.groups[hop] * self.group_scales, touched, rows)
            linked = functional.conv2d(
                sent.permute(0, 3, 1, 2), self.stencil, padding=self._reach, groups=width
            ).permute(0, 2, 3, 1)
            pooled = rows.amax((1, 2), keepdim=True).relu() @ pool
            rows = rows + _leaky_relu(own + linked + pooled + bias) * is_node
        logits = (rows * queries[:, None, None]).sum(3).flatten(1)[:, self.squares]
        return logits, rows.sum((1, 2)) * PART_SCALE, rows.amax((1, 2)).relu()

    def muon_parameters(self) -> list[Tensor]:
        """The matrices that are wide both ways."""
        matrices = self.stem, self.hops, self.pools, self.hidden, self.groups
        return [matrix for matrix in matrices if matrix is not None]

    def make_predictor(self, name: object) -> GraphPredictor | None:
        """The present weights, played in compiled code. That cannot paint a user's planes."""
        if len(self.appended_scales):
            return None
        return GraphPredictor(as_arrays(self.state_dict()), self.game, name)
