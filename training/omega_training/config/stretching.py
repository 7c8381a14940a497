"""Stretches a config's schedules over a run of another length."""

import math
from collections.abc import Callable, Collection
from typing import Any

#: The dotted keys, or their ends, that hold one step of a schedule.
_MOMENTS = (".from_step", ".until_step", "alphazero.warm_start.steps")


def stretched(values: dict[str, Any], factor: float, kept: Collection[str]) -> dict[str, Any]:
    """Checked `values` with each step of a schedule times `factor`, but for the keys `kept`."""
    moments = {0}

    def note(step: int) -> int:
        moments.add(step)
        return step

    _moved(values, "", note, kept)
    # However short the run, stages that followed each other still do.
    moved, last = {}, -1
    for step in sorted(moments):
        moved[step] = last = max(last + 1, math.floor(step * factor + 0.5))
    result: dict[str, Any] = _moved(values, "", moved.__getitem__, kept)
    return result


def _moved(value: Any, key: str, move: Callable[[int], int], kept: Collection[str]) -> Any:
    if key in kept:
        return value
    if isinstance(value, list):
        return [_moved(item, key, move, kept) for item in value]
    if not isinstance(value, dict):
        return move(value) if key.endswith(_MOMENTS) and isinstance(value, int) else value
    if all(isinstance(step, int) for step in value):
        return {move(step): number for step, number in value.items()}
    return {
        name: _moved(inner, f"{key}.{name}".lstrip("."), move, kept)
        for name, inner in value.items()
    }
