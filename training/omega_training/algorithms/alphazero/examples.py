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
    """A ring: once it is full, each new example takes the place of the oldest.

    Examples are drawn and stored by their age, so where the ring starts makes no difference.
    """

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._ring: Examples | None = None
        self._added = 0

    def __len__(self) -> int:
        return min(self._added, self._capacity)

    def add(self, new: Examples) -> None:
        new = new.take(slice(-self._capacity, None))
        if self._ring is None:  # the system gives a page memory only when it is first written
            self._ring = Examples(
                *(np.empty((self._capacity, *part.shape[1:]), part.dtype) for part in new)
            )
        places = (self._added + np.arange(len(new.rows))) % self._capacity
        for kept, part in zip(self._ring, new, strict=True):
            kept[places] = part
        self._added += len(places)

    def _from_oldest(self, indices: Array) -> Examples:
        if self._ring is None:
            raise ValueError("the buffer is empty")
        return self._ring.take((self._added - len(self) + indices) % self._capacity)

    def sample(self, count: int, rng: np.random.Generator) -> Examples:
        return self._from_oldest(rng.integers(len(self), size=count))

    def state(self) -> Tensors:
        parts = self._from_oldest(np.arange(len(self)))._asdict() if self._added else {}
        return {name: torch.from_numpy(part) for name, part in parts.items()}

    def restore(self, state: Tensors) -> None:
        if state:
            self.add(Examples(*(state[name].numpy() for name in Examples._fields)))
