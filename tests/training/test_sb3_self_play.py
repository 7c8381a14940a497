import collections
import csv
import json
import pickle
import subprocess
import sys
import zipfile

import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.callbacks import MaskableEvalCallback
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.logger import configure
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecMonitor, VecNormalize

from omega_env import InputError, Position, make_agent, make_game
from omega_env.agents.protocol import BatchAgent
from omega_env.arena import play_match
from omega_env.ladder import rate
from omega_training import Model, make_network, save_network
from omega_training.adapters import sb3_self_play
from omega_training.adapters.sb3 import GraphPolicy, NativeVecEnv, SelfPlay, as_agent, make_model

SMALL = make_game("omega", size=3)
SHORT = {"n_steps": 4, "batch_size": 256, "seed": 0}
SEEN = {"planes": "groups", "reward": "margin", "shaped": True, "illegal": "raise"}


def single_envs(kind, count, **options):
    name = "omega_env:omega_env/Omega-v0"
    return make_vec_env(name, count, env_kwargs={"size": 3, **options}, vec_env_cls=kind)


def policy_of(agent, game=SMALL):
    return agent.analyse(Position(game)).policy


def assert_same_weights(ours, theirs):
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict(), rtol=0, atol=0)


@pytest.mark.slow
def test_self_play_passes_heuristic_and_its_checkpoint_gains_from_search(tmp_path):
    model = make_model("omega", seed=0).learn(100_000, callback=SelfPlay())
    save_network(model.policy.network, path := tmp_path / "sb3.safetensors")
    assert rate(as_agent(model), games=400, seed=1000).rating > 1500
    assert play_match("omega", f"{path}:32:solver=off", path, 100, 1000, opening=4).wins > 55


@pytest.mark.parametrize(
    "game",
    [make_game("omega", size=3, players=3, pie_rule=False), make_game("oomw", max_turns=3)],
    ids=repr,
)
@pytest.mark.parametrize("opponent", [None, {"random": 1, "greedy": 3}])
def test_a_model_is_stock_and_its_seed_repeats_it(game, opponent):
    def trained():
        model = make_model(game, opponent=opponent, **SHORT)
        return model.learn(1024, None if opponent else SelfPlay(snapshot_every=1))

    first, second = trained(), trained()
    assert type(first) is MaskablePPO
    assert (first.n_steps, first.gamma) == (4, 1)
    assert_same_weights(first.policy, second.policy)
    if opponent:
        assert first.get_env().get_attr("opponent", 0) == [opponent]


def test_a_model_starts_from_init_and_loads_without_it(tmp_path):
    network = make_network(SMALL, init="expert")
    save_network(network, start := tmp_path / "start.safetensors")
    model = make_model(SMALL, init=start)
    assert model.lr_schedule(0.5) < make_model(SMALL).lr_schedule(0.5)
    model.save(tmp_path / "model.zip")
    start.unlink()
    assert_same_weights(MaskablePPO.load(tmp_path / "model.zip").policy.network, network)


def test_a_loaded_model_goes_on_as_the_saved_one_does(tmp_path):
    model = make_model(SMALL, **SHORT).learn(1024, SelfPlay())
    model.save(path := tmp_path / "model.zip")
    loaded = MaskablePPO.load(path)
    for one in (model, loaded):
        one.set_env(NativeVecEnv(SMALL, 128, **SEEN))
        one.set_random_seed(1)
        one.learn(2048, SelfPlay())
    assert_same_weights(model.policy, loaded.policy)

    model.policy.save(tmp_path / "policy.pth")
    assert_same_weights(GraphPolicy.load(tmp_path / "policy.pth", "cpu"), model.policy)


def test_the_zip_is_an_agent_for_any_board_and_names_nothing_private(tmp_path):
    model = make_model(SMALL, **SHORT).learn(1024)
    model.save(path := tmp_path / "model.zip")
    agent, larger = make_agent(path, allow_pickle=True), make_game("omega", size=4)
    assert agent.home_game == SMALL
    np.testing.assert_array_equal(policy_of(agent, larger), policy_of(as_agent(model), larger))
    saved = json.loads(zipfile.ZipFile(path).read("data"))
    assert saved["policy_class"]["__module__"] == "omega_training.adapters.sb3"
    assert saved["policy_kwargs"]["game"] == "omega_v0"


@pytest.mark.parametrize("policy", ["graph", "mlp", "normalised"])
def test_an_agent_is_a_frozen_copy_that_pickles_and_moves_as_predict_does(policy):
    native = envs = NativeVecEnv(SMALL, 16, **SEEN)
    if policy == "graph":
        model = MaskablePPO(GraphPolicy, envs, policy_kwargs={"game": SMALL}, n_steps=4, seed=0)
    else:
        envs = VecNormalize(native) if policy == "normalised" else native
        model = MaskablePPO("MlpPolicy", envs, n_steps=4, seed=0)
    agent = as_agent(model.learn(192, SelfPlay(snapshot_every=1)))
    planes, masks = model._last_obs, get_action_masks(envs)
    actions, _ = model.predict(planes, action_masks=masks, deterministic=True)
    assert agent.act_batch(native.get_attr("position")) == actions.tolist()
    assert model.predict(planes[0], action_masks=masks[0], deterministic=True)[0] == actions[0]

    before = policy_of(agent)
    model.learn(128)
    np.testing.assert_array_equal(policy_of(pickle.loads(pickle.dumps(agent))), before)
    assert not np.array_equal(policy_of(as_agent(model)), before)


def test_the_policys_distribution_is_the_one_that_it_learns_with():
    model = make_model(SMALL, **SHORT).learn(512)
    planes, masks = torch.tensor(model._last_obs), get_action_masks(model.get_env())
    for given in (masks, None):
        actions, _, log_probs = model.policy(planes, action_masks=given)
        distribution = model.policy.get_distribution(planes, given)
        torch.testing.assert_close(distribution.log_prob(actions), log_probs)


def test_plain_ppo_takes_the_policy_and_its_zip_loads(tmp_path):
    envs = NativeVecEnv(SMALL, 16, **SEEN | {"illegal": "random"})
    model = PPO(GraphPolicy, envs, policy_kwargs={"game": SMALL}, n_steps=4, seed=0)
    model.learn(128, SelfPlay()).save(path := tmp_path / "ppo.zip")
    assert_same_weights(PPO.load(path).policy, model.policy)


def test_a_copy_of_a_dqn_takes_its_best_action():
    envs = NativeVecEnv(SMALL, 16, illegal="random")
    model = DQN("MlpPolicy", envs, buffer_size=64, learning_starts=64, seed=0)
    model.learn(16, self_play := SelfPlay())
    positions = envs.get_attr("position")
    assert self_play.pool[0].act_batch(positions) == as_agent(model).act_batch(positions)


def test_a_rating_names_the_algorithm():
    assert rate(as_agent(make_model("omega")), games=2).agent == "MaskablePPO"


def test_make_model_builds_one_network(monkeypatch):
    built, build = [], Model.build
    monkeypatch.setattr(Model, "build", lambda *given: built.append(build(*given)) or built[-1])
    model = make_model(SMALL)
    real = [one.network for one in built if one.device.type != "meta"]
    assert real == [model.policy.network.module]


class Counted(BatchAgent):
    """Notes its number whenever it moves in a game, which it knows by the game's stream."""

    def __init__(self, number, moves):
        super().__init__(0)
        self.number, self.moves = number, moves

    def with_temperature(self, temperature):
        return self

    def choose(self, game, rows, streams):
        self.moves += [(row.tobytes(), self.number) for row in rows]
        return make_agent("random").choose(game, rows, streams)


@pytest.mark.parametrize("kind", ["native", "single"])
def test_a_game_keeps_its_opponent_and_new_games_meet_the_latest(kind, monkeypatch):
    moves, made = [], []
    monkeypatch.setattr(
        sb3_self_play, "as_agent", lambda _: made.append(Counted(len(made), moves)) or made[-1]
    )
    options = {**SEEN, "opponent": Counted(-1, moves)}
    if kind == "native":
        envs = NativeVecEnv(SMALL, 4, **options)
        games = [(envs._matches, game) for game in range(4)]
    else:
        envs = single_envs(DummyVecEnv, 4, **options)
        games = [(matches, 0) for matches in envs.get_attr("_matches")]
    met, ended = collections.defaultdict(set), np.zeros(4, int)

    class Watched(SelfPlay):
        def _on_step(self):
            ended[:] += self.locals["dones"]
            for index, (matches, game) in enumerate(games):
                number = matches.opponents[matches.rivals[game]].number
                met[index, ended[index]].add(number)
                assert not self.locals["dones"][index] or number >= len(made) - 3
                assert len(matches.opponents) <= 3 + 4
            return super()._on_step()

    model = make_model(SMALL, env=envs, n_steps=2, batch_size=8, seed=0)
    for _ in range(2):
        model.learn(128, Watched(pool=3, snapshot_every=1), reset_num_timesteps=False)
    assert {len(numbers) for numbers in met.values()} == {1}
    assert len(set.union(*met.values())) > 10
    assert {number for _, number in moves} >= set.union(*(met[index, 1] for index in range(4)))


@pytest.mark.slow
def test_self_play_reaches_envs_in_other_processes():
    envs = single_envs(SubprocVecEnv, 2, **SEEN)
    try:
        model = make_model(SMALL, env=envs, n_steps=8, batch_size=16, seed=0)
        model.learn(64, self_play := SelfPlay(pool=1, snapshot_every=1))
        mixes = envs.get_attr("opponent")
    finally:
        envs.close()
    for [latest] in mixes:
        np.testing.assert_array_equal(policy_of(latest), policy_of(self_play.pool[0]))
    assert len(model.ep_success_buffer) == len(model.ep_info_buffer) == 8


def test_the_logger_shows_win_rates_and_ratings(tmp_path):
    model = make_model("omega", init="expert", opponent="random", n_steps=32, seed=0).learn(1)
    assert np.mean(model.ep_success_buffer) == 1

    envs = VecMonitor(NativeVecEnv("omega", 4, planes="groups", opponent="greedy"))
    evaluation = MaskableEvalCallback(envs, eval_freq=32, n_eval_episodes=4, verbose=0)
    model.set_logger(configure(str(tmp_path), ["csv"]))
    model.learn(1, [SelfPlay(rate_every=1), evaluation])
    with open(tmp_path / "progress.csv", encoding="utf-8") as file:
        logged = {key: float(v) for row in csv.DictReader(file) for key, v in row.items() if v}
    assert logged["eval/success_rate"] == logged["eval/mean_reward"] == 1
    assert 0.8 < logged["rollout/success_rate"] <= 1
    assert logged["eval/rating"] > 2000


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda: MaskablePPO(GraphPolicy, NativeVecEnv("omega", 2)), "planes='groups'"),
        (lambda: MaskablePPO(GraphPolicy, NativeVecEnv(SMALL, 2, **SEEN)), "policy_kwargs"),
        (lambda: make_model(env=NativeVecEnv("omega", 2), opponent="greedy"), "its own opponent"),
        (lambda: make_model(opponent="heuristik"), "did you mean 'heuristic'"),
        (lambda: make_model(SMALL, env=VecNormalize(NativeVecEnv(SMALL, 2, **SEEN))).learn(1),
         "do not normalise"),
        (lambda: make_model(SMALL).learn(1, SelfPlay(rate_every=10**6)), "no ladder"),
        (lambda: SelfPlay(pool=0), "pool"),
        (lambda: as_agent("model.zip"), "takes an SB3 model"),
    ],
)  # fmt: skip
def test_a_mistake_is_named(mistake, cause):
    with pytest.raises(InputError, match=cause):
        mistake()


@pytest.mark.slow
def test_the_native_env_needs_only_stable_baselines3():
    program = (
        "import sys; sys.modules.update(sb3_contrib=None, pydantic=None);"
        "from omega_training.adapters.sb3 import NativeVecEnv;"
        "print(NativeVecEnv('omega', 3).num_envs)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "3"
