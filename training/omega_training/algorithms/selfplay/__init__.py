"""PPO on every seat at once, with one network and a value for each player."""

from omega_training.algorithms.learner import register_algorithm
from omega_training.algorithms.selfplay.learner import SelfPlayLearner
from omega_training.algorithms.selfplay.settings import SelfPlay

register_algorithm("selfplay", SelfPlayLearner, SelfPlay)
