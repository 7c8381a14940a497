"""Every game's ids in Gymnasium's and PettingZoo's registries."""

import functools

import gymnasium
import pettingzoo

from omega_env._utils.registry import plugins
from omega_env.games import GAMES, VERSIONED_NAME


def register_environments() -> None:
    """Give ids to the games that are registered, now and later, and to those of plugins.

    A plugin is not imported for this, since it may be slow or import us in turn. It announces
    its game by the name of its entry point, as `pairs_v0`, and is loaded when an id is used.
    """
    GAMES.watch(lambda kind: _register(kind.name, kind.version))
    for plugin in plugins():
        if parts := VERSIONED_NAME.fullmatch(plugin.name):
            _register(parts["name"], int(parts["version"]))


@functools.cache  # a plugin's game comes twice
def _register(name: str, version: int) -> None:
    game = {"game": f"{name}_v{version}"}
    title = "".join(word[:1].upper() + word[1:] for word in name.split("_"))
    # The flat id is for scripts that can pass no options and know no masks.
    for suffix, options in ("", {}), ("Flat", {"flat": True, "illegal": "random"}):
        gymnasium.register(
            f"omega_env/{title}{suffix}-v{version}",
            entry_point="omega_env.envs.single:SingleAgentEnv",
            vector_entry_point="omega_env.envs.vector:NativeVectorEnv",
            kwargs=game | options,
        )
    if hasattr(pettingzoo, "register"):  # older releases have no registry
        pettingzoo.register(
            "aec",
            f"omega_env/{name}-v{version}",
            entry_point="omega_env.envs.aec:BoardGameEnv",
            kwargs=game,
        )
