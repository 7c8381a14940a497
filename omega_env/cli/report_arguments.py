"""The flags by which a command prints JSON or saves its report, and the saving itself."""

import argparse
import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from omega_env.cli.match_arguments import user_path
from omega_env.cli.messages import say
from omega_env.errors import InputError
from omega_env.files import check_output, write_atomically

if TYPE_CHECKING:
    from omega_env.reports import Report

_FILE_FLAGS = ("html", "csv")


def add_report_arguments(parser: argparse.ArgumentParser, csv: str | None = None) -> None:
    """Add `--json`, `--html` and `--overwrite`, and `--csv` if there is a help text for it."""
    group = parser.add_argument_group("output")
    group.add_argument("--json", action="store_true", help="print one JSON object, not tables")
    group.add_argument("--html", type=user_path, metavar="FILE", help="save a page with charts")
    if csv:
        group.add_argument("--csv", type=user_path, metavar="FILE", help=csv)
    group.add_argument("--overwrite", action="store_true", help="replace an existing file")


def check_report_files(args: argparse.Namespace) -> None:
    """Refuse a file that cannot or must not be written, before the work is done."""
    for kind, file in _files(args).items():
        if file.suffix.lower() != f".{kind}":  # so that a slip cannot replace a record or a run
            raise InputError(f"--{kind} takes a name that ends in .{kind}, not {file}")
        if file.is_dir() or not file.parent.is_dir():
            raise InputError(f"cannot write {file}: name a file in a folder that exists")
        check_output(file, args.overwrite)


def deliver(
    args: argparse.Namespace,
    fields: Mapping[str, Any],
    report: "Report",
    **writers: Callable[[], str],
) -> None:
    """Save the files that the flags ask for, and print the result. `writers` are by flag."""
    writers["html"] = report.to_html
    for kind, file in _files(args).items():
        write_atomically(file, writers[kind]().encode())
        say(f"Saved {file}")
    if args.json:
        print(json.dumps(fields))
    else:
        report.print()


def _files(args: argparse.Namespace) -> dict[str, Path]:
    return {kind: file for kind in _FILE_FLAGS if (file := getattr(args, kind, None))}
