import pytest

from omega_env._utils import registry

WITH_TORCH = {"training", "pipelines", "gpu"}


@pytest.fixture(autouse=True)
def workers_without_torch(request):
    """A worker is sent all that any test has registered, and a network makes it import torch."""
    hidden = []
    if request.path.parent.name not in WITH_TORCH:
        hidden = [key for key in registry._outsiders if key[0] in ("network", "algorithm")]
    outsiders = registry._outsiders
    for key in hidden:
        outsiders.remove(key)
    yield
    outsiders += hidden
