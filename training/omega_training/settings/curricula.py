"""Boards and opponents that change as a run goes on. Any algorithm's section may use them."""

from typing import Annotated, Any

from pydantic import AfterValidator, Field

from omega_training.settings.values import Count, Section, Step, Weight

PAST = "past"  # as an opponent, the pool of the learner's own snapshots


class Board(Section):
    """One of the boards that share a run."""

    options: dict[str, Any] = Field(default={}, description="Game options, over those of `game`.")
    games: Count = Field(
        default=256, le=1_000_000, description="Games in each iteration, whole or in progress."
    )
    from_step: Step = Field(default=0, description="The step at which it comes into use.")
    until_step: Step | None = Field(
        default=None, description="The step at which it goes out of use."
    )

    def is_active(self, step: int) -> bool:
        return self.from_step <= step and (self.until_step is None or step < self.until_step)


class Stage(Section):
    """The opponents from one step on."""

    from_step: Step = Field(default=0, description="The step at which the stage begins.")
    opponents: dict[str, Weight] = Field(min_length=1, description="A weight for each agent name.")


class Snapshots(Section):
    """A pool of the learner's past networks as opponents."""

    pool: Count = Field(default=4, le=64, description="Past networks in the pool.")
    snapshot_every: Count = Field(
        default=100_000, description="Steps between additions to the pool."
    )


def _always_one_in_use(boards: list[Board]) -> list[Board]:
    for step in [0, *(board.until_step or 0 for board in boards)]:
        if not any(board.is_active(step) for board in boards):
            raise ValueError(f"none of the boards is in use at step {step:,}")
    return boards


def _in_order(stages: list[Stage]) -> list[Stage]:
    starts = [stage.from_step for stage in stages]
    if starts[0] or starts != sorted(set(starts)):
        raise ValueError("the curriculum's from_step must start at 0 and rise")
    if not all(sum(stage.opponents.values()) for stage in stages):
        raise ValueError("each stage of the curriculum needs an opponent with a weight above 0")
    return stages


Boards = Annotated[list[Board], Field(min_length=1), AfterValidator(_always_one_in_use)]
Curriculum = Annotated[list[Stage], Field(min_length=1), AfterValidator(_in_order)]


def stage_at(curriculum: list[Stage], step: int) -> Stage:
    return [stage for stage in curriculum if stage.from_step <= step][-1]


def opponent_names(curriculum: list[Stage]) -> list[str]:
    """Each name once, in the order of their first stages."""
    return list({name: 0 for stage in curriculum for name in stage.opponents})
