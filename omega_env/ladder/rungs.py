"""A ladder as data: its game, its openings, and its rungs with their frozen ratings."""

import functools
import hashlib
import itertools
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from omega_env._utils.errors import InputError, refuse_newer, unknown, whole_number
from omega_env._utils.files import read_text, write_atomically
from omega_env.agents.names import parse_name
from omega_env.arena.entrants import weights_digest
from omega_env.core.game import Game
from omega_env.games import make_game
from omega_env.games.catalogue import self_contained
from omega_env.networks.stored import checkpoint_file
from omega_env.records.game_record import stored_game
from omega_env.reports.report import describe_game
from omega_env.stats.intervals import Estimate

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

    @property
    def name(self) -> str:
        """What reports call it: `agent` without the folders."""
        return os.path.basename(self.agent)


@dataclass(frozen=True)
class Ladder:
    """A fixed scale for one game and board. Ratings compare only within one ladder.

    Attributes:
        name: What to quote with a rating, as `omega-5-v1`.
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

    @property
    def digest(self) -> str:
        """Equal for ladders that give the same ratings, whatever their names and folders."""
        rungs = [
            (rung.weights, rung.name.partition(":")[2] if rung.weights else rung.agent, rung.rating)
            for rung in self.rungs
        ]
        content = json.dumps([stored_game(self.game), self.opening, rungs], sort_keys=True)
        return hashlib.sha256(content.encode()).hexdigest()[:16]

    def check_weights(self, rung: Rung, digest: str | None) -> None:
        """Raise `InputError` unless `digest` is that of the weights that `rung` was rated with."""
        if digest != rung.weights:
            raise InputError(
                f"the rung {rung.agent} does not have the weights that {self.name} "
                "was built with, so its rating no longer holds"
            )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it as JSON, which `rate` takes as its `ladder`.

        Saved weights are copied into a folder beside it: `mine.weights` for `mine.json`.
        """
        path = Path(os.path.expanduser(path))
        fields = {
            "version": FORMAT_VERSION,
            "name": self.name,
            **stored_game(self.game),
            "opening": self.opening,
            "games": self.games,
            "seed": self.seed,
            "rungs": [self._stored(rung, path) for rung in self.rungs],
        }
        write_atomically(path, (json.dumps(fields, indent=2) + "\n").encode())

    def _stored(self, rung: Rung, path: Path) -> dict[str, Any]:
        if rung.weights is None:
            return {"agent": rung.agent, "rating": rung.rating}
        self.check_weights(rung, weights_digest(parse_name(rung.agent).path))
        copy = Path(copy_weights(rung.agent, path.with_suffix(".weights")))
        digest = weights_digest(parse_name(copy).path)
        agent = copy.relative_to(path.parent).as_posix()
        return {"agent": agent, "rating": rung.rating, "weights": digest}


def copy_weights(agent: str, folder: Path) -> str:
    """Copy a saved agent into `folder`, and return the copy's name, with the same options.

    Each goes under a digest of its contents, so no copy replaces another's weights.
    """
    parsed = parse_name(agent)
    source = checkpoint_file(parsed.path)
    data = source.read_bytes()
    home = folder / hashlib.sha256(data).hexdigest()[:16]
    copy = home / Path(os.path.abspath(parsed.path)).name
    file = copy / source.name if parsed.path.is_dir() else copy
    file.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(file, data)
    return agent.replace(parsed.base, str(copy), 1)


#: A ladder, a shipped one's name, or a file.
LadderLike: TypeAlias = Ladder | str | os.PathLike[str]


@functools.cache
def ladders() -> tuple[Ladder, ...]:
    """The ladders that come with the package."""
    found = map(_read, sorted(_SHIPPED.glob("*.json")))
    return tuple(sorted(found, key=lambda one: (one.game.name, one.game.players, one.game.cells)))


def baselines(ladder: str) -> dict[str, Estimate]:
    """The built-in agents' ratings on the ladder of this name, if it is a shipped one."""
    measured = json.loads(Path(__file__).with_name("baselines.json").read_bytes())
    return {agent: Estimate(*figures) for agent, figures in measured.get(ladder, {}).items()}


def ladder_for(game: Game) -> Ladder:
    """The shipped ladder for this game and board. If there is none, it raises `InputError`."""
    for ladder in ladders():
        if ladder.game == game:
            return ladder
    raise InputError(
        f"there is no ladder for {describe_game(game)}, only "
        f"{', '.join(ladder.name for ladder in ladders())}; "
        "make a file for it with omega ladder --build, and pass that with --ladder"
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


def _read(path: Path) -> Ladder:
    text = read_text(path, "ladder")
    try:
        fields = _of_type("its contents", json.loads(text), dict)
        version = whole_number("version", fields["version"], 1)
        refuse_newer("it has version", version, FORMAT_VERSION)
        options = self_contained(_of_type("options", fields["options"], dict))
        game = make_game(fields["game"], **options | {"version": fields.get("game_version", 0)})
        entries = _of_type("rungs", fields["rungs"], list)
        return Ladder(
            str(fields["name"]),
            game,
            whole_number("opening", fields["opening"], 0, game.cells // 2),
            _rising(tuple(_rung(entry, path.absolute().parent) for entry in entries)),
            whole_number("games", fields["games"], 1),
            whole_number("seed", fields["seed"], 0),
        )
    except KeyError as error:
        raise InputError(f"{path} is not a ladder: it has no {error}") from error
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError(f"cannot use the ladder {path}: {error}") from error


def _of_type(name: str, value: Any, kind: type) -> Any:
    if not isinstance(value, kind):
        wanted = {"dict": "an object in braces", "list": "a list", "str": "text"}[kind.__name__]
        raise InputError(f"{name} must be {wanted}, not {json.dumps(value)[:80]}")
    return value


def _rung(entry: Any, folder: Path) -> Rung:
    """A file may be a stranger's, so a rung is built in or is saved weights, and never code."""
    agent = _of_type("a rung's agent", _of_type("each rung", entry, dict)["agent"], str)
    rating = whole_number(f"the rating of {agent}", entry["rating"], 0, MAX_RATING)
    if "weights" in entry:
        return Rung(str(folder / agent), rating, _of_type("weights", entry["weights"], str))
    parsed = parse_name(agent)
    if parsed.source != "built-in":
        raise InputError(f"the rung {agent} is not built in, and has no digest of its weights")
    if parsed.version:
        raise InputError(f"the rung {agent} changes with releases; write it with {parsed.version}")
    return Rung(agent, rating)


def _rising(rungs: tuple[Rung, ...]) -> tuple[Rung, ...]:
    whole_number("the number of rungs", len(rungs), 1, MAX_RUNGS)
    for lower, upper in itertools.pairwise(rungs):
        if upper.rating <= lower.rating:
            raise InputError(f"the ratings must rise, and that of {upper.agent} does not")
    return rungs
