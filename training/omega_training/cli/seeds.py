"""The part of `omega train` that trains several seeds."""

import argparse
from pathlib import Path

from omega_env.cli.hints import command_hint
from omega_env.cli.match_arguments import progress_bar, user_path
from omega_env.errors import import_extra
from omega_training.seed_folder import SeedFolder


def add_seeds_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--seeds",
        type=int,
        nargs="+",
        metavar="SEED",
        help="train a run for each, side by side, in seed-0/ and so on under --out",
    )


def wants_seeds(args: argparse.Namespace) -> bool:
    """Whether the flags name seeds, or resume a folder of them."""
    if args.seeds or not args.resume:
        return bool(args.seeds)
    named = user_path(args.source) if args.source else args.out
    folder = args.out or (named if named.is_dir() else Path("runs", named.stem))
    return SeedFolder(folder).plan.exists()


def run_seeds(args: argparse.Namespace, overrides: list[str]) -> None:
    seeds = import_extra("omega_training.experiments.seeds", "train")
    try:
        with progress_bar("percent") as progress:
            runs = seeds.train_seeds(
                args.source,
                args.seeds,
                args.out,
                overrides=overrides,
                resume=args.resume,
                workers=args.workers,
                ray=args.ray,
                progress=progress,
            )
    except seeds.SeedsInterrupted as stop:
        stop.add_note(f"Saved. Continue with: {command_hint('train', stop.path, '--resume')}")
        raise
    folder = runs[0].path.parent
    print(f"Trained {folder}. Try: {command_hint('compare', folder)}")
