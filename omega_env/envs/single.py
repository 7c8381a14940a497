"""The Gymnasium environment."""

from typing import Any

import gymnasium
import numpy as np

from omega_env.arrays import Array, Flags
from omega_env.core.game import Game
from omega_env.core.position import Action, Position, action_number
from omega_env.envs.matches import Matches
from omega_env.errors import whole_number
from omega_env.render import FRAMES_PER_SECOND, RENDER_MODES, checked_mode, render


class SingleAgentEnv(gymnasium.Env[Array, Action]):
    """The learner has one seat, and its opponents move inside `step`.

    Action: a cell's number, or one more for the swap under the pie rule.
    Observation: the planes. The mask is `info["action_mask"]` and `action_masks()`.
    Reward: 0 until the end; then 1 for a win, a share of -1 for a loss, and 0 for a draw.
    The last `info` also holds `outcome` (1, 0 or -1) and `forfeit`.
    """

    metadata = {"render_modes": list(RENDER_MODES), "render_fps": FRAMES_PER_SECOND}  # noqa: RUF012

    def __init__(self, game: str | Game, *, render_mode: str | None = None, **options: Any) -> None:
        self._matches = Matches(game, 1, **options)
        self.game = self._matches.game
        self.render_mode = checked_mode(render_mode)
        self.observation_space = self._matches.observer.make_space()
        self.action_space = gymnasium.spaces.Discrete(self.game.actions)

    @property
    def position(self) -> Position:
        """A copy of the current position."""
        return self._matches.position(0)

    @property
    def seat(self) -> int:
        """The player whom the learner plays in this game."""
        return int(self._matches.seats[0])

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """`options` may hold a start, as `position`, `moves` or `diagram`, and scripted `rolls`."""
        seeds = {} if seed is None else {0: whole_number("seed", seed, 0)}
        self._matches.reset(self._matches.everyone, options, seeds)
        super().reset(seed=seeds.get(0))
        return self._observe()

    def step(self, action: Action) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        outcome = self._matches.step(np.array([action_number(self.game, action)]))
        terminated, truncated = outcome.terminated.item(), outcome.truncated.item()
        observation, info = self._observe()
        if terminated or truncated:
            info.update({key: values.item() for key, values in self._matches.results().items()})
        return observation, outcome.rewards.item(), terminated, truncated, info

    def _observe(self) -> tuple[Array, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        observations, masks = self._matches.observe()
        return observations[0], {"action_mask": masks[0]}

    def action_masks(self) -> Flags:
        """The legal actions, under the name that sb3-contrib looks for."""
        mask: Flags = self._matches.masks()[0].view(np.bool_)
        return mask

    def render(self) -> Any:
        return render(self.position, self.render_mode)
