"""Whom a learner plays: a curriculum of named agents, and a pool of snapshots of its network.

The pool is prioritised fictitious self-play (Vinyals et al., 2019): the more often the learner
has lately lost to a snapshot, the more games it plays against it.
"""

from collections.abc import Mapping
from typing import Annotated

import numpy as np
import torch
from pydantic import AfterValidator, Field

from omega_env._utils.arrays import Array
from omega_env.agents.protocol import BatchAgent
from omega_training.config.values import Count, Section, Step, Weight
from omega_training.models.checkpoint import Tensors, prefixed, under
from omega_training.models.model import Model

PAST = "past"  # as an opponent, the pool of the learner's own snapshots

#: The columns of a tally, which counts the learner's results with a row for each opponent.
WON, DRAWN, LOST = range(3)

_MEMORY = 200  # games over which the record against a snapshot is averaged
_LEAST_PRIORITY = 0.02


class Stage(Section):
    from_step: Step = Field(default=0, description="The step at which the stage begins.")
    opponents: dict[str, Weight] = Field(min_length=1, description="A weight for each agent name.")


class Snapshots(Section):
    pool: Count = Field(default=4, le=64, description="Past networks in the pool.")
    snapshot_every: Count = Field(default=100_000, description="Steps between additions.")


def _in_order(stages: list[Stage]) -> list[Stage]:
    starts = [stage.from_step for stage in stages]
    if starts[0] or starts != sorted(set(starts)):
        raise ValueError("the curriculum's from_step must start at 0 and rise")
    if not all(sum(stage.opponents.values()) for stage in stages):
        raise ValueError("each stage of the curriculum needs an opponent with a weight above 0")
    return stages


Curriculum = Annotated[list[Stage], Field(min_length=1), AfterValidator(_in_order)]


def stage_at(curriculum: list[Stage], step: int) -> Stage:
    return [stage for stage in curriculum if stage.from_step <= step][-1]


def opponent_names(curriculum: list[Stage]) -> list[str]:
    """Each name once, in the order of their first stages."""
    return list({name: 0 for stage in curriculum for name in stage.opponents})


class League:
    """The opponents by number: first the `named` ones, and then `pool` snapshots of `model`.

    A snapshot samples its moves, and starts as the model is now.
    """

    def __init__(self, named: Mapping[str, BatchAgent | None], model: Model, pool: int) -> None:
        self._names, self._model = list(named), model
        self._snapshots = [model.copy() for _ in range(pool)]
        self._past = [snapshot.agent(samples=True) for snapshot in self._snapshots]
        self.agents = [*named.values(), *self._past]
        self.loss_rates = np.full(pool, 0.5)

    def shares(self, weights: Mapping[str, float], past: float) -> list[float]:
        """Each agent's weight, from those by name. The snapshots divide `past` among them."""
        named = [weights.get(name, 0.0) for name in self._names]
        priorities = self.loss_rates**2 + _LEAST_PRIORITY
        return [*named, *(past * priorities / priorities.sum())]

    def record(self, opponent: int, loss: float) -> None:
        """One game, whose `loss` is 1 if the learner lost it and a half for a draw."""
        if (index := opponent - len(self._names)) >= 0:
            self.loss_rates[index] += (loss - self.loss_rates[index]) / _MEMORY

    def record_tally(self, tally: Array) -> None:
        """Games in no order, so that each counts as their mean."""
        for opponent, results in enumerate(tally):
            for _ in range(games := int(results.sum())):
                self.record(opponent, (results[LOST] + results[DRAWN] / 2) / games)

    def win_rates(self, tally: Array) -> dict[str, float]:
        """Metrics to log: over all games, and for each kind of opponent that had any."""
        kinds = dict(zip(self._names, tally, strict=False))
        kinds.setdefault(PAST, tally[len(self._names) :].sum(0))
        rows = {"win_rate": tally.sum(0)} | {f"win_rate/{name}": row for name, row in kinds.items()}
        return {key: row[WON] / row.sum() for key, row in rows.items() if row.any()}

    def take_snapshot(self) -> None:
        """Put the model in place of the snapshot that it beats most easily."""
        weakest = int(self.loss_rates.argmin())
        self._replace(weakest, self._model.network.state_dict())
        self.loss_rates[weakest] = 1 - 1 / self._model.game.players

    def _replace(self, index: int, weights: Tensors) -> None:
        self._snapshots[index].network.load_state_dict(weights)
        self._past[index].predictor = self._snapshots[index].predictor()

    def state(self) -> Tensors:
        state = {"loss_rates": torch.from_numpy(self.loss_rates)} if self._snapshots else {}
        for index, snapshot in enumerate(self._snapshots):
            state |= prefixed(str(index), snapshot.network.state_dict())
        return state

    def restore(self, state: Tensors) -> None:
        for index in range(len(self._snapshots)):
            self.loss_rates[index] = state["loss_rates"][index]
            self._replace(index, under(str(index), state))
