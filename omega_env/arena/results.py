"""From the outcomes of games to standings, a cross table and ratings."""

import functools
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import InitVar, asdict, dataclass
from typing import Any

import numpy as np

from omega_env._utils.arrays import Array, Ints
from omega_env._utils.errors import AgentFailedError, one_of
from omega_env._utils.results import JSON_VERSION, Result, plain
from omega_env.arena.playing import Outcome, Schedule, Seating
from omega_env.core.game import Game
from omega_env.records.game_record import GameRecord
from omega_env.reports import Reported
from omega_env.stats.elo import fit_ratings
from omega_env.stats.intervals import Estimate, PairTally, Tally, effective_count, mean

_LOSS, _DRAW, _WIN = range(3)  # also their worth in half points


@dataclass(frozen=True)
class Forfeit(Result):
    """A game lost by an error or an illegal action. Reports call it game `index + 1`."""

    agent: str
    index: int
    reason: str

    _json_keys = ("agent", "index", "reason")


@dataclass(frozen=True)
class Standing(Tally):
    """One agent's results. An agent in several seats of a game wins it if any of them does.

    `margin` is its mean lead over the best other seat, in games that were played out. `forfeits`
    are those of any agent in its games, and `repeats` counts those that repeated an earlier one.
    """

    agent: str
    by_seat: tuple[Tally, ...]
    margin: Estimate | None
    forfeits: tuple[Forfeit, ...]
    repeats: int = 0

    _json_keys = ("agent", *Tally._json_keys, "by_seat", "margin", "own_forfeits", "repeats")

    @property
    def own_forfeits(self) -> int:
        """How many of `forfeits` are this agent's."""
        return sum(forfeit.agent == self.agent for forfeit in self.forfeits)


@dataclass(frozen=True, repr=False)
class Match(Reported, Standing):
    """A `Standing` that knows the `arena` in which it was played, and so has its games."""

    _arena: InitVar["ArenaResult | None"] = None  # no field, so that pandas makes no column of it

    _json_keys = (*Standing._json_keys, "opening")

    def __post_init__(self, arena: "ArenaResult | None") -> None:
        vars(self)["_arena"] = arena

    @property
    def arena(self) -> "ArenaResult":
        """The same games, from every agent's side."""
        arena: ArenaResult = vars(self)["_arena"]
        return arena

    @property
    def opening(self) -> int:
        """The random moves that start each game. The figures `by_seat` hold only for these."""
        return self.arena.opening

    @property
    def records(self) -> list[GameRecord]:
        """The agent's games, in order."""
        return [record for record in self.arena.records if self.agent in record.agents]


class ArenaResult(Reported, Result):
    """The figures of a finished arena of `games` games between `agents`, with `anchor` rated 0.

    `settings` has what else decided the games, and `forfeits` every forfeit in their order.
    `repeats` counts the games with the same seats, moves and rolls as an earlier one. In the
    tournament format, all but the figures by seat and the margins count matches. For each agent
    that is a run's folder, `weights` says whether its "best" or its "last" played.
    """

    _json_keys = ("games", "repeats", "anchor", "weights", "forfeits")

    def __init__(
        self,
        schedule: Schedule,
        outcomes: Iterable[Outcome],
        anchor: str,
        weights: Mapping[str, str] | None = None,
    ) -> None:
        ordered = sorted(outcomes, key=lambda outcome: outcome.index)
        seatings = [schedule.seating(outcome.index) for outcome in ordered]
        self.game = schedule.game
        self.agents = schedule.agents
        self.anchor = anchor
        self.games = len(ordered)
        self.settings = schedule.settings
        self.opening = max(outcome.opening for outcome in ordered)  # a pie rule cuts it short
        self.weights = dict(weights or {})
        self._schedule, self._outcomes = schedule, ordered
        self._seatings = np.array(seatings)
        self._points = np.array(list(map(half_points, ordered, seatings)))
        self._margins = np.array([_margins(self.game, outcome) for outcome in ordered])
        self._forfeits = {
            number: Forfeit(self.agents[seatings[number][seat]], outcome.index, str(outcome.reason))
            for number, outcome in enumerate(ordered)
            if (seat := outcome.forfeiter) is not None
        }
        self.forfeits = tuple(self._forfeits.values())
        # Games with one number are the same, and those in one unit are not independent.
        self._distinct = _numbered(zip((one.play for one in ordered), seatings, strict=True))
        self.repeats = _repeats_in(self._distinct)
        self._units = _pairs_in(self._distinct).repeat(2) if schedule.paired else self._distinct
        # A contest is what is won or lost: a game, or a tournament's match of two.
        self._contest_seatings, self._contest_points = self._seatings, self._points
        self._contest_units = self._units
        if schedule.tournament:
            self._contest_seatings = self._seatings[::2]
            matches = map(_match_half_points, ordered[::2], ordered[1::2])
            self._contest_points = np.array(list(matches))
            self._contest_units = _pairs_in(self._distinct)

    @functools.cached_property
    def records(self) -> list[GameRecord]:
        """Every game, in order."""
        return [outcome.to_record(self._schedule) for outcome in self._outcomes]

    @functools.cached_property
    def standings(self) -> dict[str, Match]:
        """Each agent's results, by name."""
        return {name: self._standing(agent) for agent, name in enumerate(self.agents)}

    @functools.cached_property
    def cross_table(self) -> dict[str, dict[str, Tally]]:
        """`cross_table[a][b]` is how `a` did in the games that `b` was in, if there were any."""
        table = {}
        for agent, name in enumerate(self.agents):
            points, units, seatings = self._contests_of(agent)
            met = {other: (seatings == other).any(axis=1) for other in np.unique(seatings)}
            table[name] = {
                self.agents[other]: _tally(points[together], units[together])
                for other, together in met.items()
                if other != agent
            }
        return table

    @functools.cached_property
    def ratings(self) -> dict[str, Estimate]:
        """On Elo's scale with the anchor at 0, the best first."""
        return self.ratings_from(self.anchor)

    def ratings_from(self, anchor: str) -> dict[str, Estimate]:
        """`ratings` with another agent at 0, so that intervals are of the distance from it."""
        zero = self.agents.index(one_of("anchor", anchor, self.agents))
        unbeaten = self._contest_points != _LOSS
        shares = unbeaten / unbeaten.sum(axis=1, keepdims=True)
        fitted = fit_ratings(self._contest_seatings, shares, zero, self._contest_units)
        return dict(sorted(zip(self.agents, fitted, strict=True), key=lambda item: -item[1].value))

    @functools.cached_property
    def pairs(self) -> PairTally | None:
        """The first agent's results by pairs of games, in a two-player arena of two agents."""
        if (len(self.agents), self.game.players) != (2, 2) or self.games < 2:
            return None
        pairs = _pairs_in(self._distinct)
        points = self._points[self._seatings == 0][: 2 * len(pairs)].reshape(-1, 2).sum(axis=1)
        counts = np.bincount(points[np.unique(pairs, return_index=True)[1]], minlength=5)
        return PairTally(tuple(counts.tolist()), _repeats_in(pairs))

    def to_dict(self) -> dict[str, Any]:
        """What `omega arena --json` prints."""
        standings = [
            plain(self.standings[name]) | plain({"rating": one, "against": self.cross_table[name]})
            for name, one in self.ratings.items()
        ]
        fields = self.settings | super().to_dict()
        return {"version": JSON_VERSION, **fields, "standings": standings}

    @property
    def failed(self) -> list[str]:
        """The agents that forfeited every one of their games."""
        forfeits = Counter(self.agents.index(forfeit.agent) for forfeit in self.forfeits)
        return [
            self.agents[agent]
            for agent, count in forfeits.items()
            if count == (self._seatings == agent).any(axis=1).sum()
        ]

    def _contests_of(self, agent: int) -> tuple[Array, Ints, Ints]:
        """The agent's half points, the unit and the seating of each contest that it was in."""
        seated = self._contest_seatings == agent
        own = seated.any(axis=1)
        points = np.where(seated[own], self._contest_points[own], _LOSS).max(axis=1)
        return points, self._contest_units[own], self._contest_seatings[own]

    def _standing(self, agent: int) -> Match:
        seated = self._seatings == agent
        margins = np.where(seated, self._margins, -np.inf).max(axis=1)
        played_out = np.isfinite(margins)
        return Match(
            **asdict(_tally(*self._contests_of(agent)[:2])),
            agent=self.agents[agent],
            by_seat=tuple(
                _tally(points[here], self._distinct[here])
                for points, here in zip(self._points.T, seated.T, strict=True)
            ),
            margin=mean(margins[played_out], effective_count(self._units[played_out])),
            forfeits=tuple(forfeit for at, forfeit in self._forfeits.items() if seated[at].any()),
            repeats=_repeats_in(self._distinct[seated.any(axis=1)]),
            _arena=self,
        )


def failure_of(agent: str, forfeits: Iterable[Forfeit]) -> AgentFailedError:
    """A figure for an agent that forfeited every game, or against one, would mean nothing."""
    reason = next(forfeit.reason for forfeit in forfeits if forfeit.agent == agent)
    return AgentFailedError(f"{agent} failed in every game; in the first: {reason}")


def _tally(points: Array, units: Ints) -> Tally:
    wins, draws, losses = (int(np.sum(points == kind)) for kind in (_WIN, _DRAW, _LOSS))
    return Tally(wins, draws, losses, effective_games=effective_count(units))


def _numbered(keys: Iterable[Hashable]) -> Ints:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int64)


def _pairs_in(distinct: Ints) -> Ints:
    """A number for each whole pair of games, the same for pairs that are the same."""
    return _numbered(zip(distinct[::2].tolist(), distinct[1::2].tolist(), strict=False))


def _repeats_in(distinct: Ints) -> int:
    return len(distinct) - len(np.unique(distinct))


def half_points(outcome: Outcome, seating: Seating) -> list[int]:
    """By seat: 2 for a win, 1 for a draw and 0 for a loss."""
    if outcome.forfeiter is not None:
        loser = seating[outcome.forfeiter]
        for_others = _WIN if len(set(seating)) == 2 else _DRAW
        return [_LOSS if agent == loser else for_others for agent in seating]
    if outcome.winner is None:
        return [_DRAW] * len(seating)
    return [_WIN if seat == outcome.winner else _LOSS for seat in range(len(seating))]


def _match_half_points(first: Outcome, second: Outcome) -> list[int]:
    """By the seats of the first game. Fewer forfeits win, and then the higher sum of scores."""
    forfeits = [(first.forfeiter == seat) + (second.forfeiter == 1 - seat) for seat in (0, 1)]
    sums = [first.scores[seat] + second.scores[1 - seat] for seat in (0, 1)]
    lead = forfeits[1] - forfeits[0] if any(forfeits) else sums[0] - sums[1]
    return [_DRAW, _DRAW] if not lead else [_WIN, _LOSS] if lead > 0 else [_LOSS, _WIN]


def _margins(game: Game, outcome: Outcome) -> list[float]:
    scores = outcome.scores
    if outcome.forfeiter is not None:
        return [np.nan] * len(scores)
    return [
        game.margin(score, max(scores[:seat] + scores[seat + 1 :]))
        for seat, score in enumerate(scores)
    ]
