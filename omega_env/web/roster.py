"""The agents that a person can play. They are fixed at the start, so a page can load no other."""

import contextlib
import functools
import importlib.util
import threading
from collections.abc import Iterable, Iterator, Sequence

from omega_env._utils.errors import IllegalActionError, InputError, one_of
from omega_env._utils.text import in_one_line
from omega_env.agents import make_agent
from omega_env.agents.names import AGENTS, BUILT_IN, Trained
from omega_env.agents.protocol import BatchAgent
from omega_env.core.game import Game
from omega_env.core.position import Position
from omega_env.ladder import Ladder, ladders
from omega_env.ladder.rating import enter_rungs
from omega_env.web.levels import SEARCHES, Level, levels_for, rung_name

HUMAN = "human"
#: Plays any game, so it is the default wherever there is no expert.
DEFAULT_AGENT = "mcts:1000"
_EXPERT = "expert"

#: The simulations with which built-in agents are offered, where 0 is the bare name.
_SIMULATIONS = {
    "uct": (1000,),
    "mcts": (100, 1000, 2000, 10000),
    "solver": (10000,),
    "pretrained": (0, 32, 256),
    _EXPERT: (0, 200, 2000),
}
_OFFERED = {
    f"{name}:{simulations}" if simulations else name: AGENTS[name]
    for name in BUILT_IN
    for simulations in _SIMULATIONS.get(name, (0,))
}
#: These cost nothing to make, so each request gets its own and waits for no other.
_THROWAWAY = {name for name, kind in _OFFERED.items() if not isinstance(kind, Trained)}


class AgentError(InputError):
    """An agent's own code failed."""


class Roster:
    """The built-in agents, the levels, and the `named` ones, which are loaded at once."""

    def __init__(
        self,
        named: Iterable[str] = (),
        seed: int | None = None,
        allow_pickle: bool = False,
        own_ladders: Sequence[Ladder] = (),
    ) -> None:
        self.seed, self._ladders = seed, own_ladders
        self._kept = {
            name: make_agent(name, seed, allow_pickle=allow_pickle)
            for name in dict.fromkeys(named)
            if name not in (HUMAN, *_THROWAWAY)
        }
        has_torch = importlib.util.find_spec("torch") is not None
        offered = (name for name in _OFFERED if has_torch or not name.startswith("pretrained"))
        #: Those in the page's menus, besides the levels.
        self.names = tuple(dict.fromkeys([*offered, *self._kept]))
        for ladder in own_ladders:
            files = ((rung, one.agent) for rung, one in enter_rungs(ladder).items() if rung.weights)
            self._kept |= {rung_name(ladder, rung): agent for rung, agent in files}
        rungs = (rung_name(one, rung) for one in (*own_ladders, *ladders()) for rung in one.rungs)
        self._locks = {
            name: threading.Lock() for name in (*_OFFERED, *self._kept, *SEARCHES, *rungs)
        }
        self._can_play = functools.lru_cache(maxsize=1024)(self._passes_check)

    def home_game(self) -> Game | None:
        """The game of the first ladder, or the one that the first trained agent was trained on."""
        homes = (agent.home_game for agent in self._kept.values() if agent.home_game)
        return self._ladders[0].game if self._ladders else next(homes, None)

    def agents_for(self, game: Game) -> list[str]:
        """Those of `names` that can play this game."""
        return [name for name in self.names if self._can_play(name, game)]

    def levels_for(self, game: Game) -> list[Level]:
        """A rung in a file may not fit another board than its own, and is then left out."""
        levels = levels_for(game, self._ladders)
        return [level for level in levels if self._can_play(level.agent, game)] or levels_for(game)

    def default_for(self, game: Game) -> str:
        """The opponent in a terminal, and the giver of hints, for someone who has named none."""
        return _EXPERT if self._can_play(_EXPERT, game) else DEFAULT_AGENT

    def _passes_check(self, name: str, game: Game) -> bool:
        """It takes no lock, so that no view waits for a thinking agent."""
        if name.startswith(("pretrained", _EXPERT)) and name not in self._kept and name != _EXPERT:
            return self._can_play(_EXPERT, game)  # they play the same games, and take time to load
        try:
            (self._kept.get(name) or make_agent(name)).check(game)
        except Exception:  # a user's agent may raise anything
            return False
        return True

    def check(self, name: str, game: Game) -> None:
        with self.agent(name, 0) as agent:
            agent.check(game)

    def act(self, name: str, position: Position, step: int) -> int:
        """A legal action. `step` varies the random choices of a seeded agent."""
        with self.agent(name, step) as agent:
            action = agent.act(position.copy())
        try:
            position.copy().play(action, roll=False)
        except IllegalActionError as error:
            raise AgentError(f"{name} chose an illegal move: {error}") from None
        return action

    @contextlib.contextmanager
    def agent(self, name: str, step: int, job: str = "play") -> Iterator[BatchAgent]:
        """The agent, for one request. Whatever it raises becomes an `AgentError`."""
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
            raise AgentError(f"{name} cannot {job}: {error}") from error
        except Exception as error:  # a user's agent may raise anything, and the game must survive
            raise AgentError(f"{name} failed: {in_one_line(error)}") from error


def fill_seats(names: Sequence[str], players: int, default: str = DEFAULT_AGENT) -> list[str]:
    if len(names) > players:
        raise InputError(f"{len(names)} players are named, but this game has {players} seats")
    seats = list(names) if HUMAN in names or len(names) == players else [HUMAN, *names]
    filler = next((name for name in reversed(names) if name != HUMAN), default)
    return seats + [filler] * (players - len(seats))
