"""For Stable-Baselines3 and sb3-contrib: the best network, self-play and a native vector env."""

from typing import TYPE_CHECKING, Any

import gymnasium
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import Tensor, nn

from omega_env._utils.errors import InputError, import_extra, whole_number
from omega_training.sb3_env import NativeVecEnv

if TYPE_CHECKING:
    from omega_training.adapters.sb3_self_play import GraphPolicy, SelfPlay, as_agent, make_model

__all__ = ["GraphPolicy", "NativeVecEnv", "PlanesExtractor", "SelfPlay", "as_agent", "make_model"]


def __getattr__(name: str) -> Any:
    """The env and the extractor need only Stable-Baselines3, and the rest the `train` extra."""
    if name in __all__:
        return getattr(import_extra(f"{__name__}_self_play", "train"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


class PlanesExtractor(BaseFeaturesExtractor):
    """Convolutions over the planes of any board, where SB3's own need images of 36 by 36.

    A first layer mixes each square's planes, and `layers` 3 by 3 convolutions follow. They keep
    the grid's size, so the features are `channels` numbers for each square.
    """

    def __init__(
        self, observation_space: gymnasium.spaces.Box, channels: int = 16, layers: int = 1
    ) -> None:
        if len(observation_space.shape or ()) != 3:
            raise InputError("PlanesExtractor needs planes; make the env without flat=True")
        height, width, planes = observation_space.shape
        channels = whole_number("channels", channels, 1, 1024)
        super().__init__(observation_space, height * width * channels)
        self.mix = nn.Linear(planes, channels)
        self.convolutions = nn.ModuleList(
            nn.Conv2d(channels, channels, kernel_size=3, padding=1)
            for _ in range(whole_number("layers", layers, 0, 64))
        )

    def forward(self, observations: Tensor) -> Tensor:
        squashed = observations / (1 + observations.abs() / 4)  # counts run to 127, and flags to 1
        hidden: Tensor = self.mix(squashed).relu().permute(0, 3, 1, 2)
        for convolution in self.convolutions:
            hidden = hidden + convolution(hidden).relu()
        return hidden.permute(0, 2, 3, 1).flatten(1)
