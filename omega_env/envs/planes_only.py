"""The PettingZoo environment with a `Box` observation, which SuperSuit's wrappers need."""

from gymnasium import spaces
from pettingzoo.utils import BaseWrapper

from omega_env._utils.arrays import Array

__all__ = ["PlanesOnly"]


class PlanesOnly(BaseWrapper):
    """An agent observes the planes alone, and finds its mask in `info["action_mask"]`."""

    def observation_space(self, agent: str) -> spaces.Box:
        space: spaces.Box = self.env.observation_space(agent)["observation"]
        return space

    def observe(self, agent: str) -> Array:
        planes: Array = self.env.observe(agent)["observation"]
        return planes

    @property
    def observation_spaces(self) -> dict[str, spaces.Box]:
        return {agent: self.observation_space(agent) for agent in self.possible_agents}
