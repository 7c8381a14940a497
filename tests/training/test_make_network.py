import copy
import pickle
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch

from omega_env import InputError, Position, make_agent, make_game
from omega_env.batching.batch import Batch
from omega_training import make_network, open_run, save_network
from omega_training.config import make_config
from omega_training.models.graph import GraphNetwork
from tests.snippets import ROOT

SMALL = make_game("omega", size=3)
BACKEND = "inductor" if shutil.which("g++") else "eager"  # torch's default needs a compiler


def planes_for(network, count=6):
    batch = Batch(network.game, count, planes=network.planes)
    step, agent = batch.reset(0), make_agent("random", seed=0)
    for _ in range(5):
        step = batch.step(agent.act_batch(batch))
    return torch.tensor(step[0])


def assert_same(ours, theirs, **tolerance):
    torch.testing.assert_close(ours[:3], theirs[:3], **tolerance or {"rtol": 0, "atol": 0})


@pytest.mark.parametrize(
    "game", [{"name": "omega"}, {"name": "omega", "size": 4, "players": 3}, {"name": "oomw"}]
)
def test_the_network_is_the_one_that_the_empty_config_trains(game):
    config = make_config({"game": game})
    network = make_network(config.make_game())
    assert network.planes == config.planes
    assert network.blueprint.options == config.network.options
    logits, values, win_logits = network(planes_for(network))[:3]
    assert logits.shape == (6, network.game.actions)
    assert values.shape == win_logits.shape == (6, network.game.players)


def test_new_weights_follow_torchs_seed():
    def first_weights(seed):
        torch.manual_seed(seed)
        return [next(make_network(SMALL).parameters()) for _ in range(2)]

    (first, second), (again, _) = first_weights(1), first_weights(1)
    assert torch.equal(first, again)
    assert not torch.equal(first, second)


@pytest.mark.parametrize("dtype", ["uint8", "int64", "float16", "bfloat16", "float32", "float64"])
def test_planes_of_any_type_take_the_compiled_path(dtype, monkeypatch):
    monkeypatch.delattr(GraphNetwork, "_forward_in_torch")
    network = make_network(SMALL)
    planes = planes_for(network)
    assert_same(network(planes.to(getattr(torch, dtype))), network(planes))


def test_any_leading_dimensions_are_kept():
    network = make_network(SMALL)
    planes = planes_for(network)
    flat = network(planes)
    assert_same(network(planes.unflatten(0, (2, 3))), [o.unflatten(0, (2, 3)) for o in flat[:3]])
    assert_same(network(planes[4].numpy()), [one[4] for one in flat[:3]])
    assert network(planes[:0]).logits.shape == (0, SMALL.actions)


def test_other_planes_and_normalised_ones_are_refused():
    network = make_network(SMALL)
    planes = planes_for(network)
    with pytest.raises(InputError, match="planes='groups'"):
        network(planes[..., :-2])
    with pytest.raises(InputError, match="do not normalise"):
        network(planes / 127)


def by_state_dict(network):
    twin = make_network(network.game)
    twin.load_state_dict(network.state_dict())
    return twin


@pytest.mark.parametrize(
    "copied",
    [
        copy.deepcopy,
        lambda network: pickle.loads(pickle.dumps(network)),
        by_state_dict,
        pytest.param(
            lambda network: torch.compile(copy.deepcopy(network), backend=BACKEND, fullgraph=True),
            marks=pytest.mark.slow,
        ),
    ],
    ids=["deepcopy", "pickle", "state_dict", "compile"],
)
def test_a_copy_answers_learns_and_saves_alike(copied, tmp_path):
    network = make_network(SMALL)
    twin, planes = copied(network), planes_for(network).float()
    assert twin.planes == network.planes
    assert_same(twin(planes), network(planes), rtol=1e-4, atol=1e-4)
    for one in (network, twin):
        sum(part.square().mean() for part in one(planes)[:3]).backward()
    for ours, theirs in zip(network.parameters(), twin.parameters(), strict=True):
        assert ours is not theirs
        torch.testing.assert_close(ours.grad, theirs.grad, rtol=1e-3, atol=1e-3)
    save_network(twin, path := tmp_path / "twin.safetensors")
    assert_same(make_network(SMALL, init=path)(planes), network(planes))


def update(network, optimiser):
    optimiser.zero_grad()
    sum(part.square().mean() for part in network(planes_for(network))[:3]).backward()
    optimiser.step()


def test_a_scheduler_sets_the_rate_of_every_weight():
    network = make_network(SMALL)
    optimiser = network.make_optimiser(1e-2)
    scheduler = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: 1 - step)
    for moves in (True, False):
        before = copy.deepcopy(network.state_dict())
        update(network, optimiser)
        scheduler.step()
        assert {not torch.equal(before[key], new) for key, new in network.state_dict().items()} == {
            moves
        }


@pytest.mark.parametrize("way", ["deepcopy", "pickle", "state_dict"])
def test_a_copy_of_the_optimiser_goes_on_alike(way):
    network = make_network(SMALL)
    pair = network, optimiser = network, network.make_optimiser(1e-2)
    for group in optimiser.param_groups:
        group["lr"] = 3e-3
    update(*pair)
    twins = pickle.loads(pickle.dumps(pair)) if way == "pickle" else copy.deepcopy(pair)
    if way == "state_dict":
        twins = twins[0], twins[0].make_optimiser(1.0)
        twins[1].load_state_dict(optimiser.state_dict())
    for both in (pair, twins):
        update(*both)
    torch.testing.assert_close(twins[0].state_dict(), network.state_dict(), rtol=0, atol=0)


@pytest.mark.parametrize("game", [make_game("omega", size=6), make_game("oomw")], ids=repr)
def test_a_network_from_expert_is_saved_as_expert(game, tmp_path):
    save_network(make_network(game, init="expert"), path := tmp_path / "new" / "mine.safetensors")
    ours, expert = make_agent(path), make_agent("expert")
    assert ours.home_game == game
    position = Position(game)
    while not position.legal_actions():
        position.roll()
    np.testing.assert_allclose(ours.analyse(position)[0], expert.analyse(position)[0], atol=1e-5)


def test_a_run_of_another_network_gives_that_network():
    run = open_run(ROOT / "tests" / "training" / "samples" / "run-2-ppo")
    network = make_network(run.game, init=run)
    planes = planes_for(network)
    assert network.blueprint.name == "board"
    assert_same(network(planes[None]), [one[None] for one in network(planes.double())[:3]])
    actions = run.agent().predictor.predict(run.game, planes.numpy(), None)[0]
    np.testing.assert_allclose(network(planes).logits.detach(), actions, atol=1e-5)


def test_weights_for_another_game_are_refused(tmp_path):
    save_network(make_network("oomw"), path := tmp_path / "oomw.safetensors")
    with pytest.raises(InputError, match="is for Oomw"):
        make_network(SMALL, init=path)
    with pytest.raises(InputError, match="missing"):
        make_network(SMALL, init=tmp_path / "missing.safetensors")
    with pytest.raises(InputError, match="Linear holds 0"):
        save_network(torch.nn.Linear(1, 1), path)


@pytest.mark.slow
def test_a_saved_network_searches_and_is_rated_without_torch(tmp_path):
    save_network(make_network("omega", init="expert").double(), tmp_path / "mine.safetensors")
    program = (
        "import sys; sys.modules['torch'] = None; import omega_env.ladder;"
        "print(omega_env.ladder.rate('mine.safetensors:4', games=40).rating)"
    )
    assert float(subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path)) > 1900
