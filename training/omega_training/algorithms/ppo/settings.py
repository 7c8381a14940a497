"""The `ppo` section of a config."""

from typing import Self

from pydantic import Field, model_validator

from omega_training.config.values import (
    Count,
    Curriculum,
    Fraction,
    Positive,
    Schedule,
    Section,
    Snapshots,
    Stage,
    Weight,
    opponent_names,
)


class PoolShare(Snapshots):
    """The pool of past networks, and its share of the games."""

    share: Schedule = Field(
        default={0: 0.0}, description="A schedule: the share of games against the pool."
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if max(self.share.values()) > 1:
            raise ValueError("share must be a fraction from 0 to 1")
        return self

    @property
    def pool_size(self) -> int:
        return self.pool if any(self.share.values()) else 0


class Ppo(Section):
    """sb3-contrib's MaskablePPO, in one seat against opponents."""

    envs: Count = Field(default=128, le=2**20, description="Games at once.")
    rollout_steps: Count = Field(
        default=4096,
        le=2**20,
        description="Steps in an iteration, over all envs; a multiple of `envs`.",
    )
    batch_size: Count = Field(default=256, ge=2, description="Steps in a minibatch.")
    epochs: Count = Field(default=1, le=1000, description="Passes over each rollout.")
    gamma: Fraction = Field(default=1.0, description="The discount.")
    gae_lambda: Fraction = Field(
        default=0.8, description="The λ of generalised advantage estimation."
    )
    clip_range: Positive = Field(
        default=0.2, description="How far a probability ratio may move from 1."
    )
    entropy_weight: Schedule = Field(
        default={0: 0.01}, description="A schedule: the entropy bonus."
    )
    value_weight: Weight = Field(default=0.5, description="The weight of the critic's loss.")
    reward: str = Field(default="margin", description="`win`, `margin`, or a registered reward.")
    shaped: bool = Field(
        default=True, description="Whether each step is paid its change in the reward."
    )
    curriculum: Curriculum = Field(
        default=[Stage(opponents={"heuristic": 1})], description="Stages, each with its opponents."
    )
    self_play: PoolShare = Field(default=PoolShare(), description="Past networks as opponents.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.rollout_steps % self.envs or self.rollout_steps < 2:
            raise ValueError(
                f"rollout_steps ({self.rollout_steps}) must be at least 2 "
                f"and a multiple of envs ({self.envs})"
            )
        if self.rollout_steps % self.batch_size == 1:
            raise ValueError(f"a batch_size of {self.batch_size} leaves a last batch of one step")
        return self

    @property
    def opponent_names(self) -> list[str]:
        return opponent_names(self.curriculum)
