"""Datasets as real Minari reads them."""

import argparse
import errno
import json
import os
import signal
import sys
from pathlib import Path

import gymnasium
import minari
import numpy as np
import pytest

import omega_env
from omega_env import InputError, MissingExtraError, make_game
from omega_env.agents import policy_agent
from omega_env.arena import GameRecord, play_arena, read_records
from omega_env.cli import dataset as command
from omega_env.datasets import make_dataset, making, storage
from tests.arena import players

SMALL = make_game("omega", size=3)
SAMPLES = Path(__file__).with_name("samples")


@pytest.fixture(autouse=True)
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))
    return tmp_path / "minari"


def contents(dataset):
    return [vars(episode) for episode in dataset]


def origins(dataset):
    return [one["options"] for one in dataset.storage.get_episode_metadata(range(len(dataset)))]


@pytest.mark.parametrize(
    ("game", "options"),
    [
        (SMALL, {"features": True}),
        (make_game("omega", size=3, players=3), {"flat": True}),
        (make_game("omega", size=3, pie_rule=True), {}),
        (make_game("oomw", max_turns=6), {}),
    ],
    ids=repr,
)
def test_an_episode_is_what_the_recovered_environment_shows(game, options, tmp_path):
    agents = {"a": "random", "b": players.last_cell}
    play_arena(game, agents, 4, gauntlet=True, record=(path := tmp_path / "games.jsonl"))
    make_dataset("omega/test-v0", record=path, only="a", **options)
    dataset = minari.load_dataset("omega/test-v0")
    assert list(minari.list_local_datasets()) == ["omega/test-v0"]
    assert len(dataset) == 4
    for episode, record in zip(dataset, read_records(path), strict=True):
        seat = record.agents.index("a")
        env = dataset.recover_environment(opponent=players.last_cell, seat=seat)
        assert env.observation_space == dataset.observation_space
        start = {"moves": record.moves[: record.opening], "rolls": record.rolls}
        steps = [env.reset(options=start), *map(env.step, episode.actions)]
        np.testing.assert_array_equal([step[0] for step in steps], episode.observations)
        masks = [step[-1]["action_mask"] for step in steps]
        np.testing.assert_array_equal(masks[:-1], episode.infos["action_mask"][:-1])
        ends = list(zip(episode.rewards, episode.terminations, episode.truncations, strict=True))
        assert [step[1:4] for step in steps[1:]] == ends
        assert episode.infos["seat"].tolist() == [seat] * len(steps)


def test_fresh_games_are_the_arenas_whatever_the_batches_and_workers(tmp_path, monkeypatch):
    agents = ["random", players.first_cell]
    play_arena(SMALL, agents, 6, 5, record=tmp_path / "games")
    recorded = make_dataset("recorded-v0", record=tmp_path / "games")
    monkeypatch.setattr(making, "_LARGEST_BATCH", 1)
    fresh = make_dataset("fresh-v0", agents, game=SMALL, games=6, seed=5, workers=2)
    for ours, theirs in zip(contents(fresh), contents(recorded), strict=True):
        ours["infos"].pop("policy", None)
        np.testing.assert_equal(ours, theirs)
    assert origins(fresh) == origins(recorded)


def test_policies_and_values_belong_to_their_steps():
    def policy(planes, masks):
        filled = (masks == 0).sum(axis=1, keepdims=True)
        return np.sin(filled * np.arange(masks.shape[1])), filled / 20 - 0.5

    agents = {"mine": policy_agent(policy), "plain": players.first_cell}
    dataset = make_dataset("noted-v0", agents, game=SMALL, games=4)
    for episode, origin in zip(dataset, origins(dataset), strict=True):
        if origin["agent"] == "plain":
            assert set(episode.infos) == {"action_mask", "seat"}
            continue
        masks = episode.infos["action_mask"][:-1]
        logits, values = policy(None, masks)
        weights = np.exp(logits) * masks
        expected = weights / weights.sum(axis=1, keepdims=True)
        np.testing.assert_allclose(episode.infos["policy"][:-1], expected, atol=1e-6)
        last = episode.rewards[-1]
        np.testing.assert_allclose(episode.infos["value"], [*values.ravel(), last], atol=1e-6)


def test_a_search_that_plays_itself_leaves_its_visits_and_values():
    dataset = make_dataset("search-v0", ["mcts:50"], game=SMALL, games=3, only="mcts:50")
    assert len(dataset) == 6
    for episode in dataset:
        policy, masks = episode.infos["policy"][:-1], episode.infos["action_mask"][:-1]
        np.testing.assert_allclose((policy * masks).sum(axis=1), 1, atol=1e-5)
        assert (policy[np.arange(len(policy)), episode.actions] > 0).all()
        assert np.abs(episode.infos["value"]).max() <= 1


def test_forfeited_and_unfinished_games_are_truncated_with_no_reward(tmp_path, caplog):
    games = [GameRecord(SMALL, ("a\0", "b"), (0, 1, 2), forfeit=why) for why in (None, "left")]
    (tmp_path / "games").write_text("".join(game.to_line() for game in games))
    dataset = make_dataset("short-v0", record=tmp_path / "games")
    ends = [(one.rewards.any(), one.terminations.any(), one.truncations[-1]) for one in dataset]
    assert ends == [(False, False, True)] * 4
    assert "game 2 was forfeited: left" in caplog.text


def test_episodes_are_written_as_they_come_and_kept_after_ctrl_c(root, monkeypatch):
    def interrupt(done, total):
        if done == 3:
            raise KeyboardInterrupt

    def make(**options):
        return make_dataset("long-v0", ["random"], game=SMALL, **options)

    monkeypatch.setattr(storage, "_EPISODES_AT_ONCE", 2)
    with pytest.raises(KeyboardInterrupt, match="is unfinished, and holds the first 6 episodes"):
        make(games=10_000_000, progress=interrupt)
    kept = minari.load_dataset("long-v0")
    assert (len(contents(kept)), kept.storage.metadata["omega_env"]["finished"]) == (6, False)

    with pytest.raises(InputError, match="already exists"):
        make(games=1)
    assert make(games=1, overwrite=True).storage.metadata["omega_env"]["finished"]
    with pytest.raises(KeyboardInterrupt):
        make(overwrite=True, progress=interrupt)
    assert len(minari.load_dataset("long-v0")) == 2
    assert os.listdir(root) == ["long-v0"]


def make_small(name, games=2, **options):
    return make_dataset(name, ["random"], game=SMALL, games=games, **options)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_waits_for_the_episodes_that_are_being_written(root, monkeypatch, number):
    get_size = storage.MinariStorage.get_size

    def signalled(self):  # between the episodes and the metadata that counts them
        monkeypatch.setattr(storage.MinariStorage, "get_size", get_size)
        signal.raise_signal(number)
        return get_size(self)

    monkeypatch.setattr(storage.MinariStorage, "get_size", signalled)
    monkeypatch.setattr(storage, "_EPISODES_AT_ONCE", 4)
    with pytest.raises(KeyboardInterrupt):
        make_small("a-v0", 100)
    assert len(contents(minari.load_dataset("a-v0"))) == 4
    assert os.listdir(root) == ["a-v0"]


def test_hdf5_never_meets_a_full_disk_and_the_episodes_that_fitted_are_kept(root, monkeypatch):
    temporary_file, trials = storage.tempfile.TemporaryFile, []

    def filling(**options):
        trials.append(options)
        if len(trials) > 2:
            raise OSError(errno.ENOSPC, "full")
        return temporary_file(**options)

    monkeypatch.setattr(storage.tempfile, "TemporaryFile", filling)
    monkeypatch.setattr(storage, "_EPISODES_AT_ONCE", 4)
    with pytest.raises(OSError, match="holds the first 8 episodes"):
        make_small("a-v0", 100)
    kept = minari.load_dataset("a-v0")
    assert len(contents(kept)) == 8
    assert (root / "a-v0/data/main_data.hdf5").stat().st_size < 8 * storage._BOOKKEEPING
    assert os.listdir(root) == ["a-v0"]


def test_a_dataset_goes_only_by_its_own_overwrite(root):
    def rival(done, total):
        with pytest.raises(InputError, match="another process is making a-v0"):
            make_small("a-v0")

    (root / ".a-v0.killed.partial").mkdir(parents=True)
    make_small("a-v0", progress=rival)
    with pytest.raises(InputError, match="a-v0 cannot be a namespace"):
        make_small("a-v0/b-v0")
    (root / "a-v0" / "notes.txt").write_text("mine")
    assert len(make_small("a-v0", 3, overwrite=True)) == 6
    assert sorted(os.listdir(root / "a-v0")) == ["data", "notes.txt"]
    assert os.listdir(root) == ["a-v0"]


def test_the_old_dataset_stays_if_the_new_one_cannot_take_its_place(root, monkeypatch):
    def refuse_the_new(source, target):
        if source.name == target.name == "data":
            raise PermissionError("in use")
        source.replace(target)

    episodes = len(make_small("a-v0"))
    monkeypatch.setattr("omega_env.datasets.storage.replace", refuse_the_new)
    with pytest.raises(PermissionError):
        make_small("a-v0", 3, overwrite=True)
    assert len(minari.load_dataset("a-v0")) == episodes


def test_the_stored_environment_can_be_given_its_time_limit_as_d3rlpy_does():
    env = make_small("a-v0").recover_environment()
    limited = gymnasium.wrappers.TimeLimit(env.unwrapped, env.spec.max_episode_steps)
    assert limited.spec.max_episode_steps >= SMALL.actions


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("no-version", {"agents": ["random"]}, "is no Minari id"),
        ("../out-v0", {"agents": ["random"]}, "is no Minari id"),
        ("data/a-v0", {"agents": ["random"]}, "data cannot be a namespace"),
        ("a-v0", {}, "from agents or from a record"),
        ("a-v0", {"agents": "random"}, "must be a list"),
        ("a-v0", {"agents": ["random"], "games": 10**9}, "games must be"),
        ("a-v0", {"agents": ["random"], "only": "randm"}, "did you mean 'random'"),
        ("a-v0", {"agents": ["random"], "planes": "mine"}, "unknown set of planes"),
        ("a-v0", {"agents": [players.raises], "games": 2}, "no episode to keep"),
        ("a-v0", {"record": "games", "games": 5}, "leave out games"),
        ("a-v0", {"record": SAMPLES.parents[1] / "core/samples/record_v1.jsonl"}, "on line 4"),
    ],
)
def test_bad_input_leaves_nothing_behind(root, name, options, cause):
    with pytest.raises(InputError, match=cause):
        make_dataset(name, **options)
    assert not list(root.glob("*"))


def test_without_minari_it_says_how_to_get_it(monkeypatch):
    monkeypatch.delitem(sys.modules, "omega_env.datasets.storage")
    monkeypatch.setitem(sys.modules, "minari", None)
    with pytest.raises(MissingExtraError, match=r"\[minari\]"):
        make_dataset("a-v0", ["random"])


def test_the_command_takes_agents_or_an_arenas_folder(root, tmp_path, capsys):
    def run(*words):
        command.add_arguments(parser := argparse.ArgumentParser())
        command.run(parser.parse_args([*map(str, words), "--json"]))
        return json.loads(capsys.readouterr().out)

    found = run("a-v0", "greedy", "random", "--size=3", "--games=2", "--features")
    assert found == {"id": "a-v0", "path": str(root / "a-v0"), "episodes": 4, "steps": 28}
    play_arena(SMALL, ["greedy", "random"], 2, record=tmp_path / "games.jsonl")
    assert run("b-v0", "--record", tmp_path, "--only=greedy")["episodes"] == 2


def test_the_first_layout_still_opens():
    """Never change the sample: every release must read it."""
    dataset = minari.MinariDataset(SAMPLES / "layout-1-v0" / "data")
    first, second = dataset
    assert set(first.infos) == {"action_mask", "seat", "policy", "value"}
    position = omega_env.Position.from_moves(make_game("omega", size=2), first.actions)
    np.testing.assert_array_equal(second.observations[0], position.observation())
    assert dataset.recover_environment().observation_space == dataset.observation_space
