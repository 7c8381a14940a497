"""The Gymnasium environment."""

from typing import Any

import gymnasium
import numpy as np

from omega_env._utils.arrays import Array, Flags
from omega_env._utils.errors import InputError
from omega_env.core.game import Game
from omega_env.core.position import Action, Position, action_number
from omega_env.envs.matches import Matches, SeededByGenerator
from omega_env.envs.options import checked_mode, render_metadata, rendered

__all__ = ["SingleAgentEnv"]


class SingleAgentEnv(SeededByGenerator, gymnasium.Env[Array, Action]):
    """The learner has one seat, and its opponents move inside `reset` and `step`.

    An observation is the planes, and the mask is both `info["action_mask"]` and `action_masks()`.
    The last `info` also holds `outcome` (1, 0 or -1) and `forfeit`. It takes the options of
    `BoardGameEnv`, and `opponent`, `seat`, `full_infos` and `allow_pickle`.
    """

    metadata = render_metadata()

    def __init__(self, game: str | Game, *, render_mode: str | None = None, **options: Any) -> None:
        self._matches = Matches(game, 1, **options)
        self.metadata = render_metadata()  # its own, since vector envs add to it
        self.render_mode = checked_mode(render_mode)
        self.observation_space = self._matches.observer.make_space()
        self.action_space = gymnasium.spaces.Discrete(self.game.actions)

    @property
    def position(self) -> Position:
        """A copy of the current position."""
        return self._matches.position(0)

    @position.setter
    def position(self, position: Position) -> None:
        raise InputError('to start from a position, call reset(options={"position": position})')

    @property
    def seat(self) -> int:
        """The player whom the learner plays in this game."""
        return int(self._matches.seats[0])

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Start a game as `BoardGameEnv.reset` does, and play it up to the learner's first step."""
        first = self._first_seed(seed)
        self._matches.reset(self._matches.everyone, options, {} if first is None else {0: first})
        super().reset(seed=first)
        return self._seen(False)

    def step(self, action: Action) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        """Take the learner's action, and the opponents' up to its next one."""
        actions = np.array([action_number(self.game, action)])
        rewards, terminations, truncations = self._matches.step(actions)
        terminated, truncated = terminations.item(), truncations.item()
        observation, info = self._seen(terminated or truncated)
        return observation, rewards.item(), terminated, truncated, info

    def _seen(self, is_over: bool) -> tuple[Array, dict[str, Any]]:
        observations, masks = self._observe()
        infos = self._matches.constant_infos() | (self._matches.results() if is_over else {})
        plain = {key: values.item() for key, values in infos.items()}
        return observations[0], {"action_mask": masks[0], **plain}

    def action_masks(self) -> Flags:
        """The legal actions, under the name that sb3-contrib looks for."""
        return self._matches.masks().view(np.bool_).ravel()

    def render(self) -> Any:
        return rendered(self.position, self.render_mode)
