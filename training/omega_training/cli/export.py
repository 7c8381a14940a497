"""Write a trained network as an ONNX file, which plays without torch.

The file is for one board: the one trained on, unless the game's flags choose another.
"""

import argparse
from pathlib import Path

from omega_env._utils.errors import InputError, import_extra
from omega_env._utils.files import check_output, write_atomically
from omega_env._utils.hints import command_hint
from omega_env.agents.names import parse_name
from omega_env.cli.arguments import add_game_arguments, game_from, user_path

_SUFFIX = ".onnx"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    text = "a checkpoint, a run folder, 'expert' or 'pretrained'"
    parser.add_argument("source", metavar="CHECKPOINT", help=text)
    text = f"default: CHECKPOINT's name with {_SUFFIX}, here"
    parser.add_argument("--out", type=user_path, metavar="FILE", help=text)
    parser.add_argument("--overwrite", action="store_true", help="replace FILE if it exists")
    add_game_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from omega_env.arena.run_folders import log_weights

    source, name = args.source, parse_name(args.source)
    if name.simulations:
        raise InputError(
            f"an exported file holds no search; export {name.base}, "
            f"and play the file as FILE{_SUFFIX}:{name.simulations}"
        )
    out = args.out or Path(Path(source).resolve().name.removesuffix(".safetensors") + _SUFFIX)
    if out.suffix.lower() != _SUFFIX and not out.is_dir():
        raise InputError(f"{out} must end in {_SUFFIX}, by which it is known as an agent")
    check_output(out, args.overwrite)
    checkpoints = import_extra("omega_training.models.checkpoint", "train")
    from omega_training.pretrained import is_shipped, weights_file

    if is_shipped(source):
        game = game_from(args)
        checkpoint = checkpoints.load_checkpoint(weights_file(source, game))
    else:
        checkpoint = checkpoints.load_checkpoint(Path(source))
        game = game_from(args, checkpoint.game)
    model = checkpoint.model.for_game(game, source)

    exporter = import_extra("omega_training.models.export", "onnx")
    contents = exporter.to_onnx(model, game)
    out.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(out, contents)
    log_weights(source)
    print(f"Wrote {out} for {game!r}. Try: {command_hint('eval', out, 'greedy')}")
