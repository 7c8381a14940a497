"""The algorithms, each with its learner and its section of the config."""

from omega_training.algorithms.alphazero import AlphaZero, AlphaZeroLearner
from omega_training.algorithms.learner import register_algorithm
from omega_training.algorithms.ppo.learner import Ppo, PpoLearner
from omega_training.algorithms.selfplay.learner import SelfPlayLearner
from omega_training.algorithms.selfplay.settings import SelfPlay

register_algorithm("alphazero", AlphaZeroLearner, AlphaZero)
register_algorithm("ppo", PpoLearner, Ppo)
register_algorithm("selfplay", SelfPlayLearner, SelfPlay)
