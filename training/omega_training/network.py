"""The best network for a game as an ordinary torch module, for any library to train."""

import os
from typing import Any

import torch
from torch import nn

from omega_env._utils.errors import InputError
from omega_env.agents.names import name_of
from omega_env.agents.network import NetworkAgent
from omega_env.core.game import Game
from omega_env.games import DEFAULT_GAME, make_game
from omega_training.config import Config, make_config
from omega_training.models.checkpoint import save_checkpoint
from omega_training.models.model import Model, NetworkSpec, Outputs
from omega_training.models.optimiser import Optimiser
from omega_training.runs.trainer import first_model

Init = str | os.PathLike[str] | None


class PlanesNetwork(nn.Module):
    """A model's network, which knows its `game` and its `planes`, and takes those in any form."""

    takes_int8 = True

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.module = model.network
        self.game, self.blueprint, self.planes = model.game, model.blueprint, model.planes
        self.observation_shape = NetworkSpec(model.game, model.planes).observation_shape

    def as_model(self) -> Model:
        """With these very weights, on the device where they are now."""
        return Model(self.module, self.game, self.blueprint)

    def agent(self) -> NetworkAgent:
        """An agent with a copy of the present weights."""
        return self.as_model().agent()

    def make_optimiser(self, lr: float) -> "TorchOptimiser":
        """The optimiser that `omega train` would use. Move the network to its device first."""
        return TorchOptimiser(self, lr)

    def forward(self, planes: Any) -> Outputs:
        weights = next(self.module.parameters())
        planes = torch.as_tensor(planes, device=weights.device)
        if planes.shape[-3:] != self.observation_shape:
            raise InputError(
                f"this network takes planes={self.planes!r} of {self.game!r}, whose shape ends in "
                f"{self.observation_shape}, and not {tuple(planes.shape)}"
            )
        whole = planes.to(torch.int8)
        can_look = planes.is_floating_point() and not torch.compiler.is_compiling()
        if can_look and not torch.equal(whole.to(planes.dtype), planes):
            raise InputError("planes hold whole numbers from -128 to 127; do not normalise them")
        batch = whole.reshape(-1, *self.observation_shape)
        if not getattr(self.module, "takes_int8", False):
            batch = batch.to(weights.dtype)
        leading, outputs = planes.shape[:-3], Outputs(*self.module(batch))
        parts = (one if one is None else one.reshape(leading + one.shape[1:]) for one in outputs)
        return Outputs(*parts)  # type: ignore[arg-type]


class TorchOptimiser(torch.optim.Optimizer):
    """Our optimiser as one of torch's, which schedulers and other libraries insist on."""

    def __init__(self, network: PlanesNetwork, lr: float) -> None:
        config, self._network = best_config(network.game), network
        self.inner = Optimiser(network.module, config.weight_decay, config.optimiser)
        self.inner.set_learning_rate(lr)
        super().__init__(self.inner.param_groups, {"lr": lr})  # which shares those dicts

    def step(self, closure: Any = None) -> Any:
        loss = closure() if closure else None
        self.inner.step()
        return loss

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"state": self.inner.tensors()}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.inner.restore(state_dict["state"])
        for group, saved in zip(self.param_groups, state_dict["param_groups"], strict=True):
            group.update(saved, params=group["params"])

    def __reduce__(self) -> tuple[Any, ...]:
        return TorchOptimiser, (self._network, self.defaults["lr"]), self.state_dict()

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.load_state_dict(state)


def best_config(game: Game, init: Init = None, **settings: Any) -> Config:
    """The defaults for this game, which fit the network of `init` if there is one."""
    return make_config({"game": game, "init": init and name_of(init), **settings})


def make_network(game: str | Game = DEFAULT_GAME, *, init: Init = None) -> PlanesNetwork:
    """The network that `omega train` would give this game, as a torch module.

    Its attribute `planes` is the name to give an env. It takes those planes as a tensor or an
    array `(..., H, W, C)` of any number type, and returns `Outputs` with the same leading shape.

    Args:
        init: Weights to start from: `expert`, a run or a checkpoint, of any board that they fit.
            New weights follow torch's global seed.
    """
    config = best_config(make_game(game), init, seed=int(torch.randint(2**62, ())))
    with torch.random.fork_rng(devices=[]):
        return PlanesNetwork(first_model(config)).train()


def save_network(network: nn.Module, path: str | os.PathLike[str]) -> None:
    """Write a checkpoint, which is an agent, of a module that is or holds one of `make_network`."""
    parts = network.modules() if isinstance(network, nn.Module) else ()
    found = [part for part in parts if isinstance(part, PlanesNetwork)]
    if len(found) != 1:
        raise InputError(
            f"save_network takes one network from make_network, such as model.policy.network, "
            f"and this {type(network).__name__} holds {len(found)}"
        )
    save_checkpoint(path, found[0].as_model())
