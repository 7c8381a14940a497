"""Every key of a training config. `docs/config.md` explains them.

Schedules count in steps, never in fractions of the run, so that a run which is extended
equals one that was that long from the start.
"""

from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from omega_env.batching.threads import MAX_THREADS
from omega_env.core.game import Game
from omega_env.core.row import MAX_ACTIONS
from omega_env.games import DEFAULT_GAME, make_game
from omega_env.search.trees import MAX_SIMULATIONS
from omega_training.config.yaml_text import DOTTED_THOUSANDS

FORMAT_VERSION = 1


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


def _game_section(value: Any) -> Any:
    if value is None:
        return {"name": DEFAULT_GAME}
    return {"name": value} if isinstance(value, str) else value


_Whole = Annotated[int, BeforeValidator(_plain_whole_number)]
_Real = Annotated[float, BeforeValidator(_plain_number)]
Step = Annotated[_Whole, Field(ge=0)]
Count = Annotated[_Whole, Field(ge=1)]
Weight = Annotated[_Real, Field(ge=0)]
Positive = Annotated[_Real, Field(gt=0)]
Fraction = Annotated[_Real, Field(ge=0, le=1)]
#: A number, or values at steps with straight lines between them.
Schedule = Annotated[
    dict[Step, Weight],
    BeforeValidator(lambda value: value if isinstance(value, dict) else {0: value}),
    Field(min_length=1),
]


def value_at(schedule: dict[int, float], step: int) -> float:
    steps = sorted(schedule)
    return float(np.interp(step, steps, [schedule[known] for known in steps]))


class Section(BaseModel):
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


class Network(Section):
    channels: Annotated[Count, Field(le=1024)] = 32
    blocks: Annotated[Step, Field(le=64)] = 2


class Evaluation(Section):
    every: Count = 100_000
    games: Annotated[Count, Field(le=100_000)] = 200
    opponents: Annotated[list[str], Field(min_length=1)] = ["random", "greedy", "heuristic"]


class Stage(Section):
    from_step: Step = 0
    opponents: Annotated[dict[str, Weight], Field(min_length=1)]


class SelfPlay(Section):
    share: Schedule = {0: 0.0}  # of games; at 0 throughout there is no pool
    pool: Annotated[Count, Field(le=64)] = 4
    snapshot_every: Count = 100_000

    @model_validator(mode="after")
    def _check(self) -> Self:
        if max(self.share.values()) > 1:
            raise ValueError("share must be a fraction from 0 to 1")
        return self

    @property
    def pool_size(self) -> int:
        return self.pool if any(self.share.values()) else 0


class Ppo(Section):
    envs: Count = 128
    rollout_steps: Annotated[Count, Field(le=2**20)] = 4096  # over all envs
    batch_size: Annotated[_Whole, Field(ge=2)] = 256
    epochs: Count = 1
    gamma: Fraction = 1.0
    gae_lambda: Fraction = 0.8
    clip_range: Positive = 0.2
    entropy_weight: Schedule = {0: 0.01}
    value_weight: Weight = 0.5
    reward: Literal["win", "margin"] = "margin"
    shaped: bool = True
    curriculum: Annotated[list[Stage], Field(min_length=1)] = [Stage(opponents={"heuristic": 1})]
    self_play: SelfPlay = SelfPlay()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.rollout_steps % self.envs or self.rollout_steps < 2:
            raise ValueError(
                f"rollout_steps ({self.rollout_steps}) must be at least 2 "
                f"and a multiple of envs ({self.envs})"
            )
        if self.rollout_steps % self.batch_size == 1:
            raise ValueError(f"a batch_size of {self.batch_size} leaves a last batch of one step")
        starts = [stage.from_step for stage in self.curriculum]
        if starts[0] or starts != sorted(set(starts)):
            raise ValueError("the curriculum's from_step must start at 0 and rise")
        if not all(sum(stage.opponents.values()) for stage in self.curriculum):
            raise ValueError("each stage of the curriculum needs an opponent with a weight above 0")
        return self

    @property
    def opponent_names(self) -> list[str]:
        return list({name: 0 for stage in self.curriculum for name in stage.opponents})


class Board(Section):
    options: dict[str, Any] = {}  # over those of `game`
    games: Count = 256  # in each iteration
    from_step: Step = 0
    until_step: Step | None = None

    def is_active(self, step: int) -> bool:
        return self.from_step <= step and (self.until_step is None or step < self.until_step)


class WarmStart(Section):
    steps: Step = 0
    simulations: Annotated[Count, Field(le=MAX_SIMULATIONS)] = 1000


class AlphaZero(Section):
    boards: Annotated[list[Board], Field(min_length=1)] = [Board()]
    games_at_once: Annotated[Count, Field(le=4096)] = 128
    simulations: Annotated[Count, Field(le=10_000)] = 16
    considered: Annotated[Count, Field(le=MAX_ACTIONS)] = 8
    value_scale: Positive = 0.5
    random_opening: Step = 4
    solved_actions: Annotated[Step, Field(le=17)] = 9
    value_lambda: Fraction = 0.8
    warm_start: WarmStart = WarmStart()
    replay_size: Annotated[Count, Field(le=2_000_000)] = 200_000  # positions, for each board
    reuse: Positive = 4.0
    batch_size: Annotated[Count, Field(le=65_536)] = 256
    value_weight: Weight = 1.0
    margin_weight: Weight = 1.0
    colour_weight: Weight = 0.5

    @model_validator(mode="after")
    def _check(self) -> Self:
        for step in [0, *(board.until_step or 0 for board in self.boards)]:
            if not any(board.is_active(step) for board in self.boards):
                raise ValueError(f"none of the boards is in use at step {step:,}")
        return self


class Config(Section):
    format: Literal[1] = 1
    algorithm: Literal["ppo", "alphazero"] = "ppo"
    #: `name`, and that game's options.
    game: Annotated[dict[str, Any], BeforeValidator(_game_section)] = {"name": DEFAULT_GAME}
    seed: Annotated[Step, Field(lt=2**63)] = 0
    steps: Count = 1_000_000
    minutes: Positive | None = None
    init: str | None = None
    learning_rate: Schedule = {0: 2e-3}
    weight_decay: Weight = 0.01
    checkpoint_every: Count = 100_000
    device: str = "auto"
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    threads: Annotated[Count, Field(le=MAX_THREADS)] | None = None
    network: Network = Network()
    evaluation: Evaluation = Evaluation()
    ppo: Ppo = Ppo()
    alphazero: AlphaZero = AlphaZero()

    @property
    def unused_section(self) -> str:
        return "ppo" if self.algorithm == "alphazero" else "alphazero"

    def in_use(self, mode: str = "python") -> dict[str, Any]:
        """Every value but those of the other algorithm."""
        return self.model_dump(mode=mode, exclude={self.unused_section})

    def make_game(self, **changes: Any) -> Game:
        options = {**self.game, **changes}
        return make_game(options.pop("name", DEFAULT_GAME), **options)
