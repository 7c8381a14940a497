"""A match that stops as soon as a sequential probability ratio test is decided.

It is the generalised form: each hypothesis fixes only the mean score, and gets the probabilities
of the five outcomes of a pair that suit it best.
"""

import contextlib
import dataclasses
import itertools
import math
import os
from dataclasses import dataclass
from typing import Any

import numpy as np

from omega_env._utils.arrays import Array
from omega_env._utils.errors import InputError, real_number
from omega_env._utils.results import Result, plain
from omega_env.arena.entrants import AgentLike, Entrant, enter_all
from omega_env.arena.journal import open_journal
from omega_env.arena.playing import (
    Outcome,
    Played,
)
from omega_env.arena.results import ArenaResult, Standing, failure_of, half_points
from omega_env.arena.running import Progress
from omega_env.arena.schedule import Schedule, make_schedule
from omega_env.core.game import Game
from omega_env.games import make_game
from omega_env.stats.intervals import PairTally, log_likelihood, score_of
from omega_env.workers.pool import LazyPool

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


DEFAULT_MOST_GAMES = 20_000

#: After this many repeated pairs in a row, the agents have no new games to show.
STALE_PAIRS = 200


@dataclasses.dataclass(frozen=True)
class SprtResult(Result):
    """How a sequential test ended.

    Attributes:
        test: The hypotheses and the risks.
        verdict: "H1" if the agent is the stronger, "H0" if it is not, and None if the games
            ran out first.
        llr: The last log-likelihood ratio.
        pairs: The agent's results by pairs, with its score and its lead in Elo.
        arena: The games up to the stop, as an arena of two.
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
    """Play pairs of games until a sequential test says whether `agent` is the stronger.

    `test` has the hypotheses and the risks, by default those of `Sprt()`. `games` is the most to
    play, an even number. The other arguments are as for `play_arena`. The test sees the pairs in
    their scheduled order, so workers change nothing in the result.

    Example:
        `play_sprt("omega", "runs/new", "runs/old", Sprt(elo1=50)).verdict == "H1"`
    """
    game, pool = make_game(game), LazyPool(workers, ray)
    if not isinstance(test := test or Sprt(), Sprt):
        raise InputError(f"test must be an Sprt, as Sprt(elo0=0, elo1=30), not {test!r}")
    entrants = enter_all([agent, opponent], allow_pickle)
    schedule = make_schedule(game, list(entrants), games, seed, opening, True, paired=True)
    trial = _Trial(test, schedule)
    with (
        open_journal(record, schedule, entrants, resume) as journal,
        contextlib.closing(pool),
        journal.play_the_rest(pool, in_order=True) as batches,
    ):
        unseen = dict(journal.outcomes)
        for batch in itertools.chain([list[Played]()], batches):  # the record may suffice
            unseen.update((one.outcome.index, one.outcome) for one in batch)
            is_over = trial.see(unseen)
            last = len(trial.seen) if is_over else schedule.total
            journal.append(one for one in batch if one.outcome.index < last)
            if progress:
                progress(len(trial.seen), schedule.total)
            if is_over:
                break
    arena = ArenaResult(schedule, trial.seen, schedule.agents[1])
    if arena.failed:
        raise failure_of(arena.failed[0], arena.forfeits)
    return SprtResult(test, test.verdict(trial.llr), trial.llr, trial.tally(), arena)


class _Trial:
    """The test's state after the pairs that it has seen."""

    def __init__(self, test: Sprt, schedule: Schedule) -> None:
        self.seen: list[Outcome] = []
        self.llr = 0.0
        self._test, self._schedule = test, schedule
        self._counts = np.zeros(5, np.int64)
        self._distinct: set[tuple[int | None, ...]] = set()
        self._repeats_in_a_row = 0

    def tally(self) -> PairTally:
        return PairTally(tuple(self._counts.tolist()), len(self.seen) // 2 - len(self._distinct))

    def see(self, unseen: dict[int, Outcome]) -> bool:
        """Take the pairs that come next out of `unseen`, and say whether the test is over."""
        while (first := len(self.seen)) in unseen and first + 1 in unseen:
            pair = [unseen.pop(first), unseen.pop(first + 1)]
            self.seen += pair
            if (key := tuple(game.fingerprint for game in pair)) in self._distinct:
                self._repeats_in_a_row += 1
            else:
                self._distinct.add(key)
                self._repeats_in_a_row = 0
                self._counts[sum(map(self._half_points, pair))] += 1
                self.llr = float(self._test.llr(self._counts))
            if self._test.verdict(self.llr) or self._repeats_in_a_row == STALE_PAIRS:
                return True
        return False

    def _half_points(self, game: Outcome) -> int:
        seating = self._schedule.seating(game.index)
        return half_points(game, seating)[seating.index(0)]
