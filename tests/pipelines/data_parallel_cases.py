"""Tests that start torch.distributed. `test_data_parallel.py` runs them in a network namespace."""

import contextlib
import multiprocessing
import signal
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
import torch
from torch import distributed

import omega_training
from omega_env import make_game
from omega_env.agents.scripted import RandomAgent
from omega_env.workers import WorkerLostError
from omega_training.algorithms.selfplay.ppo import SelfPlayPpo
from omega_training.config import make_config
from omega_training.distributed import Gradients, Group, copy_leader, open_meeting
from omega_training.models.model import Model, make_blueprint
from omega_training.runs.trainer import first_model
from tests.pipelines.ray_cluster import refuse_other_networks
from tests.training import learners, runs, test_league, zoo

refuse_other_networks("torch.distributed")

CONFIG = learners.config("selfplay", "graph")


class After(omega_training.Callback):
    def __init__(self, steps, action):
        self.steps, self.action = steps, action

    def on_iteration(self, run, figures):
        if run.steps == self.steps:
            self.action()


def train(folder, steps, overrides=None, **options):
    overrides = {"steps": steps, **(overrides or {})}
    return omega_training.train(CONFIG, folder, overrides=overrides, progress=False, **options)


def in_group(size, work):
    store = distributed.HashStore()

    def take_part(rank):
        with contextlib.closing(group := Group(store, rank, size, "127.0.0.1")):
            found = work(group)
            group.average(torch.zeros(1))  # so that none leaves early
            return found

    with ThreadPoolExecutor(size) as threads:
        return list(threads.map(take_part, range(size)))


def listening(processes):
    connections = [one for process in processes for one in process.net_connections()]
    return [one.laddr.ip for one in connections if one.status == psutil.CONN_LISTEN]


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    """Four iterations with two workers, and the addresses on which they listened."""
    addresses, here = [], psutil.Process()
    look = After(128, lambda: addresses.extend(listening([here, *here.children()])))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GLOO_SOCKET_IFNAME", "absent")  # gloo's own choice would fail on this
        run = train(tmp_path_factory.mktemp("unbroken"), 512, workers=2, callbacks=[look])
    return run, addresses


def test_the_mean_of_the_parts_gradients_is_the_gradient_of_the_whole_batch():
    inputs = torch.arange(24.0).view(6, 4)

    def gradients_of(batch, group=None):
        used, rare, unused = (torch.ones(4, 2, requires_grad=True) for _ in range(3))
        (batch @ used).square().mean().backward()
        if batch.min() == 0:
            (rare.sum() / len(batch)).backward()
        if group:
            Gradients([used, rare, unused], group).average()
        return used.grad, rare.grad, unused.grad

    for found in in_group(3, lambda group: gradients_of(inputs.chunk(3)[group.rank], group)):
        torch.testing.assert_close(found, gradients_of(inputs))


def test_replicas_play_games_of_their_own_and_keep_equal_weights():
    # Without an opening, games that have just ended would all show the empty board.
    opened = {"selfplay.opening": 4, "selfplay.boards": [{"games": 11}, {"games": 5}]}
    config = make_config(CONFIG, opened)
    models = [first_model(config) for _ in range(3)]
    replicas = [
        SelfPlayPpo(config, {"random": "random"}, model, 1, n, 3) for n, model in enumerate(models)
    ]
    results = in_group(3, lambda group: replicas[group.rank].iterate(0, 7, group))
    assert {(steps, figures["entropy"]) for steps, figures in results} == {
        (128, results[0][1]["entropy"])
    }
    rows = torch.cat([replica.games()["games/0/rows"] for replica in replicas])
    assert len(rows) == len(rows.unique(dim=0)) == 11
    assert not torch.equal(models[0].network.stem, first_model(config).network.stem)
    for model in models[1:]:
        torch.testing.assert_close(model.arrays(), models[0].arrays(), rtol=0, atol=0)


def test_a_meeting_at_a_port_needs_no_libuv_and_listens_on_one_address(monkeypatch):
    monkeypatch.setattr("omega_training.distributed._ray_host", lambda: "127.0.0.1")
    before = listening([psutil.Process()])
    with open_meeting(on_ray=True) as (meeting, store):
        (other := meeting.store()).set("greeting", "hello")
        assert store.get("greeting") == b"hello"
        assert not store.libuvBackend and not other.libuvBackend
        assert listening([psutil.Process()]) == [*before, "127.0.0.1"]


def test_what_a_callback_does_to_a_network_reaches_every_rank():
    blueprint = make_blueprint("zoo", {"layers": list(zoo.ORDINARY)}, None)
    leader, other = (Model.build(make_game("omega", size=2), blueprint).network for _ in range(2))
    leader.stem.requires_grad_(False)
    leader.layers[3][0].eval()
    leader.layers[3][3].p = 0.7
    in_group(2, lambda group: copy_leader([leader, other][group.rank], group))
    torch.testing.assert_close(other.state_dict(), leader.state_dict(), rtol=0, atol=0)
    assert (other.stem.weight.requires_grad, other.head.weight.requires_grad) == (False, True)
    assert (other.layers[3][0].training, other.layers[3][3].p) == (False, 0.7)


class Edits(omega_training.Callback):
    def on_start(self, run):
        self.stem = run.model.network.stem.requires_grad_(False).weight.clone()

    def on_iteration(self, run, figures):
        if run.steps == 384:  # to a policy that is sure of itself
            run.model.network.head.bias.data[:19] = 50 * torch.arange(19)


def test_a_league_of_any_network_follows_callbacks_and_resumes_exactly_with_workers(tmp_path):
    overrides = test_league.LEAGUE | {
        "network": {"name": "zoo", "options": {"layers": ["norms", "odd parameters"]}},
        "selfplay.boards": [{"games": 16}],
    }
    whole = train(tmp_path / "whole", 512, overrides, workers=2, callbacks=[edits := Edits()])
    assert torch.equal(whole.model.network.stem.weight, edits.stem)
    assert whole.history[-1]["entropy"] < 0.01 < 1 < whole.history[-2]["entropy"]
    assert any("win_rate/past" in row for row in whole.history)
    for steps, resume in ((256, False), (512, True)):
        train(tmp_path / "parts", steps, overrides, workers=2, callbacks=[Edits()], resume=resume)
    assert runs.contents(tmp_path / "parts") == runs.contents(whole.path)


def test_sigterm_to_every_worker_saves_the_iteration_under_way(tmp_path):
    def terminate():
        for process in multiprocessing.active_children():
            process.terminate()
        signal.raise_signal(signal.SIGTERM)

    with pytest.raises(KeyboardInterrupt):
        train(tmp_path, 1024, workers=2, callbacks=[After(256, terminate)])
    assert omega_training.open_run(tmp_path).steps == 256


def test_a_local_run_listens_on_loopback_alone_and_leaves_nothing_behind(unbroken):
    run, addresses = unbroken
    assert addresses == ["127.0.0.1"] * 2
    assert not listening([psutil.Process()])
    assert not multiprocessing.active_children()
    assert [row["steps"] for row in run.history] == [128, 256, 384, 512]
    assert run.history[0]["update_bytes"] == sum(a.nbytes for a in run.model.arrays().values())


def test_a_lost_worker_ends_the_run_saved_and_any_number_of_workers_go_on(unbroken, tmp_path):
    kill = After(256, lambda: multiprocessing.active_children()[0].kill())
    with pytest.raises(WorkerLostError, match="go on with --resume"):
        train(tmp_path, 512, workers=2, callbacks=[kill])
    assert omega_training.open_run(tmp_path).steps in (128, 256)

    train(tmp_path, 512, workers=2, resume=True)
    assert runs.contents(tmp_path) == runs.contents(unbroken[0].path)
    assert train(tmp_path, 640, resume=True).steps == 640
    with pytest.raises(WorkerLostError):
        kill.steps = 896
        train(tmp_path, 2048, workers=3, resume=True, callbacks=[kill])
    assert omega_training.open_run(tmp_path).steps in (768, 896)
    assert not multiprocessing.active_children()


class FailsInWorkers(RandomAgent):
    def choose(self, game, rows, streams):
        if multiprocessing.parent_process():
            raise ZeroDivisionError("the opponent's own fault")
        return super().choose(game, rows, streams)


def test_an_error_in_a_worker_is_the_error_of_the_run(tmp_path):
    name = "python:tests.pipelines.data_parallel_cases:FailsInWorkers"
    with pytest.raises(ZeroDivisionError, match="own fault"):
        train(tmp_path, 256, {"selfplay.curriculum": [{"opponents": {name: 1}}]}, workers=2)


def test_two_ray_nodes_learn_what_two_local_workers_do(unbroken, tmp_path):
    addresses = []
    look = After(128, lambda: addresses.extend(listening([psutil.Process()])))
    train(tmp_path, 512, ray="auto", callbacks=[look])
    assert runs.contents(tmp_path) == runs.contents(unbroken[0].path)
    assert {address.removeprefix("::ffff:") for address in addresses} == {"127.0.0.1"}
