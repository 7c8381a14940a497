"""What an agent says about positions: its moves, its policy, and who it thinks will win."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from omega_env._utils.arrays import Array, Floats, Ints, Streams
from omega_env.search import gumbel

TIE = 1e-12  # logits this close differ only by the order of their sums


class Analysis(NamedTuple):
    """How an agent sees one position.

    Attributes:
        policy: A probability for each action.
        shares: Each player's chance of the win, a draw being shared; None if not estimated.
    """

    policy: Floats
    shares: Floats | None

    @property
    def win_probabilities(self) -> Floats | None:
        """`shares`, by the name that the rest of the package uses."""
        return self.shares


class Decisions(NamedTuple):
    """An agent's moves in `N` positions, with what led to them if the agent can say.

    Attributes:
        actions: (N,).
        policy: (N, actions), or None.
        win_probabilities: (N, players) by player number, or None.
    """

    actions: Ints
    policy: Floats | None = None
    win_probabilities: Floats | None = None


@dataclass(slots=True)
class Opinion:
    """What an agent makes of `N` positions. Each part is worked out only when it is called.

    Attributes:
        actions: Gives its moves, and may draw on the positions' streams.
        policy: Gives a probability for each action, if the agent has them.
        logits: Gives what a temperature divides, where that is not the policy's logarithm.
        win_probabilities: Gives them by player number, or None.
    """

    actions: Callable[[], Ints]
    policy: Callable[[], Floats] | None = None
    logits: Callable[[], Array] | None = None
    win_probabilities: Callable[[], Floats | None] = lambda: None

    @classmethod
    def of(cls, decisions: Decisions) -> "Opinion":
        actions, policy, win_probabilities = decisions
        given = None if policy is None else lambda: policy
        return cls(lambda: actions, given, None, lambda: win_probabilities)


def softmax(logits: Array) -> Floats:
    weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
    policy: Floats = (weights / weights.sum(axis=-1, keepdims=True)).astype(np.float32)
    return policy


def sample(logits: Array, streams: Streams) -> Ints:
    """A draw from the softmax of each row."""
    actions: Ints = (logits + gumbel.noise(streams, logits.shape[1])).argmax(axis=1)
    return actions
