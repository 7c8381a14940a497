"""The native Gymnasium vector environment."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from omega_env._utils.arrays import Array, Flags, Ints, Mask
from omega_env._utils.errors import InputError, one_of, whole_number
from omega_env.batching.checks import OwnsArrays
from omega_env.core.game import Game
from omega_env.core.position import Position
from omega_env.envs.matches import ManyGames, Matches, SeededByGenerator
from omega_env.envs.options import checked_mode, render_metadata

__all__ = ["NativeVectorEnv"]

Infos = dict[str, Any]


class NativeVectorEnv(OwnsArrays, SeededByGenerator, ManyGames, VectorEnv[Array, Array, Array]):
    """Step for step what `SyncVectorEnv` over `SingleAgentEnv` gives, with no loop over games.

    It takes that env's options. `max_episode_steps` counts the learner's steps, and -1 is no limit.
    """

    def __init__(
        self,
        game: str | Game,
        num_envs: int = 1,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        self._matches = Matches(game, num_envs, **options)
        self._assigned = {}
        self.num_envs = self._count = self._matches.count
        self.render_mode = checked_mode(render_mode)
        self.metadata = render_metadata()
        self.autoreset_mode = autoreset_mode
        self._most_steps = None
        if max_episode_steps not in (None, -1):
            self._most_steps = whole_number("max_episode_steps", max_episode_steps, 1, 2**62)
        self.single_observation_space = self._matches.observer.make_space()
        self.single_action_space = spaces.Discrete(self.game.actions)
        self.observation_space = batch_space(self.single_observation_space, self._count)
        self.action_space = batch_space(self.single_action_space, self._count)
        self._is_started = False
        self._ended = np.zeros(self._count, np.bool_)
        self._steps = np.zeros(self._count, np.int64)

    @property
    def autoreset_mode(self) -> AutoresetMode:
        """What becomes of a game that has ended. It is also in `metadata`."""
        mode: AutoresetMode = self.metadata["autoreset_mode"]
        return mode

    @autoreset_mode.setter
    def autoreset_mode(self, mode: AutoresetMode | str) -> None:
        modes = [known.value for known in AutoresetMode]
        name = one_of("autoreset_mode", getattr(mode, "value", mode), modes)
        self.metadata["autoreset_mode"] = AutoresetMode(name)

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Array, Infos]:
        """Game `i` gets `seed + i`, or its own from a list. The option `reset_mask` picks games."""
        mask = options.get("reset_mask") if isinstance(options, Mapping) else None
        chosen = np.ones(self._count, np.bool_) if mask is None else np.asarray(mask)
        if chosen.shape != (self._count,) or chosen.dtype != np.bool_:
            raise InputError(f"reset_mask must hold {self._count} booleans")
        if not self._is_started and not chosen.all():
            raise InputError("the first reset must start every game, so it takes no reset_mask")
        games = np.flatnonzero(chosen)
        seeds: dict[int, int] = {}
        first = None
        if isinstance(seed, Sequence | np.ndarray):
            if len(seed) != self._count:
                raise InputError(f"expected {self._count} seeds, not {len(seed)}")
            seeds = {game: one for game in games.tolist() if (one := seed[game]) is not None}
        elif (first := self._first_seed(seed)) is not None:
            seeds = {game: first + game for game in games.tolist()}
        self._matches.reset(games, options, seeds)
        super().reset(seed=first)
        self._is_started = True
        self._ended[games], self._steps[games] = False, 0
        observations, masks = self._observe()
        return observations, self._infos(chosen, masks)

    def step(self, actions: Array) -> tuple[Array, Array, Flags, Flags, Infos]:
        matches, waiting = self._matches, self._ended
        if not waiting.any():
            rewards, terminated, truncated = matches.step(actions)
            self._steps += 1
        elif self.autoreset_mode == AutoresetMode.NEXT_STEP:
            rewards, terminated, truncated = matches.step(actions, np.flatnonzero(~waiting))
            self._steps += 1
            self._restart(np.flatnonzero(waiting))
            rewards[waiting] = terminated[waiting] = truncated[waiting] = 0
        else:
            raise InputError(f"game {waiting.argmax()} has ended; call reset() first")

        over = terminated | truncated
        if self._most_steps:
            truncated |= self._steps >= self._most_steps
        ended = terminated | truncated
        infos = _in_vector_form(over, **matches.results()) if over.any() else {}
        if self.autoreset_mode == AutoresetMode.SAME_STEP and ended.any():
            infos = self._finals(ended, infos)
            self._restart(np.flatnonzero(ended))
        else:
            self._ended = ended
        observations, masks = self._observe()
        infos.update(self._infos(np.ones(self._count, np.bool_), masks))
        return observations, rewards.astype(np.float64), terminated, truncated, infos

    def _infos(self, present: Flags, masks: Mask) -> Infos:
        return _in_vector_form(present, action_mask=masks, **self._matches.constant_infos())

    def _restart(self, games: Ints) -> None:
        self._matches.reset(games)
        self._steps[games] = 0

    def _finals(self, ended: Flags, results: Infos) -> Infos:
        games = np.flatnonzero(ended)
        observations, last_masks = self._matches.observe(games)
        last_seen = np.full(self._count, None, object)
        for game, observation in zip(games, observations, strict=True):
            last_seen[game] = observation
        masks = np.zeros((self._count, self.game.actions), np.int8)
        masks[games] = last_masks
        return {
            "final_obs": last_seen,
            "_final_obs": ended.copy(),
            "final_info": results | self._infos(ended, masks),
            "_final_info": ended.copy(),
        }

    def position(self, index: int) -> Position:
        """A copy of one game's position."""
        return self._matches.position(index)

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Each game answers as a `SingleAgentEnv` would, but has no `step` or `reset`."""
        return tuple(self._call(name, range(self._count), *args, **kwargs))

    def get_attr(self, name: str) -> tuple[Any, ...]:
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """The games share `opponent` and `render_mode`. Their other options are fixed."""
        each = values if isinstance(values, list | tuple) else [values] * self._count
        if len(each) != self._count:
            raise InputError(f"expected one value or a list of {self._count}, not of {len(each)}")
        self._set(name, each, range(self._count))

    def render(self) -> tuple[Any, ...]:
        return self.call("render")


def _in_vector_form(present: Flags, **values: Array | Mask) -> Infos:
    """Values as Gymnasium batches them: 0 where absent, and `_key` to say where they are."""
    infos: Infos = {}
    absent = np.flatnonzero(~present)
    for key, array in values.items():
        array[absent] = 0
        infos.update({key: array, f"_{key}": present.copy()})
    return infos
