"""The kinds of value that a config holds, and the base of its sections."""

import re
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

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
#: A number, or values at steps with straight lines between them.
Schedule = Annotated[
    dict[Step, Weight],
    BeforeValidator(lambda value: value if isinstance(value, dict) else {0: value}),
    Field(min_length=1),
]


def value_at(schedule: dict[int, float], step: int) -> float:
    """A schedule's value at a step."""
    steps = sorted(schedule)
    return float(np.interp(step, steps, [schedule[known] for known in steps]))


class Section(BaseModel):
    """A part of a config: a frozen pydantic model that refuses keys which it does not know.

    Example:
        ```python
        class Evolution(omega_training.Section):
            mutants: int = pydantic.Field(8, ge=1, description="Tried in each iteration.")
        ```
    """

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
