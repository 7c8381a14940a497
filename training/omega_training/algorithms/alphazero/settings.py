"""The `alphazero` section of a config."""

from pydantic import Field

from omega_env.core.row import MAX_ACTIONS
from omega_env.search.trees import MAX_SIMULATIONS
from omega_training.config.values import (
    Boards,
    BoardSettings,
    Count,
    Fraction,
    Positive,
    Section,
    Step,
    Weight,
)


class WarmStart(Section):
    """First games from `mcts`, which are cheaper than the network's and at first far better."""

    steps: Step = Field(default=0, description="How many of the run's first steps `mcts` plays.")
    simulations: Count = Field(
        default=1000, le=MAX_SIMULATIONS, description="For each of those steps."
    )


class AlphaZero(Section):
    """Self-play with Gumbel search, and a replay buffer."""

    boards: Boards = Field(default=[BoardSettings()], description="The boards that share the run.")
    games_at_once: Count = Field(default=128, le=4096, description="Games in one worker's task.")
    simulations: Count = Field(default=16, le=10_000, description="For each step.")
    considered: Count = Field(default=8, le=MAX_ACTIONS, description="Actions that the root tries.")
    value_scale: Positive = Field(
        default=0.5, description="How far values may overrule the policy."
    )
    random_opening: Step = Field(
        default=4, le=10_000, description="Each game opens with up to this many random steps."
    )
    solved_actions: Step = Field(
        default=9,
        le=17,
        description="Positions with at most this many actions get the solver's labels, where it "
        "applies. 0 turns the solver off.",
    )
    value_lambda: Fraction = Field(
        default=0.8, description="1 learns values from results alone, and 0 from the search alone."
    )
    warm_start: WarmStart = Field(default=WarmStart(), description="First games from `mcts`.")
    replay_size: Count = Field(
        default=200_000, le=2_000_000, description="Positions kept for each board."
    )
    reuse: Positive = Field(
        default=4.0, le=1000, description="Samples drawn for each new position."
    )
    batch_size: Count = Field(default=256, le=65_536, description="Positions in a minibatch.")
    value_weight: Weight = Field(
        default=1.0, description="Of the win loss, beside 1 for the policy's."
    )
    margin_weight: Weight = Field(
        default=1.0, description="Of the margin loss, if the network has one."
    )
    colour_weight: Weight = Field(
        default=0.5, description="Of the colour loss, if the network has one."
    )
