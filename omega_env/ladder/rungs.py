"""A ladder's rungs and their frozen ratings: how they are stored, read and measured."""

import atexit
import functools
import hashlib
import itertools
import json
import logging
import os
import shutil
import tempfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from omega_env._utils.errors import InputError, refuse_newer, unknown, whole_number
from omega_env._utils.files import read_text, write_atomically
from omega_env._utils.text import printable
from omega_env.agents.names import name_of, parse_name
from omega_env.agents.protocol import MAX_TEMPERATURE, BatchAgent
from omega_env.arena.entrants import enter, weights_digest
from omega_env.arena.playing import MAX_GAMES, make_schedule
from omega_env.arena.running import play_arena
from omega_env.core.game import Game
from omega_env.games import make_game, self_contained
from omega_env.networks.stored import checkpoint_file
from omega_env.records.game_record import stored_game
from omega_env.reports import describe_game
from omega_env.stats.intervals import Estimate

FORMAT_VERSION = 1
MAX_RUNGS = 200
MAX_RATING = 100_000
DEFAULT_GAMES = 600

_log = logging.getLogger(__name__)
_SHIPPED = Path(__file__).with_name("data")
_BOTTOM = "random"
_NARROWEST_GAP, _USUAL_GAP, _WIDEST_GAP = 120, 190, 250
_FIRST_TEMPERATURE = 50
_TRIES = 8  # at a temperature for the next rung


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


def build_ladder(
    game: str | Game,
    agents: Sequence[str | os.PathLike[str]],
    name: str,
    games: int = DEFAULT_GAMES,
    seed: int = 0,
    *,
    fill: bool = True,
    opening: int | None = None,
    workers: int | None = 1,
    ray: str | None = None,
) -> Ladder:
    """A ladder from `random` up through `agents`. Each rung plays the one below it.

    The `agents` are built-in names or saved networks, from the weakest. One that does not beat the
    one before it is left out, with a warning. With `fill`, the first of them at falling
    temperatures bridges the gap up to it. Each gap takes `games`, divided by the cube root of the
    upper rung's simulations. Ratings are quoted with `name`. The rest is as for `play_arena`.
    """
    game = make_game(game)
    if isinstance(agents, str) or not isinstance(agents, Sequence):
        raise InputError(f"agents must be a list of names or paths, not {agents!r}")
    whole_number("the number of agents", len(agents), 1, MAX_RUNGS - 1)
    games = whole_number("games", games, 1, MAX_GAMES)
    check_own_name(str(name))
    names = [_lasting_name(agent, game) for agent in agents]
    if fill and parse_name(names[0]).temperature:
        raise InputError(f"the first agent is tried at many temperatures, so give {names[0]} none")
    opening = make_schedule(game, [_BOTTOM, names[0]], games, seed, opening).opening

    @functools.cache
    def gap(lower: str, upper: str, games: int) -> int:
        """The points by which `upper` leads, as so many games measure it."""
        simulations = parse_name(upper).simulations
        # With more seats than two, each of the agents plays alone against a table of the other.
        per_table = games / max(simulations, 1) ** (1 / 3) / min(game.players - 1, 2)
        count = max(1, round(per_table / game.players)) * game.players
        own_seed = zlib.crc32(os.fsencode(f"{seed} {os.path.basename(upper)}"))
        pair = {"lower": lower, "upper": upper}
        arena = play_arena(game, pair, count, own_seed, opening=opening, workers=workers, ray=ray)
        if arena.forfeits:
            raise InputError(f"{lower} or {upper} forfeited a game: {arena.forfeits[0].reason}")
        return round(arena.ratings_from("lower")["upper"].value)

    rungs = [Rung(_BOTTOM, 0)]
    bridge = _tempered(names[0], gap, games, MAX_RUNGS - 1 - len(names)) if fill else ()
    for agent in itertools.chain(bridge, names):
        below = rungs[-1]
        rise = gap(below.agent, agent, games)
        rung = Rung(agent, below.rating + rise, enter(agent).weights)
        shown, under = printable(rung.name), printable(below.name)
        if rise <= 0:
            _log.warning("%s did not beat %s, and is left out", shown, under)
            continue
        rungs.append(rung)
        _log.info("%6d  %s", rung.rating, shown)
        if rise > _WIDEST_GAP:
            _log.warning("%s is %s above %s; add an agent between", shown, rise, under)
    return Ladder(str(name), game, opening, tuple(rungs), games, seed)


def make_rung(agent: str | os.PathLike[str]) -> BatchAgent:
    """Others will open the ladder, so a rung may run no code."""
    parsed = parse_name(agent)
    if parsed.source == "python" or parsed.path.suffix.lower() == ".zip":
        raise InputError(f"a rung is a built-in agent, a checkpoint or an ONNX file, not {agent!r}")
    return parsed.make()


def _lasting_name(agent: str | os.PathLike[str], game: Game) -> str:
    """A name that stands for the same agent in a later release, and after further training."""
    make_rung(agent).check(game)
    name, parsed = name_of(agent), parse_name(agent)
    if parsed.source == "file":
        return copy_weights(name, _private_folder())
    return name.replace(parsed.base, parsed.version or parsed.base, 1)


@functools.cache
def _private_folder() -> Path:
    """Holds the weights of ladders that were built in this process, until they are saved."""
    folder = tempfile.mkdtemp(prefix="omega-ladder-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def _tempered(
    agent: str, gap: Callable[[str, str, int], int], games: int, most: int
) -> Iterator[str]:
    """`agent` at falling temperatures, evenly spaced from `random` until it is itself in reach.

    Strength grows about in step with the inverse of the temperature, and `random` is at 0.
    """
    lower, inverse, step = _BOTTOM, 0.0, 1 / _FIRST_TEMPERATURE
    for _ in range(most):
        if all(gap(lower, agent, count) <= _WIDEST_GAP for count in (games // 10, games)):
            return
        for _ in range(_TRIES):
            temperature = min(float(f"{1 / (inverse + step):.3g}"), MAX_TEMPERATURE)
            upper = f"{agent}:temperature={temperature:g}"
            rise = gap(lower, upper, games)
            step *= min(_USUAL_GAP / max(rise, 1), 3)
            if _NARROWEST_GAP <= rise <= _WIDEST_GAP:
                break
        if rise <= 0:  # lower temperatures gain nothing more
            return
        yield upper
        lower, inverse = upper, 1 / temperature
