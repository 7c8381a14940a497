"""Gumbel AlphaZero: self-play with search, a replay buffer, and the losses."""

from omega_training.algorithms.alphazero.learner import AlphaZeroLearner
from omega_training.algorithms.alphazero.settings import AlphaZero
from omega_training.algorithms.learner import register_algorithm

register_algorithm("alphazero", AlphaZeroLearner, AlphaZero)
