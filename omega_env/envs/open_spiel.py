"""The games in OpenSpiel. Importing this registers each as `python_NAME`."""

import inspect
from collections.abc import Mapping
from typing import Any, ClassVar
from urllib.parse import quote, unquote

import numpy as np
import pyspiel
from open_spiel.python.observation import IIGObserverForPublicInfoGame

from omega_env._utils.errors import IllegalActionError, InputError, whole_number
from omega_env.agents import Agent
from omega_env.batching.planes import Observer
from omega_env.core.game import Game
from omega_env.core.position import Position, action_number
from omega_env.core.row import BOARD, PLAYER, RECENT
from omega_env.games import GAMES, game_class, game_options, make_game

__all__ = ["AgentBot", "BotAgent", "load_game"]

_MOST_STEPS_IN_A_TURN = PLAYER - RECENT
# OpenSpiel wants a bound on rolls too, and tied opening rolls have none. 16 ties in a row
# come once in 10^12 games.
_OPENING_ROLLS = 32
_STEPS_WITHOUT_A_TURN_LIMIT = 100_000


def load_game(game: str | Game, **options: Any) -> pyspiel.Game:
    """`pyspiel.load_game`, with the arguments and the checks of `make_game`."""
    made = make_game(game, **options)
    return pyspiel.load_game(_short_name(type(made)), _as_parameters(made))


class AgentBot(pyspiel.Bot):
    """One of our agents, or anything with `act(position)`, as an OpenSpiel bot."""

    def __init__(self, agent: Agent) -> None:
        super().__init__()
        self._agent = agent

    def step(self, state: "_State") -> int:
        return action_number(state.position.game, self._agent.act(state.position.copy()))

    def restart_at(self, state: "_State") -> None:
        """An agent keeps nothing from one position to the next."""


class BotAgent:
    """A bot of an OpenSpiel `game` as one of our agents. Its states have no history."""

    def __init__(self, bot: pyspiel.Bot, game: pyspiel.Game) -> None:
        self._bot, self._game = bot, game

    def act(self, position: Position) -> int:
        if position.game != self._game.game:
            raise InputError(f"this bot plays {self._game.game!r}, not {position.game!r}")
        return int(self._bot.step(_State(self._game, position.copy())))


class _Game(pyspiel.Game):
    name: ClassVar[str]  # with its version

    def __init__(self, params: Mapping[str, Any] | None = None) -> None:
        defaults = _parameters(self.name)
        changed: dict[str, Any] = {
            key: unquote(value) if isinstance(value, str) else value
            for key, value in (params or {}).items()
            if value != defaults[key]
        }
        self.game = make_game(self.name, **changed)
        info = pyspiel.GameInfo(
            num_distinct_actions=self.game.actions,
            max_chance_outcomes=self.game.faces,
            num_players=self.game.players,
            min_utility=-1 / (self.game.players - 1),
            max_utility=1.0,
            utility_sum=0.0,
            max_game_length=_most_steps(self.game),
        )
        super().__init__(_game_type(self.name), info, defaults | _as_parameters(self.game))

    def new_initial_state(self) -> "_State":
        return _State(self, Position(self.game))

    def make_py_observer(self, iig_obs_type: Any = None, params: Any = None) -> Any:
        if iig_obs_type is None or (iig_obs_type.public_info and not iig_obs_type.perfect_recall):
            return _Observer(self.game, params)
        return IIGObserverForPublicInfoGame(iig_obs_type, params)

    def __reduce__(self) -> tuple[Any, ...]:
        return load_game, (self.game,)


class _State(pyspiel.State):
    """At a chance node, outcome `n` is a roll of `n + 1`."""

    def __init__(self, game: _Game, position: Position) -> None:
        super().__init__(game)
        self.position = position

    def current_player(self) -> int:
        if self.position.is_over:
            return int(pyspiel.PlayerId.TERMINAL)
        return int(pyspiel.PlayerId.CHANCE) if self.position.needs_roll else self.position.player

    def is_terminal(self) -> bool:
        return self.position.is_over

    def returns(self) -> list[float]:
        players, winner = self.position.game.players, self.position.winner
        if winner is None:
            return [0.0] * players
        return [1.0 if player == winner else -1 / (players - 1) for player in range(players)]

    def chance_outcomes(self) -> list[tuple[int, float]]:
        if not self.position.needs_roll:
            raise IllegalActionError("no roll is due, so this state has no chance outcomes")
        faces = self.position.game.faces
        return [(outcome, 1 / faces) for outcome in range(faces)]

    def _legal_actions(self, player: int) -> list[int]:
        return self.position.legal_actions()

    def _apply_action(self, action: int) -> None:
        if self.position.needs_roll:
            self.position.roll(action + 1)
        else:
            self.position.play(action, roll=False)

    def _action_to_string(self, player: int, action: int) -> str:
        if player == pyspiel.PlayerId.CHANCE:
            return f"roll {action + 1}"
        names = self.position.game.action_names
        return names[whole_number("an action", action, 0, len(names) - 1)]

    def __str__(self) -> str:
        """OpenSpiel's algorithms take this as a state's key, so it holds more than the stones."""
        turn = " ".join(map(str, self.position.row[PLAYER:BOARD].tolist()))
        return f"{self.position}\n{self.position.scene().status}\nturn: {turn}"


class _Observer:
    """The environments' planes, in OpenSpiel's order of axes: plane, row, column."""

    def __init__(self, game: Game, params: Mapping[str, Any] | None) -> None:
        if params:
            raise InputError(f"observations take no parameters, not {dict(params)}")
        self._observer = Observer(game)
        rows, columns, planes = self._observer.shape
        self.tensor = np.zeros(self._observer.size, np.float32)
        self.dict = {"observation": self.tensor.reshape(planes, rows, columns)}

    def set_from(self, state: _State, player: int) -> None:
        if state.position.game != self._observer.game:
            raise InputError(f"this observes {self._observer.game!r}, not {state.position.game!r}")
        planes = state.position.observation(player=player)
        self.dict["observation"][:] = planes.transpose(2, 0, 1)

    def string_from(self, state: _State, player: int) -> str:
        return str(state)


def _most_steps(game: Game) -> int:
    if game.fills_up:
        return game.actions
    if "max_turns" not in game.options:
        return _STEPS_WITHOUT_A_TURN_LIMIT
    return _MOST_STEPS_IN_A_TURN * int(game.options["max_turns"]) + _OPENING_ROLLS


def _short_name(kind: type[Game]) -> str:
    return f"python_{kind.name}_v{kind.version}" if kind.version else f"python_{kind.name}"


def _as_parameters(game: Game) -> dict[str, Any]:
    """Text is percent-encoded, because OpenSpiel copies a game by way of a line that it parses."""
    options = {key: value for key, value in game.options.items() if value is not None}
    for key, value in options.items():
        if isinstance(value, str):
            options[key] = quote(value, safe="#")
            if not value.strip("+-.0123456789"):  # a board of one row would read as a number
                options[key] = "".join(f"%{ord(mark):02X}" for mark in value)
    return options


def _parameters(name: str) -> dict[str, Any]:
    """A game's options with their defaults. OpenSpiel has no None, so 0 or "" stands for it."""
    defaults = {}
    for key, option in inspect.signature(game_class(name)).parameters.items():
        nothing = 0 if option.annotation == int | None else ""
        defaults[key] = nothing if option.default is None else option.default
    return defaults


def _game_type(name: str) -> pyspiel.GameType:
    kind, spiel = game_class(name), pyspiel.GameType
    players = kind.menu.get("players", [game_options(name).get("players", 2)])
    chance = spiel.ChanceMode
    return spiel(
        short_name=_short_name(kind),
        long_name=kind.title,
        dynamics=spiel.Dynamics.SEQUENTIAL,
        chance_mode=chance.EXPLICIT_STOCHASTIC if kind.faces else chance.DETERMINISTIC,
        information=spiel.Information.PERFECT_INFORMATION,
        utility=spiel.Utility.ZERO_SUM,
        reward_model=spiel.RewardModel.TERMINAL,
        max_num_players=max(players),
        min_num_players=min(players),
        provides_information_state_string=True,
        provides_information_state_tensor=False,
        provides_observation_string=True,
        provides_observation_tensor=True,
        parameter_specification=_parameters(name),
    )


def _register(kind: type[Game]) -> None:
    name = f"{kind.name}_v{kind.version}"
    # A class, since OpenSpiel would free a plain function only after Python has shut down.
    pyspiel.register_game(_game_type(name), type(f"_{name}", (_Game,), {"name": name}))


GAMES.watch(_register)
