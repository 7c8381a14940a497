"""The flags that say where games are played, shared by the commands."""

import argparse


def add_pool_arguments(parser: argparse.ArgumentParser, default: str = "one for each core") -> None:
    """Add `--workers` and `--ray`, whose values are the arguments of `open_pool`."""
    group = parser.add_argument_group("workers")
    group.add_argument(
        "--workers", type=int, metavar="N", help=f"processes that play (default: {default})"
    )
    group.add_argument(
        "--ray",
        nargs="?",
        const="",
        metavar="ADDRESS",
        help="play on the Ray cluster at this address, or without one on a Ray started here",
    )
