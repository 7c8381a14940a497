"""Builds a ladder: picks its rungs, and measures the gaps between them."""

import atexit
import functools
import itertools
import logging
import os
import shutil
import tempfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from omega_env._utils.errors import InputError, whole_number
from omega_env._utils.text import printable
from omega_env.agents.names import name_of, parse_name
from omega_env.agents.protocol import MAX_TEMPERATURE, BatchAgent
from omega_env.arena.entrants import enter
from omega_env.arena.playing import MAX_GAMES, make_schedule
from omega_env.arena.running import play_arena
from omega_env.core.game import Game
from omega_env.games import make_game
from omega_env.ladder.rungs import MAX_RUNGS, Ladder, Rung, copy_weights, gap_games, ladders

DEFAULT_GAMES = 600

_log = logging.getLogger(__name__)
_BOTTOM = "random"
_NARROWEST_GAP, _USUAL_GAP, _WIDEST_GAP = 120, 190, 250
_FIRST_TEMPERATURE = 50
_TRIES = 8  # at a temperature for the next rung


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
    if name in [ladder.name for ladder in ladders()]:
        raise InputError(f"{name} is the name of a shipped ladder; give yours another")
    names = [_lasting_name(agent, game) for agent in agents]
    if fill and parse_name(names[0]).temperature:
        raise InputError(f"the first agent is tried at many temperatures, so give {names[0]} none")
    opening = make_schedule(game, [_BOTTOM, names[0]], games, seed, opening).opening

    @functools.cache
    def gap(lower: str, upper: str, games: int) -> int:
        """The points by which `upper` leads, as so many games measure it."""
        # With more seats than two, each of the agents plays alone against a table of the other.
        per_table = gap_games(upper, games) / min(game.players - 1, 2)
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
