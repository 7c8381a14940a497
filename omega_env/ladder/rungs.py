"""A ladder's rungs and their frozen ratings: how they are stored, read and told apart."""

import functools
import hashlib
import itertools
import json
import math
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from omega_env._utils.errors import InputError, refuse_newer, unknown, whole_number
from omega_env._utils.files import read_text, write_atomically
from omega_env.agents.names import parse_name
from omega_env.arena.entrants import weights_digest
from omega_env.core.game import Game
from omega_env.games import make_game, self_contained
from omega_env.ladder.missing import no_ladder
from omega_env.networks.stored import checkpoint_file
from omega_env.records.game_record import stored_game
from omega_env.reports import describe_game
from omega_env.stats.elo import gap_variance
from omega_env.stats.intervals import Estimate, Z

FORMAT_VERSION = 1
MAX_RUNGS = 200
MAX_RATING = 100_000

#: The first that were shipped. Users' stored ladders may have any other name.
FIRST_LADDERS = (
    *("omega-5-v1", "omega-7-v1", "omega-10-v1"),
    *("omega-8-3p-v1", "omega-8-4p-v1", "oomw-v1"),
)

_SHIPPED = Path(__file__).with_name("data")


@dataclass(frozen=True)
class Rung:
    """An `agent`, by name, whose play never changes, with its `rating` above `random`.

    For an agent in a file, `weights` is a digest by which to tell that the file has changed.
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

    Each game starts with `opening` random steps. The `rungs` run from the weakest, and each gap
    between two that do not search was measured by so many `games` from `seed`.
    """

    name: str
    game: Game
    opening: int
    rungs: tuple[Rung, ...]
    games: int
    seed: int

    @functools.cached_property
    def digest(self) -> str:
        """Equal for ladders that give the same ratings, whatever their names and folders."""
        rungs = [
            (rung.weights, rung.name.partition(":")[2] if rung.weights else rung.agent, rung.rating)
            for rung in self.rungs
        ]
        content = json.dumps([stored_game(self.game), self.opening, rungs], sort_keys=True)
        return hashlib.sha256(content.encode()).hexdigest()[:16]

    @property
    def label(self) -> str:
        """What to quote: a shipped one's name, or else `name` and some of `digest`."""
        return ladder_label(self.name, self.digest)

    def error_at(self, rating: float) -> float:
        """Half the 95% interval of the gaps' sum, up to and with the gap that holds `rating`.

        Another build could move a rating by about this much. Two on one ladder share most of it.
        """
        variance = 0.0
        for lower, upper in itertools.pairwise(self.rungs):
            games = gap_games(upper.agent, self.games)
            variance += gap_variance(upper.rating - lower.rating, games, self.game.players)
            if upper.rating >= rating:
                break
        return Z * math.sqrt(variance)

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
        rungs = [{"agent": rung.agent, "rating": rung.rating} for rung in self.rungs]
        for rung, stored in zip(self.rungs, rungs, strict=True):
            if rung.weights is not None:
                self.check_weights(rung, weights_digest(parse_name(rung.agent).path))
                copy = Path(copy_weights(rung.agent, path.with_suffix(".weights")))
                stored["agent"] = copy.relative_to(path.parent).as_posix()
                stored["weights"] = weights_digest(parse_name(copy).path)
        fields = {
            "version": FORMAT_VERSION,
            "name": self.name,
            **stored_game(self.game),
            "opening": self.opening,
            "games": self.games,
            "seed": self.seed,
            "rungs": rungs,
        }
        write_atomically(path, (json.dumps(fields, indent=2) + "\n").encode())


LadderLike: TypeAlias = Ladder | str | os.PathLike[str]  # or a shipped one's name, or a file


def gap_games(upper: str, games: int) -> float:
    """Those that measure the gap below a rung. One that searches is slow, so it plays fewer."""
    return games / math.pow(max(parse_name(upper).simulations, 1), 1 / 3)


def copy_weights(agent: str, folder: Path) -> str:
    """Copy a saved agent into `folder`, under a digest of its own, and return the copy's name."""
    parsed = parse_name(agent)
    source = checkpoint_file(parsed.path)
    data = source.read_bytes()
    home = folder / hashlib.sha256(data).hexdigest()[:16]
    copy = home / Path(os.path.abspath(parsed.path)).name
    file = copy / source.name if parsed.path.is_dir() else copy
    file.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(file, data)
    return agent.replace(parsed.base, str(copy), 1)


@functools.cache
def ladders() -> tuple[Ladder, ...]:
    """The ladders that come with the package. A game's newest version comes before its others."""
    found = map(_read, sorted(_SHIPPED.glob("*.json"), reverse=True))
    return tuple(sorted(found, key=lambda one: (one.game.name, one.game.players, one.game.cells)))


def shipped_for(game: Game) -> list[Ladder]:
    """From the newest version. Each has all the rungs of the older ones, and more above."""
    return [ladder for ladder in ladders() if ladder.game == game]


def shipped_as(digest: str) -> Ladder | None:
    return next((ladder for ladder in ladders() if ladder.digest == digest), None)


def ladder_label(name: str, digest: str) -> str:
    shipped = shipped_as(digest)
    return shipped.name if shipped else f"{name}@{digest[:8]}"


def baselines(label: str) -> dict[str, Estimate]:
    """The built-in agents' ratings on the ladder of this label, if it is a shipped one."""
    measured = json.loads(Path(__file__).with_name("baselines.json").read_bytes())
    return {agent: Estimate(*figures) for agent, figures in measured.get(label, {}).items()}


def ladder_for(game: Game) -> Ladder:
    """The newest shipped ladder for this game and board, or else it raises `InputError`."""
    if not (versions := shipped_for(game)):
        raise no_ladder(game)
    return versions[0]


def open_ladder(ladder: LadderLike, game: Game | None = None) -> Ladder:
    if not isinstance(ladder, Ladder | str | os.PathLike):
        raise InputError(f"a ladder is a name, a file or a Ladder, not {ladder!r}")
    shipped = {one.name: one for one in ladders()}
    if isinstance(ladder, Ladder):
        opened = ladder
    elif ladder in shipped:
        opened = shipped[str(ladder)]
    elif (path := Path(os.path.expanduser(ladder))).suffix or os.path.exists(path):
        opened = _read(path)
    else:
        raise unknown("ladder", ladder, shipped)
    if opened.name in FIRST_LADDERS and opened.label != opened.name:
        raise InputError(f"{opened.name} is the name of a shipped ladder; give yours another")
    if game is not None and game != opened.game:
        raise InputError(
            f"the ladder {opened.name} is for {describe_game(opened.game)}, "
            f"not {describe_game(game)}"
        )
    return opened


def _read(path: Path) -> Ladder:
    text = read_text(path, "ladder")
    try:
        fields = _of_type("its contents", json.loads(text), dict)
        version = whole_number("version", fields["version"], 1)
        refuse_newer("it has version", version, FORMAT_VERSION)
        options = self_contained(_of_type("options", fields["options"], dict))
        game = make_game(fields["game"], **options | {"version": fields.get("game_version", 0)})
        entries = _of_type("rungs", fields["rungs"], list)
        whole_number("the number of rungs", len(entries), 1, MAX_RUNGS)
        rungs = tuple(_rung(entry, path.absolute().parent) for entry in entries)
        for lower, upper in itertools.pairwise(rungs):
            if upper.rating <= lower.rating:
                raise InputError(f"the ratings must rise, and that of {upper.agent} does not")
        opening = whole_number("opening", fields["opening"], 0, game.cells // 2)
        games = whole_number("games", fields["games"], 1)
        seed = whole_number("seed", fields["seed"], 0)
        return Ladder(str(fields["name"]), game, opening, rungs, games, seed)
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
