"""The tools that come with PettingZoo and Gymnasium."""

import gymnasium
import numpy as np
import pettingzoo
import pytest
from gymnasium.vector import AsyncVectorEnv
from gymnasium.wrappers import RecordEpisodeStatistics, vector
from pettingzoo.utils import turn_based_aec_to_parallel

import omega_env
from omega_env.envs.aec import BoardGameEnv


@pytest.fixture(
    params=[("omega", 2, 3), ("omega", 3, 3), ("oomw", 2, 9)], ids=["omega", "three", "oomw"]
)
def game(request):
    name, players, size = request.param
    return omega_env.make_game(name, players=players, size=size)


def pick(masks, rng):
    return (masks + rng.random(masks.shape)).argmax(axis=-1)


def test_pettingzoo_make(game):
    env = pettingzoo.make("aec", f"omega_env/{game.name}-v0", **game.options)
    env.reset(seed=0)
    assert env.unwrapped.position.game == game


def test_the_parallel_conversion_pays_every_seat(game):
    env = turn_based_aec_to_parallel(BoardGameEnv(game, illegal="raise"))
    rng = np.random.default_rng(1)
    observations, _ = env.reset(seed=1)
    while env.agents:
        actions = {agent: pick(seen["action_mask"], rng) for agent, seen in observations.items()}
        observations, rewards, terminations, _, _ = env.step(actions)
    assert list(terminations.values()) == [True] * game.players
    assert rewards.pop(f"player_{env.unwrapped.position.winner}") == 1
    assert list(rewards.values()) == [-1 / (game.players - 1)] * (game.players - 1)


def test_episode_statistics_hold_the_final_margin(game):
    options = {**game.options, "reward": "margin", "shaped": True, "seat": 1}
    env = RecordEpisodeStatistics(gymnasium.make(f"omega_env/{game.title}-v0", **options))
    rng, steps = np.random.default_rng(0), 0
    _, info = env.reset(seed=0)
    while "episode" not in info:
        info = env.step(pick(info["action_mask"], rng))[-1]
        steps += 1
    scores = env.unwrapped.position.scores()
    margin = game.margin(scores.pop(1), max(scores))
    assert info["episode"]["r"] == pytest.approx(margin, abs=1e-5)
    assert info["episode"]["l"] == steps


@pytest.mark.slow
def test_spawned_workers_match_the_native_env(game):
    name, options = f"omega_env/{game.title}-v0", game.options
    # With the prefix, a fresh process imports the package and so registers the id.
    makers = [lambda: gymnasium.make(f"omega_env:{name}", **options)] * 2
    workers = vector.RecordEpisodeStatistics(AsyncVectorEnv(makers, context="spawn"))
    native = vector.RecordEpisodeStatistics(gymnasium.make_vec(name, 2, **options))
    rng, results = np.random.default_rng(0), []
    try:
        ours, theirs = native.reset(seed=0), workers.reset(seed=0)
        while len(results) < 4:
            actions = pick(theirs[-1]["action_mask"], rng)
            ours, theirs = native.step(actions), workers.step(actions)
            for mine, other in zip(ours[:-1], theirs[:-1], strict=True):
                assert np.array_equal(mine, other)
            if "episode" in ours[-1]:
                assert np.array_equal(ours[-1]["episode"]["r"], theirs[-1]["episode"]["r"])
                results += ours[-1]["episode"]["r"][ours[-1]["_episode"]].tolist()
    finally:
        workers.close()
    assert any(results)
