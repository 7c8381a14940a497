"""The kinds of value that a config holds, and how its schedules stretch to another length."""

import re
from collections.abc import Callable, Mapping
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

#: One hundred to some people, and a hundred thousand to others.
DOTTED_THOUSANDS = re.compile(r"[1-9]\d{0,2}(\.000)+")

MAX_WHOLE = 10**18
MAX_REAL = 1e30  # float32 holds it, with room to scale it


def _plain_number(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"expected a number, not {str(value).lower()}")
    if isinstance(value, str) and "," in value:
        raise ValueError(f"{value!r} has a comma; write numbers as 1_000_000 or 0.5")
    return value


def _plain_whole_number(value: Any) -> Any:
    if isinstance(value, str) and DOTTED_THOUSANDS.fullmatch(value):
        raise ValueError(f"{value!r} can be read two ways; write thousands as 100_000 or 1e5")
    return _plain_number(value)


Whole = Annotated[int, BeforeValidator(_plain_whole_number)]
Real = Annotated[float, BeforeValidator(_plain_number)]
Step = Annotated[Whole, Field(ge=0, le=MAX_WHOLE)]
Count = Annotated[Whole, Field(ge=1, le=MAX_WHOLE)]
Weight = Annotated[Real, Field(ge=0, le=MAX_REAL)]
Positive = Annotated[Real, Field(gt=0, le=MAX_REAL)]
Fraction = Annotated[Real, Field(ge=0, le=1)]
_AT_STEP_0 = BeforeValidator(lambda value: value if isinstance(value, dict) else {0: value})
#: A number, or values at steps with straight lines between them.
Schedule = Annotated[dict[Step, Weight], _AT_STEP_0, Field(min_length=1)]
Share = Annotated[dict[Step, Fraction], _AT_STEP_0, Field(min_length=1)]


def value_at(schedule: dict[int, float], step: int) -> float:
    steps = sorted(schedule)
    return float(np.interp(step, steps, [schedule[known] for known in steps]))


class Section(BaseModel):
    """A part of a config: a frozen pydantic model that refuses keys which it does not know."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        str_strip_whitespace=True,
        validate_default=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _empty_means_defaults(cls, values: Any) -> Any:
        return {} if values is None else values


class BoardSettings(Section):
    options: dict[str, Any] = Field(default={}, description="Game options, over those of `game`.")
    games: Count = Field(default=256, le=1_000_000, description="Games in each iteration.")
    from_step: Step = Field(default=0, description="The step at which it comes into use.")
    until_step: Step | None = Field(default=None, description="The step at which its use ends.")

    def is_active(self, step: int) -> bool:
        return self.from_step <= step and (self.until_step is None or step < self.until_step)


def _always_one_in_use(boards: list[BoardSettings]) -> list[BoardSettings]:
    for step in [0, *(board.until_step or 0 for board in boards)]:
        if not any(board.is_active(step) for board in boards):
            raise ValueError(f"none of the boards is in use at step {step:,}")
    return boards


Boards = Annotated[list[BoardSettings], Field(min_length=1), AfterValidator(_always_one_in_use)]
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
