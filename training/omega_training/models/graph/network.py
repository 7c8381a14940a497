"""A small graph network over a position's nodes. Its weights fit any board of their game.

`omega_env/networks/trunk.py` gives its equations. On the CPU that compiled code does the work.
On other devices, and for export, torch takes the same sums over the whole grid.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from omega_env.core.graph import ONE
from omega_env.errors import InputError
from omega_env.networks.evaluator import PART_SCALE, hop_scales, weight_shapes
from omega_env.networks.planes import GRAPH, graph_of
from omega_env.networks.predictor import GraphPredictor
from omega_env.networks.trunk import LEAK
from omega_training.models.graph.compiled import CompiledTrunk
from omega_training.models.model import as_arrays
from omega_training.models.networks import NetworkSpec, Outputs

_FAR = 1e4  # beyond any standing


def _rectify(numbers: Tensor) -> Tensor:
    return functional.leaky_relu(numbers, LEAK)


class GraphNetwork(nn.Module):
    """The network called `graph`.

    Args:
        spec: The game, with the planes called `graph`.
        width: How many numbers each node has: a multiple of 16.
        hops: How many times the nodes hear from their neighbours.

    Attributes:
        threads: For the compiled code. None means as many as torch has.
    """

    default_planes = GRAPH
    takes_int8 = True

    def __init__(self, spec: NetworkSpec, width: int = 32, hops: int = 2) -> None:
        super().__init__()
        if spec.planes != GRAPH:
            raise InputError(
                f"the network {GRAPH!r} sees the planes {GRAPH!r}, not {spec.planes!r}"
            )
        self.game, shapes = spec.game, weight_shapes(spec.game, width, hops)
        self.threads: int | None = None

        def matrix(name: str, gain: float) -> nn.Parameter:
            return nn.Parameter(torch.randn(shapes[name]) * gain / math.sqrt(shapes[name][-2]))

        self.stem = matrix("stem", 1.5)
        self.hops = matrix("hops", 0.4)
        self.pools = matrix("pools", 0.1)
        self.biases = matrix("biases", 0.02)
        self.queries = matrix("queries", 0.02)
        self.gains = matrix("gains", 0.05)
        self.hidden = matrix("hidden", 1.0)
        self.out = matrix("out", 0.05)

        offsets = graph_of(self.game).offsets
        self._reach = reach = max(abs(step) for offset in offsets for step in offset)
        stencil = torch.zeros(width, 1, 2 * reach + 1, 2 * reach + 1)
        for down, right in offsets:
            stencil[..., reach + down, reach + right] = 1
        self.stencil = nn.Buffer(stencil, persistent=False)
        self.squares = nn.Buffer(torch.tensor(self.game.grid.square_of), persistent=False)
        self.hop_scales = nn.Buffer(torch.tensor(hop_scales(width)), persistent=False)
        self.seats = nn.Buffer(torch.arange(self.game.players), persistent=False)
        self.not_itself = nn.Buffer(torch.eye(self.game.players) * -_FAR, persistent=False)
        self._first_square = int(self.game.grid.square_of[0])
        self._shape = spec.observation_shape
        self._compiled = CompiledTrunk(self.game)

    def forward(self, planes: Tensor) -> Outputs:
        """From planes `(N, H, W, C)` to logits, values and win logits."""
        if planes.shape[1:] != self._shape:
            raise InputError(f"expected planes of shape (N, *{self._shape}), not {planes.shape}")
        players, steps = self.game.players, len(self.queries)
        facts = planes.flatten(1, 2)[:, self._first_square, len(self.stem) :].float() / ONE
        queries = facts[:, players : players + steps] @ self.queries
        if self._can_compile(queries):
            threads = self.threads or torch.get_num_threads()
            weights = self.stem, self.hops * self.hop_scales, self.pools, self.biases
            logits, pooled = self._compiled(planes, queries[:, None], weights, threads)
        else:
            logits, pooled = self.trunk_in_torch(planes, queries)

        # A value is mostly a sum over the nodes, which carries over to other boards.
        total, top = pooled[:, 0] * PART_SCALE, pooled[:, 1]
        standings = facts[:, players + steps : 2 * players + steps]
        final_leads = self._leads(standings + total @ self.gains)
        squashed = functional.softsign(torch.cat([total, top], dim=1))
        summary = torch.cat([squashed, facts, 2 * final_leads.detach().asinh()], dim=1)
        out = _rectify(summary @ self.hidden) @ self.out
        values = final_leads - self._leads(standings) + out[:, :players]
        if extras := self.game.actions - self.game.cells:
            logits = torch.cat([logits, out[:, -1:].expand(-1, extras)], dim=1)
        colours = (facts[:, :players].argmax(1, keepdim=True) + self.seats) % players
        return Outputs(logits, values.gather(1, colours), out[:, players:-1].gather(1, colours))

    def _leads(self, standings: Tensor) -> Tensor:
        return standings - (standings[:, None] + self.not_itself).amax(2)

    @staticmethod
    def _can_compile(queries: Tensor) -> bool:
        is_plain = type(queries) is Tensor and not torch.compiler.is_compiling()
        return is_plain and queries.is_cpu and queries.dtype == torch.float32

    def trunk_in_torch(self, planes: Tensor, queries: Tensor) -> tuple[Tensor, Tensor]:
        """What `CompiledTrunk` gives."""
        features, width = self.stem.shape
        inputs = planes[..., :features].float() / ONE
        is_node = inputs[..., :1]
        rows = _rectify(inputs @ self.stem + self.biases[0]) * is_node
        hops = self.hops * self.hop_scales
        for hop, pool, bias in zip(hops, self.pools, self.biases[1:], strict=True):
            own, sent = (rows @ hop).split(width, dim=3)
            linked = functional.conv2d(
                sent.permute(0, 3, 1, 2), self.stencil, padding=self._reach, groups=width
            ).permute(0, 2, 3, 1)
            pooled = rows.amax((1, 2), keepdim=True).relu() @ pool
            rows = rows + _rectify(own + linked + pooled + bias) * is_node
        logits = (rows * queries[:, None, None]).sum(3).flatten(1)[:, self.squares]
        return logits, torch.stack([rows.sum((1, 2)), rows.amax((1, 2)).relu()], dim=1)

    def muon_parameters(self) -> list[Tensor]:
        """The matrices that are wide both ways."""
        return [self.stem, self.hops, self.pools, self.hidden]

    def make_predictor(self, name: object) -> GraphPredictor:
        """The present weights, played in compiled code."""
        return GraphPredictor(as_arrays(self.state_dict()), self.game, name)
