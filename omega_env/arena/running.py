"""Runs a match, an arena or a sequential test from start to result, and keeps its record.

A record has the settings on its first line, and then the games as they finish.
"""

import contextlib
import functools
import itertools
import json
import math
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from omega_env._utils.arrays import Array
from omega_env._utils.errors import InputError, one_of, real_number
from omega_env._utils.results import Result, plain
from omega_env.arena import playing
from omega_env.arena.entrants import AgentLike, Agents, Entrant, enter_all
from omega_env.arena.playing import Outcome, Schedule, make_schedule, outcome_of
from omega_env.arena.results import ArenaResult, Match, failure_of, half_points
from omega_env.arena.run_folders import run_weights, with_seeds
from omega_env.core.game import Game
from omega_env.games import make_game
from omega_env.records import lines
from omega_env.records.files import append_lines, open_for_appending
from omega_env.records.game_record import RecordParser
from omega_env.reports import Reported
from omega_env.stats.intervals import PairTally, log_likelihood, score_of
from omega_env.workers.pool import LazyPool

MAX_ELO = 1000
DEFAULT_MOST_GAMES = 20_000
STALE_PAIRS = 200  # after so many repeated pairs in a row, the agents have no new games to show

#: Called with the games finished so far and the number in all.
Progress = Callable[[int, int], None]


def play_match(
    game: str | Game,
    agent: AgentLike | Entrant,
    opponent: AgentLike | Entrant,
    games: int = 200,
    seed: int = 0,
    **options: Any,
) -> Match:
    """How `agent` does, in each seat in turn, against `opponent` in all the others.

    The `options` are those of `play_arena`, such as `opening`, `workers` and `allow_pickle`.
    """
    both = enter_all([agent, opponent], options.get("allow_pickle", False))
    result = play_arena(game, both, games, seed, gauntlet=True, **options)
    return result.standings[result.agents[0]]


def play_arena(
    game: str | Game,
    agents: Agents,
    games: int = 100,
    seed: int = 0,
    *,
    gauntlet: bool = False,
    tournament: bool = False,
    opening: int | None = None,
    anchor: str | None = None,
    record: str | os.PathLike[str] | None = None,
    resume: bool = False,
    workers: int | None = 1,
    ray: str | None = None,
    allow_pickle: bool = False,
    progress: Progress | None = None,
) -> ArenaResult:
    """Play a round robin or a gauntlet, and rate the agents.

    If all agents but one forfeit every game, it raises `InputError`. A `MemoryError` or a full disk
    is no forfeit: it is raised, and `resume` plays the games that were in hand.

    Args:
        agents: A list, or a dict by name, of up to 1,000 agents. Each is a name, a path, an
            object with `act(position)` or a function of a position. A folder of seeds enters
            each of its runs.
        games: How many each pair or table of agents plays.
        gauntlet: Play only the first agent against each other one.
        tournament: Count matches of two games, with colours exchanged and scores summed.
        opening: Random moves that start each game. By default up to 4, and none with dice.
        anchor: The name of the agent that is rated 0. By default a built-in one.
        record: A file to which games are added as they finish. `resume` continues or extends it.
        workers: Processes that play. With None, this one plays for two seconds, and then one
            for each core. They change nothing in the result.
        ray: The address of a Ray cluster to play on, or "" to start one here.
        allow_pickle: Load `.zip` agents, which can run any code.
        progress: Called with the games finished so far and the number in all.
    """
    game, pool = make_game(game), LazyPool(workers, ray)
    entrants = enter_all(with_seeds(agents, gauntlet), allow_pickle)
    weights = run_weights(entrants)
    schedule = make_schedule(game, list(entrants), games, seed, opening, gauntlet, tournament)
    anchor = _usual_anchor(entrants) if anchor is None else one_of("anchor", anchor, entrants)
    outcomes = _play_schedule(schedule, entrants, record, resume, pool, progress)
    result = ArenaResult(schedule, outcomes, anchor, weights)
    if len(result.agents) - len(result.failed) < 2:  # or else the others' results still stand
        raise failure_of(result.failed[0], result.forfeits)
    return result


def _usual_anchor(entrants: Mapping[str, Entrant]) -> str:
    """The most middling built-in agent, since a rating is surest near its anchor."""
    parsed = {name: one.parsed for name, one in entrants.items() if one.parsed}
    built_in = {name: one.base for name, one in parsed.items() if one.source == "built-in"}
    kinds = ("heuristic", "greedy", "random")
    scripted = [name for kind in kinds for name in built_in if built_in[name] == kind]
    return [*scripted, *built_in, *entrants][0]


@dataclass(frozen=True)
class Sprt:
    """A test of H0, that an agent leads by `elo0`, against H1, that it leads by `elo1`.

    `alpha` is the chance of accepting H1 when H0 holds, and `beta` that of the reverse. Halving the
    gap takes four times the games. With a negative `elo0`, H1 can mean "not worse". It is the
    generalised SPRT: each hypothesis fixes only the mean score of a pair of games.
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


@dataclass(frozen=True, repr=False)
class SprtResult(Reported, Result):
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
    def standing(self) -> Match:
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
    trial, weights = _Trial(test), run_weights(entrants)
    outcomes = _play_schedule(schedule, entrants, record, resume, pool, progress, trial.end_of)
    arena = ArenaResult(schedule, outcomes, schedule.agents[1], weights)
    if arena.failed:
        raise failure_of(arena.failed[0], arena.forfeits)
    assert arena.pairs is not None
    return SprtResult(test, test.verdict(trial.llr), trial.llr, arena.pairs, arena)


class _Trial:
    def __init__(self, test: Sprt) -> None:
        self.llr = 0.0
        self._test, self._counts = test, np.zeros(5, np.int64)
        self._distinct: set[object] = set()
        self._seen = self._last_new = 0  # in games

    def end_of(self, outcomes: Mapping[int, Outcome]) -> int | None:
        """See the pairs that come next. If they end the test, the number of its games."""
        while self._seen in outcomes and self._seen + 1 in outcomes:
            first, second = outcomes[self._seen], outcomes[self._seen + 1]
            self._seen += 2
            if (key := (first.play, second.play)) not in self._distinct:
                self._distinct.add(key)
                self._last_new = self._seen
                self._counts[half_points(first, (0, 1))[0] + half_points(second, (1, 0))[1]] += 1
                self.llr = float(self._test.llr(self._counts))
            if self._test.verdict(self.llr) or self._seen - self._last_new == 2 * STALE_PAIRS:
                return self._seen
        return None


def _play_schedule(
    schedule: Schedule,
    entrants: Mapping[str, Entrant],
    record: str | os.PathLike[str] | None,
    resume: bool,
    pool: LazyPool,
    progress: Progress | None,
    end_of: Callable[[Mapping[int, Outcome]], int | None] | None = None,
) -> list[Outcome]:
    """Play the games that `record` lacks, and then close the pool.

    `end_of` is shown the outcomes by index, as they arrive in the scheduled order. Once it returns
    a number, only the games before that index count.
    """
    for entrant in entrants.values():  # before a file is made
        entrant.agent.check(schedule.game)
    if resume and record is None:
        raise InputError("there is no record to resume; name one")
    outcomes: dict[int, Outcome] = {}
    with contextlib.ExitStack() as stack:
        file = None
        if record is not None:
            opened = _open_record(Path(os.path.expanduser(record)), schedule, entrants, resume)
            file, entrants, outcomes = stack.enter_context(opened)
        stack.enter_context(pool)
        play = functools.partial(playing.play_games, for_record=file is not None)
        tasks = playing.assign(schedule, list(entrants.values()), outcomes)
        batches = stack.enter_context(playing.playing(play, tasks, pool, in_order=bool(end_of)))
        for batch in itertools.chain([()], batches):  # the record is progress too, and may suffice
            outcomes.update((outcome.index, outcome) for outcome, _ in batch)
            end = (end_of and end_of(outcomes)) or math.inf
            if file:
                append_lines(file, "".join(line for outcome, line in batch if outcome.index < end))
            if progress:
                progress(int(min(len(outcomes), end)), schedule.total)
            if end < math.inf:
                break
    return [outcome for index, outcome in outcomes.items() if index < end]


@contextlib.contextmanager
def _open_record(
    path: Path, schedule: Schedule, entrants: Mapping[str, Entrant], resume: bool
) -> Iterator[tuple[BinaryIO, Mapping[str, Entrant], dict[int, Outcome]]]:
    """The file, the entrants as it began with them, and the outcomes that it holds."""
    settings = _settings(schedule, entrants) | {"release": metadata.version("omega-env")}
    header = json.dumps({"version": lines.FORMAT_VERSION, lines.ARENA_KEY: settings})
    with contextlib.suppress(OSError):  # opening the file says what is wrong
        path.parent.mkdir(parents=True, exist_ok=True)
    with open_for_appending(path) as file:
        file.seek(0)
        # Empty, or cut short before any game.
        is_new = header.encode().startswith(file.read(len(header) + 1))
        if is_new:
            outcomes = {}
            file.truncate(0)
            append_lines(file, header + "\n")
        elif resume:
            whole = (line for line in lines.lines_of_file(path) if not line.is_torn)
            entrants = _as_recorded(next(whole, None), path, schedule, entrants)
            outcomes = _outcomes_in(whole, path, schedule)
            _drop_torn_line(file)
        else:
            raise InputError(
                f"{path} already exists; continue it with --resume (in Python, resume=True), "
                "or choose another place"
            )
        length = file.seek(0, os.SEEK_END)
        try:
            yield file, entrants, outcomes
        except BaseException:
            if is_new and file.tell() == length:  # so that a false start blocks no second try
                file.truncate(0)
            raise


def _settings(schedule: Schedule, entrants: Mapping[str, Entrant]) -> dict[str, Any]:
    """All that decides the games. Their number does not, so a record can be extended."""
    weights = {name: one.weights for name, one in entrants.items() if one.weights}
    return {**schedule.settings, "agents": list(schedule.agents), "weights": weights}


def _drop_torn_line(file: BinaryIO) -> None:
    """A kill can cut the last line short. That game is simply played again."""
    before = file.seek(max(0, file.seek(0, os.SEEK_END) - lines.MAX_LINE_LENGTH))
    tail = file.read()
    written = tail.rstrip(lines.PADDING.encode())  # an editor may have ended the line since
    start = max(written.rfind(b"\n"), written.rfind(b"\r")) + 1
    is_torn = lines.is_cut_short(written[start:].decode(errors="replace"))
    file.truncate(before + (start if is_torn else len(tail.rstrip(b"\0"))))


def _as_recorded(
    first: lines.Line | None, path: Path, schedule: Schedule, entrants: Mapping[str, Entrant]
) -> Mapping[str, Entrant]:
    """The entrants with the weights that the record names, if it is this arena's."""
    recorded = first and first.fields().get(lines.ARENA_KEY)
    if not isinstance(recorded, dict):
        raise InputError(f"{path} is not an arena's record: it does not start with the settings")
    if isinstance(weights := recorded.get("weights"), dict):
        entrants = {name: one.with_weights(weights.get(name)) for name, one in entrants.items()}
    settings = _settings(schedule, entrants)
    for key in (*settings, "game_version"):
        if recorded.get(key) != settings.get(key):
            raise InputError(
                f"cannot resume {path}: it was played with {key} "
                f"{json.dumps(recorded.get(key, 0))}, not {json.dumps(settings.get(key, 0))}"
            )
    return entrants


def _outcomes_in(rest: Iterator[lines.Line], path: Path, schedule: Schedule) -> dict[int, Outcome]:
    outcomes, refusal = {}, f"cannot resume {path}"
    firsts: dict[int, tuple[int, int]] = {}
    for line, record in RecordParser(schedule.game).games_in(rest):
        index, final = record.index, record.final_position()
        names = tuple(schedule.agents[agent] for agent in schedule.seating(index or 0))
        is_ours = record.game == schedule.game and record.agents == names
        if index is None or not final.is_over or not is_ours:
            raise InputError(f"{refusal}: line {line.number} is not a game of this arena")
        number, first = firsts.setdefault(index, (line.number, hash(record)))
        if first != hash(record):
            raise InputError(
                f"{refusal}: lines {number} and {line.number} "
                f"differ, but both are game {index + 1}; delete one"
            )
        if schedule.includes(index):
            outcomes[index] = outcome_of(record, final)
    return outcomes
