"""All but the example run without Ray: an env runner and a learner need none."""

import runpy
import sys

import numpy as np
import pytest
import ray
import torch
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module import RLModuleSpec
from ray.rllib.env.multi_agent_env_runner import MultiAgentEnvRunner

import omega_env
from omega_training import make_network
from omega_training.adapters.rllib import MaskedModule, SelfPlayEnv
from tests.pipelines.ray_cluster import run_isolated
from tests.pipelines.results import EXAMPLES, final_reward, flags_for, read_rating, read_results


def make_config(game, **options):
    """A module for each seat, so that each seat's training data can be told apart."""
    seats = {f"player_{seat}" for seat in range(game.players)}
    return (
        PPOConfig()
        .environment(SelfPlayEnv, env_config={"game": game, **options})
        .multi_agent(policies=seats, policy_mapping_fn=lambda agent, *_, **__: agent)
        .rl_module(rl_module_spec=RLModuleSpec(MaskedModule))
        .training(gamma=1.0, lambda_=1.0)
        .debugging(seed=0)
    )


def sample(config, **amount):
    """Episodes, and the final position of each game."""
    positions = []

    def keep_position(*, env, env_index, **_):
        positions.append(env.envs[env_index].unwrapped.position.copy())

    runner = MultiAgentEnvRunner(config.callbacks(on_episode_end=keep_position))
    return runner, runner.sample(**amount), positions


def training_data(config, runner, episodes):
    """What PPO's loss is given, by seat, without the rows that RLlib adds and then ignores."""
    learner = config.build_learner(spaces=runner.get_spaces())
    batch = learner._learner_connector(rl_module=learner.module, batch={}, episodes=episodes)
    columns = (Columns.REWARDS, Columns.VALUE_TARGETS, Columns.TERMINATEDS)
    return {
        seat: {column: data[column][data[Columns.LOSS_MASK]] for column in columns}
        for seat, data in batch.items()
    }


def test_results_are_every_seats_value_targets(game):
    config = make_config(game)
    runner, episodes, positions = sample(config, num_episodes=6)
    lengths = [{seat: len(own) for seat, own in one.agent_episodes.items()} for one in episodes]
    data = training_data(config, runner, episodes)
    assert not any("forfeits" in repr(position) for position in positions)
    assert any(position.winner is not None for position in positions)
    for player in range(game.players):
        seat = f"player_{player}"
        results = [final_reward(position, player) for position in positions]
        targets = np.repeat(results, [length[seat] for length in lengths])
        assert data[seat][Columns.REWARDS][data[seat][Columns.TERMINATEDS]].tolist() == results
        assert data[seat][Columns.VALUE_TARGETS].tolist() == pytest.approx(targets, abs=1e-5)
    assert not ray.is_initialized()


def test_shaped_rewards_survive_cuts_in_mid_game(game):
    runner, episodes, positions = sample(
        make_config(game, reward="margin", shaped=True), num_timesteps=5
    )
    while not positions:
        episodes += runner.sample(num_timesteps=5)
    first_mover = next(iter(episodes[0].agent_episodes))
    pieces = [one.agent_episodes.get(first_mover) for one in episodes if one.id_ == episodes[0].id_]
    earned = sum(piece.get_return() for piece in pieces if piece is not None)
    scores = positions[0].scores()
    own = scores.pop(int(first_mover[-1]))
    assert len(pieces) > 2
    assert earned == pytest.approx(game.margin(own, max(scores)), abs=1e-5)


def test_a_truncated_game_is_bootstrapped():
    config = make_config(omega_env.make_game("oomw", max_turns=6))
    runner, [episode], _ = sample(config, num_episodes=1)
    assert episode.is_truncated
    assert not episode.is_terminated
    for data in training_data(config, runner, [episode]).values():
        assert not data[Columns.TERMINATEDS].any()
        assert not data[Columns.REWARDS].any()
        assert data[Columns.VALUE_TARGETS].abs().min() > 0


def test_illegal_actions_have_no_chance(game):
    env = SelfPlayEnv({"game": game})
    [mover] = env.reset(seed=0)[0]
    [(mover, seen)] = env.step({mover: 0})[0].items()
    module = MaskedModule(
        observation_space=env.observation_spaces[mover], action_space=env.action_spaces[mover]
    )
    batch = {Columns.OBS: {key: torch.as_tensor(value[None]) for key, value in seen.items()}}
    chances = module.forward_exploration(batch)[Columns.ACTION_DIST_INPUTS].softmax(dim=-1)
    assert 0 < seen["action_mask"].sum() < game.actions
    assert (chances[0] > 0).tolist() == seen["action_mask"].astype(bool).tolist()


def test_one_network_is_actor_and_critic_in_one_pass(game):
    network, passes = make_network(game), []

    class Shared(MaskedModule):
        def make_networks(self, shape, actions):
            return network, network

    env = SelfPlayEnv({"game": game, "planes": network.planes})
    [(mover, seen)] = env.reset(seed=0)[0].items()
    expected = network(seen["observation"]).values[:1]
    module = Shared(
        observation_space=env.observation_spaces[mover], action_space=env.action_spaces[mover]
    )
    batch = {Columns.OBS: {key: torch.as_tensor(value[None]) for key, value in seen.items()}}
    network.register_forward_hook(lambda *_: passes.append(1))
    embeddings = module.forward_train(batch)[Columns.EMBEDDINGS]
    assert torch.equal(module.compute_values(batch, embeddings), expected)
    assert len(passes) == 1
    assert torch.equal(module.compute_values(batch), expected)


def test_it_renders():
    env = SelfPlayEnv({"render_mode": "ansi"})
    env.reset()
    assert "White to place" in env.render()


def test_the_examples_learner_is_restored_with_its_optimiser(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    example = runpy.run_path(str(EXAMPLES / "rllib_self_play.py"))
    network = make_network(game := omega_env.make_game("omega", size=3))
    config = (
        make_config(game, planes=network.planes)
        .rl_module(
            rl_module_spec=RLModuleSpec(example["Module"], model_config={"network": network})
        )
        .learners(learner_class=example["Learner"])
    )
    runner, episodes, _ = sample(config, num_episodes=2)
    trained, restored = (config.build_learner(spaces=runner.get_spaces()) for _ in range(2))
    trained.update(episodes=episodes, timesteps={})
    restored.set_state(trained.get_state())
    ours, theirs = (one.get_optimizer("player_0").state_dict() for one in (trained, restored))
    assert ours["state"]["stem/momentum_buffer"].any()
    torch.testing.assert_close(ours["state"], theirs["state"], rtol=0, atol=0)


def run_the_example(flags, folder):
    home = ["env", f"HOME={folder}"]  # where Ray leaves its results
    run = run_isolated([*home, sys.executable, EXAMPLES / "rllib_self_play.py", *flags.split()])
    assert run.returncode == 0, run.stderr
    return run.stdout


def test_the_example_passes_its_target_with_a_remote_env_runner(tmp_path):
    assert read_rating(run_the_example("--runners 1 --games 2", tmp_path)) > 1500


def test_the_example_plays_three_players(tmp_path):
    flags = flags_for(omega_env.make_game("omega", size=3, players=3))
    results = read_results(run_the_example(f"{flags} --steps 1 --games 9", tmp_path))
    assert [sum(result) for result in results] == [9, 9]
