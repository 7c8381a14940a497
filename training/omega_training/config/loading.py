"""From a file and `--set` overrides to a checked config, and back to a file."""

import os
import typing
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pydantic
import yaml

from omega_env.core.errors import InputError, unknown
from omega_env.core.files import read_text
from omega_env.core.grid import parse_map
from omega_env.games import game_names, game_options
from omega_training.config.schema import FORMAT_VERSION, Config, Section
from omega_training.config.yaml_text import parse_yaml


def load_config(path: Path, overrides: Sequence[str] = ()) -> Config:
    values = parse_yaml(read_text(path, "config"), str(path))
    if not isinstance(values, dict):
        raise InputError(f"{path} holds no settings; it should have lines such as 'steps: 100000'")
    if isinstance(values.get("format"), int) and values["format"] > FORMAT_VERSION:
        raise InputError(
            f"{path} has format {values['format']}, and this release reads up to "
            f"{FORMAT_VERSION}; upgrade omega-env"
        )
    for assignment in overrides:
        _assign(values, assignment)
    try:
        config = Config.model_validate(values)
    except pydantic.ValidationError as error:
        raise _explain(error.errors()[0]) from error
    for assignment in overrides:
        if assignment.strip().startswith(
            (f"{config.unused_section}.", f"{config.unused_section}=")
        ):
            raise InputError(
                f"--set {assignment} has no effect while algorithm is {config.algorithm}"
            )
    for options in (config.game, *(board.options for board in config.alphazero.boards)):
        _inline_map(options, path.parent)
    config.make_game()
    return config


def dump_config(config: Config) -> str:
    return yaml.safe_dump(config.in_use(), sort_keys=False)


def _inline_map(options: dict[str, Any], folder: Path) -> None:
    """A run keeps a map itself, so that it does not depend on the file."""
    board_map = options.get("board_map")
    if isinstance(board_map, str):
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


def _keys(section: type[Section], prefix: str = "") -> Iterator[str]:
    for name, field in section.model_fields.items():
        yield prefix + name
        for kind in (field.annotation, *typing.get_args(field.annotation)):
            if isinstance(kind, type) and issubclass(kind, Section):
                yield from _keys(kind, f"{prefix}{name}.")


def _explain(problem: Any) -> InputError:
    key = ".".join(part for part in problem["loc"] if isinstance(part, str) and part != "[key]")
    if problem["type"] == "extra_forbidden":
        options = (f"game.{option}" for name in game_names() for option in game_options(name))
        known = [*_keys(Config), *options]
        misplaced = [other for other in known if other.split(".")[-1] == key.split(".")[-1]]
        if misplaced:
            return InputError(f"unknown config key {key!r}; did you mean {misplaced[0]!r}?")
        level = key.rpartition(".")[0]
        return unknown("config key", key, [k for k in known if k.rpartition(".")[0] == level])
    if problem["type"] == "value_error":
        return InputError(f"config key {key!r}: {problem['ctx']['error']}")
    reason = problem["msg"].removeprefix("Input ").lower()
    given = "" if problem["type"] == "missing" else f" (got {problem['input']!r})"
    return InputError(f"config key {key!r}: {reason}{given}")
