"""MaskablePPO against scripted opponents, and against its own past."""

from omega_training.algorithms.learner import register_algorithm
from omega_training.algorithms.ppo.learner import PpoLearner
from omega_training.algorithms.ppo.settings import Ppo

register_algorithm("ppo", PpoLearner, Ppo)
