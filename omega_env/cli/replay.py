"""Check a record against the rules, and print or draw its games."""

import argparse
import contextlib
import textwrap
from pathlib import Path

from omega_env._utils.errors import InputError, whole_number
from omega_env._utils.files import check_output
from omega_env._utils.text import counted
from omega_env.cli.arena import record_file
from omega_env.cli.arguments import user_path
from omega_env.core.position import Position
from omega_env.records.files import open_numbered, read_game
from omega_env.records.game_record import GameRecord, describe_record
from omega_env.render import Kind, export_game, to_text

_PICTURES: dict[Kind, str] = {
    "gif": "save the game as an animation",
    "svg": "save the last position as a drawing",
    "png": "save the last position as an image",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("record", type=user_path, help="a record file, or an arena's folder")
    parser.add_argument(
        "--game", type=int, metavar="N", help="only this game (default: all; to draw, the first)"
    )
    parser.add_argument("--move", type=int, metavar="N", help="stop after this many moves")
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--list", action="store_true", help="print one line for each game")
    output.add_argument("--steps", action="store_true", help="print the board after every move")
    for kind, text in _PICTURES.items():
        output.add_argument(f"--{kind}", type=user_path, metavar="FILE", help=text)
    parser.add_argument("--overwrite", action="store_true", help="replace an existing picture")


def run(args: argparse.Namespace) -> None:
    # Printing is the whole job, so a reader that leaves, as `head` does, has had all it wants.
    with contextlib.suppress(BrokenPipeError):
        _replay(args)


def _replay(args: argparse.Namespace) -> None:
    path = record_file(args.record)
    kind = next((kind for kind in _PICTURES if getattr(args, kind)), None)
    if not kind and args.game is None and args.move is None:
        with open_numbered(path) as games:
            for number, record in games:
                _print(number, record, args)
            _print_checked(len(games))
        return

    number, record = read_game(path, args.game)
    if args.move is not None:
        whole_number(f"--move in game {number}", args.move, 0, len(record.moves))
    if kind:
        _draw(_positions(record, args.move), kind, args, path)
        print(f"Saved game {number} as {getattr(args, kind)}")
    else:
        _print(number, record, args)
        _print_checked(1)


def _print(number: int, record: GameRecord, args: argparse.Namespace) -> None:
    print(f"Game {number}: {describe_record(record)}")
    if not args.list:
        _print_game(record, _positions(record, args.move), args.steps)


def _print_checked(games: int) -> None:
    print(f"Checked {counted(games, 'game')}: every move and result follows the rules.")


def _positions(record: GameRecord, last_move: int | None) -> list[Position]:
    return record.positions()[: None if last_move is None else last_move + 1]


def _print_game(record: GameRecord, positions: list[Position], every_step: bool) -> None:
    names = [record.game.action_names[move] for move in record.moves[: len(positions) - 1]]
    if every_step:
        labels = ["Start", *(f"Move {number}: {name}" for number, name in enumerate(names, 1))]
        for label, position in zip(labels, positions, strict=True):
            print(f"\n{label}\n{to_text(position.scene())}")
    else:
        print(textwrap.fill(f"Moves: {' '.join(names) or 'none'}", 80))
        print(f"\n{to_text(positions[-1].scene())}")
    print()


def _draw(positions: list[Position], kind: Kind, args: argparse.Namespace, record: Path) -> None:
    file = getattr(args, kind)
    if file.exists() and file.samefile(record):
        raise InputError(f"{file} is the record itself; choose another name for the picture")
    check_output(file, args.overwrite)
    if not file.parent.is_dir():
        raise InputError(f"cannot write {file}: there is no folder {file.parent}")
    export_game([position.scene() for position in positions], file, kind)
