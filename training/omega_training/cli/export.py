"""Write a trained network as an ONNX file, which plays without torch.

The file is for one board: the one trained on, unless the game's flags choose another.
"""

import argparse
import shlex
from pathlib import Path

from omega_env.cli.game_arguments import add_game_arguments, game_from
from omega_env.core.errors import InputError, import_extra
from omega_env.core.files import write_atomically

_PRETRAINED = "pretrained"
_SUFFIX = ".onnx"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source", metavar="CHECKPOINT", help=f"a checkpoint, a run folder, or '{_PRETRAINED}'"
    )
    parser.add_argument(
        "--out", type=Path, metavar="FILE", help=f"default: CHECKPOINT's name with {_SUFFIX}, here"
    )
    parser.add_argument("--force", action="store_true", help="replace FILE if it exists")
    add_game_arguments(parser)


def _target(args: argparse.Namespace) -> Path:
    source = Path(args.source).expanduser().resolve()
    out: Path = args.out or Path(source.name.removesuffix(".safetensors") + _SUFFIX)
    if out.is_dir():
        raise InputError(f"{out} is a folder; --out takes the name of a file")
    if out.suffix.lower() != _SUFFIX:
        raise InputError(f"{out} must end in {_SUFFIX}, by which it is known as an agent")
    if out.exists() and not args.force:
        raise InputError(f"{out} already exists; choose another --out, or pass --force")
    return out


def run(args: argparse.Namespace) -> None:
    out = _target(args)
    checkpoints = import_extra("omega_training.checkpoint", "train")
    from omega_training.pretrained import pretrained_file

    is_pretrained = args.source == _PRETRAINED
    path = pretrained_file(game_from(args)) if is_pretrained else Path(args.source).expanduser()
    checkpoint = checkpoints.load_checkpoint(path)
    game = game_from(args, None if is_pretrained else checkpoint.game)
    checkpoints.check_fits(checkpoint.game, game, args.source)

    exporter = import_extra("omega_training.export", "onnx")
    out.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(out, exporter.to_onnx(checkpoint.network, game))
    print(f"Wrote {out} for {game!r}. Try: omega eval {shlex.quote(str(out))} greedy")
