"""The page that lists every config key, from the schema. Running this module prints it."""

import functools
import itertools
import json
from typing import Any

import pydantic
import pydantic_core
from pydantic.fields import FieldInfo

from omega_training.config.layers import Layer, merged
from omega_training.config.loading import make_config
from omega_training.config.schema import config_keys, sections
from omega_training.config.values import MAX_REAL, MAX_WHOLE

_OPENING = """\
<!-- Written by: python -m tests.training.config_reference > docs/config-keys.md -->
# Config keys

This page lists every key of a training config. [Training configs](config.md) explains how to write
one. The defaults are those for two-player Omega on side 5 with the network `graph`. Where no limit
is given, a count may be up to 1e18 and any other number up to 1e30.
"""
_HEADER = "| key | default | at most | meaning |\n| --- | --- | --- | --- |"


def config_reference() -> str:
    """Markdown, with a table for any run and one for each registered algorithm."""
    keys, algorithms, parts = config_keys(), sections(), [_OPENING]
    for section, names in itertools.groupby(keys, lambda key: _section_of(key, algorithms)):
        title = f"## `{section}`\n\n{keys[section].description}" if section else "## Any run"
        rows = [_row(name, keys[name], _defaults(section)) for name in names if name != section]
        parts.append("\n".join([title, "", _HEADER, *rows, ""]))
    return "\n".join(parts)


@functools.cache
def _defaults(algorithm: str) -> dict[str, Any]:
    """By dotted key, what a config has if it says nothing but its algorithm."""
    values = make_config({"algorithm": algorithm} if algorithm else {}).in_use("json")
    flat = {".".join(key): value for key, (value, _) in merged([Layer(values)]).items()}
    return flat | {"network.options": values["network"]["options"]}


def _section_of(key: str, algorithms: dict[str, Any]) -> str:
    first = key.partition(".")[0]
    return first if first in algorithms else ""


def _row(key: str, field: FieldInfo, defaults: dict[str, Any]) -> str:
    default = _default(field, defaults.get(key, field.default))
    return f"| `{key}` | {default} | {_limit(field)} | {field.description or ''} |"


def _default(field: FieldInfo, value: Any) -> str:
    if field.is_required():
        return "required"
    if isinstance(field.default, pydantic.BaseModel):
        return ""
    value = pydantic_core.to_jsonable_python(value)
    if isinstance(value, dict) and list(value) == ["0"]:  # a schedule that never changes
        value = value["0"]
    return "`" + json.dumps(value).replace('"', "") + "`"


def _limit(field: FieldInfo) -> str:
    limits = [rule.le for rule in field.metadata if hasattr(rule, "le")]
    limit = min(limits, default=MAX_WHOLE)
    return "" if limit in (MAX_WHOLE, MAX_REAL) else f"{limit:,}"


if __name__ == "__main__":
    print(config_reference(), end="")
