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

from omega_env.cli.match_arguments import user_path
from omega_env.cli.pool_arguments import add_pool_arguments
from omega_env.errors import InputError, import_extra
from omega_training.preset_files import config_file, presets, summary

if TYPE_CHECKING:
    from omega_training.runs.folder import RunFolder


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
        "--init", metavar="CHECKPOINT", help="start from these weights, a run's, or 'pretrained'"
    )
    add_pool_arguments(parser)


def _list_presets() -> None:
    width = max(map(len, presets()))
    print("Presets, for omega train NAME:")
    for name, path in presets().items():
        print(f"  {name:<{width}}  {summary(path)}")


def _run_to_resume(source: str, out: Path | None) -> tuple["RunFolder", Path]:
    """The run, and the config file by which it goes on."""
    from omega_training.runs.folder import RunFolder

    given = user_path(source)
    holder = RunFolder(given.parent)
    if given in (holder.config, holder.latest, holder.best) and holder.summary.is_file():
        given = holder.path
    is_file = given.is_file()
    if given.is_dir() or not (is_file or source in presets()):
        if out is not None and out.resolve() != given.resolve():
            raise InputError(f"a run goes on in its own folder, so leave out --out or {source}")
        folder = RunFolder(given)
    else:
        folder = RunFolder(out) if out else RunFolder.only(given.stem)
    folder.check_is_run()
    # A preset only names the run, which goes on with its own config. A file may have been edited.
    return folder, given if is_file else folder.config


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
    file = None if args.resume else config_file(args.source)

    trainer = import_extra("omega_training.runs.trainer", "train")
    from omega_training.config import load_config
    from omega_training.runs.folder import RunFolder

    if file is None:
        folder, file = _run_to_resume(args.source or str(args.out), args.out)
    else:
        folder = RunFolder(args.out) if args.out else RunFolder.unused(file.stem)
    init = [f"init={json.dumps(args.init)}"] if args.init else []
    config = load_config(file, [*args.overrides, *init])

    is_finished = trainer.train(config, folder, args.resume, args.workers, args.ray)
    path = shlex.quote(str(folder.path))
    if not is_finished:
        print(f"Saved. Continue with: omega train {path} --resume", file=sys.stderr)
        return 128 + signal.SIGINT
    print(f"Trained {path}. Try: omega eval {path} heuristic")
    return 0
