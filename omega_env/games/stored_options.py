"""A game's options as they come from a file or a page, which may be a stranger's."""

from collections.abc import Mapping
from typing import Any

from omega_env.errors import InputError

_MAP_MARKS = frozenset(".# \t\r\n")


def self_contained(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options, provided that they are plain values and name no file to read."""
    checked = dict(options)
    for option, value in checked.items():
        if isinstance(value, list | dict):
            raise InputError(f"the option {option!r} must be a single value")
    # Games take any other text for the path of a map.
    drawing = checked.get("board_map")
    if isinstance(drawing, str) and not _MAP_MARKS.issuperset(drawing):
        raise InputError("'board_map' must be the map itself, in '.' and '#', and not a file")
    return checked
