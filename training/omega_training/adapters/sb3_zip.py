"""A MaskablePPO model that the user trained and saved, as an agent."""

import itertools
import logging
import pickle
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib import MaskablePPO

from omega_env.agents.protocol import BatchAgent, Decisions
from omega_env.arrays import Array, Ints, Rows, Streams
from omega_env.batching.planes import Observer
from omega_env.core.game import Game
from omega_env.errors import InputError

_log = logging.getLogger(__name__)


class _Scaling(NamedTuple):
    """What a VecNormalize does to observations."""

    mean: Array
    deviation: Array
    limit: float

    def apply(self, observations: Array) -> Array:
        scaled: Array = (observations - self.mean) / self.deviation
        return scaled.clip(-self.limit, self.limit).astype(np.float32)


class _ZipAgent(BatchAgent):
    def __init__(self, model: MaskablePPO, path: Path) -> None:
        super().__init__(0)
        self._policy = model.policy.eval()
        self._scaling = _scaling_for(model, path) if _saw_scaled_planes(model) else None
        self._path = path
        self._observers: dict[Game, Observer] = {}

    def check(self, game: Game) -> None:
        """A zip does not name its game, so find the observation options that fit its spaces."""
        if game in self._observers:
            return
        for features, flat in itertools.product((False, True), repeat=2):
            observer = Observer(game, features, flat)
            fitting = observer.make_space(), spaces.Discrete(game.actions)
            if fitting == (self._policy.observation_space, self._policy.action_space):
                self._observers[game] = observer
                return
        raise InputError(f"{self._path} was trained on other spaces than those of {game!r}")

    def choose(self, game: Game, rows: Rows, streams: Streams) -> Ints:
        return self.decide(game, rows, streams).actions

    @torch.no_grad()
    def decide(self, game: Game, rows: Rows, streams: Streams) -> Decisions:
        observations, masks = self._observers[game].observe(rows)
        seen = self._scaling.apply(observations) if self._scaling else observations
        found: Any = self._policy.get_distribution(self._policy.obs_to_tensor(seen)[0], masks)
        policy = found.distribution.probs.numpy()
        return Decisions(policy.argmax(axis=1), policy)


def _saw_scaled_planes(model: MaskablePPO) -> bool:
    """A zip keeps the last observations of its training, and the raw ones of a VecNormalize.

    One that scaled only the rewards has left the observations inside their space.
    """
    if model._last_original_obs is None or model._last_obs is None:
        return False
    return not all(map(model.observation_space.contains, model._last_obs))


def _scaling_for(model: MaskablePPO, path: Path) -> _Scaling:
    """SB3 saves the statistics apart from the model, so look where its tools put them."""
    own = path.with_name(f"{path.stem}_vecnormalize.pkl")
    by_callback = re.sub(r"_(\d+_steps)$", r"_vecnormalize_\1", path.stem)
    places = [
        own,
        *([path.with_name(f"{by_callback}.pkl")] if by_callback != path.stem else []),
        path.with_suffix("") / "vecnormalize.pkl",  # RL Baselines3 Zoo
        path.with_name("vecnormalize.pkl"),
        path.with_name("vec_normalize.pkl"),
    ]
    file = next((place for place in places if place.is_file()), None)
    if file is None:
        raise InputError(
            f"{path} was trained on normalised observations, and would play badly on plain ones; "
            f"save the statistics with VecNormalize.save as {own}"
        )
    try:
        saved = pickle.loads(file.read_bytes())
        deviation = np.sqrt(saved.obs_rms.var + saved.epsilon)
    except Exception as error:  # unpickling can raise anything
        raise InputError(f"{file} is damaged, or is not a saved VecNormalize: {error}") from error
    if deviation.shape != model.observation_space.shape:
        raise InputError(f"{file} is for other observations than {path}; save its own as {own}")
    _log.info("%s plays with the VecNormalize statistics in %s", path, file)
    return _Scaling(saved.obs_rms.mean, deviation, saved.clip_obs)


def load_zip_agent(path: Path) -> BatchAgent:
    """This unpickles the file and its statistics, so call it only with the user's consent."""
    try:
        model = MaskablePPO.load(path, device="cpu")
    except Exception as error:  # unpickling can raise anything
        raise InputError(f"{path} is damaged, or is not a saved MaskablePPO: {error}") from error
    return _ZipAgent(model, path)
