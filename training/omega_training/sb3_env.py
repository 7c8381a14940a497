"""Stable-Baselines3's vector env over compiled games, for the learner `ppo` and `adapters.sb3`."""

import copy
import warnings
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from omega_env._utils.arrays import Array, Ints
from omega_env._utils.errors import InputError
from omega_env.core.game import Game
from omega_env.envs.matches import ManyGames, Matches
from omega_env.envs.options import checked_mode, render_metadata


class NativeVecEnv(ManyGames, VecEnv):
    """What `DummyVecEnv` over the Gymnasium env gives, with the games in compiled code.

    A step's info leaves out the mask and `TimeLimit.truncated` while a game goes on, unless
    `full_infos` is set. The last one adds `is_success`, and `opponent`, the index into a mix.
    It takes the options of `omega_env.envs.single.SingleAgentEnv`.
    """

    def __init__(
        self, game: str | Game, num_envs: int, *, render_mode: str | None = None, **options: Any
    ) -> None:
        self._matches = matches = Matches(game, num_envs, **options)
        self._assigned = {}
        self.render_mode = checked_mode(render_mode)
        actions = gymnasium.spaces.Discrete(self.game.actions)
        super().__init__(matches.count, matches.observer.make_space(), actions)
        self.metadata = render_metadata()
        self._next_seeds: dict[int, int] = {}
        self._next_options: list[dict[str, Any]] | None = None

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        seeds = super().seed(seed)
        self._next_seeds = {game: one for game, one in enumerate(seeds) if one is not None}
        return seeds

    def set_options(self, options: list[dict[str, Any]] | dict[str, Any] | None = None) -> None:
        each = [options] * self.num_envs if isinstance(options, dict) else options
        self._next_options = copy.deepcopy(each)

    def reset(self) -> Array:
        matches, each = self._matches, self._next_options
        if each is not None and len(each) != matches.count:
            raise InputError(f"set_options takes one dict, or a list of {matches.count}")
        matches.seed_each(self._next_seeds)
        if each and any(each):
            for game, options in enumerate(each):
                matches.reset(np.array([game]), options)
        else:
            matches.reset(matches.everyone)
        self._next_seeds, self._next_options = {}, None
        return self._observe_after(matches.everyone)

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        matches = self._matches
        rewards, terminated, truncated = matches.step(self._actions)
        ended = terminated | truncated
        columns = matches.constant_infos()
        if matches.full_infos:
            columns |= {"action_mask": matches.masks(), "TimeLimit.truncated": truncated}
        infos = _by_game(columns, matches.everyone)
        games = np.flatnonzero(ended)
        if len(games):
            # SB3 bootstraps the value of the last observation where a game is truncated.
            columns = {"opponent": matches.rivals, "TimeLimit.truncated": truncated}
            columns |= matches.results()
            ends = _by_game(columns | {"is_success": columns["outcome"] == 1}, games)
            for game, end, last_seen in zip(games, ends, matches.observe(games)[0], strict=True):
                infos[game].update(end, terminal_observation=last_seen)
            matches.reset(games)
        return self._observe_after(games), rewards, ended, infos

    def _observe_after(self, restarted: Ints) -> Array:
        observations, masks = self._observe()
        if len(restarted):
            infos = _by_game({"action_mask": masks, **self._matches.constant_infos()}, restarted)
            for game, info in zip(restarted, infos, strict=True):
                self.reset_infos[game] = info
        return observations

    def get_images(self) -> Sequence[Any]:
        if self.render_mode != "rgb_array":
            warnings.warn('images need render_mode="rgb_array"', stacklevel=2)
            return [None] * self.num_envs
        return self.env_method("render")

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [self._get(attr_name, game) for game in self._games(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        """The games share `opponent` and `render_mode`. Their other options are fixed."""
        games = self._games(indices)
        self._set(attr_name, [value] * len(games), games)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        """Call a method of the single env, other than `step` and `reset`, for each game."""
        if method_name == "action_masks" and indices is None:
            return list(self.action_masks())
        return self._call(method_name, self._games(indices), *args, **kwargs)

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        """No game is: wrap the whole env, in `VecMonitor` for example."""
        return [False for _ in self._games(indices)]

    def close(self) -> None:
        """There is nothing to release."""

    def _games(self, indices: VecEnvIndices) -> list[int]:
        chosen = [indices] if isinstance(indices, np.integer) else self._get_indices(indices)
        return [range(self.num_envs)[game] for game in chosen]


def _by_game(columns: dict[str, Array], games: Ints) -> list[dict[str, Any]]:
    infos: list[dict[str, Any]] = [{} for _ in range(len(games))]
    for key, column in columns.items():
        values = column[games]
        for info, value in zip(infos, values.tolist() if values.ndim == 1 else values, strict=True):
            info[key] = value
    return infos
