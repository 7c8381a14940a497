"""What a network is, and the networks by name."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from omega_env._utils.errors import InputError, unknown
from omega_env._utils.registry import Registry
from omega_env.batching.planes import FEATURES, observer_for
from omega_env.core.game import Game
from omega_env.games import make_game
from omega_env.networks.stored import Blueprint

NETWORKS = Registry[type[nn.Module]]("network", "omega_training.register_network")

# Not -inf: a softmax over a finished game, which has no legal action, would give NaN.
_IMPOSSIBLE = -1e9


@dataclass(frozen=True)
class NetworkSpec:
    """What a network is built for.

    Attributes:
        game: The game, on one board.
        planes: The name of the planes that the network sees.
    """

    game: Game
    planes: str = FEATURES

    def __post_init__(self) -> None:
        object.__setattr__(self, "game", make_game(self.game))  # which may be a name

    @property
    def observation_shape(self) -> tuple[int, ...]:
        """`(H, W, C)`."""
        return observer_for(self.game, self.planes).shape

    @property
    def actions(self) -> int:
        """How many actions there are: one for each cell, then any others, such as the swap."""
        return self.game.actions

    @property
    def players(self) -> int:
        """How many players there are."""
        return self.game.players


class Outputs(NamedTuple):
    """What a network may return in place of `(logits, values)`. Seats count from the mover's.

    Attributes:
        logits: `(N, actions)`, not yet masked.
        values: `(N, players)`. With `win_logits`, the reward or margin still to come. Without,
            they also serve as the win logits.
        win_logits: `(N, players)`, whose softmax is each seat's win probability.
        colours: `(N, H × W, 1 + players)`: logits of what each square holds at the end of the
            game, empty first. AlphaZero trains them as an extra target.
        summary: `(N, any)`, from which the network's submodule `win_head` makes `win_logits`.
            PPO then fits that head without running the rest again.
    """

    logits: Tensor
    values: Tensor
    win_logits: Tensor | None = None
    colours: Tensor | None = None
    summary: Tensor | None = None

    @property
    def wins(self) -> Tensor:
        """The logits of each seat's win probability, whichever field holds them."""
        return self.values if self.win_logits is None else self.win_logits


def register_network(name: str, network: type[nn.Module]) -> None:
    """Let configs and checkpoints name a network of your own.

    It is built as `network(spec, **options)`, from a `NetworkSpec` and the config's
    `network.options`. Its `forward` takes float planes `(N, H, W, C)` and returns logits
    `(N, actions)` and values `(N, players)`, the mover's first, or else `Outputs`. It plays
    every board for which its parameters have the same shapes. Keep tables that depend on the
    board in buffers with `persistent=False`.

    A network may also have:

    - `default_planes`, a class attribute: the planes that it sees unless the config says.
    - `takes_int8 = True`, to be given the planes unconverted.
    - `precision`, an attribute that is set to the `torch.dtype` to compute in. Without it,
      `precision: auto` means float32, and `bfloat16` means autocast.
    - `muon_parameters()`, which lists the matrices, or stacks of them, for Muon.
    - `make_predictor(name)`, which gives a faster `Predictor` of its present weights, or None.

    Example:
        ```python
        class Linear(torch.nn.Module):
            def __init__(self, spec):
                super().__init__()
                self.sizes = [spec.actions, spec.players]
                self.layer = torch.nn.Linear(math.prod(spec.observation_shape), sum(self.sizes))

            def forward(self, planes):
                return self.layer(planes.flatten(1)).split(self.sizes, dim=1)

        omega_training.register_network("linear", Linear)
        ```
    """
    if not (isinstance(network, type) and issubclass(network, nn.Module)):
        kind = f"an instance of {type(network).__name__}"
        raise InputError(f"the network {name!r} must be a subclass of torch.nn.Module, not {kind}")
    NETWORKS.add(name, network)


def make_blueprint(name: str, options: Mapping[str, Any], planes: str | None) -> Blueprint:
    """With the defaults written out, so that a checkpoint outlives a change to them."""
    network = NETWORKS[name]
    parameters = list(inspect.signature(network).parameters.values())[1:]
    by_name = inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY
    named = {p.name: p.default for p in parameters if p.kind in by_name}
    if not any(p.kind is p.VAR_KEYWORD for p in parameters):
        for option in options:
            if not named:
                raise InputError(f"the network {name!r} takes no options, so not {option!r}")
            if option not in named:
                raise unknown(f"option of the network {name!r}:", option, named)
    defaults = {key: v for key, v in named.items() if isinstance(v, str | int | float | None)}
    planes = planes or getattr(network, "default_planes", FEATURES)
    return Blueprint(name, {**defaults, **options}, str(planes))


def masked_logits(logits: Tensor, mask: Tensor) -> Tensor:
    return logits.float().masked_fill(mask == 0, _IMPOSSIBLE)


def masked_log_softmax(logits: Tensor, masks: Tensor) -> Tensor:
    """Illegal actions get a finite log-probability whose exponential is exactly 0."""
    return functional.log_softmax(masked_logits(logits, masks), dim=-1)


def sample_actions(log_policy: Tensor) -> Tensor:
    """An action `(N,)` from each row of `masked_log_softmax`, and never an illegal one.

    `torch.multinomial` can draw a probability of 0 on some devices. Here each action gets
    Gumbel noise, which is bounded so that it cannot lift an illegal one to the top.
    """
    uniform = torch.rand(log_policy.shape, device=log_policy.device)
    return (log_policy - uniform.clamp_(1e-20, 1 - 1e-7).log_().neg_().log_()).argmax(-1)
