"""The agents that a person can play. They are fixed at the start, so a page can load no other."""

import contextlib
import importlib.util
import threading
from collections.abc import Iterable, Iterator

from omega_env.agents import make_agent
from omega_env.agents.built_in import AGENTS, BUILT_IN, Trained
from omega_env.agents.protocol import BatchAgent
from omega_env.core.game import Game
from omega_env.core.position import Position
from omega_env.errors import IllegalActionError, InputError, one_of
from omega_env.escaping import in_one_line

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
        self, named: Iterable[str] = (), seed: int | None = None, allow_pickle: bool = False
    ) -> None:
        from omega_env.web.levels import level_agents  # slow, and `omega --help` needs none

        self.seed = seed
        self._kept = {
            name: make_agent(name, seed, allow_pickle=allow_pickle)
            for name in dict.fromkeys(named)
            if name not in (HUMAN, *_THROWAWAY)
        }
        has_torch = importlib.util.find_spec("torch") is not None
        offered = (name for name in _OFFERED if has_torch or not name.startswith("pretrained"))
        #: Those in the page's menus, besides the levels.
        self.names = tuple(dict.fromkeys([*offered, *self._kept]))
        known = (*_OFFERED, *self._kept, *level_agents())
        self._locks = {name: threading.Lock() for name in known}
        self._defaults: dict[Game, str] = {}

    def home_game(self) -> Game | None:
        """The game that the first trained agent among the named ones was trained on."""
        return next((agent.home_game for agent in self._kept.values() if agent.home_game), None)

    def default_for(self, game: Game) -> str:
        """The opponent in a terminal, and the giver of hints, for someone who has named none."""
        if game not in self._defaults:  # remembered, so that no view waits for a thinking expert
            try:
                self.check(_EXPERT, game)
                self._defaults[game] = _EXPERT
            except InputError:
                self._defaults[game] = DEFAULT_AGENT
        return self._defaults[game]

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
