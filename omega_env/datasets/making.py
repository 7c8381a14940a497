"""From games to a Minari dataset."""

import logging
import os
import re
from collections.abc import Mapping, Sequence
from importlib import metadata
from typing import TYPE_CHECKING

from omega_env._utils.errors import InputError, import_extra, one_of, true_or_false
from omega_env._utils.text import counted, printable
from omega_env.arena.entrants import AgentLike, Entrant
from omega_env.arena.running import Progress
from omega_env.batching.planes import Observer
from omega_env.core.game import Game
from omega_env.datasets.episodes import episodes_of
from omega_env.datasets.sources import Source, fresh_games, recorded_games
from omega_env.games import DEFAULT_GAME, make_game
from omega_env.records.game_record import stored_game
from omega_env.reports.report import describe_game
from omega_env.workers.pool import checked_workers

if TYPE_CHECKING:
    from minari import MinariDataset

DEFAULT_GAMES = 1000

_log = logging.getLogger(__name__)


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

    Each seat of each game is an episode. Its infos hold `action_mask` and `seat`, and in fresh
    games also `policy` and `value`, from the agents that have them.

    Args:
        dataset_id: As in "omega/expert-v0". `minari.load_dataset` finds the dataset by it.
        agents: Those of a round robin, as for `play_arena`. A single one plays itself.
        record: A record file, in place of `agents` and the next four arguments.
        game: A game or its name; by default Omega.
        games: How many each pair or table of agents plays; by default 1,000.
        seed: Fixes the games; by default 0.
        opening: Random moves that start each game, and are left out of its episodes.
        only: Keep only the episodes of the agent with this name.
        features: Add the feature planes to the observations.
        planes: The name of other registered planes to observe.
        flat: Store observations as flat float vectors.
        overwrite: Replace a dataset with this id, once the new one is whole.
        workers: Processes that play, as for `play_arena`. They change nothing in the dataset.
        ray: A Ray cluster to play on.
        allow_pickle: Load `.zip` agents, which can run any code.
        progress: Called with the games written so far and the number in all.

    Example:
        `make_dataset("omega/search-v0", ["mcts:200"], games=500, features=True)`
    """
    storage = import_extra("omega_env.datasets.storage", "minari")
    folder = storage.checked_folder(dataset_id, true_or_false("overwrite", overwrite))
    if (agents is None) == (record is None):
        raise InputError("a dataset comes from agents or from a record; name one of the two")
    if record is not None:
        for name, value in {"game": game, "games": games, "seed": seed, "opening": opening}.items():
            if value is not None:
                raise InputError(f"a record's games are already played, so leave out {name}")
        opened = recorded_games(record)
    else:
        opened = fresh_games(
            make_game(DEFAULT_GAME if game is None else game),
            agents or [],
            DEFAULT_GAMES if games is None else games,
            0 if seed is None else seed,
            opening,
            checked_workers(workers),
            ray,
            allow_pickle,
        )

    with opened as source:
        observer, kept = Observer(source.game, features, flat, planes), _kept(source.agents, only)
        origin = {
            **stored_game(source.game),
            "agents": source.agents,
            "only": only,
            **source.origin,
            "release": metadata.version("omega-env"),
        }
        forfeits: list[int] = []
        with storage.writing(dataset_id, overwrite, observer, _describe(source), origin) as writer:
            for done, (number, played, notes) in enumerate(source.games, 1):
                for episode in episodes_of(number, played, notes, observer, kept):
                    writer.add(episode)
                if played.forfeit is not None:
                    if not forfeits:
                        _log.warning("game %s was forfeited: %s", number, printable(played.forfeit))
                    forfeits.append(number)
                if progress:
                    progress(done, source.total)
    if forfeits:
        _log.warning("%s ended in a forfeit, kept as a truncation", counted(len(forfeits), "game"))
    return storage.load(folder)


def _kept(agents: Sequence[str], only: str | None) -> set[str]:
    """An agent's numbered copies, such as `expert #2`, count as that agent."""
    if only is None:
        return set(agents)
    one_of("agent", only, agents)
    return {agent for agent in agents if only in (agent, re.sub(r" #\d+$", "", agent))}


def _describe(source: Source) -> str:
    games = f"{counted(source.total, 'game')} of {describe_game(source.game)}"
    return f"{games}. An episode is one seat's side of one game."
