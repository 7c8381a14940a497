"""What the single, the vector and the SB3 environments have in common over their `Matches`."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from omega_env.arrays import Array, Flags
from omega_env.core.game import Game
from omega_env.core.position import Position
from omega_env.envs.matches import Matches, Opponent
from omega_env.envs.options import ENVIRONMENT_OPTIONS
from omega_env.envs.rendering import render_metadata, rendered
from omega_env.errors import InputError, whole_number

_SHARED_ATTRIBUTES = ("opponent", "render_mode")
_SHARED_METHODS = ("set_opponent", "set_opponent_weights")


class AgainstOpponents:
    """An environment whose opponents move inside its `step`."""

    _matches: Matches
    render_mode: str | None

    @property
    def game(self) -> Game:
        """The game that is played."""
        return self._matches.game

    @property
    def opponent(self) -> Opponent:
        """The opponent as it was given. Assigning one calls `set_opponent`."""
        return self._matches.opponent

    @opponent.setter
    def opponent(self, opponent: Opponent) -> None:
        self.set_opponent(opponent)

    def set_opponent(self, opponent: Opponent) -> None:
        """Replace the opponent from its next step on, in the games under way too.

        Args:
            opponent: Anything that the `opponent` option takes.
        """
        self._matches.set_opponent(opponent)

    def set_opponent_weights(self, weights: Sequence[float]) -> None:
        """Reweigh the opponents, in the order in which they were given, from the next game on."""
        self._matches.set_weights(weights)


class SeededByGenerator(AgainstOpponents):
    """Ties the games' own random streams to Gymnasium's `np_random` and `np_random_seed`."""

    _np_random: np.random.Generator | None
    _np_random_seed: int | None

    @property
    def np_random(self) -> np.random.Generator:
        """Gymnasium's generator. Assigning one reseeds the games from it."""
        generator: np.random.Generator = super().np_random  # type: ignore[misc]
        return generator

    @np_random.setter
    def np_random(self, value: np.random.Generator) -> None:
        if not isinstance(value, np.random.Generator):
            raise InputError(f"np_random must be a numpy.random.Generator, not {value!r}")
        self._matches.seed(int(value.integers(2**63)))
        self._np_random, self._np_random_seed = value, -1

    def _first_seed(self, seed: int | None) -> int | None:
        """An unseeded first game takes `np_random_seed`, from which it can be played again."""
        if seed is not None:
            return whole_number("seed", seed, 0)
        return None if self._matches.is_seeded else self.np_random_seed  # type: ignore[attr-defined]


class SubEnv:
    """One game of a vector environment, with the attributes of the single environment."""

    spec = None

    def __init__(self, owner: AgainstOpponents, index: int) -> None:
        self._owner, self._matches, self._index = owner, owner._matches, index

    @property
    def game(self) -> Game:
        return self._matches.game

    @property
    def position(self) -> Position:
        return self._matches.position(self._index)

    @property
    def seat(self) -> int:
        return int(self._matches.seats[self._index])

    @property
    def observation_space(self) -> spaces.Box:
        return self._matches.observer.make_space()

    @property
    def action_space(self) -> spaces.Discrete[np.int64]:
        return spaces.Discrete(self.game.actions)

    @property
    def metadata(self) -> dict[str, Any]:
        return render_metadata()

    def action_masks(self) -> Flags:
        return self.position.action_mask().view(np.bool_)

    def render(self) -> str | Array | None:
        return rendered(self.position, self._owner.render_mode)

    def __getattr__(self, name: str) -> Any:
        if name in _SHARED_ATTRIBUTES or name in _SHARED_METHODS:
            return getattr(self._owner, name)
        raise AttributeError(f"the games of a native vector environment have no {name!r}")


class SubEnvs:
    """Reads, sets and calls by name, as vector environments do with their separate ones."""

    def __init__(self, owner: AgainstOpponents) -> None:
        self._owner = owner
        self._everyone = range(owner._matches.count)
        self._made: dict[int, SubEnv] = {}

    def get(self, name: str, games: Iterable[int]) -> list[Any]:
        return [getattr(self._one(game), name) for game in games]

    def set(self, name: str, values: Sequence[Any], games: Sequence[int]) -> None:
        if name in _SHARED_ATTRIBUTES:
            self._refuse_some(name, games)
            if any(value != values[0] for value in values):
                raise InputError(f"the games share their {name}, so give one for all of them")
            setattr(self._owner, name, values[0])
        elif (
            name in ENVIRONMENT_OPTIONS or name in self._owner.game.options or hasattr(SubEnv, name)
        ):
            raise InputError(f"{name} cannot be set once the environment is made")
        else:
            for game, value in zip(games, values, strict=True):
                setattr(self._one(game), name, value)

    def call(self, name: str, games: Sequence[int], /, *args: Any, **kwargs: Any) -> list[Any]:
        """An attribute that cannot be called is returned as it is."""
        if name in _SHARED_METHODS:
            self._refuse_some("opponents", games)
            return [getattr(self._owner, name)(*args, **kwargs)] * len(games)
        return [one(*args, **kwargs) if callable(one) else one for one in self.get(name, games)]

    def _one(self, game: int) -> SubEnv:
        index = self._everyone[game]
        if index not in self._made:
            self._made[index] = SubEnv(self._owner, index)
        return self._made[index]

    def _refuse_some(self, what: str, games: Sequence[int]) -> None:
        if len({self._everyone[game] for game in games}) != len(self._everyone):
            raise InputError(f"the games share their {what}, so change it for all of them")
