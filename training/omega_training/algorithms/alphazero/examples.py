"""Training examples, and the bounded buffer that keeps the latest of them."""

from typing import NamedTuple

import numpy as np
import torch

from omega_env.arrays import Array, Rows
from omega_training.models.checkpoint import Tensors


class Examples(NamedTuple):
    """Seats count from the mover's, which is 0."""

    rows: Rows
    policy: Array  # float16 (N, actions)
    shares: Array  # float16 (N, seats): of the win
    to_come: Array  # float16 (N, seats): change in the score margin until the end
    colours: Array  # int8 (N, cells): each cell's last content: 0 empty, else 1 + seat

    def take(self, chosen: Array | slice) -> "Examples":
        return Examples(*(part[chosen] for part in self))


def joined(parts: list[Examples]) -> Examples:
    return Examples(*map(np.concatenate, zip(*parts, strict=True)))


class ReplayBuffer:
    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._examples: Examples | None = None

    def __len__(self) -> int:
        return 0 if self._examples is None else len(self._examples.rows)

    def add(self, new: Examples) -> None:
        dropped = max(0, len(self) + len(new.rows) - self._capacity)
        kept = [] if self._examples is None else [self._examples.take(slice(dropped, None))]
        self._examples = joined([*kept, new.take(slice(-self._capacity, None))])

    def sample(self, count: int, rng: np.random.Generator) -> Examples:
        if self._examples is None:
            raise ValueError("the buffer is empty")
        return self._examples.take(rng.integers(len(self), size=count))

    def state(self) -> Tensors:
        parts = {} if self._examples is None else self._examples._asdict()
        return {name: torch.from_numpy(part) for name, part in parts.items()}

    def restore(self, state: Tensors) -> None:
        if state:
            self.add(Examples(**{name: part.numpy() for name, part in state.items()}))
