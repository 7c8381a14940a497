"""A model that the user trained with Stable-Baselines3, as an agent."""

import contextlib
import itertools
import logging
import pickle
import re
from pathlib import Path
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from sb3_contrib.common.recurrent.policies import RecurrentActorCriticPolicy
from sb3_contrib.qrdqn.policies import QRDQNPolicy
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.save_util import load_from_zip_file
from stable_baselines3.dqn.policies import DQNPolicy

from omega_env._utils.arrays import Array, Rows, Streams
from omega_env._utils.errors import InputError
from omega_env.agents.protocol import BatchAgent, Opinion, softmax
from omega_env.batching.planes import FEATURES, PLAIN, PLANE_SETS, Observer
from omega_env.core.game import Game

_log = logging.getLogger(__name__)

_VALUE_BASED = DQNPolicy, QRDQNPolicy
_PLAYABLE = MaskableActorCriticPolicy, ActorCriticPolicy, *_VALUE_BASED
_ANOTHER_WAY = "load it yourself and pass a function to omega_env.policy_agent"

#: A VecNormalize's mean and deviation of observations, and the limit at which it clips them.
_Scaling = tuple[Array, Array, float]


class PolicyAgent(BatchAgent):
    """Takes the best legal action, even where the model was trained without masks."""

    _has_policy = True

    def __init__(self, policy: Any, scaling: _Scaling | None, name: object) -> None:
        super().__init__(0)
        self._policy, self._scaling, self._name = policy, scaling, name
        self._observers: dict[Game, Observer] = {}

    def check(self, game: Game) -> None:
        """A zip does not name its game, so find the observation options that fit its spaces."""
        if game in self._observers:
            return
        fitting: dict[str, Observer] = {}
        for planes, flat in itertools.product(PLANE_SETS, (False, True)):
            with contextlib.suppress(InputError):  # not every game has every set of planes
                observer = Observer(game, flat=flat, planes=planes)
                its_spaces = observer.make_space(), spaces.Discrete(game.actions)
                if its_spaces == (self._policy.observation_space, self._policy.action_space):
                    fitting[planes] = observer
        if not fitting:
            raise InputError(
                f"{self._name} was trained on other spaces than those of {game!r} with any "
                f"registered planes; if its env was wrapped, {_ANOTHER_WAY}"
            )
        first, *others = fitting
        if others and first not in (PLAIN, FEATURES):
            raise InputError(
                f"{self._name} fits the planes {' and '.join(fitting)} alike; {_ANOTHER_WAY}"
            )
        self._observers[game] = fitting[first]

    @torch.no_grad()
    def _consider(self, game: Game, rows: Rows, streams: Streams) -> Opinion:
        self.check(game)
        observations, masks = self._observers[game].observe(rows)
        if self._scaling:
            mean, deviation, limit = self._scaling
            observations = ((observations - mean) / deviation).clip(-limit, limit).astype("float32")
        seen, _ = self._policy.obs_to_tensor(observations)
        logits = np.where(masks, self._preferences(seen).numpy(), -np.inf)
        return Opinion(lambda: logits.argmax(axis=1), lambda: softmax(logits), lambda: logits)

    def _preferences(self, seen: torch.Tensor) -> Any:
        """Each action's logit, or its Q-value."""
        if isinstance(self._policy, DQNPolicy):
            return self._policy.q_net(seen)
        if isinstance(self._policy, QRDQNPolicy):
            return self._policy.quantile_net(seen).mean(dim=1)
        return self._policy.get_distribution(seen).distribution.logits


def _scaling_for(saved: dict[str, Any], path: Path) -> _Scaling | None:
    """SB3 saves the statistics apart from the model, and no word on whether there are any.

    The zip's only clues are two entries: the last observations of its training, which loading
    with an env clears, and their raw form, which a VecNormalize or a replay buffer leaves.
    """
    last, space = saved.get("_last_obs"), saved["observation_space"]
    if last is not None and all(map(space.contains, last)):
        return None
    kept_raw = saved.get("_last_original_obs") is not None
    has_replay = issubclass(saved["policy_class"], _VALUE_BASED)
    was_wrapped = kept_raw and (last is not None or not has_replay)
    own, shared = _places_of_statistics(path)
    if file := next(filter(Path.is_file, own + shared if was_wrapped else own), None):
        return _read_statistics(file, space, path)
    if not kept_raw:
        return None
    advice = f"save the statistics with VecNormalize.save as {own[0]}"
    if was_wrapped:
        raise InputError(f"{path} was trained under VecNormalize; {advice}")
    raise InputError(
        f"{path} was loaded and saved again, so it does not say whether its observations were "
        f"normalised; {advice}, or if they were not, save VecNormalize(env, norm_obs=False) there"
    )


def _places_of_statistics(path: Path) -> tuple[list[Path], list[Path]]:
    """Where SB3's tools put them: under the model's own name, and for its whole folder."""
    by_callback = re.sub(r"_(\d+_steps)$", r"_vecnormalize_\1", path.stem)
    own = [
        path.with_name(f"{path.stem}_vecnormalize.pkl"),
        *([path.with_name(f"{by_callback}.pkl")] if by_callback != path.stem else []),
        path.with_suffix("") / "vecnormalize.pkl",  # RL Baselines3 Zoo
    ]
    return own, [path.with_name("vecnormalize.pkl"), path.with_name("vec_normalize.pkl")]


def _read_statistics(file: Path, space: spaces.Box, path: Path) -> _Scaling | None:
    try:
        if not (scaling := scaling_of(pickle.loads(file.read_bytes()))):
            return None
    except Exception as error:  # unpickling can raise anything
        raise InputError(f"{file} is damaged, or is not a saved VecNormalize: {error}") from error
    if scaling[0].shape != space.shape:
        own = _places_of_statistics(path)[0][0]
        raise InputError(f"{file} is for other observations than {path}; save its own as {own}")
    _log.info("%s plays with the VecNormalize statistics in %s", path, file)
    return scaling


def scaling_of(normalised: Any) -> _Scaling | None:
    """The present statistics of a VecNormalize, if it applies them to observations."""
    if not normalised.norm_obs:
        return None
    deviation = np.sqrt(normalised.obs_rms.var + normalised.epsilon)
    return normalised.obs_rms.mean.copy(), deviation, normalised.clip_obs


def copy_policy(attributes: dict[str, Any], weights: dict[str, Any], name: object) -> Any:
    """From a model's attributes, since the policy alone is built alike under every algorithm."""
    kind = attributes["policy_class"]
    if not issubclass(kind, _PLAYABLE) or issubclass(kind, RecurrentActorCriticPolicy):
        raise InputError(f"{name} holds a {kind.__name__}, which cannot play; {_ANOTHER_WAY}")
    its_spaces = attributes["observation_space"], attributes["action_space"]
    with torch.random.fork_rng(devices=[]):
        policy = kind(*its_spaces, lambda progress: 0.0, **attributes["policy_kwargs"])
    policy.load_state_dict(weights)
    return policy.eval()


def load_zip_agent(path: Path) -> BatchAgent:
    """This unpickles the file and its statistics, so call it only with the user's consent."""
    try:
        contents: Any = load_from_zip_file(path, device="cpu")
        saved, weights, _ = contents
        policy = copy_policy(saved, weights["policy"], path)
    except InputError:
        raise
    except Exception as error:  # unpickling can raise anything
        raise InputError(f"{path} is damaged, or is not a saved SB3 model: {error}") from error
    if hasattr(policy, "make_agent"):  # a GraphPolicy, which knows its game
        agent: BatchAgent = policy.make_agent()
        return agent
    return PolicyAgent(policy, _scaling_for(saved, path), path)
