"""The training algorithms, one folder each."""

from omega_training.algorithms import alphazero, ppo, selfplay  # noqa: F401 - each registers itself
