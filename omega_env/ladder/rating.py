"""Rates an agent: finds its level on a ladder, and then plays the rungs near it."""

import math
from collections import UserDict, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import metadata
from typing import Any, Literal

from omega_env._utils.errors import InputError, whole_number
from omega_env._utils.results import JSON_VERSION, Result
from omega_env._utils.text import span, whole
from omega_env.agents.names import parse_name
from omega_env.arena.entrants import AgentLike, Entrant, enter, enter_all
from omega_env.arena.playing import MAX_GAMES, Outcome, assign, make_schedule, play_games, playing
from omega_env.arena.reports import forfeit_lines, record_text
from omega_env.arena.results import ArenaResult, Forfeit, Standing, failure_of
from omega_env.arena.run_folders import weights_of
from omega_env.arena.running import Progress, play_match
from omega_env.core.game import Game
from omega_env.core.position import Position
from omega_env.games import make_game
from omega_env.ladder import rungs
from omega_env.ladder.rungs import MAX_RUNGS, Ladder, LadderLike, Rung
from omega_env.networks.driver import paint_start
from omega_env.networks.experts import EXPERTS
from omega_env.records.game_record import stored_game
from omega_env.reports import Report, Reported, ReportSection, ReportTable, describe_game, report_of
from omega_env.reports.charts import interval_chart
from omega_env.stats.elo import fit_rating, likely_level
from omega_env.stats.intervals import Estimate
from omega_env.workers.ahead import compiling_ahead
from omega_env.workers.pool import LazyPool

DEFAULT_GAMES = 1200

_PROBE = 12  # games, which two, three and four seats all divide
_FEWEST_PROBES = 8  # with few games they are shorter, so that they still reach either end
_LEVEL_IS_FOUND = 110  # once its standard deviation is less
_WIDEST_INTERVAL = 500  # of a rating whose level was found
_NEAR = 250  # a rung's share of the games falls in a straight line, to none at this distance
_TOLERANCE = 25  # between two rungs' intervals, for the errors of their own ratings
_YARDSTICKS = ("heuristic", "mcts:1000", "expert")


@dataclass(frozen=True, repr=False)
class Rating(Reported, Result):
    """An agent's `rating` on a ladder, with `random` at 0, and its 95% interval `low` to `high`.

    After a clean sweep one end is infinite. `off_end` says whether the whole interval lies beyond
    the ladder. `standings` has the agent's results against each rung that it met, from the weakest.
    `ladder_digest` is the ladder's `digest`, and `ladder_error` its `error_at` this rating. For a
    run's folder, `weights` says whether its "best" or its "last" weights played.
    """

    agent: str
    ladder: str
    game: Game
    rating: float
    low: float
    high: float
    seed: int
    off_end: Literal["below", "above"] | None
    standings: Mapping[Rung, Standing]
    ladder_digest: str
    ladder_error: int
    weights: str | None

    _json_keys = (
        *("agent", "weights", "ladder", "ladder_digest", "ladder_error", "games", "seed"),
        *("off_end", "rungs_disagree", "forfeits", "warnings", "quote"),
    )

    @property
    def games(self) -> int:
        """How many it played."""
        return sum(standing.games for standing in self.standings.values())

    @property
    def forfeits(self) -> tuple[Forfeit, ...]:
        """Games that were lost by an error or an illegal action."""
        return tuple(one for standing in self.standings.values() for one in standing.forfeits)

    @property
    def by_rung(self) -> dict[Rung, Estimate]:
        """The rating that each rung's games imply by themselves."""
        return {
            rung: fit_rating({rung.rating: standing}, self.game.players)
            for rung, standing in self.standings.items()
        }

    @property
    def rungs_disagree(self) -> bool:
        """Whether two rungs imply ratings that chance cannot reconcile."""
        implied = self.by_rung.values()
        return max(one.low for one in implied) - min(one.high for one in implied) > _TOLERANCE

    @property
    def warnings(self) -> list[str]:
        """What a reader must know before trusting the rating."""
        lines = forfeit_lines(self.forfeits)
        if self.off_end:
            end = "strongest" if self.off_end == "above" else "weakest"
            lines.append(
                f"The agent is off the end of the ladder, {self.off_end} its {end} rung, "
                "so its rating is an extrapolation."
            )
        elif self.high - self.low > _WIDEST_INTERVAL:
            lines.append("The games were too few to find the agent's level; play more.")
        if self.rungs_disagree:
            implied = self.by_rung
            kindest = max(implied, key=lambda rung: implied[rung].low)
            harshest = min(implied, key=lambda rung: implied[rung].high)
            lines.append(
                f"The rungs disagree: {kindest.name} implies {implied[kindest].value:z.0f}, and "
                f"{harshest.name} implies {implied[harshest].value:z.0f}. One rating does not "
                "describe this agent, as when it was trained against a rung."
            )
        return lines

    @property
    def quote(self) -> str:
        """One line with all that a reader needs in order to repeat the measurement."""
        is_shipped = rungs.shipped_as(self.ladder_digest)
        notes = [
            f"95% interval {span(self.low, self.high, whole)}",
            *([] if is_shipped else [f"the ladder's own error ±{self.ladder_error}"]),
            *([f"{self.weights} weights"] if self.weights else []),
            f"{self.games:,} games",
            *([f"{len(self.forfeits):,} forfeited"] if self.forfeits else []),
            f"seed {self.seed}",
            f"omega-env {metadata.version('omega-env')}",
        ]
        return f"{self.agent}: {self.rating:z.0f} on {self._label} ({'; '.join(notes)})"

    @property
    def _label(self) -> str:
        return rungs.ladder_label(self.ladder, self.ladder_digest)

    def to_dict(self) -> dict[str, Any]:
        """What `omega rate --json` prints. An infinite end of an interval is None."""
        met = [
            {"agent": rung.name, "rating": rung.rating, "implied": _rounded(*implied)}
            | {kind: getattr(self.standings[rung], kind) for kind in ("wins", "draws", "losses")}
            for rung, implied in self.by_rung.items()
        ]
        fields = stored_game(self.game) | _rounded(self.rating, self.low, self.high)
        return {"version": JSON_VERSION, **fields, **super().to_dict(), "rungs": met}


def _rounded(*estimate: float) -> dict[str, int | None]:
    figures = zip(("rating", "low", "high"), estimate, strict=True)
    return {key: round(figure) if math.isfinite(figure) else None for key, figure in figures}


def rate(
    agent: AgentLike | Entrant,
    game: str | Game | None = None,
    games: int = DEFAULT_GAMES,
    seed: int = 0,
    *,
    ladder: LadderLike | None = None,
    name: str | None = None,
    workers: int | None = 1,
    ray: str | None = None,
    allow_pickle: bool = False,
    progress: Progress | None = None,
) -> Rating:
    """One rating for an agent, which can be compared with anyone's on the same ladder.

    `ladder` is a `Ladder`, a shipped one's name, or a file. By default it is the shipped one for
    `game`, or for the game that the agent was trained on, or else for Omega on side 5. `games` is
    rounded up so that the agent has each seat equally often. `name` is what the result calls the
    agent. The rest is as for `play_arena`.
    """
    games, seed = whole_number("games", games, 1, MAX_GAMES), whole_number("seed", seed, 0)
    pool = LazyPool(workers, ray)
    if name is not None and not (isinstance(name, str) and name.strip() and name.isprintable()):
        raise InputError(f"name must be one line of text, not {name!r}")
    [(name, entrant)] = enter_all({name: agent} if name else [agent], allow_pickle).items()
    game = None if game is None else make_game(game)
    if ladder is None:
        ladder = rungs.ladder_for(game or entrant.agent.home_game or make_game())
    ladder = rungs.open_ladder(ladder, game)
    entrant.agent.check(ladder.game)
    players, bottom, top = ladder.game.players, ladder.rungs[0].rating, ladder.rungs[-1].rating
    total = math.ceil(games / players) * players
    with pool, compiling_ahead(rehearse, ladder.game):
        met = _climb(name, entrant, ladder, total, seed, pool, progress)
    rating, low, high = fit_rating({rung.rating: one for rung, one in met.items()}, players)
    if math.isinf(low):  # nothing shows that it is above the lowest rung
        rating = min(rating, float(bottom))
    off_end: Any = "above" if low > top else "below" if high < bottom else None
    # `dataclasses.asdict`, and so pandas, would turn a dict's keys into dicts.
    standings = UserDict(sorted(met.items(), key=lambda item: item[0].rating))
    result = Rating(
        agent=name,
        ladder=ladder.name,
        game=ladder.game,
        rating=rating,
        low=low,
        high=high,
        seed=seed,
        off_end=off_end,
        standings=standings,
        ladder_digest=ladder.digest,
        ladder_error=round(ladder.error_at(rating)),
        weights=weights_of(entrant),
    )
    if sum(standing.own_forfeits for standing in standings.values()) == total:
        raise failure_of(name, result.forfeits)
    return result


def rehearse(game: Game) -> None:
    """Run the compiled code that a rating needs, beginning with the part that it needs last."""
    paint_start(game.best_planes, game)
    Position(game).scores()
    play_match(game, "heuristic", "expert", game.players)


def _climb(
    name: str,
    entrant: Entrant,
    ladder: Ladder,
    total: int,
    seed: int,
    pool: LazyPool,
    progress: Progress | None,
) -> dict[Rung, Standing]:
    """The agent's results in `total` games: short probes for its level, and the rest near it."""
    game, top, opponents = ladder.game, ladder.rungs[-1].rating, enter_rungs(ladder)
    outcomes: dict[Rung, list[Outcome]] = defaultdict(list)
    standings: dict[Rung, Standing] = {}
    left = total

    def play(games: Mapping[Rung, int]) -> tuple[float, float]:
        """So many more against each of these rungs. It returns the level, and the doubt of it."""
        nonlocal left
        batches = []
        for rung, more in games.items():
            done, names = len(outcomes[rung]), (name, f"the rung {rung.name}")
            own_seed = seed * MAX_RUNGS + ladder.rungs.index(rung)  # for openings of its own
            match = make_schedule(game, names, done + more, own_seed, ladder.opening, gauntlet=True)
            assigned = assign(match, [entrant, opponents[rung]], range(done))
            batches += [(rung, one) for one in assigned]
        with playing(play_games, (one for _, one in batches), pool, in_order=True) as finished:
            for (rung, _), batch in zip(batches, finished, strict=True):
                outcomes[rung] += [outcome for outcome, _ in batch]
                left -= len(batch)
                if progress:
                    progress(total - left, total)
        for rung, last in dict(batches).items():
            standings[rung] = ArenaResult(last.schedule, outcomes[rung], name).standings[name]
        results = {rung.rating: one for rung, one in standings.items()}
        return likely_level(results, game.players, top)

    probe = min(_PROBE, max(1, total // _FEWEST_PROBES // game.players) * game.players)
    level, doubt = top / 2, math.inf
    while left and doubt > _LEVEL_IS_FOUND:
        level, doubt = play({_nearest(ladder, level): min(probe, left)})
    for share in (1 / 4, 1):  # the first part sharpens the level for the rest
        level, _ = play(_spread(ladder, level, share * left))
    return standings


def _nearest(ladder: Ladder, level: float) -> Rung:
    return min(ladder.rungs, key=lambda rung: abs(rung.rating - level))


def _spread(ladder: Ladder, level: float, games: float) -> dict[Rung, int]:
    """Games for the rungs near a level. They shift smoothly with it, so luck picks no rung."""
    players = ladder.game.players
    deals = round(games / players)
    weights = {}
    for rung in ladder.rungs:  # a game against one that searches tells no more, and takes longer
        nearness = max(0, _NEAR - abs(rung.rating - level))
        weights[rung] = nearness / math.sqrt(parse_name(rung.agent).simulations or 1)
    total = sum(weights.values()) or 1
    counts = {rung: int(deals * weight / total) for rung, weight in weights.items()}
    counts[_nearest(ladder, level)] += deals - sum(counts.values())
    return {rung: count * players for rung, count in counts.items() if count}


def enter_rungs(ladder: Ladder) -> dict[Rung, Entrant]:
    """All of them, so that a broken one is found before an agent has climbed to it."""
    entrants = {rung: enter(rung.agent) for rung in ladder.rungs}
    for rung, entrant in entrants.items():
        ladder.check_weights(rung, entrant.weights)
        entrant.agent.check(ladder.game)
    return entrants


@report_of.register
def rating_report(result: Rating) -> Report:
    """What `omega rate` prints, and its page."""
    if known := rungs.baselines(result._label):
        yardsticks = {name: known.get(EXPERTS.get(name, name)) for name in _YARDSTICKS}
        others = {name: one for name, one in yardsticks.items() if one}
        others["random"] = Estimate(0, 0, 0)
    else:
        others = {rung.name: Estimate(*[rung.rating] * 3) for rung in result.standings}
    own = others[f"{result.agent} (this agent)"] = Estimate(result.rating, result.low, result.high)
    ranked = dict(sorted(others.items(), key=lambda item: -item[1].value))
    beside = ReportSection(
        "Beside other agents",
        "The others' ratings were measured beforehand, on the same ladder.",
        ReportTable(
            ("agent", "rating"), [[name, whole(one.value)] for name, one in ranked.items()]
        ),
        [interval_chart(ranked, "Ratings with 95% intervals", whole)],
    )
    header, rows = ("rung", "its rating", "win-draw-loss", "implies", "95% interval"), []
    for rung, (value, low, high) in result.by_rung.items():
        implied = whole(value) if math.isfinite(high - low) else "-", span(low, high, whole)
        rows.append([rung.name, str(rung.rating), record_text(result.standings[rung]), *implied])
    by_rung = ReportSection(
        "By rung",
        "The games against each rung imply a rating for the agent. Where one number describes "
        "the agent, these intervals overlap.",
        ReportTable(header, rows, kind="named"),
    )
    method = f"{describe_game(result.game)}. Ratings are on Elo's scale, with random at 0."
    title = f"{result.agent} on the ladder {result._label}"
    keys = "ladder_digest", "ladder_error", "weights", "games", "seed", "off_end"
    row = {"agent": result.agent, "ladder": result.ladder, **own.columns("rating")}
    row |= {key: getattr(result, key) for key in keys} | {"forfeits": len(result.forfeits)}
    return Report(title, method, result.quote, [beside, by_rung], result.warnings, rows=[row])
