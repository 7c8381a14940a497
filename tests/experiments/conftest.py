import pytest

from omega_training.experiments import train_seeds
from tests.experiments.tiny import TINY


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A folder with two settings, `a` and `b`, of two seeds each. Tests copy what they change."""
    folder = tmp_path_factory.mktemp("trained")
    for name, rate in (("a", 3e-3), ("b", 1e-3)):
        train_seeds(TINY, [0, 1], folder / name, overrides={"learning_rate": rate}, workers=1)
    return folder
