"""Networks with the layers and habits that people ordinarily use."""

import math

import torch
from torch import nn
from torch.nn import functional
from torch.nn.utils import parametrizations
from torch.utils.checkpoint import checkpoint

import omega_training

WIDTH = 8


class Call(nn.Module):
    """A layer that is `function(layer, x)`, and has these attributes."""

    def __init__(self, function, **attributes):
        super().__init__()
        self.function = function
        for name, value in attributes.items():
            setattr(self, name, value)

    def forward(self, x):
        return self.function(self, x)


def linear():
    return nn.Linear(WIDTH, WIDTH)


def tied():
    first, second = linear(), linear()
    second.weight = first.weight
    return nn.Sequential(first, nn.Tanh(), second)


def convolution():
    layer = nn.Conv2d(2, WIDTH, 2).to(memory_format=torch.channels_last)
    return nn.Sequential(nn.Unflatten(1, (2, 2, 2)), layer, nn.BatchNorm2d(WIDTH), nn.Flatten())


def over_tokens(layer, pick=lambda found: found):
    return Call(lambda m, x: pick(m.layer(x.view(-1, 2, 4))).flatten(1), layer=layer)


def running_mean(m, x):
    if m.training:
        m.mean = 0.9 * m.mean + 0.1 * x.detach().mean(0)
    return x - m.mean


def grown(m, x):
    if not hasattr(m, "layer"):
        m.layer = linear()
    return m.layer(x)


def counted(m, x):
    m.updates += m.training
    return x * (1 + m.updates)


def branched(m, x):
    return torch.cond(x.max() < 9, lambda x: x.relu(), lambda x: x.tanh(), (x,))


def frozen(tensor):
    return nn.Parameter(tensor, requires_grad=False)


#: Each makes a layer from WIDTH numbers to as many.
ORDINARY = {
    "channels_last": convolution,
    "lazy": lambda: nn.Sequential(nn.LazyLinear(WIDTH), nn.LazyBatchNorm1d()),
    "sparse": lambda: Call(
        lambda m, x: x + m.table((x > 0).long()).mean(1), table=nn.Embedding(2, WIDTH, sparse=True)
    ),
    "norms": lambda: nn.Sequential(
        nn.BatchNorm1d(WIDTH), nn.LayerNorm(WIDTH), nn.PReLU(), nn.Dropout(0.2), nn.RMSNorm(WIDTH)
    ),
    "tied": tied,
    "parametrised": lambda: nn.Sequential(
        parametrizations.weight_norm(linear()), parametrizations.spectral_norm(linear())
    ),
    "transformer": lambda: over_tokens(nn.TransformerEncoderLayer(4, 2, 8, batch_first=True)),
    "recurrent": lambda: over_tokens(nn.GRU(4, 4, batch_first=True), lambda found: found[0]),
    "odd parameters": lambda: Call(
        lambda m, x: (x @ m.turned @ m.sliced * m.scale)[:, m.order] + m.mask.exp(),
        turned=nn.Parameter(torch.randn(WIDTH, WIDTH).T / 3),
        sliced=nn.Parameter((torch.randn(WIDTH, 2 * WIDTH) / 3)[:, ::2]),
        scale=nn.Parameter(torch.tensor(1.0)),
        order=frozen(torch.randperm(WIDTH)),
        mask=frozen(torch.full((WIDTH,), -math.inf)),
        unused=linear(),
    ),
    "frozen": lambda: linear().requires_grad_(False),
    "float64": lambda: Call(lambda m, x: m.layer(x.double()).float(), layer=linear().double()),
    "running mean": lambda: Call(running_mean, mean=nn.Buffer(torch.zeros(WIDTH))),
    "checkpointed": lambda: Call(
        lambda m, x: checkpoint(m.layer, x, use_reentrant=False), layer=linear()
    ),
}
#: With a part of the warning or the refusal.
WARNED = {
    "always dropping": (lambda: Call(lambda m, x: functional.dropout(x)), "will not repeat"),
    "batch as sequence": (
        lambda: over_tokens(nn.GRU(4, 4, bidirectional=True), lambda found: found[0][..., 4:]),
        "mixes the positions",
    ),
}
REFUSED = {
    "random table": (
        lambda: Call(lambda m, x: x @ m.table, table=torch.randn(WIDTH, WIDTH)),
        "its state_dict lacks",
    ),
    "counter": (lambda: Call(counted, updates=0), "its state_dict lacks"),
    "squeezed": (lambda: Call(lambda m, x: x.squeeze().flatten(1)), "a batch of one position"),
    "grown in forward": (lambda: Call(grown), "built again from its state_dict"),
    "unused lazy": (lambda: Call(lambda m, x: x, layer=nn.LazyLinear(2)), "does not use"),
    "sparse buffer": (
        lambda: Call(lambda m, x: x, links=nn.Buffer(torch.eye(2).to_sparse())),
        "cannot be saved",
    ),
    "in place": (lambda: Call(lambda m, x: x.sigmoid().mul_(2)), "fails in training"),
    "root of zero": (lambda: Call(lambda m, x: (x - x).sqrt()), "after one small update"),
    "huge": (lambda: Call(lambda m, x: 1e7 * x), "logits beyond 10,000"),
}
UNPLAYABLE = {
    "float64 convolution": lambda: Call(
        lambda m, x: m.layer(x[:, None].double())[:, 0].float(), layer=nn.Conv1d(1, 1, 1).double()
    )
}
BRANCHING = {"cond": lambda: Call(branched)}
LAYERS = ORDINARY | UNPLAYABLE | BRANCHING
LAYERS |= {name: make for name, (make, _) in (WARNED | REFUSED).items()}


class Zoo(nn.Module):
    """The `layers` that are named, side by side between two linear ones."""

    def __init__(self, spec, layers):
        super().__init__()
        self.sizes = [spec.actions, spec.players]
        self.stem = nn.Linear(math.prod(spec.observation_shape), WIDTH)
        self.layers = nn.ModuleList(LAYERS[name]() for name in layers)
        self.head = nn.Linear(WIDTH, sum(self.sizes))

    def forward(self, planes):
        planes /= 8
        hidden = self.stem(planes.view(planes.shape[0], -1))
        return self.head(sum(layer(hidden) for layer in self.layers)).split(self.sizes, dim=1)


omega_training.register_network("zoo", Zoo)
