"""For `omega play --import`: makes the libraries of the `train` extra absent."""

import sys

TRAIN = ["torch", "matplotlib", "psutil", "pydantic", "yaml", "sb3_contrib", "tensorboard"]

assert not sys.modules.keys() & {"torch", "pydantic"}
sys.modules.update(dict.fromkeys([*TRAIN, "stable_baselines3", "scipy"]))
