"""Runs a match or an arena from start to result."""

import contextlib
import itertools
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from omega_env._utils.errors import one_of
from omega_env.arena.entrants import AgentLike, Entrant, enter_all
from omega_env.arena.journal import open_journal
from omega_env.arena.playing import Played
from omega_env.arena.results import ArenaResult, Standing, failure_of
from omega_env.arena.schedule import make_schedule
from omega_env.core.game import Game
from omega_env.games import make_game
from omega_env.workers.pool import LazyPool

#: Called with the games finished so far and the number in all.
Progress = Callable[[int, int], None]


def play_match(
    game: str | Game,
    agent: AgentLike | Entrant,
    opponent: AgentLike | Entrant,
    games: int = 200,
    seed: int = 0,
    **options: Any,
) -> Standing:
    """How `agent` does, in each seat in turn, against `opponent` in all the others.

    The `options` are those of `play_arena`, such as `opening`, `workers` and `allow_pickle`.

    Example:
        `play_match("omega", "runs/a", "heuristic", games=400).win_interval`
    """
    result = play_arena(game, [agent, opponent], games, seed, gauntlet=True, **options)
    return result.standings[result.agents[0]]


def play_arena(
    game: str | Game,
    agents: Sequence[AgentLike | Entrant] | Mapping[str, AgentLike | Entrant],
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

    Args:
        game: A game, or its name.
        agents: A list, or a dict by name, of up to 1,000 agents. Each is a name, a path, an
            object with `act(position)` or a function of a position.
        games: How many each pair or table of agents plays.
        seed: Fixes the openings, the dice and the built-in agents' random choices.
        gauntlet: Play only the first agent against each other one.
        tournament: Count matches of two games, with colours exchanged and scores summed.
        opening: Random moves that start each game. By default up to 4, and none with dice.
        anchor: The name of the agent that is rated 0. By default a built-in one.
        record: A file to which games are added as they finish.
        resume: Continue or extend `record`.
        workers: Processes that play. With None, this one plays for two seconds, and then one
            for each core. They change nothing in the result.
        ray: The address of a Ray cluster to play on, or "" to start one here.
        allow_pickle: Load `.zip` agents, which can run any code.
        progress: Called with the games finished so far and the number in all.

    Raises:
        InputError: For a setting or an agent that cannot be used, before any game is played.
            Also if all agents but one forfeit every game.
        MemoryError: Like an `OSError` for a full disk or closed output, it is the machine's
            fault and no forfeit. The games in hand stay unplayed, and `resume` plays them.
    """
    game, pool = make_game(game), LazyPool(workers, ray)
    entrants = enter_all(agents, allow_pickle)
    schedule = make_schedule(game, list(entrants), games, seed, opening, gauntlet, tournament)
    anchor = _usual_anchor(entrants) if anchor is None else one_of("anchor", anchor, entrants)

    with (
        open_journal(record, schedule, entrants, resume) as journal,
        contextlib.closing(pool),
        journal.play_the_rest(pool) as batches,
    ):
        outcomes = list(journal.outcomes.values())
        for batch in itertools.chain([list[Played]()], batches):  # the record is progress too
            journal.append(batch)
            outcomes += [one.outcome for one in batch]
            if progress:
                progress(len(outcomes), schedule.total)
    result = ArenaResult(schedule, outcomes, anchor)
    if len(result.agents) - len(result.failed) < 2:  # or else the others' results still stand
        raise failure_of(result.failed[0], result.forfeits)
    return result


def _usual_anchor(entrants: Mapping[str, Entrant]) -> str:
    """The most middling built-in agent, since a rating is surest near its anchor."""
    built_in = {name: one.built_in for name, one in entrants.items() if one.built_in}
    kinds = ("heuristic", "greedy", "random")
    scripted = [name for kind in kinds for name in built_in if built_in[name] == kind]
    return [*scripted, *built_in, *entrants][0]
