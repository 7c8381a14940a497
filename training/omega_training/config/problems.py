"""Checks a config against the schema, and says what is wrong in one line, in its own terms."""

import difflib
import functools
import typing
from collections.abc import Iterator
from typing import Any

import pydantic
from pydantic.fields import FieldInfo

from omega_env._utils.errors import InputError, unknown
from omega_env.games import game_names, game_options
from omega_training.config.schema import Config, Network, sections
from omega_training.config.values import Section

#: By the first word of pydantic's name for the problem.
_KINDS = {
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "string": "text",
    "list": "a list, as [a, b]",
    "dict": "keys with values, as {key: value}",
    "model": "keys with values, as {key: value}",
}
_UNKNOWN_KEY = ("extra_forbidden", "invalid_key")


def validated(values: dict[str, Any]) -> Config:
    try:
        return Config.model_validate(values)
    except pydantic.ValidationError as error:
        raise _explained(error) from error


def _explained(error: pydantic.ValidationError) -> InputError:
    # A misspelt key comes first, since it is also why the right one is missing.
    problem: Any = min(error.errors(), key=lambda found: found["type"] not in _UNKNOWN_KEY)
    if problem["type"] in _UNKNOWN_KEY:
        *parents, name = problem["loc"]
        return _unknown_key(_dotted(parents), str(name))
    if not problem["loc"]:
        return InputError(_reason(problem))
    return InputError(f"config key {_dotted(problem['loc'])!r}: {_reason(problem)}")


def _dotted(location: Any) -> str:
    return ".".join(part for part in location if isinstance(part, str) and part != "[key]")


def _reason(problem: Any) -> str:
    if problem["type"] == "value_error":
        return str(problem["ctx"]["error"])
    if problem["type"] == "missing":
        return "it is missing"
    if problem["type"] == "less_than_equal":
        limit = f"{problem['ctx']['le']:,}".removesuffix(".0")
        return f"should be at most {limit} (got {problem['input']!r})"
    kind = _KINDS.get(problem["type"].partition("_")[0])
    wanted = f"should be {kind}" if kind else problem["msg"].removeprefix("Input ").lower()
    given = "nothing" if problem["input"] is None else repr(problem["input"])
    return f"{wanted} (got {given})"


def _unknown_key(section: str, name: str) -> InputError:
    key = f"{section}.{name}" if section else name
    options = {option: None for game in game_names() for option in game_options(game)}
    holder = f"{section}.options" if section.endswith(".boards") else "game"
    known = [*config_keys(), *(f"{holder}.{option}" for option in options)]
    if "." in name and key in known:
        outer, _, inner = name.partition(".")
        return InputError(
            f"config key {name!r}: dots are for --set; "
            f"in a file, indent '{inner}:' under '{outer}:'"
        )
    if misplaced := [other for other in known if other.rpartition(".")[2] == name]:
        nearest = max(misplaced, key=lambda other: other.startswith(f"{section}."))
        return InputError(f"unknown config key {key!r}; did you mean {nearest!r}?")
    if section == "network" and not difflib.get_close_matches(name, Network.model_fields):
        return InputError(f"unknown config key {key!r}; did you mean 'network.options.{name}'?")
    return unknown("config key", key, [k for k in known if k.rpartition(".")[0] == section])


def config_keys() -> dict[str, FieldInfo]:
    """Every dotted key of a config, with its default, limits and description."""
    return _keys_with(tuple(sections().items()))


def holds_keys(key: str) -> bool:
    """Whether a dotted key names a section, and not a value."""
    field = config_keys().get(key)
    return key in ("game", "network.options") or _is_section(field and field.annotation)


def _is_section(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, Section)


@functools.cache
def _keys_with(algorithms: tuple[tuple[str, type[Section]], ...]) -> dict[str, FieldInfo]:
    keys = dict(_fields(Config, ""))
    for name, section in algorithms:
        keys[name] = FieldInfo(annotation=section, description=section.__doc__)
        keys.update(_fields(section, f"{name}."))
    return keys


def _fields(section: type[Section], prefix: str) -> Iterator[tuple[str, FieldInfo]]:
    for name, field in section.model_fields.items():
        yield prefix + name, field
        kinds: list[Any] = [field.annotation, *typing.get_args(field.annotation)]
        for kind in filter(_is_section, kinds):
            yield from _fields(kind, f"{prefix}{name}.")
