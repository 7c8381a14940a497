"""From a file and `--set` overrides to a checked config, and back to a file."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pydantic

from omega_env.core.grid import parse_map
from omega_env.errors import InputError, refuse_newer
from omega_env.files import read_text
from omega_training.config.problems import explain
from omega_training.config.schema import FORMAT_VERSION, Config
from omega_training.config.yaml_text import dump_yaml, parse_yaml

_FOLDED_MAP = re.compile(r"[.#]+( +[.#]+)+\n?")


def load_config(path: Path, overrides: Sequence[str] = ()) -> Config:
    values = parse_yaml(read_text(path, "config"), str(path))
    if not isinstance(values, dict):
        raise InputError(f"{path} holds no settings; it should have lines such as 'steps: 100000'")
    if isinstance(values.get("format"), int):
        refuse_newer(f"{path} has format", values["format"], FORMAT_VERSION)
    for assignment in overrides:
        _assign(values, assignment)
    try:
        config = Config.model_validate(values)
    except pydantic.ValidationError as error:
        raise explain(error) from error
    _check_is_used(config, values, overrides)
    for options in (config.game, *(board.options for board in config.alphazero.boards)):
        _inline_map(options, path.parent)
    config.make_game()
    return config


def dump_config(config: Config) -> str:
    return dump_yaml(config.in_use())


def _check_is_used(config: Config, values: dict[str, Any], overrides: Sequence[str]) -> None:
    """A config may hold both algorithms' sections, provided that it chooses between them."""
    unused = config.unused_section
    for assignment in overrides:
        if assignment.partition("=")[0].strip().split(".")[0] == unused:
            raise InputError(
                f"--set {assignment} has no effect while algorithm is {config.algorithm}"
            )
    if values.get(unused) and "algorithm" not in values:
        raise InputError(
            f"config key {unused!r} has no effect while algorithm is {config.algorithm}; "
            f"add 'algorithm: {unused}'"
        )


def _inline_map(options: dict[str, Any], folder: Path) -> None:
    """A run keeps a map itself, so that it does not depend on the file."""
    board_map = options.get("board_map")
    if isinstance(board_map, str):
        if _FOLDED_MAP.fullmatch(board_map):
            raise InputError(
                "YAML has joined the rows of board_map into one line; "
                "write 'board_map: |' with the rows indented below it"
            )
        beside = folder / board_map.strip()
        options["board_map"] = parse_map(beside if os.path.isfile(beside) else board_map).to_map()


def _assign(values: dict[str, Any], assignment: str) -> None:
    path, equals, text = assignment.partition("=")
    if not equals:
        raise InputError(f"--set takes key=value, not {assignment!r}")
    if isinstance(values.get("game"), str):
        values["game"] = {"name": values["game"]}
    *parents, key = path.strip().split(".")
    for parent in parents:
        if values.get(parent) is None:
            values[parent] = {}
        values = values[parent]
        if not isinstance(values, dict):
            raise InputError(f"--set {path}: {parent} has no keys of its own; set it as a whole")
    values[key] = parse_yaml(text, f"--set {path}")
