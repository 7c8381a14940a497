"""Stretches a config's schedules over a run of another length."""

from collections.abc import Callable, Mapping
from typing import Any

#: The ends of the keys that hold one step of a schedule.
_MOMENTS = (".from_step", ".until_step", "alphazero.warm_start.steps")


def stretched(
    values: dict[str, Any], lengths: Mapping[tuple[str, ...], int | None], length: int
) -> dict[str, Any]:
    """Checked `values` for a run of `length`, where `lengths` has what each was written for."""
    for (*parents, name), written_for in lengths.items():
        section = values
        for parent in parents:
            section = section.get(parent, {})
        if written_for and name in section:
            key = ".".join([*parents, name])
            section[name] = _stretched(section[name], key, length, written_for)
    return values


def _stretched(value: Any, key: str, length: int, written_for: int) -> Any:
    moments = {0: 0}
    _moved(value, key, lambda step: moments.setdefault(step, step))
    last = -1
    for step in sorted(moments):  # however short the run, stages that followed each other still do
        moments[step] = last = max(last + 1, (step * length + written_for // 2) // written_for)
    return _moved(value, key, moments.__getitem__)


def _moved(value: Any, key: str, move: Callable[[int], int]) -> Any:
    if isinstance(value, list):
        return [_moved(item, key, move) for item in value]
    if not isinstance(value, dict):
        return move(value) if key.endswith(_MOMENTS) and isinstance(value, int) else value
    if all(isinstance(step, int) for step in value):
        return {move(step): number for step, number in value.items()}
    return {name: _moved(inner, f"{key}.{name}", move) for name, inner in value.items()}
