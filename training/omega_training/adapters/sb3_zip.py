"""A MaskablePPO model that the user trained and saved, as an agent."""

import itertools
from pathlib import Path

import numpy as np
from gymnasium import spaces
from sb3_contrib import MaskablePPO

from omega_env.agents.protocol import BatchAgent
from omega_env.arrays import Ints, Rows, Streams
from omega_env.batching.planes import Observer
from omega_env.core.game import Game
from omega_env.errors import InputError


class _ZipAgent(BatchAgent):
    def __init__(self, model: MaskablePPO, path: Path) -> None:
        super().__init__(0)
        self._model = model
        self._path = path
        self._observers: dict[Game, Observer] = {}

    def check(self, game: Game) -> None:
        """A zip does not name its game, so find the observation options that fit its spaces."""
        if game in self._observers:
            return
        for features, flat in itertools.product((False, True), repeat=2):
            observer = Observer(game, features, flat)
            fitting = observer.make_space(), spaces.Discrete(game.actions)
            if fitting == (self._model.observation_space, self._model.action_space):
                self._observers[game] = observer
                return
        raise InputError(f"{self._path} was trained on other spaces than those of {game!r}")

    def choose(self, game: Game, rows: Rows, streams: Streams) -> Ints:
        self.check(game)
        observations, masks = self._observers[game].observe(rows)
        actions, _ = self._model.predict(observations, action_masks=masks, deterministic=True)
        return actions.astype(np.int64)


def load_zip_agent(path: Path) -> BatchAgent:
    """This unpickles the file, so call it only with the user's consent."""
    try:
        return _ZipAgent(MaskablePPO.load(path, device="cpu"), path)
    except Exception as error:  # unpickling can raise anything
        raise InputError(f"{path} is damaged, or is not a saved MaskablePPO: {error}") from error
