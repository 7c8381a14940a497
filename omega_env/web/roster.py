"""The agents and levels on offer. They are fixed at the start, so a page can load no other."""

import bisect
import contextlib
import dataclasses
import functools
import importlib.util
import threading
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from omega_env._utils.errors import IllegalActionError, InputError, one_of
from omega_env._utils.text import in_one_line
from omega_env.agents import make_agent
from omega_env.agents.names import AGENTS, BUILT_IN, Trained
from omega_env.agents.protocol import BatchAgent
from omega_env.core.game import Game
from omega_env.core.position import Position
from omega_env.ladder import Ladder, Rung, ladders
from omega_env.ladder.rating import enter_rungs
from omega_env.ladder.rungs import baselines
from omega_env.networks.experts import EXPERTS
from omega_env.web.playthrough import HUMAN

#: The simulations with which built-in agents are offered, where 0 is the bare name.
_SIMULATIONS = {
    "uct": (1000,),
    "mcts": (100, 1000, 2000, 10000),
    "solver": (10000,),
    "pretrained": (0, 32, 256),
    "expert": (0, 200, 2000),
}
_OFFERED = {
    f"{name}:{simulations}" if simulations else name: AGENTS[name]
    for name in BUILT_IN
    for simulations in _SIMULATIONS.get(name, (0,))
}
#: These cost nothing to make, so each request gets its own and waits for no other.
_THROWAWAY = {name for name, kind in _OFFERED.items() if not isinstance(kind, Trained)}
#: The levels of a game with no ladder at all. These play any game.
_SEARCHES = ("random", "mcts:10", "mcts:100", "mcts:1000", "mcts:10000")


class Level(NamedTuple):
    agent: str
    rating: int | None  # only on the ladder's own board


class Roster:
    """The built-in agents, the ladders' rungs, and the `named` ones, which are loaded at once."""

    def __init__(
        self,
        named: Iterable[str] = (),
        seed: int | None = None,
        allow_pickle: bool = False,
        own_ladders: Sequence[Ladder] = (),
    ) -> None:
        names = [ladder.name for ladder in own_ladders]
        own_ladders = [  # levels are named after their ladder, so two may not share a name
            dataclasses.replace(one, name=one.label) if names.count(one.name) > 1 else one
            for one in own_ladders
        ]
        self.seed, self._ladders = seed, (*own_ladders, *ladders())
        self._kept = {
            name: make_agent(name, seed, allow_pickle=allow_pickle)
            for name in dict.fromkeys(named)
            if name not in (HUMAN, *_THROWAWAY)
        }
        homes = [one.game for one in own_ladders] + [one.home_game for one in self._kept.values()]
        #: The game of the first own ladder, or else of the first trained agent that was named.
        self.home_game = next(filter(None, homes), None)
        has_torch = importlib.util.find_spec("torch") is not None
        offered = (name for name in _OFFERED if has_torch or not name.startswith("pretrained"))
        #: Those in the page's menus, besides the levels.
        self.names = tuple(dict.fromkeys([*offered, *self._kept]))
        for ladder in own_ladders:
            files = ((rung, one.agent) for rung, one in enter_rungs(ladder).items() if rung.weights)
            self._kept |= {_rung_name(ladder, rung): agent for rung, agent in files}
        rungs = [_rung_name(ladder, rung) for ladder in self._ladders for rung in ladder.rungs]
        known = (*_OFFERED, *self._kept, *_SEARCHES, *rungs)
        self._locks = {name: threading.Lock() for name in known}
        self.can_play = functools.lru_cache(maxsize=1024)(self._passes_check)

    def levels_for(self, game: Game) -> list[Level]:
        """From the weakest up."""
        if (ladder := self._ladder_for(game)) is None:
            return [Level(name, None) for name in _SEARCHES]
        is_rated = ladder.game == game
        return [
            Level(_rung_name(ladder, one), one.rating if is_rated else None) for one in ladder.rungs
        ]

    def places_for(self, game: Game) -> dict[str, float]:
        """Where measured agents stand among the levels: 2.5 is between those at 2 and 3."""
        if (ladder := self._ladder_for(game)) is None:
            return {}
        ratings, measured = [rung.rating for rung in ladder.rungs], baselines(ladder.label)
        known = {name: measured.get(EXPERTS.get(name, name)) for name in self.names}
        return {name: bisect.bisect(ratings, one.value) - 0.5 for name, one in known.items() if one}

    def default_for(self, game: Game) -> str:
        """The opponent in a terminal, and the giver of hints, for someone who has named none."""
        return "expert" if self.can_play("expert", game) else "mcts:1000"

    def act(self, name: str, position: Position, step: int) -> int:
        """A legal action. `step` varies the random choices of a seeded agent."""
        with self.agent(name, step) as agent:
            action = agent.act(position.copy())
        try:
            position.copy().play(action, roll=False)
        except IllegalActionError as error:
            raise InputError(f"{name} chose an illegal move: {error}") from None
        return action

    @contextlib.contextmanager
    def agent(self, name: str, step: int = 0, job: str = "play") -> Iterator[BatchAgent]:
        """The agent, for one request. Whatever it raises becomes an `InputError` that names it."""
        one_of("agent", name, self._locks)
        try:
            if name in _THROWAWAY:
                yield make_agent(name, None if self.seed is None else self.seed + step)
                return
            with self._locks[name]:
                if name not in self._kept:
                    self._kept[name] = make_agent(name, self.seed)
                yield self._kept[name]
        except (InputError, ImportError) as error:
            raise InputError(f"{name} cannot {job}: {error}") from error
        except Exception as error:  # a user's agent may raise anything, and the game must survive
            raise InputError(f"{name} failed: {in_one_line(error)}") from error

    def _ladder_for(self, game: Game) -> Ladder | None:
        """A board with no ladder borrows the nearest in size whose rungs can play it."""
        kind = (game.versioned_name, game.players)
        alike = [
            one for one in self._ladders if (one.game.versioned_name, one.game.players) == kind
        ]
        alike.sort(key=lambda one: (one.game != game, abs(one.game.cells - game.cells)))
        for ladder in alike:
            if all(self.can_play(_rung_name(ladder, rung), game) for rung in ladder.rungs):
                return ladder
        return None

    def _passes_check(self, name: str, game: Game) -> bool:
        """It takes no lock, so that no view waits for a thinking agent."""
        if name.startswith(("pretrained", "expert")) and name not in ("expert", *self._kept):
            return self.can_play("expert", game)  # they play the same games, and take time to load
        try:
            (self._kept.get(name) or make_agent(name)).check(game)
        except Exception:  # a user's agent may raise anything
            return False
        return True


def _rung_name(ladder: Ladder, rung: Rung) -> str:
    """A rung in a file goes by its place, so that no saved record tells of the user's folders."""
    return f"{ladder.name} level {ladder.rungs.index(rung) + 1}" if rung.weights else rung.agent
