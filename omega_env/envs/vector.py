"""The native Gymnasium vector environment."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from omega_env.arrays import Array, Flags, Mask
from omega_env.core.game import Game
from omega_env.core.position import Position
from omega_env.envs.matches import Matches
from omega_env.errors import InputError, one_of, whole_number
from omega_env.render import FRAMES_PER_SECOND, RENDER_MODES, checked_mode, render

Infos = dict[str, Any]


class NativeVectorEnv(VectorEnv[Array, Array, Array]):
    """Step for step what `SyncVectorEnv` over `SingleAgentEnv` gives, with no loop over games."""

    def __init__(
        self,
        game: str | Game,
        num_envs: int = 1,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        self._matches = Matches(game, num_envs, **options)
        self.game = self._matches.game
        self.num_envs = self._matches.count
        self.render_mode = checked_mode(render_mode)
        mode = getattr(autoreset_mode, "value", autoreset_mode)
        modes = [known.value for known in AutoresetMode]
        self.autoreset_mode = AutoresetMode(one_of("autoreset_mode", mode, modes))
        self.metadata = {
            "autoreset_mode": self.autoreset_mode,
            "render_modes": list(RENDER_MODES),
            "render_fps": FRAMES_PER_SECOND,
        }
        self.single_observation_space = self._matches.observer.make_space()
        self.single_action_space = spaces.Discrete(self.game.actions)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._is_started = False
        self._ended = np.zeros(self.num_envs, np.bool_)

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Array, Infos]:
        """`options` are the single env's, and `reset_mask` to choose the games."""
        mask = options.get("reset_mask") if isinstance(options, Mapping) else None
        chosen = np.ones(self.num_envs, np.bool_) if mask is None else np.asarray(mask)
        if chosen.shape != (self.num_envs,) or chosen.dtype != np.bool_:
            raise InputError(f"reset_mask must hold {self.num_envs} booleans")
        if not self._is_started and not chosen.all():
            raise InputError("the first reset must start every game, so it takes no reset_mask")
        games = np.flatnonzero(chosen)
        seeds: dict[int, int] = {}
        if isinstance(seed, Sequence | np.ndarray):
            if len(seed) != self.num_envs:
                raise InputError(f"expected {self.num_envs} seeds, not {len(seed)}")
            seeds = {game: one for game in games.tolist() if (one := seed[game]) is not None}
        elif seed is not None:
            first = whole_number("seed", seed, 0)
            super().reset(seed=first)
            seeds = {game: first + game for game in games.tolist()}
        self._matches.reset(games, options, seeds)
        self._is_started = True
        self._ended &= ~chosen
        observations, masks = self._observe()
        return observations, _infos(chosen, action_mask=masks)

    def step(self, actions: Array) -> tuple[Array, Array, Flags, Flags, Infos]:
        matches, everyone = self._matches, np.ones(self.num_envs, np.bool_)
        if self.autoreset_mode == AutoresetMode.NEXT_STEP and self._ended.any():
            rewards, terminated, truncated = matches.step(actions, np.flatnonzero(~self._ended))
            matches.reset(np.flatnonzero(self._ended))
            rewards[self._ended] = terminated[self._ended] = truncated[self._ended] = 0
        else:
            rewards, terminated, truncated = matches.step(actions)

        ended = terminated | truncated
        infos = _infos(ended, **matches.results()) if ended.any() else {}
        if self.autoreset_mode == AutoresetMode.SAME_STEP and infos:
            infos = self._restart(ended, infos)
        else:
            self._ended = ended
        observations, masks = self._observe()
        infos.update(action_mask=masks, _action_mask=everyone)
        return observations, rewards.astype(np.float64), terminated, truncated, infos

    def _observe(self) -> tuple[Array, Mask]:
        if self.render_mode == "human":
            self.render()
        return self._matches.observe()

    def _restart(self, ended: Flags, results: Infos) -> Infos:
        games = np.flatnonzero(ended)
        last_seen = np.full(self.num_envs, None, object)
        for game, observation in zip(games, self._matches.observe(games)[0], strict=True):
            last_seen[game] = observation
        no_actions = np.zeros((self.num_envs, self.game.actions), np.int8)
        self._matches.reset(games)
        return {
            "final_obs": last_seen,
            "_final_obs": ended.copy(),
            "final_info": results | _infos(ended, action_mask=no_actions),
            "_final_info": ended.copy(),
        }

    def action_masks(self) -> Flags:
        """The legal actions of every game. One that has ended and not yet restarted has none."""
        return self._matches.masks().view(np.bool_)

    def position(self, index: int) -> Position:
        """A copy of one game's position."""
        return self._matches.position(index)

    def set_opponent_weights(self, weights: Sequence[float]) -> None:
        """Reweigh the opponents, in the order in which they were given, from the next game on."""
        self._matches.set_weights(weights)

    def render(self) -> tuple[Any, ...]:
        return tuple(render(self.position(game), self.render_mode) for game in range(self.num_envs))


def _infos(present: Flags, **values: Array | Mask) -> Infos:
    """Values in Gymnasium's vector form: 0 where absent, and `_key` to say where they are."""
    infos: Infos = {}
    for key, array in values.items():
        array[~present] = 0
        infos.update({key: array, f"_{key}": present.copy()})
    return infos
