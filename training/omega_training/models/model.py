"""What a network is, and the one interface by which learners, agents and files use any."""

import contextlib
import inspect
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.parameter import is_lazy

from omega_env._utils.arrays import Array, Floats, Mask, Planes
from omega_env._utils.errors import InputError, unknown
from omega_env._utils.registry import Registry
from omega_env._utils.text import in_one_line
from omega_env.agents.network import NetworkAgent, Predictor
from omega_env.batching.planes import FEATURES, observer_for
from omega_env.core.game import Game
from omega_env.games import make_game
from omega_env.networks.stored import Blueprint, check_fits

NETWORKS = Registry[type[nn.Module]]("network", "omega_training.register_network")

# Not -inf: a softmax over a finished game, which has no legal action, would give NaN.
_IMPOSSIBLE = -1e9
_SQUARES_AT_ONCE = 256 * 81  # more would not stay in the processor's cache
_BOARDS_KEPT = 32


@dataclass(frozen=True)
class NetworkSpec:
    """What a network is built for: the `game` on one board, and the name of the `planes`."""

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
        return self.game.players


class Outputs(NamedTuple):
    """What a network may return in place of `(logits, values)`. Seats count from the mover's.

    Attributes:
        values: With `win_logits`, the reward or margin to come. Without, they serve as those too.
        colours: Logits of what each square holds at the game's end, empty first, for AlphaZero.
        summary: From which the submodule `win_head` makes `win_logits`, so PPO can fit that alone.
    """

    logits: Tensor  # (N, actions), not yet masked
    values: Tensor  # (N, players)
    win_logits: Tensor | None = None  # (N, players)
    colours: Tensor | None = None  # (N, H × W, 1 + players)
    summary: Tensor | None = None  # (N, any)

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


def outputs_of(network: nn.Module, planes: Tensor) -> Outputs:
    """Logits and the observer's value. A plain actor or critic gives its one output as both."""
    outputs = network(planes if getattr(network, "takes_int8", False) else planes.float())
    if isinstance(outputs, Outputs):
        return Outputs(outputs.logits, outputs.values[..., :1])
    return Outputs(outputs, outputs)


def sample_actions(log_policy: Tensor) -> Tensor:
    """An action `(N,)` from each row of `masked_log_softmax`, and never an illegal one.

    `torch.multinomial` can draw a probability of 0 on some devices. Here each action gets
    Gumbel noise, which is bounded so that it cannot lift an illegal one to the top.
    """
    uniform = torch.rand(log_policy.shape, device=log_policy.device)
    return (log_policy - uniform.clamp_(1e-20, 1 - 1e-7).log_().neg_().log_()).argmax(-1)


class Model:
    """A torch `network` that was built for one board of a `game`, from a `blueprint`.

    It is on a `device`, and computes in a `precision`, while its weights keep their own type.
    """

    def __init__(self, network: nn.Module, game: Game, blueprint: Blueprint) -> None:
        self.network, self.game, self.blueprint = network, game, blueprint
        self.device = next(network.parameters(), torch.empty(0)).device
        self.precision: torch.dtype = getattr(network, "precision", torch.float32)
        self._autocasts = False
        self._takes_int8 = getattr(network, "takes_int8", False)
        self._on_other_boards: dict[Game, Model] = {}

    @classmethod
    def build(cls, game: Game, blueprint: Blueprint) -> "Model":
        """A new network on the CPU, with weights from torch's global random state."""
        kind, spec = NETWORKS[blueprint.name], NetworkSpec(game, blueprint.planes)
        observer_for(game, blueprint.planes)  # so that unknown planes are not blamed on `kind`
        try:
            with torch.inference_mode(False):
                model = cls(kind(spec, **blueprint.options), game, blueprint)
                model._make_ordinary()
                return model
        except InputError:
            raise
        except Exception as error:
            raise InputError(
                f"cannot build the network {blueprint.name!r} from (spec, **{blueprint.options}): "
                f"{in_one_line(error)}"
            ) from error

    def _make_ordinary(self) -> None:
        """Give lazy layers their weights, and embeddings the dense gradients that AdamW needs."""
        for module in self.network.modules():
            if isinstance(module, nn.Embedding | nn.EmbeddingBag):
                module.sparse = False
        if any(map(is_lazy, [*self.network.parameters(), *self.network.buffers()])):
            with torch.no_grad(), self.playing():
                self(blank_planes(self, 2))
            if any(map(is_lazy, self.network.parameters())):
                raise ValueError("it has a lazy layer that its forward does not use")

    @classmethod
    def from_weights(cls, game: Game, blueprint: Blueprint, weights: Mapping[str, Any]) -> "Model":
        """A network with a copy of these arrays or tensors. It draws no random numbers."""
        with torch.random.fork_rng(devices=[]):
            model = cls.build(game, blueprint)
        model.network.load_state_dict({name: _tensor(part) for name, part in weights.items()})
        return model

    @property
    def planes(self) -> str:
        return self.blueprint.planes

    def __call__(self, planes: Tensor) -> Outputs:
        """The network's float32 outputs for observations `(N, H, W, C)` that are on its device."""
        autocast = torch.autocast(self.device.type, self.precision) if self._autocasts else None
        with autocast or contextlib.nullcontext():
            outputs = self._outputs(planes if self._takes_int8 else planes.float())
        return Outputs._make(part if part is None else part.float() for part in outputs)

    def _outputs(self, planes: Tensor) -> Outputs:
        """Checked on every call and every board, since compiled code trusts their shapes."""
        outputs, game, count = Outputs(*self.network(planes)), self.game, planes.shape[0]
        wanted = {
            "logits": ("(N, spec.actions)", (count, game.actions)),
            "values": ("(N, spec.players)", (count, game.players)),
            "win_logits": ("(N, spec.players)", (count, game.players)),
            "colours": ("(N, H × W, 1 + players)", (count, game.grid.squares, 1 + game.players)),
        }
        for field, (words, shape) in wanted.items():
            part = getattr(outputs, field)
            if part is None and field in Outputs._field_defaults:
                continue
            if not isinstance(part, Tensor) or part.shape != shape:
                found = tuple(part.shape) if isinstance(part, Tensor) else type(part).__name__
                raise InputError(
                    f"the network {self.blueprint.name!r} returns {field} of {found}; "
                    f"they must be a tensor {words} = {shape} for {game!r}"
                )
        return outputs

    def place(self, device: torch.device | str, precision: torch.dtype) -> "Model":
        """Move to a device and compute in a precision from now on. Returns this model."""
        device = torch.device(device)
        if device.type == "cuda" and precision == torch.float32:
            # cuDNN would round a convolution's inputs to ten bits. The backward pass reads this
            # switch too, wherever it is called from, so it is set for the whole process.
            torch.backends.cudnn.allow_tf32 = False
        self.network.to(device)
        self.device, self.precision = device, precision
        if hasattr(self.network, "precision"):
            self.network.precision = precision  # type: ignore[assignment]
        else:
            self._autocasts = precision != torch.float32
        self._on_other_boards.clear()
        return self

    def for_game(self, game: Game | str, name: object = None) -> "Model":
        """This model on another board, sharing its parameters. An `InputError` calls it `name`."""
        if (game := make_game(game)) == self.game:
            return self
        if (other := self._on_other_boards.get(game)) is None:
            if len(self._on_other_boards) == _BOARDS_KEPT:
                self._on_other_boards.clear()
            other = self._sharing_weights(game, name or f"the network {self.blueprint.name!r}")
            self._on_other_boards[game] = other
        if other.network.training != self.network.training:
            other.network.train(self.network.training)
        return other

    def _sharing_weights(self, game: Game, name: object) -> "Model":
        check_fits(self.game, game, name)
        with torch.random.fork_rng(devices=[]), torch.inference_mode(False):
            other = Model.build(game, self.blueprint).place(self.device, self.precision)
            ours, theirs = (dict(one.network.named_parameters()) for one in (self, other))
            if shapes_of(ours) != shapes_of(theirs):
                raise InputError(
                    f"{name} plays {self.game!r} and not {game!r}, "
                    "because the shapes of its weights depend on the board"
                )
            own = other.network.state_dict()
            shared = {
                key: tensor
                for key, tensor in self.network.state_dict(keep_vars=True).items()
                if key in own and own[key].shape == tensor.shape
            }
            other.network.load_state_dict(shared, strict=False, assign=True)
        return other

    def copy(self) -> "Model":
        """A model with weights of its own, equal to these."""
        twin = Model.from_weights(self.game, self.blueprint, self.network.state_dict())
        return twin.place(self.device, self.precision)

    def arrays(self) -> dict[str, Array]:
        """The weights as NumPy arrays. On the CPU they are views, which training changes."""
        return as_arrays(self.network.state_dict())

    def predictor(self, name: object = "this network") -> Predictor:
        """A `Predictor` with a copy of the present weights. Error messages call it `name`."""
        make_predictor = getattr(self.network, "make_predictor", lambda _: None)
        own: Predictor | None = make_predictor(name)
        if own is not None:
            return own
        frozen = self.copy()
        frozen.network.eval()
        return ModelPredictor(frozen, name)

    def agent(self, simulations: int = 0, seed: int | None = None, **options: Any) -> NetworkAgent:
        """An agent with a copy of the present weights, and the arguments of `NetworkAgent`."""
        return NetworkAgent(self.predictor(), simulations, seed, **options)

    @contextlib.contextmanager
    def playing(self) -> Iterator[None]:
        """Within this, dropout is off and batch norm uses its running statistics."""
        training = [module for module in self.network.modules() if module.training]
        if training:
            self.network.eval()
        try:
            yield
        finally:
            for module in training:  # one by one, since a callback may have frozen some
                module.training = True

    @contextlib.contextmanager
    def on_policy(self) -> Iterator[None]:
        """`playing`, for an update: PPO's ratio must compare the very policy that played."""
        with self.playing(), contextlib.ExitStack() as stack:
            for module in self.network.modules():
                if isinstance(module, nn.RNNBase):  # cuDNN has no backward pass in eval mode
                    stack.callback(setattr, module, "dropout", module.dropout)
                    stack.callback(module.eval)
                    module.train().dropout = 0.0
            yield

    @torch.no_grad()
    def update_statistics(self, planes: Planes) -> None:
        """Show a batch to the layers with running statistics, which `on_policy` holds still."""
        kept = self.network.state_dict().keys() & dict(self.network.named_buffers()).keys()
        if kept and len(planes) > 1:  # one position has no variance
            shape = observer_for(self.game, self.planes).shape
            self(torch.from_numpy(planes).view(-1, *shape).to(self.device))

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_on_other_boards": {}}


class ModelPredictor:
    def __init__(self, model: Model, name: object = "this network") -> None:
        self.model, self.planes, self._name = model, model.planes, name
        self.home_game: Game | None = model.game

    def check(self, game: Game) -> None:
        self.model.for_game(game, self._name)

    def predict(self, game: Game, planes: Planes, masks: Mask) -> tuple[Floats, Floats]:
        parts = torch.from_numpy(planes).split(max(1, _SQUARES_AT_ONCE // game.grid.squares))
        with self.model.playing(), torch.inference_mode():
            model = self.model.for_game(game, self._name)
            outputs = [model(part.to(model.device)) for part in parts]
            logits = torch.cat([part.logits for part in outputs])
            wins = torch.cat([part.wins for part in outputs]).softmax(1)
        return logits.cpu().numpy(), wins.cpu().numpy()


class Portable(NamedTuple):
    """A model in a form that crosses to workers, with the device and precision that all use."""

    game: Game
    blueprint: Blueprint
    weights: dict[str, Array]
    device: torch.device
    precision: torch.dtype

    def model(self) -> Model:
        model = Model.from_weights(self.game, self.blueprint, self.weights)
        model.network.eval()
        return model.place(self.device, self.precision)


def blank_planes(model: Model, count: int) -> Tensor:
    """Observations that are all zero, to try a network on without playing a game."""
    shape = observer_for(model.game, model.planes).shape
    return torch.zeros(count, *shape, dtype=torch.int8, device=model.device)


def outline(game: Game, blueprint: Blueprint) -> nn.Module | None:
    """The network with shapes but no memory, or None if it cannot be built that way."""
    with contextlib.suppress(InputError), torch.random.fork_rng(devices=[]), torch.device("meta"):
        return Model.build(game, blueprint).network
    return None


def shapes_of(tensors: Mapping[str, Any]) -> dict[str, tuple[int, ...]]:
    return {name: tuple(tensor.shape) for name, tensor in tensors.items()}


def as_arrays(tensors: Mapping[str, Tensor | Array]) -> dict[str, Array]:
    """NumPy has no bfloat16, and float32 holds it exactly."""
    return {
        name: (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy(force=True)
        for name, tensor in zip(tensors, map(_tensor, tensors.values()), strict=True)
    }


def _tensor(part: Array | Tensor) -> Tensor:
    return torch.tensor(part) if isinstance(part, np.ndarray) else part
