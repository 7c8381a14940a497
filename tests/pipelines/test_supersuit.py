import numpy as np
import pytest
import supersuit
from pettingzoo.test import api_test

from omega_env.envs.aec import BoardGameEnv
from omega_env.envs.planes_only import PlanesOnly
from tests.pipelines.results import final_reward, flags_for

WRAPPERS = {
    "none": lambda env: env,
    "flatten": supersuit.flatten_v0,
    "normalize": lambda env: supersuit.normalize_obs_v0(supersuit.dtype_v0(env, np.float32)),
    "frame stack": lambda env: supersuit.frame_stack_v2(env, 2),
}


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_a_wrapped_game_pays_every_seat(game, wrapper):
    env = WRAPPERS[wrapper](PlanesOnly(BoardGameEnv(game, illegal="raise")))
    rng, winners = np.random.default_rng(0), set()
    for seed in range(4):
        env.reset(seed=seed)
        position, results = env.unwrapped.position, {}
        for agent in env.agent_iter():
            planes, results[agent], terminated, _, info = env.last()
            legal = np.flatnonzero(info["action_mask"])
            assert planes in env.observation_space(agent)
            assert legal.tolist() == position.legal_actions()
            env.step(None if terminated else rng.choice(legal))
        assert results == {f"player_{n}": final_reward(position, n) for n in range(game.players)}
        winners.add(position.winner)
    assert winners - {None}


def test_planes_only_passes_pettingzoos_checker(game):
    api_test(PlanesOnly(BoardGameEnv(game)), num_cycles=100)


def test_the_example_plays_every_game(run_example, game):
    results = run_example("farama_tools.py", f"{flags_for(game)} --games 100")
    assert [sum(result) for result in results] == [100, 100]
    for wins, _, losses in results:  # three standard deviations above what random play would win
        share, decided = 1 / game.players, wins + losses
        assert wins > decided * share + 3 * (decided * share * (1 - share)) ** 0.5
