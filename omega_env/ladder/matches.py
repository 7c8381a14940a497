"""An agent's matches against a ladder's rungs, each of which can be played a part at a time."""

from collections import defaultdict
from collections.abc import Mapping

from omega_env.arena.entrants import Entrant, enter
from omega_env.arena.games import Outcome, play_for_outcomes
from omega_env.arena.playing import assign, playing
from omega_env.arena.results import ArenaResult, Standing
from omega_env.arena.running import Progress
from omega_env.arena.schedule import Schedule, make_schedule
from omega_env.ladder.fitting import Results
from omega_env.ladder.rungs import MAX_RUNGS, Ladder, Rung
from omega_env.workers.pool import LazyPool


def enter_rungs(ladder: Ladder) -> dict[Rung, Entrant]:
    """All of them, so that a broken one is found before an agent has climbed to it."""
    entrants = {rung: enter(rung.agent) for rung in ladder.rungs}
    for rung, entrant in entrants.items():
        ladder.check_weights(rung, entrant.weights)
        entrant.agent.check(ladder.game)
    return entrants


class RungMatches:
    def __init__(
        self,
        name: str,
        entrant: Entrant,
        ladder: Ladder,
        seed: int,
        total: int,
        progress: Progress | None,
    ) -> None:
        self._name, self._entrant, self._ladder, self._seed = name, entrant, ladder, seed
        self._total, self._progress = total, progress
        self._rungs = enter_rungs(ladder)
        self._outcomes: dict[Rung, list[Outcome]] = defaultdict(list)
        self._standings: dict[Rung, Standing] = {}

    @property
    def left(self) -> int:
        return self._total - sum(map(len, self._outcomes.values()))

    @property
    def standings(self) -> dict[Rung, Standing]:
        return dict(sorted(self._standings.items(), key=lambda item: item[0].rating))

    @property
    def results(self) -> Results:
        return {rung.rating: standing for rung, standing in self._standings.items()}

    def play(self, games: Mapping[Rung, int], pool: LazyPool) -> None:
        """Play so many more games against each of these rungs."""
        schedules = {rung: self._schedule(rung, more) for rung, more in games.items()}
        batches = [
            (rung, assignment)
            for rung, schedule in schedules.items()
            for assignment in assign(
                schedule, [self._entrant, self._rungs[rung]], range(len(self._outcomes[rung]))
            )
        ]
        assignments = (assignment for _, assignment in batches)
        with playing(play_for_outcomes, assignments, pool, in_order=True) as finished:
            for (rung, _), batch in zip(batches, finished, strict=True):
                self._outcomes[rung] += [played.outcome for played in batch]
                if self._progress:
                    self._progress(self._total - self.left, self._total)
        for rung, schedule in schedules.items():
            arena = ArenaResult(schedule, self._outcomes[rung], self._name)
            self._standings[rung] = arena.standings[self._name]

    def _schedule(self, rung: Rung, more: int) -> Schedule:
        ladder, games = self._ladder, len(self._outcomes[rung]) + more
        seed = self._seed * MAX_RUNGS + ladder.rungs.index(rung)  # each has openings of its own
        names = self._name, f"the rung {rung.name}"
        return make_schedule(ladder.game, names, games, seed, ladder.opening, gauntlet=True)
