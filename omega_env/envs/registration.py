"""Every game's ids in Gymnasium's and PettingZoo's registries."""

import gymnasium
import pettingzoo

from omega_env.games import game_class, game_names


def register_environments() -> None:
    for name in game_names():
        game = game_class(name)
        gymnasium.register(
            f"omega_env/{game.title}-v{game.version}",
            entry_point="omega_env.envs.single:SingleAgentEnv",
            vector_entry_point="omega_env.envs.vector:NativeVectorEnv",
            kwargs={"game": name},
        )
        if hasattr(pettingzoo, "register"):  # older releases have no registry
            pettingzoo.register(
                "aec",
                f"omega_env/{name}-v{game.version}",
                entry_point="omega_env.envs.aec:BoardGameEnv",
                kwargs={"game": name},
            )
