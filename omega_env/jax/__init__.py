"""The games as pure JAX functions, with the interface of Pgx. This needs the `jax` extra."""

from omega_env._utils.errors import import_extra

import_extra("jax", "jax")

from omega_env.core.jax_rules import JaxRules, Table, register_rules  # noqa: E402
from omega_env.jax.env import Env, make  # noqa: E402
from omega_env.jax.network import Network, make_network  # noqa: E402
from omega_env.jax.state import State  # noqa: E402

__all__ = ["Env", "JaxRules", "Network", "State", "Table", "make", "make_network", "register_rules"]
