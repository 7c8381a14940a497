import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.spaces import flatdim
from tianshou.algorithm.modelfree.reinforce import DiscreteActorPolicy
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from torch import nn

from omega_env import InputError
from omega_training import make_network
from omega_training.adapters.tianshou import MaskedActor, MaskedCritic, MaskedEnv, MaskedVectorEnv
from tests.pipelines.results import final_reward, flags_for


def make_env(game, **options):
    return MaskedEnv(gymnasium.make(f"omega_env/{game.title}-v0", **game.options, **options))


class RecordResults(gymnasium.Wrapper):
    def __init__(self, env, results):
        super().__init__(env)
        self.results = results

    def step(self, action):
        step = self.env.step(action)
        if step[2]:
            self.results.append(final_reward(self.unwrapped.position, self.unwrapped.seat))
        return step


def test_results_reach_the_buffer_from_every_seat(game):
    torch.manual_seed(0)
    for seat in range(game.players):
        results = []
        env = RecordResults(make_env(game, seat=seat, illegal="raise"), results)
        linear = nn.Linear(flatdim(env.observation_space["obs"]), game.actions)
        actor = MaskedActor(nn.Sequential(nn.Flatten(), linear))
        policy = DiscreteActorPolicy(actor=actor, action_space=env.action_space)
        envs = DummyVectorEnv([lambda env=env: env])
        envs.seed(0)
        buffer = VectorReplayBuffer(2000, 1)
        Collector(policy, envs, buffer).collect(n_episode=8, reset_before_collect=True)

        data, _ = buffer.sample(0)
        assert any(results)
        assert data.rew[data.done].tolist() == results
        assert not data.rew[~data.done].any()


def test_observations_are_in_their_space(game):
    env = make_env(game)
    seen, _ = env.reset(seed=0)
    assert seen in env.observation_space
    seen, *_ = env.step(np.flatnonzero(seen["mask"])[0])
    assert seen in env.observation_space
    assert np.flatnonzero(seen["mask"]).tolist() == env.unwrapped.position.legal_actions()


@pytest.mark.parametrize("amount", [{"n_step": 120}, {"n_episode": 7}], ids=str)
def test_the_vector_env_fills_a_buffer_as_single_envs_do(game, amount):
    network = make_network(game)
    options = {"planes": network.planes, "reward": "margin", "shaped": True, "full_infos": True}
    options |= {"opponent": network.agent().with_temperature(1), "illegal": "raise"}

    def collected(envs):
        torch.manual_seed(0)
        envs.seed(3)
        if envs is native:
            envs.reset()  # as Tianshou's own `seed` does
        policy = DiscreteActorPolicy(actor=MaskedActor(network), action_space=envs.action_space[0])
        buffer = VectorReplayBuffer(4000, 4)
        collector = Collector(policy, envs, buffer)
        collector.reset()
        collector.collect(**amount)
        data = buffer.sample(0)[0]
        seen = data.obs.obs, data.obs.mask, data.obs_next.obs, data.info.outcome
        return *seen, data.act, data.rew, data.terminated, data.truncated

    native, singles = MaskedVectorEnv(game, 4, **options), [lambda: make_env(game, **options)] * 4
    assert native.observation_space == [singles[0]().observation_space] * 4
    np.testing.assert_equal(collected(native), collected(DummyVectorEnv(singles)))


def test_the_vector_env_names_a_game_that_it_lacks():
    with pytest.raises(InputError, match="from 0 to 3"):
        MaskedVectorEnv("omega", 4).reset([4])


def test_the_critic_gives_the_observers_value(game):
    network = make_network(game)
    seen, _ = MaskedVectorEnv(game, 4, planes=network.planes).reset()
    assert torch.equal(MaskedCritic(network)(seen), network(seen.obs).values[:, :1])


def test_the_example_passes_its_target(rate_example):
    assert rate_example("tianshou_ppo.py", "") > 1500


def test_the_example_plays_every_game(run_example, game):
    results = run_example("tianshou_ppo.py", f"{flags_for(game)} --steps 1 --games 8")
    assert [sum(result) for result in results] == [8, 8]
