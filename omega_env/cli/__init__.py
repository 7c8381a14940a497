"""The `omega` command. Each subcommand is a module with `add_arguments(parser)` and `run(args)`."""

from omega_env.cli.dispatch import main

__all__ = ["main"]
