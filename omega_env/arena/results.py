"""From the outcomes of games to standings, a cross table and ratings."""

import functools
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from omega_env.arena.figures import Estimate, Tally, mean
from omega_env.arena.games import Outcome
from omega_env.arena.ratings import fit_ratings
from omega_env.arena.schedule import Schedule, Table
from omega_env.arrays import Array
from omega_env.core.game import Game

RESULTS_VERSION = 1

_LOSS, _DRAW, _WIN = range(3)


@dataclass(frozen=True)
class Forfeit:
    agent: str
    index: int  # of the game, as in the record
    reason: str


@dataclass(frozen=True)
class Standing(Tally):
    """One agent's results. An agent in several seats of a game wins it if any of them does."""

    agent: str
    by_seat: tuple[Tally, ...]
    margin: Estimate | None  # the mean lead over the best other seat, in games played out
    forfeits: tuple[Forfeit, ...]  # by anyone, in this agent's games

    @property
    def own_forfeits(self) -> int:
        return sum(forfeit.agent == self.agent for forfeit in self.forfeits)

    def to_dict(self) -> dict[str, Any]:
        return {
            "agent": self.agent,
            **super().to_dict(),
            "by_seat": [seat.to_dict() for seat in self.by_seat],
            "margin": self.margin and self.margin.to_dict(),
            "own_forfeits": self.own_forfeits,
        }


class ArenaResult:
    """In the tournament format, all but the figures by seat and the margins count matches."""

    def __init__(self, schedule: Schedule, outcomes: Iterable[Outcome], anchor: str) -> None:
        ordered = sorted(outcomes, key=lambda outcome: outcome.index)
        seatings = [schedule.seating(outcome.index) for outcome in ordered]
        self.game = schedule.game
        self.agents = schedule.agents
        self.anchor = anchor
        self.games = len(ordered)
        self._schedule = schedule
        self._seatings = np.array(seatings)
        self._verdicts = np.array(list(map(_game_verdicts, ordered, seatings)))
        self._margins = np.array([_margins(self.game, outcome) for outcome in ordered])
        self._forfeits = {
            number: Forfeit(self.agents[seatings[number][seat]], outcome.index, str(outcome.reason))
            for number, outcome in enumerate(ordered)
            if (seat := outcome.forfeiter) is not None
        }
        # A contest is what is won or lost: a game, or a tournament's match of two.
        self._contest_seatings, self._contest_verdicts = self._seatings, self._verdicts
        if schedule.tournament:
            self._contest_seatings = self._seatings[::2]
            self._contest_verdicts = np.array(
                list(map(_match_verdicts, ordered[::2], ordered[1::2]))
            )

    @property
    def forfeits(self) -> tuple[Forfeit, ...]:
        return tuple(self._forfeits.values())

    @functools.cached_property
    def standings(self) -> dict[str, Standing]:
        return {name: self._standing(agent) for agent, name in enumerate(self.agents)}

    @functools.cached_property
    def cross_table(self) -> dict[str, dict[str, Tally]]:
        """`cross_table[a][b]` is how `a` did in the games that `b` was in, if there were any."""
        verdicts = {name: self._verdicts_of(agent) for agent, name in enumerate(self.agents)}
        return {
            name: {
                other: tally
                for other, theirs in verdicts.items()
                if other != name and (tally := Tally(*_count(own[theirs >= 0]))).games
            }
            for name, own in verdicts.items()
        }

    @functools.cached_property
    def ratings(self) -> dict[str, Estimate]:
        """On Elo's scale with the anchor at 0, the best first."""
        unbeaten = self._contest_verdicts != _LOSS
        shares = unbeaten / unbeaten.sum(axis=1, keepdims=True)
        fitted = fit_ratings(self._contest_seatings, shares, self.agents.index(self.anchor))
        return dict(sorted(zip(self.agents, fitted, strict=True), key=lambda item: -item[1].value))

    @property
    def settings(self) -> dict[str, Any]:
        schedule = self._schedule
        return {
            "game": self.game.name,
            "options": self.game.options,
            "seed": schedule.seed,
            "opening": schedule.opening,
            "gauntlet": schedule.gauntlet,
            "tournament": schedule.tournament,
        }

    def to_dict(self) -> dict[str, Any]:
        """What `omega arena --json` prints."""
        return {
            "version": RESULTS_VERSION,
            **self.settings,
            "games": self.games,
            "anchor": self.anchor,
            "standings": [
                {
                    **self.standings[name].to_dict(),
                    "rating": rating.to_dict(),
                    "against": {
                        other: tally.to_dict() for other, tally in self.cross_table[name].items()
                    },
                }
                for name, rating in self.ratings.items()
            ],
            "forfeits": [asdict(forfeit) for forfeit in self.forfeits],
        }

    def _verdicts_of(self, agent: int) -> Array:
        """For each contest; -1 where the agent had no seat."""
        own = np.where(self._contest_seatings == agent, self._contest_verdicts, -1)
        best: Array = own.max(axis=1)
        return best

    def _standing(self, agent: int) -> Standing:
        seated = self._seatings == agent
        margins = np.where(seated, self._margins, -np.inf).max(axis=1)
        return Standing(
            *_count(self._verdicts_of(agent)),
            agent=self.agents[agent],
            by_seat=tuple(
                Tally(*_count(verdicts[here]))
                for verdicts, here in zip(self._verdicts.T, seated.T, strict=True)
            ),
            margin=mean(margins[np.isfinite(margins)]),
            forfeits=tuple(forfeit for at, forfeit in self._forfeits.items() if seated[at].any()),
        )


def _count(verdicts: Array) -> tuple[int, int, int]:
    wins, draws, losses = (int(np.sum(verdicts == kind)) for kind in (_WIN, _DRAW, _LOSS))
    return wins, draws, losses


def _game_verdicts(outcome: Outcome, seating: Table) -> list[int]:
    if outcome.forfeiter is not None:
        loser = seating[outcome.forfeiter]
        for_others = _WIN if len(set(seating)) == 2 else _DRAW
        return [_LOSS if agent == loser else for_others for agent in seating]
    if outcome.winner is None:
        return [_DRAW] * len(seating)
    return [_WIN if seat == outcome.winner else _LOSS for seat in range(len(seating))]


def _match_verdicts(first: Outcome, second: Outcome) -> list[int]:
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
