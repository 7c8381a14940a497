"""Train an agent from a preset or a YAML file.

With no arguments, list the presets.
"""

import argparse
import json
import signal

import omega_training
from omega_env.cli.hints import command_hint
from omega_env.cli.match_arguments import user_path
from omega_env.cli.messages import say
from omega_env.cli.pool_arguments import add_pool_arguments
from omega_env.errors import InputError
from omega_training.cli.seeds import add_seeds_argument, run_seeds, wants_seeds
from omega_training.preset_files import config_file, presets, summary


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source", nargs="?", metavar="PRESET_OR_FILE", help="with --resume, a run folder will do"
    )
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
        help="override config keys, as in --set game.size=6 steps=2e6",
    )
    parser.add_argument(
        "--resume", action="store_true", help="continue a run from where it stopped"
    )
    parser.add_argument(
        "--init",
        metavar="CHECKPOINT",
        help="start from these weights, a run's, 'expert' or 'pretrained'",
    )
    add_seeds_argument(parser)
    add_pool_arguments(parser, default="one for each core for alphazero, and none for selfplay")


def _list_presets() -> None:
    width = max(map(len, presets()))
    print("Presets, for omega train NAME:")
    for name, path in presets().items():
        print(f"  {name:<{width}}  {summary(path)}")


def run(args: argparse.Namespace) -> int:
    if args.source is None and not (args.resume and args.out):
        if args.resume or args.out or args.overrides or args.init or args.seeds:
            wanted = "the run folder to resume" if args.resume else "a preset or a config file"
            raise InputError(
                f"name {wanted}, before any --set; omega train alone lists the presets"
            )
        _list_presets()
        return 0
    if args.resume and args.init:
        raise InputError("--init starts a new run, so it cannot go with --resume")
    if not args.resume:
        config_file(args.source)  # a misspelt name need not wait for torch
    return run_seeds(args) if wants_seeds(args) else _train(args)


def _train(args: argparse.Namespace) -> int:
    train = omega_training.train  # first, since it says how to get a missing extra
    from omega_training.runs.trainer import Interrupted

    class Watch(omega_training.Callback):
        has_trained = False

        def on_save(self, run: omega_training.Run) -> None:
            self.has_trained = True

    init = [f"init={json.dumps(args.init)}"] if args.init else []
    try:
        trained = train(
            args.source,
            args.out,
            overrides=[*args.overrides, *init],
            callbacks=[watch := Watch()],
            resume=args.resume,
            workers=args.workers,
            ray=args.ray,
        )
    except Interrupted as stop:
        say(f"Saved. Continue with: {command_hint('train', stop.run.path, '--resume')}")
        return 128 + signal.SIGINT
    if watch.has_trained:
        print(f"Trained {trained.path}. Try: {command_hint('eval', trained.path, 'heuristic')}")
    return 0
