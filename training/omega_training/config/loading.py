"""From a file or a dict, and overrides, to a checked config, and back to a file."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pydantic

from omega_env.core.game import Game
from omega_env.core.grid import parse_map
from omega_env.errors import InputError, refuse_newer
from omega_env.files import read_text
from omega_env.networks.stored import BOARD
from omega_training.config.problems import explain
from omega_training.config.stretching import stretched
from omega_training.config.yaml_text import dump_yaml, parse_yaml
from omega_training.preset_files import config_file
from omega_training.settings.curricula import Board
from omega_training.settings.schema import BOARD_KEYS, FORMAT_VERSION, Config, sections
from omega_training.settings.values import MAX_WHOLE

#: A preset's name, a file, the values that a file would hold, or a config.
Source = str | os.PathLike[str] | Mapping[str, Any] | Config
#: Values by dotted key, or text as `--set` takes it.
Overrides = Mapping[str, Any] | Sequence[str]

_FOLDED_MAP = re.compile(r"[.#]+( +[.#]+)+\n?")


def make_config(source: Source, overrides: Overrides = ()) -> Config:
    """A checked config from a preset's name, a file, a dict or a `Config`.

    Args:
        source: The settings to start from. A `Config` has already been fitted to its game and
            its steps, so to have a preset fit others, start from its name.
        overrides: Values by dotted key, as in `{"game.size": 6}`, or `["game.size=6"]`.

    Raises:
        InputError: Naming the first key that is wrong.
    """
    if isinstance(source, Config):
        values = source.model_dump(exclude_unset=True) | {"algorithm": source.algorithm}
        return _checked(_plain(values), overrides, Path())
    if isinstance(source, Mapping):
        return _checked(_plain(source), overrides, Path())
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"a config is a preset's name, a file, a dict or a Config, not {source!r}")
    return load_config(config_file(os.path.expanduser(source)), overrides)


def load_config(path: Path, overrides: Overrides = ()) -> Config:
    """A checked config from a YAML file, with `overrides` as in `make_config`."""
    values = parse_yaml(read_text(path, "config"), str(path))
    if not isinstance(values, dict):
        raise InputError(f"{path} holds no settings; it should have lines such as 'steps: 100000'")
    if isinstance(values.get("format"), int):
        refuse_newer(f"{path} has format", values["format"], FORMAT_VERSION)
    return _checked(values, overrides, Path(path).parent)


def dump_config(config: Config) -> str:
    """Every setting that is in use, as YAML that `load_config` reads back."""
    return dump_yaml(config.in_use())


def _checked(values: dict[str, Any], overrides: Overrides, folder: Path) -> Config:
    """The file's values, then its variants for the game, and then the overrides, which win."""
    assignments = list(parsed_overrides(overrides))
    config = _validated(values, assignments, folder)
    if config.variants:
        game, network = config.make_game(), config.network.name
        for variant in (one for one in config.variants if one.suits(game, network)):
            for key, value in variant.use.items():
                _assign(values, key, value)
        config = _validated(values, [*assignments, ("variants", [])], folder)
    if config.schedule_steps is None:
        return config

    overridden = dict(assignments)
    if config.minutes is None:
        if config.steps == MAX_WHOLE:
            raise InputError("without its minutes this run would never end; set steps too")
        written = config.model_dump(exclude_unset=True)
        fitted = stretched(written, config.steps / config.schedule_steps, kept=overridden)
        return _parsed(fitted | {"schedule_steps": None})
    # The schedules follow the clock. Minutes that are asked for take the place of the steps.
    if values.get("minutes") is None and "steps" not in overridden:
        return config.model_copy(update={"steps": MAX_WHOLE})
    return config


def _validated(values: dict[str, Any], assignments: list[tuple[str, Any]], folder: Path) -> Config:
    values = _plain(values)
    _drop_options_of_replaced_network(values, dict(assignments))
    for key, value in assignments:
        _assign(values, key, _plain(value))
    config = _parsed(values)
    _check_is_used(config, values, [key for key, _ in assignments])
    for options in (config.game, *(board.options for board in _boards(config))):
        _inline_map(options, folder)
    config.make_game()
    return config


def _parsed(values: dict[str, Any]) -> Config:
    try:
        return Config.model_validate(values)
    except pydantic.ValidationError as error:
        raise explain(error) from error


def _plain(value: Any) -> Any:
    """A copy in the types that YAML holds, since a sweep may give NumPy's numbers and paths."""
    if isinstance(value, Mapping):
        return {_plain(key): _plain(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(inner) for inner in value]
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def parsed_overrides(overrides: Overrides) -> Iterator[tuple[str, Any]]:
    if isinstance(overrides, Mapping):
        yield from ((str(key), value) for key, value in overrides.items())
        return
    for assignment in [overrides] if isinstance(overrides, str) else overrides:
        key, equals, text = str(assignment).partition("=")
        if not equals:
            raise InputError(f"--set takes key=value, not {assignment!r}")
        yield key.strip(), parse_yaml(text, f"--set {key}")


def _drop_options_of_replaced_network(values: dict[str, Any], changes: dict[str, Any]) -> None:
    network = values.get("network")
    if isinstance(network, dict):
        name = network.get("name", BOARD)
        if changes.get("network.name", name) != name:
            network.pop("options", None)


def _assign(values: dict[str, Any], path: str, value: Any) -> None:
    if isinstance(values.get("game"), str | Game):
        values["game"] = Config.model_validate({"game": values["game"]}).game
    *parents, key = path.split(".")
    for parent in parents:
        if values.get(parent) is None:
            values[parent] = {}
        values = values[parent]
        if not isinstance(values, dict):
            raise InputError(f"--set {path}: {parent} has no keys of its own; set it as a whole")
    values[key] = value


def _check_is_used(config: Config, values: dict[str, Any], overridden: list[str]) -> None:
    """A config may hold several algorithms' sections, provided that it chooses between them."""
    unused = [name for name in sections() if name != config.algorithm]
    for key in overridden:
        section, _, inner = key.partition(".")
        if section in unused:
            raise InputError(f"--set {key} has no effect while algorithm is {config.algorithm}")
        if section == "network" and inner in BOARD_KEYS and config.network.name != BOARD:
            raise InputError(
                f"--set {key} has no effect on the network {config.network.name!r}; "
                "its own arguments go under network.options"
            )
    for name in unused:
        if values.get(name) and "algorithm" not in values:
            raise InputError(
                f"config key {name!r} has no effect while algorithm is {config.algorithm}; "
                f"add 'algorithm: {name}'"
            )


def _boards(config: Config) -> Iterator[Board]:
    for _, value in config.settings:
        if isinstance(value, list):
            yield from (item for item in value if isinstance(item, Board))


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
