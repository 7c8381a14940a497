"""A match that stops as soon as a sequential probability ratio test is decided.

It is the generalised form: each hypothesis fixes only the mean score, and gets the probabilities
of the five outcomes of a pair that suit it best.
"""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from omega_env._utils.arrays import Array
from omega_env._utils.errors import InputError, real_number
from omega_env._utils.results import Result, plain
from omega_env.arena.entrants import AgentLike, Entrant, enter_all
from omega_env.arena.playing import Outcome, make_schedule
from omega_env.arena.results import ArenaResult, Standing, failure_of, half_points
from omega_env.arena.running import Progress, play_schedule
from omega_env.core.game import Game
from omega_env.games import make_game
from omega_env.stats.intervals import PairTally, log_likelihood, score_of
from omega_env.workers.pool import LazyPool

MAX_ELO = 1000
DEFAULT_MOST_GAMES = 20_000
STALE_PAIRS = 200  # after so many repeated pairs in a row, the agents have no new games to show


@dataclass(frozen=True)
class Sprt:
    """A test of H0, that an agent leads by `elo0`, against H1, that it leads by `elo1`.

    `alpha` is the chance of accepting H1 when H0 holds, and `beta` that of the reverse. Halving the
    gap takes four times the games. With a negative `elo0`, H1 can mean "not worse".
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


@dataclass(frozen=True)
class SprtResult(Result):
    """How a sequential test ended, with the last `llr`, and the games so far as an `arena` of two.

    `verdict` is "H1" if the agent is the stronger, "H0" if not, and None if the games ran out.
    """

    test: Sprt
    verdict: str | None
    llr: float
    pairs: PairTally
    arena: ArenaResult

    _json_keys = ("verdict", "llr")

    @property
    def standing(self) -> Standing:
        """The agent's wins, draws and losses, as `play_match` gives them."""
        return self.arena.standings[self.arena.agents[0]]

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"bounds": plain(self.test.bounds), **vars(self.test)}


def play_sprt(
    game: str | Game,
    agent: AgentLike | Entrant,
    opponent: AgentLike | Entrant,
    test: Sprt | None = None,
    games: int = DEFAULT_MOST_GAMES,
    seed: int = 0,
    *,
    opening: int | None = None,
    record: str | os.PathLike[str] | None = None,
    resume: bool = False,
    workers: int | None = 1,
    ray: str | None = None,
    allow_pickle: bool = False,
    progress: Progress | None = None,
) -> SprtResult:
    """Play pairs of games until `test`, by default `Sprt()`, says whether `agent` is the stronger.

    `games` is the most to play, an even number. The other arguments are as for `play_arena`. The
    test sees the pairs in their scheduled order, so workers change nothing in the result.
    """
    game, pool = make_game(game), LazyPool(workers, ray)
    if not isinstance(test := test or Sprt(), Sprt):
        raise InputError(f"test must be an Sprt, as Sprt(elo0=0, elo1=30), not {test!r}")
    entrants = enter_all([agent, opponent], allow_pickle)
    schedule = make_schedule(game, list(entrants), games, seed, opening, True, paired=True)
    trial = _Trial(test)
    outcomes = play_schedule(schedule, entrants, record, resume, pool, progress, trial.end_of)
    arena = ArenaResult(schedule, outcomes, schedule.agents[1])
    if arena.failed:
        raise failure_of(arena.failed[0], arena.forfeits)
    assert arena.pairs is not None
    return SprtResult(test, test.verdict(trial.llr), trial.llr, arena.pairs, arena)


class _Trial:
    """The test's state after the pairs that it has seen."""

    def __init__(self, test: Sprt) -> None:
        self.llr = 0.0
        self._test, self._counts = test, np.zeros(5, np.int64)
        self._distinct: set[tuple[int, int]] = set()
        self._seen = self._last_new = 0  # in games

    def end_of(self, outcomes: Mapping[int, Outcome]) -> int | None:
        """See the pairs that come next. If they end the test, the number of its games."""
        while self._seen in outcomes and self._seen + 1 in outcomes:
            first, second = outcomes[self._seen], outcomes[self._seen + 1]
            self._seen += 2
            if (key := (first.fingerprint, second.fingerprint)) not in self._distinct:
                self._distinct.add(key)
                self._last_new = self._seen
                self._counts[half_points(first, (0, 1))[0] + half_points(second, (1, 0))[1]] += 1
                self.llr = float(self._test.llr(self._counts))
            if self._test.verdict(self.llr) or self._seen - self._last_new == 2 * STALE_PAIRS:
                return self._seen
        return None
