"""Training: networks, checkpoints and the algorithms. Torch is imported only here.

The names below need the `train` extra, and load it when they are first used.
"""

from typing import TYPE_CHECKING, Any

from omega_env._utils.errors import import_extra

if TYPE_CHECKING:
    from omega_training.algorithms.learner import Learner, Setup, register_algorithm
    from omega_training.config import Config
    from omega_training.config.values import Section
    from omega_training.models.model import Model, NetworkSpec, Outputs, register_network
    from omega_training.network import make_network, save_network
    from omega_training.runs.run import Callback, Run, Seeds, open_run
    from omega_training.runs.trainer import train

__all__ = [
    "Callback",
    "Config",
    "Learner",
    "Model",
    "NetworkSpec",
    "Outputs",
    "Run",
    "Section",
    "Seeds",
    "Setup",
    "make_network",
    "open_run",
    "register_algorithm",
    "register_network",
    "save_network",
    "train",
]

_HOMES = {
    "algorithms.learner": ("Learner", "Setup", "register_algorithm"),
    "config.schema": ("Config", "Section"),
    "models.model": ("Model", "NetworkSpec", "Outputs", "register_network"),
    "network": ("make_network", "save_network"),
    "runs.run": ("Callback", "Run", "Seeds", "open_run"),
    "runs.trainer": ("train",),
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_extra(f"{__name__}.{home}", "train"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
