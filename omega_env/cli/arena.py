"""Rate agents in a round robin or a gauntlet.

Seats rotate, and each seeded opening is played from every seat.
"""

import argparse
import os
from pathlib import Path

from omega_env._utils.errors import InputError
from omega_env._utils.files import check_writable, write_atomically
from omega_env.cli import arguments as shared

RECORD_NAME = "games.jsonl"
_REPORT_NAMES = ("results.json", "results.csv", "report.html")


def record_file(path: Path) -> Path:
    """The file itself, or the record in an arena's folder."""
    return path / RECORD_NAME if path.is_dir() else path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    text = f"{shared.AGENT_HELP}. A folder of seeds enters each of its runs"
    parser.add_argument("agents", nargs="+", metavar="AGENT", help=text)
    shared.add_number(parser, "--games", 100, "for each pair or table")
    shared.add_switch(parser, "--gauntlet", "play only the first agent against each other one")
    text = "count matches of two games, with colours exchanged and scores summed"
    shared.add_switch(parser, "--tournament", text)
    parser.add_argument("--anchor", metavar="AGENT", help="rated 0 (default: a built-in agent)")
    text = f"save {RECORD_NAME} here as games finish, then {', '.join(_REPORT_NAMES)}"
    parser.add_argument("--out", type=shared.user_path, metavar="FOLDER", help=text)
    shared.add_match_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from omega_env.arena import play_arena, reports
    from omega_env.arena.entrants import enter_all
    from omega_env.arena.results import failure_of
    from omega_env.arena.run_folders import with_seeds

    if args.out:
        _check_folder(args.out)
    elif args.resume:
        raise InputError("--resume needs --out, the folder of the arena to continue")
    record = args.out and args.out / RECORD_NAME
    with shared.noting_how_to_resume(record):
        with shared.stdout_to_stderr():
            entrants = enter_all(with_seeds(args.agents, args.gauntlet), args.allow_pickle)
        game = shared.game_for_agents(args, (entrant.agent for entrant in entrants.values()))
        given = {"game": game, "agents": entrants, "record": record}
        result = shared.call_with_flags(play_arena, args, "games", **given)
        if args.out:
            writers = (reports.to_json, reports.to_csv, reports.to_html)
            for name, writer in zip(_REPORT_NAMES, writers, strict=True):
                for left_by_a_kill in args.out.glob(f".{name}.*.partial"):
                    left_by_a_kill.unlink(missing_ok=True)
                write_atomically(args.out / name, writer(result).encode())
    if args.json:
        print(reports.to_json(result), end="")
    else:
        result.report().print()
    if args.out:
        shared.say(f"Saved in {args.out}: {', '.join((RECORD_NAME, *_REPORT_NAMES))}")
    if result.failed:
        raise failure_of(result.failed[0], result.forfeits)


def _check_folder(folder: Path) -> None:
    """Reports may be replaced only next to the record that they were made from."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"--out takes a folder, and {folder} is a file")
    check_writable(record := folder / RECORD_NAME)
    if not record.is_file() or not record.stat().st_size:
        for name in _REPORT_NAMES:
            if os.path.lexists(folder / name):
                raise InputError(f"{folder / name} already exists; choose another --out")
