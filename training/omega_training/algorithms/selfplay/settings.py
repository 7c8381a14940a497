"""The config's section `selfplay`."""

import math

from pydantic import Field

from omega_env.batching.random_steps import MAX_OPENING
from omega_training.algorithms.league import PAST, Curriculum, Snapshots, Stage, opponent_names
from omega_training.config import values
from omega_training.config.values import (
    Count,
    Fraction,
    Positive,
    Schedule,
    Section,
    Share,
    Step,
    Weight,
)

SELF = "self"  # in a curriculum, the learner itself


class SelfPlay(Section):
    """PPO on every seat at once."""

    boards: values.Boards = Field(
        default=[values.BoardSettings(games=512)], description="Each with its games."
    )
    rollout: Count = Field(default=16, le=4096, description="Steps of each game in an iteration.")
    batch_size: Count = Field(default=1024, le=2**20, description="Steps in each update.")
    ramp_steps: Step = Field(
        default=0,
        description="Until this step, whatever the run's length, `rollout` and `batch_size` grow "
        "from an eighth, since a new network learns more from many small updates. It is 0 if you "
        "set either.",
    )
    epochs: Count = Field(default=1, le=1000, description="Passes over an iteration's steps.")
    opening: int = Field(
        default=0,
        ge=0,
        le=MAX_OPENING,
        description="Random steps that start each game, so that an opponent's games differ.",
    )
    reward: str = Field(default="margin", description="A registered reward.")
    shaped: bool = Field(default=True, description="Whether steps are paid the reward's change.")
    gae_lambda: Fraction = Field(default=0.8, description="How far ahead an advantage looks.")
    value_lambda: Fraction = Field(default=0.8, description="How far ahead a value's target looks.")
    average_rolls: bool = Field(
        default=True,
        description="Whether a roll counts as the mean of its faces, which takes out its luck.",
    )
    average_actions: bool = Field(
        default=True,
        description="Whether to use each action's log-probability as a control variate for the "
        "returns. That learns sooner when the entropy weight is high.",
    )
    win_share: Share = Field(
        default={0: 0.0},
        description="The share of an advantage that comes from the win probability, "
        "and not from the reward. It counts as 0 for a network without win logits.",
    )
    clip_range: Positive = Field(default=0.2, description="PPO's limit on a change of probability.")
    entropy_weight: Schedule = Field(
        default={0: 0.2},
        description="Against advantages of unit variance. Omega does best with much.",
    )
    value_weight: Weight = Field(default=3.0, description="Of the loss on the reward to come.")
    win_weight: Weight = Field(default=3.0, description="Of the loss on who wins.")
    curriculum: Curriculum = Field(
        default=[Stage(opponents={SELF: 1})],
        description=f"Who takes the other seats: `{SELF}`, `{PAST}`, or any agent.",
    )
    past: Snapshots = Field(default=Snapshots(), description=f"The pool that `{PAST}` names.")

    def sizes_after(self, steps: int) -> tuple[int, int]:
        """The `rollout` and `batch_size` in use, which grow with the square root of the steps."""
        share = math.sqrt(min(steps / self.ramp_steps, 1)) if self.ramp_steps else 1
        rollout = math.ceil(max(share, 1 / 8) * self.rollout)
        return rollout, math.ceil(self.batch_size * rollout / self.rollout)

    @property
    def pool_size(self) -> int:
        return self.past.pool if PAST in opponent_names(self.curriculum) else 0
