"""A native vector env for Stable-Baselines3 and sb3-contrib, which reject Gymnasium's."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from omega_env.arrays import Array, Flags
from omega_env.core.game import Game
from omega_env.envs.matches import Matches
from omega_env.render import RENDER_MODES, checked_mode, render

__all__ = ["NativeVecEnv"]


class NativeVecEnv(VecEnv):
    """What `DummyVecEnv` over the Gymnasium env gives, with the games in compiled code.

    It takes the Gymnasium env's options. An info is empty until its game ends.
    """

    def __init__(
        self, game: str | Game, num_envs: int, *, render_mode: str | None = None, **options: Any
    ) -> None:
        self.matches = Matches(game, num_envs, **options)
        self.game = self.matches.game
        self.render_mode = checked_mode(render_mode)
        self.metadata = {"render_modes": list(RENDER_MODES)}
        actions = gymnasium.spaces.Discrete(self.game.actions)
        super().__init__(self.matches.count, self.matches.observer.make_space(), actions)

    def reset(self) -> Array:
        seeds = {game: seed for game, seed in enumerate(self._seeds) if seed is not None}
        self.matches.seed_each(seeds)
        if any(self._options):
            for game, options in enumerate(self._options):
                self.matches.reset(np.array([game]), options)
        else:
            self.matches.reset(self.matches.everyone)
        self._reset_seeds()
        self._reset_options()
        return self.matches.observe()[0]

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        matches = self.matches
        rewards, terminated, truncated = matches.step(self._actions)
        ended = terminated | truncated
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        games = np.flatnonzero(ended)
        if len(games):
            results = matches.results()
            for game, last_seen in zip(games, matches.observe(games)[0], strict=True):
                infos[game] = {
                    **{key: values[game].item() for key, values in results.items()},
                    "opponent": int(matches.rivals[game]),
                    "terminal_observation": last_seen,
                    # SB3 bootstraps the value of the last observation where this is true.
                    "TimeLimit.truncated": bool(truncated[game]),
                }
            matches.reset(games)
        return matches.observe()[0], rewards, ended, infos

    def action_masks(self) -> Flags:
        return self.matches.masks().view(np.bool_)

    def get_images(self) -> Sequence[Any]:
        positions = map(self.matches.position, range(self.num_envs))
        return [render(position, self.render_mode) for position in positions]

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        if len(set(self._get_indices(indices))) != self.num_envs:
            raise ValueError("the games share their attributes, so set one for all of them")
        setattr(self, attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        if method_name != "action_masks":
            raise AttributeError(f"action_masks is the games' only method, not {method_name}")
        masks = self.action_masks()
        return list(masks if indices is None else masks[list(self._get_indices(indices))])

    def env_is_wrapped(
        self,
        wrapper_class: type[gymnasium.Wrapper[Any, Any, Any, Any]],
        indices: VecEnvIndices = None,
    ) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def close(self) -> None:
        """There is nothing to release."""
