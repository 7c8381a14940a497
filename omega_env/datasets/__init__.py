"""Games as Minari datasets, for offline RL and imitation. They need the `minari` extra."""

from omega_env.datasets.making import make_dataset

__all__ = ["make_dataset"]
