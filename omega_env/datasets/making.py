"""From games, played now or recorded, to a Minari dataset."""

import contextlib
import logging
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from importlib import metadata
from typing import TYPE_CHECKING, Any, NamedTuple

from omega_env._utils.errors import InputError, import_extra, one_of, true_or_false
from omega_env._utils.text import counted, printable
from omega_env.arena.entrants import AgentLike, Entrant, enter_all
from omega_env.arena.playing import assign, make_schedule, playing
from omega_env.arena.running import Progress
from omega_env.batching.planes import Observer
from omega_env.core.game import Game
from omega_env.datasets.episodes import Notes, episodes_of, play_with_notes
from omega_env.games import DEFAULT_GAME, make_game
from omega_env.records import GameRecord
from omega_env.records.files import open_numbered
from omega_env.records.game_record import stored_game
from omega_env.reports import describe_game
from omega_env.workers.pool import LazyPool

if TYPE_CHECKING:
    from minari import MinariDataset

DEFAULT_GAMES = 1000
#: A batch's policies wait in memory: some 20 MB on the largest board.
_LARGEST_BATCH = 64

_log = logging.getLogger(__name__)


class Source(NamedTuple):
    game: Game
    agents: Sequence[str]
    total: int
    origin: dict[str, Any]  # for the dataset's metadata
    games: Iterator[tuple[int, GameRecord, Notes]]  # each after its number


def make_dataset(
    dataset_id: str,
    agents: Sequence[AgentLike | Entrant] | Mapping[str, AgentLike | Entrant] | None = None,
    *,
    record: str | os.PathLike[str] | None = None,
    game: str | Game | None = None,
    games: int | None = None,
    seed: int | None = None,
    opening: int | None = None,
    only: str | None = None,
    features: bool = False,
    planes: str | None = None,
    flat: bool = False,
    overwrite: bool = False,
    workers: int | None = 1,
    ray: str | None = None,
    allow_pickle: bool = False,
    progress: Progress | None = None,
) -> "MinariDataset":
    """Turn fresh games between `agents`, or the games of a `record`, into a Minari dataset.

    Each seat of each game is an episode. The keywords are the flags of `omega dataset`, and the
    page on datasets gives their meanings and defaults.

    Args:
        dataset_id: As in "omega/expert-v0". `minari.load_dataset` finds the dataset by it.
        agents: Those of a round robin, as for `play_arena`. A single one plays itself.
        progress: Called with the games written so far and the number in all.
    """
    storage = import_extra("omega_env.datasets.storage", "minari")
    folder = storage.checked_folder(dataset_id, true_or_false("overwrite", overwrite))
    if (agents is None) == (record is None):
        raise InputError("a dataset comes from agents or from a record; name one of the two")
    if record is not None:
        for name, value in {"game": game, "games": games, "seed": seed, "opening": opening}.items():
            if value is not None:
                raise InputError(f"a record's games are already played, so leave out {name}")
        opened = _recorded_games(record)
    else:
        entrants = enter_all(agents or [], allow_pickle)
        game = make_game(DEFAULT_GAME if game is None else game)
        games, seed = DEFAULT_GAMES if games is None else games, 0 if seed is None else seed
        opened = _fresh_games(game, entrants, games, seed, opening, LazyPool(workers, ray))

    with opened as source:
        observer, kept = Observer(source.game, features, flat, planes), _kept(source.agents, only)
        origin = {
            **stored_game(source.game),
            "agents": source.agents,
            "only": only,
            **source.origin,
            "release": metadata.version("omega-env"),
        }
        subject = f"{counted(source.total, 'game')} of {describe_game(source.game)}"
        about = f"{subject}. An episode is one seat's side of one game."
        forfeits = 0
        with storage.writing(dataset_id, overwrite, observer, about, origin) as writer:
            for done, (number, played, notes) in enumerate(source.games, 1):
                for episode in episodes_of(number, played, notes, observer, kept):
                    writer.add(episode)
                if played.forfeit is not None:
                    if not forfeits:
                        _log.warning("game %s was forfeited: %s", number, printable(played.forfeit))
                    forfeits += 1
                if progress:
                    progress(done, source.total)
    if forfeits:
        _log.warning("%s ended in a forfeit, kept as a truncation", counted(forfeits, "game"))
    return storage.load(folder)


def _kept(agents: Sequence[str], only: str | None) -> set[str]:
    """An agent's numbered copies, such as `expert #2`, count as that agent."""
    if only is None:
        return set(agents)
    one_of("agent", only, agents)
    return {agent for agent in agents if only in (agent, re.sub(r" #\d+$", "", agent))}


@contextlib.contextmanager
def _recorded_games(path: str | os.PathLike[str]) -> Iterator[Source]:
    with open_numbered(path) as numbered:
        game, *others = numbered.first_lines
        if others:
            raise InputError(
                f"a dataset holds one kind of game, but {path} has {game!r} and, on line "
                f"{numbered.first_lines[others[0]]}, {others[0]!r}; split the file"
            )
        games = ((number, record, Notes()) for number, record in numbered)
        origin = {"record": os.path.basename(path)}
        yield Source(game, sorted(numbered.agents), len(numbered), origin, games)


@contextlib.contextmanager
def _fresh_games(
    game: Game,
    entrants: dict[str, Entrant],
    games: int,
    seed: int,
    opening: int | None,
    pool: LazyPool,
) -> Iterator[Source]:
    if len(entrants) == 1:
        [(name, alone)] = entrants.items()
        entrants |= {f"{name} #{copy}": alone for copy in range(2, game.players + 1)}
    schedule = make_schedule(game, list(entrants), games, seed, opening)
    for entrant in entrants.values():
        entrant.agent.check(game)
    assignments = assign(schedule, list(entrants.values()), most=_LARGEST_BATCH)
    with (
        contextlib.closing(pool),
        playing(play_with_notes, assignments, pool, in_order=True) as batches,
    ):
        played = (
            ((record.index or 0) + 1, record, notes)
            for records, notes in batches
            for record in records
        )
        origin = {"seed": schedule.seed, "opening": schedule.opening}
        yield Source(game, schedule.agents, schedule.total, origin, played)
