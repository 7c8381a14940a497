"""Finding a game's JAX rules."""

import functools
import importlib
import importlib.util
from typing import Any

from omega_env.core.game import Game
from omega_env.core.jax_rules import RULES, JaxRules, rules_name
from omega_env.errors import InputError


@functools.lru_cache(maxsize=64)
def rules_of(game: Game) -> JaxRules[Any, Any]:
    package = type(game).__module__.rpartition(".")[0]
    if package and importlib.util.find_spec(module := f"{package}.jax_rules"):
        importlib.import_module(module)
    if (name := rules_name(type(game))) not in RULES:
        raise InputError(
            f"the game {name!r} has no JAX rules; add them with omega_env.jax.register_rules, "
            "or use make_batch"
        )
    return RULES[name](game)


RULES.watch(lambda _: rules_of.cache_clear())  # rules may be registered anew
