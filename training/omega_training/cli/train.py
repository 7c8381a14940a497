"""Train an agent from a preset or a YAML file.

With no arguments, list the presets to start from.
"""

import argparse
import gc
import json
from pathlib import Path
from typing import Any

from omega_env._utils.errors import InputError, import_extra
from omega_env._utils.hints import command_hint
from omega_env._utils.seed_folder import SeedFolder
from omega_env.agents.names import modules_in
from omega_env.cli import arguments
from omega_env.cli.arguments import user_path
from omega_env.games import game_class
from omega_training.preset_files import STARTERS, config_file, presets


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source", nargs="?", metavar="PRESET_OR_FILE", help="with --resume, a run folder will do"
    )
    parser.add_argument("--all", action="store_true", help="list every preset")
    parser.add_argument(
        "--out", type=user_path, metavar="DIR", help="run folder (default: under runs/)"
    )
    parser.add_argument(
        "--set",
        action="extend",
        nargs="+",
        default=[],
        dest="overrides",
        metavar="KEY=VALUE",
        help="override config keys, as in --set steps=2e6 or --set minutes=5",
    )
    parser.add_argument("--resume", action="store_true", help="continue a run where it stopped")
    parser.add_argument(
        "--init",
        metavar="CHECKPOINT",
        help="start from these weights, a run's, 'expert' or 'pretrained'",
    )
    parser.add_argument(
        "--seeds",
        type=int,
        nargs="+",
        metavar="SEED",
        help="train a run for each, side by side, in seed-0/ and so on under --out",
    )
    arguments.add_game_arguments(parser)
    arguments.add_pool_arguments(
        parser, default="one for each core for alphazero, and none for selfplay"
    )


def run(args: argparse.Namespace) -> None:
    if args.source is None and not (args.resume and args.out):
        given = args.resume, args.out, args.overrides, args.init, args.seeds, _names_a_game(args)
        if any(given):
            wanted = "the run folder to resume" if args.resume else "a preset or a config file"
            raise InputError(
                f"name {wanted}, before any --set; omega train alone lists the presets"
            )
        _list_presets(args.all)
        return
    if args.all:
        raise InputError("--all lists the presets, so it goes with nothing else")
    if args.resume and args.init:
        raise InputError("--init starts a new run, so it cannot go with --resume")
    if not args.resume:
        config_file(args.source)  # a misspelt name need not wait for torch
    overrides = [*args.overrides, *_overrides_of_flags(args)]
    train = _train_seeds if args.seeds or (args.resume and _names_seeds(args)) else _train
    train(args, overrides=overrides, resume=args.resume, workers=args.workers, ray=args.ray)


def _list_presets(every: bool) -> None:
    shown = {name: path for name, path in presets().items() if every or name in STARTERS}
    width = max(map(len, shown))
    print("Presets, for omega train NAME:")
    for name, path in shown.items():
        summary = path.read_text(encoding="utf-8").partition("\n")[0].removeprefix("# ")
        print(f"  {name:<{width}}  {summary}")
    print("\nThey take the game's flags, as in: omega train fast --players 3 --size 8")
    if not every:
        print("Times are for two cores. omega train --all also lists our agents' recipes.")


def _names_a_game(args: argparse.Namespace) -> bool:
    return bool(args.game or arguments.given_options(args))


def _overrides_of_flags(args: argparse.Namespace) -> list[str]:
    values = {"init": args.init} if args.init else {}
    if args.resume:  # the run refuses any that differs from its own
        values |= {
            f"game.{option}": value for option, value in arguments.given_options(args).items()
        }
        values |= {"game.name": game_class(args.game).name} if args.game else {}
    elif _names_a_game(args):
        config = import_extra("omega_training.config", "train")
        game = arguments.game_from(
            args, config.make_config(args.source, args.overrides).make_game()
        )
        values["game"] = {"name": game.name, "version": game.version, **game.options}
    return [f"{key}={json.dumps(value)}" for key, value in values.items()]


def _names_seeds(args: argparse.Namespace) -> bool:
    named = user_path(args.source) if args.source else args.out
    folder = args.out or (named if named.is_dir() else Path("runs", named.stem))
    return SeedFolder(folder).plan.exists()


def _train_seeds(args: argparse.Namespace, **options: Any) -> None:
    seeds = import_extra("omega_training.experiments.seeds", "train")
    try:
        with arguments.progress_bar("percent") as progress:
            runs = seeds.train_seeds(
                args.source, args.seeds, args.out, progress=progress, **options
            )
    except seeds.SeedsInterrupted as stop:
        stop.add_note(_resume_hint(stop.path, SeedFolder(stop.path).read_plan().config))
        raise
    folder = runs[0].path.parent
    print(f"Trained {folder}. Try: {command_hint('compare', folder)}")


def _train(args: argparse.Namespace, **options: Any) -> None:
    trainer = import_extra("omega_training.runs.trainer", "train")
    if not args.imports:  # a user's module may hold a file that only the collector would close
        gc.freeze()  # or leaving would spend half a second on torch's objects
    try:
        run = trainer.train(args.source, args.out, **options)
    except trainer.Interrupted as stop:
        stop.add_note(_resume_hint(stop.run.path, stop.run.config.in_use()))
        raise
    if "rating" not in run.history[-1]:
        hint = command_hint("eval", run.path, "heuristic")
    elif own := import_extra("omega_training.runs.evaluation", "train").ladder_file(run):
        hint = command_hint("rate", run.path, "--ladder", Path(own))
    else:
        hint = command_hint("rate", run.path)
    print(f"Trained {run.path}. Try: {hint}")


def _resume_hint(folder: Path, config: dict[str, Any]) -> str:
    """A name in the run's own config imports nothing, so the command has to ask for that."""
    imports = [word for module in sorted(set(modules_in(config))) for word in ("--import", module)]
    return f"Saved. Continue with: {command_hint('train', folder, '--resume', *imports)}"
