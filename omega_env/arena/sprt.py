"""The sequential probability ratio test on pairs of games, as chess engine testers run it.

It is the generalised form: each hypothesis fixes only the mean score, and gets the probabilities
of the five outcomes of a pair that suit it best.
"""

import math
from dataclasses import dataclass

from omega_env.arena.pairs import log_likelihood, score_of
from omega_env.arrays import Array
from omega_env.errors import InputError, real_number

MAX_ELO = 1000


@dataclass(frozen=True)
class Sprt:
    """A test of H0, that an agent leads by `elo0`, against H1, that it leads by `elo1`.

    Attributes:
        elo0: The lead that is not enough. With a negative one, H1 means "not worse".
        elo1: The lead that the test should find. Halving the gap takes four times the games.
        alpha: The chance of accepting H1 when the lead is `elo0`.
        beta: The chance of accepting H0 when the lead is `elo1`.
    """

    elo0: float = 0.0
    elo1: float = 30.0
    alpha: float = 0.05
    beta: float = 0.05

    def __post_init__(self) -> None:
        for name in ("elo0", "elo1"):
            real_number(name, getattr(self, name), -MAX_ELO, MAX_ELO)
        for name in ("alpha", "beta"):
            real_number(name, getattr(self, name), 1e-9, 0.4)
        if self.elo0 >= self.elo1:
            raise InputError(f"elo1 must be above elo0, and {self.elo1} is not above {self.elo0}")

    @property
    def bounds(self) -> tuple[float, float]:
        """Wald's: the log-likelihood ratios at which H0 and H1 are accepted."""
        return math.log(self.beta / (1 - self.alpha)), math.log((1 - self.beta) / self.alpha)

    def llr(self, counts: Array) -> Array:
        """The log-likelihood ratio of H1 to H0, for counts of pairs of the shape (..., 5)."""
        for_h0, for_h1 = (log_likelihood(counts, score_of(elo)) for elo in (self.elo0, self.elo1))
        return for_h1 - for_h0

    def verdict(self, llr: float) -> str | None:
        """The accepted hypothesis, "H0" or "H1", or None while the test goes on."""
        lower, upper = self.bounds
        return "H0" if llr <= lower else "H1" if llr >= upper else None
