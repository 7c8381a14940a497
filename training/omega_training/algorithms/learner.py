"""What the training loop needs from an algorithm, and the algorithms by name."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch

from omega_env._utils.arrays import Rows
from omega_env._utils.errors import InputError
from omega_env.batching.rewards import Payer
from omega_env.core.game import Game
from omega_env.envs.games import Games
from omega_env.workers.pool import Pool
from omega_training.config.schema import ALGORITHMS, Config
from omega_training.config.values import Section
from omega_training.models.checkpoint import Tensors
from omega_training.models.model import Model, Portable
from omega_training.models.optimiser import Optimiser

GAMES = 5  # to try things on: more than the players, so that swapped axes show
_STEPS_PER_CELL = 20  # a game need not end


class Setup(NamedTuple):
    """What a learner is given.

    Attributes:
        config: The run's config. `config.settings` is the algorithm's own section.
        model: The network to train in place, on its device. `model.game` is the game.
        pool: The workers, as `ray` and `workers` asked for them. A single one is this process.
        expert: The version that the name `expert` has in this run.
        opponents: What each opponent's name stands for in this run, which keeps copies of files.
    """

    config: Config
    model: Model
    pool: Pool
    ray: str | None = None
    workers: int | None = None
    expert: str = "expert"
    opponents: Mapping[str, str] = {}

    def optimiser(self) -> Optimiser:
        return Optimiser(self.model.network, self.config.weight_decay, self.config.optimiser)

    def for_workers(self) -> Portable:
        """The present weights, to send with a task. Ray's tasks reserve no GPU, so use none."""
        model = self.model
        device, precision = model.device, model.precision
        if self.ray is not None and device.type != "cpu":
            device, precision = torch.device("cpu"), torch.float32
        return Portable(model.game, model.blueprint, model.arrays(), device, precision)


class Footprint(NamedTuple):
    """Bytes, from which a learner estimates its memory."""

    weights: int  # one copy of the network
    observation: int  # one position's planes and mask
    activations: int  # what a training batch keeps for each position until its backward pass


class Need(NamedTuple):
    """Bytes of memory, and whether they are on the model's device."""

    size: float
    on_device: bool = False


class Learner(ABC):
    """An algorithm. The loop around it evaluates, logs, saves, stops and resumes."""

    uses_workers: ClassVar[bool] = False  # whether it takes `--workers` and `--ray`
    remarks: ClassVar[Mapping[str, str]] = {}  # by key of `fixed`, for when a change is refused

    def __init__(self, setup: Setup) -> None:
        """Raise `InputError` here for bad settings, since nothing has been written yet."""
        self.setup = setup

    @abstractmethod
    def iterate(self, steps: int, seed: int) -> tuple[int, dict[str, float]]:
        """Gather experience and learn from it once. Return the steps taken, and metrics to log.

        `steps` were taken before, or are where the schedules are if the clock sets that. The global
        generators are seeded with `seed`, the source of all randomness that `state` does not hold.
        """

    def state(self) -> Tensors:
        """Everything, besides the network's weights, that later iterations depend on."""
        return {}

    def restore(self, state: Tensors) -> None:  # noqa: B027 - for a learner with no state
        """Take up what `state` gave."""

    def close(self) -> None:  # noqa: B027 - most learners hold nothing
        """Free threads, processes and the like. It is called however the run ends."""

    @classmethod
    def fixed(cls, config: Config) -> dict[str, Any]:
        """The settings that its state depends on, and so a resumed run cannot change.

        Values are plain. A list of dicts is taken for the game options of several boards.
        """
        return {}

    @classmethod
    def memory(cls, config: Config, footprint: Footprint) -> dict[str, Need]:
        """The least memory that it needs beside the network's, by the config key to lower."""
        return {}


def register_algorithm(name: str, learner: type[Learner], section: type[Section] = Section) -> None:
    """Let configs name an algorithm of your own, with a `section` of options under that name."""
    for given, base in ((learner, Learner), (section, Section)):
        if not (isinstance(given, type) and issubclass(given, base)):
            raise InputError(
                f"the algorithm {name!r} needs a subclass of omega_training.{base.__name__}, "
                f"not {given!r}"
            )
    if inspect.isabstract(learner):
        raise InputError(f"the algorithm {name!r} needs a method iterate(steps, seed)")
    if name in (*Config.model_fields, *dir(Config)):
        raise InputError(f"a config already has a {name!r}; choose another name for the algorithm")
    ALGORITHMS.add(name, (learner, section), source=learner)


def learner_class(algorithm: str) -> type[Learner]:
    return ALGORITHMS[algorithm][0]


def is_due(every: int, before: int, after: int) -> bool:
    """Whether an iteration from step `before` to step `after` passed a multiple of `every`."""
    return after // every > before // every


class Every:
    """`is_due` for a learner, which must count for itself: its `steps` may follow the clock."""

    def __init__(self, steps: int) -> None:
        self._every, self._counted = steps, 0

    def is_due(self, steps: int, taken: int) -> bool:
        """Call it once in each iteration, with the `steps` that `iterate` was given."""
        before = self._counted or steps
        self._counted = before + taken
        return is_due(self._every, before, self._counted)


def random_games(game: Game) -> list[Rows]:
    """Their positions at each step, up to the one in which the first of them ends."""
    games = Games(game, GAMES)
    games.begin(games.everyone)
    steps = [games.rows.copy()]
    while len(games.in_play()) == GAMES and len(steps) <= _STEPS_PER_CELL * game.cells:
        games.move_at_random(games.everyone)
        steps.append(games.rows.copy())
    return steps


def tried_payer(game: Game, reward: str, shaped: bool) -> Payer:
    """It raises now whatever `InputError` this reward meets in a whole game."""
    payer = Payer(game, reward, shaped)
    if not all(np.isfinite(payer.returns(rows)).all() for rows in random_games(game)):
        raise InputError(f"{game!r} pays a reward of NaN or infinity; check its standings")
    return payer
