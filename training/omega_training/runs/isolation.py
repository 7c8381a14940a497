"""The global random state, which a run borrows from its process and gives back."""

import contextlib
import random
import threading
from collections.abc import Iterator

import numpy as np
import torch

_CPU = torch.device("cpu")

# The global generators are shared, so runs in several threads take turns with them.
_GENERATORS = threading.RLock()


@contextlib.contextmanager
def seeded(seed: int, device: torch.device = _CPU) -> Iterator[None]:
    """Seed the global generators of torch, NumPy and Python, and put them back afterwards."""
    devices = [] if device.type == "cpu" else [device]
    with _GENERATORS, torch.random.fork_rng(devices, device_type=device.type):
        python_state, numpy_state = random.getstate(), np.random.get_state()
        random.seed(seed)
        np.random.seed(seed % 2**32)
        torch.default_generator.manual_seed(seed)
        for other in devices:
            state = torch.Generator(other).manual_seed(seed).get_state()
            torch.get_device_module(other).set_rng_state(state, other)
        try:
            yield
        finally:
            random.setstate(python_state)
            np.random.set_state(numpy_state)
