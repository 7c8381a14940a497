"""What the training loop needs from an algorithm."""

from typing import Protocol

from omega_training.models.checkpoint import Tensors


class Learner(Protocol):
    def iterate(self, steps: int, seed: int) -> tuple[int, dict[str, float]]:
        """Gather experience and learn from it once. Return the steps taken, and figures to log.

        `steps` were taken before. All randomness that `state` does not hold comes from `seed`.
        """

    def state(self) -> Tensors:
        """Everything, besides the network's weights, that later iterations depend on."""

    def restore(self, state: Tensors) -> None: ...


def is_due(every: int, before: int, after: int) -> bool:
    """Whether an iteration from step `before` to step `after` passed a multiple of `every`."""
    return after // every > before // every
