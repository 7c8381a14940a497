"""Train an agent from a preset or a YAML file.

With no arguments, list the presets.
"""

import argparse
import json
import shlex
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from omega_env.cli.pool_arguments import add_pool_arguments
from omega_env.core.errors import InputError, import_extra
from omega_training.preset_files import config_file, presets, summary

if TYPE_CHECKING:
    from omega_training.run_folder import RunFolder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source", nargs="?", metavar="PRESET_OR_FILE", help="with --resume, a run folder will do"
    )
    parser.add_argument("--out", type=Path, metavar="DIR", help="run folder (default: under runs/)")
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
        "--init", metavar="CHECKPOINT", help="start from these weights, a run's, or 'pretrained'"
    )
    add_pool_arguments(parser)


def _list_presets() -> None:
    width = max(map(len, presets()))
    print("Presets, for omega train NAME:")
    for name, path in presets().items():
        print(f"  {name:<{width}}  {summary(path)}")


def _file_named(args: argparse.Namespace) -> Path | None:
    """The preset's or the user's config file, or None where a run folder is to be resumed."""
    given = Path(args.source or "")
    if args.resume and (given.is_dir() or not (given.is_file() or args.source in presets())):
        return None
    return config_file(args.source)


def _folder_and_config(args: argparse.Namespace, file: Path | None) -> tuple["RunFolder", Path]:
    from omega_training.run_folder import RunFolder

    if file is not None and not args.resume:
        return RunFolder(args.out) if args.out else RunFolder.unused(file.stem), file
    if file is None or args.out:
        folder = RunFolder(args.out or Path(args.source))
    else:
        folder = RunFolder.only(file.stem)
    folder.check_is_run()
    # A preset only names the run, which goes on with its own config. A file may have been edited.
    return folder, folder.config if file is None or file in presets().values() else file


def run(args: argparse.Namespace) -> int:
    if args.source is None and not (args.resume and args.out):
        if args.resume or args.out or args.overrides or args.init:
            wanted = "the run folder to resume" if args.resume else "a preset or a config file"
            raise InputError(
                f"name {wanted}, before any --set; omega train alone lists the presets"
            )
        _list_presets()
        return 0
    if args.resume and args.init:
        raise InputError("--init starts a new run, so it cannot go with --resume")
    file = _file_named(args)

    trainer = import_extra("omega_training.trainer", "train")
    from omega_training.config import load_config

    folder, file = _folder_and_config(args, file)
    init = [f"init={json.dumps(args.init)}"] if args.init else []
    config = load_config(file, [*args.overrides, *init])

    is_finished = trainer.train(config, folder, args.resume, args.workers, args.ray)
    path = shlex.quote(str(folder.path))
    if not is_finished:
        print(f"Saved. Continue with: omega train {path} --resume", file=sys.stderr)
        return 128 + signal.SIGINT
    print(f"Trained {path}. Try: omega eval {path} heuristic")
    return 0
