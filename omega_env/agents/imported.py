"""`python:module:name`: the user's own agent."""

import functools
import importlib

from omega_env.agents.protocol import BatchAgent, as_batch_agent
from omega_env.errors import InputError
from omega_env.registry import search_working_folder


def import_agent(name: str) -> BatchAgent:
    """Load an agent, a class of them that takes no arguments, or a function of a position."""
    _, module, attribute = [*name.split(":", 2), "", ""][:3]
    if not module or not attribute:
        raise InputError(f"{name!r} should have the form python:module:name")
    search_working_folder()
    try:
        found = functools.reduce(getattr, attribute.split("."), importlib.import_module(module))
        made = found() if isinstance(found, type) else found
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot load {name}: {type(error).__name__}: {error}") from error
    return as_batch_agent(made)
