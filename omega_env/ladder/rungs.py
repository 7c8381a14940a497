"""A ladder as data: its game, its openings, and its rungs with their frozen ratings."""

import contextlib
import functools
import itertools
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from omega_env.agents.names import parse_name
from omega_env.core.game import Game
from omega_env.errors import InputError, refuse_newer, unknown, whole_number
from omega_env.files import read_text, write_atomically
from omega_env.games import make_game
from omega_env.games.stored_options import self_contained
from omega_env.records.game_record import stored_game
from omega_env.reports.wording import describe_game

FORMAT_VERSION = 1
MAX_RUNGS = 200
MAX_RATING = 100_000

_SHIPPED = Path(__file__).with_name("data")


@dataclass(frozen=True)
class Rung:
    """An agent whose play never changes, with its rating.

    Attributes:
        agent: Its name, for `make_agent`.
        rating: On Elo's scale, with `random` at 0.
        weights: For an agent in a file, a digest by which to tell that the file has changed.
    """

    agent: str
    rating: int
    weights: str | None = None


@dataclass(frozen=True)
class Ladder:
    """A fixed scale for one game and board. Ratings compare only within one ladder.

    Attributes:
        name: What to quote with a rating, as `omega-5-v1`.
        game: The game and its board.
        opening: The random steps that start each game.
        rungs: From the weakest to the strongest.
        games: How many measured each gap between two rungs, where neither searches.
        seed: Of those games.
    """

    name: str
    game: Game
    opening: int
    rungs: tuple[Rung, ...]
    games: int
    seed: int

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it as JSON, which `rate` takes as its `ladder`. Files are named relative to it."""
        path = Path(os.path.expanduser(path))
        fields = {
            "version": FORMAT_VERSION,
            "name": self.name,
            **stored_game(self.game),
            "opening": self.opening,
            "games": self.games,
            "seed": self.seed,
            "rungs": [_stored_rung(rung, path.parent) for rung in self.rungs],
        }
        write_atomically(path, (json.dumps(fields, indent=2) + "\n").encode())


#: A ladder, a shipped one's name, or a file.
LadderLike: TypeAlias = Ladder | str | os.PathLike[str]


@functools.cache
def ladders() -> tuple[Ladder, ...]:
    """The ladders that come with the package."""
    found = map(_read, sorted(_SHIPPED.glob("*.json")))
    return tuple(sorted(found, key=lambda one: (one.game.name, one.game.players, one.game.cells)))


def ladder_for(game: Game) -> Ladder:
    """The shipped ladder for this game and board.

    Raises:
        InputError: If there is none.
    """
    for ladder in ladders():
        if ladder.game == game:
            return ladder
    raise InputError(
        f"there is no ladder for {describe_game(game)}; choose one of "
        f"{', '.join(ladder.name for ladder in ladders())} with --ladder, "
        "or build your own with omega ladder --build"
    )


def open_ladder(ladder: LadderLike, game: Game | None = None) -> Ladder:
    """It must be for `game`, if that is given."""
    opened = _found(ladder)
    if opened not in ladders():
        check_own_name(opened.name)
    if game is not None and game != opened.game:
        raise InputError(
            f"the ladder {opened.name} is for {describe_game(opened.game)}, "
            f"not {describe_game(game)}"
        )
    return opened


def check_own_name(name: str) -> None:
    """Ratings are quoted by a ladder's name, so no other may pass for a shipped one."""
    if name in {ladder.name for ladder in ladders()}:
        raise InputError(f"{name} is the name of a shipped ladder; give yours another")


def _found(ladder: LadderLike) -> Ladder:
    if isinstance(ladder, Ladder):
        return ladder
    if not isinstance(ladder, str | os.PathLike):
        raise InputError(f"a ladder is a name, a file or a Ladder, not {ladder!r}")
    shipped, path = {one.name: one for one in ladders()}, Path(os.path.expanduser(ladder))
    if ladder in shipped:
        return shipped[str(ladder)]
    if not (path.suffix or os.path.exists(path)):
        raise unknown("ladder", ladder, shipped)
    return _read(path)


def _stored_rung(rung: Rung, folder: Path) -> dict[str, Any]:
    if rung.weights is None:
        return {"agent": rung.agent, "rating": rung.rating}
    agent = rung.agent
    with contextlib.suppress(ValueError):  # on another drive
        agent = Path(os.path.relpath(os.path.realpath(agent), folder.resolve())).as_posix()
    return {"agent": agent, "rating": rung.rating, "weights": rung.weights}


def _read(path: Path) -> Ladder:
    text = read_text(path, "ladder")
    try:
        fields = json.loads(text)
        refuse_newer("it has version", fields["version"], FORMAT_VERSION)
        options = self_contained(fields["options"]) | {"version": fields.get("game_version", 0)}
        game = make_game(fields["game"], **options)
        return Ladder(
            str(fields["name"]),
            game,
            whole_number("opening", fields["opening"], 0, game.cells // 2),
            _rising(tuple(_rung(entry, path.absolute().parent) for entry in fields["rungs"])),
            whole_number("games", fields["games"], 1),
            whole_number("seed", fields["seed"], 0),
        )
    except KeyError as error:
        raise InputError(f"{path} is not a ladder: it has no {error}") from error
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError(f"cannot use the ladder {path}: {error}") from error


def _rung(entry: dict[str, Any], folder: Path) -> Rung:
    """A file may be a stranger's, so a rung is built in or is saved weights, and never code."""
    agent = str(entry["agent"])
    rating = whole_number(f"the rating of {agent}", entry["rating"], 0, MAX_RATING)
    if "weights" in entry:
        return Rung(str(folder / agent), rating, str(entry["weights"]))
    if parse_name(agent).source != "built-in":
        raise InputError(f"the rung {agent} is not built in, and has no digest of its weights")
    return Rung(agent, rating)


def _rising(rungs: tuple[Rung, ...]) -> tuple[Rung, ...]:
    whole_number("the number of rungs", len(rungs), 1, MAX_RUNGS)
    for lower, upper in itertools.pairwise(rungs):
        if upper.rating <= lower.rating:
            raise InputError(f"the ratings must rise, and that of {upper.agent} does not")
    return rungs
