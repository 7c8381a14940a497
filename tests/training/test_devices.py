"""Every learner on a device that is not the CPU, as far as that can be tried without one."""

import numpy as np
import pytest
import torch

import omega_training
from omega_training.config import make_config
from omega_training.models.model import blank_planes
from omega_training.models.optimiser import Optimiser
from omega_training.runs.trainer import first_model
from tests.training import learners, stand_in
from tests.training.stand_in import DEVICE

LEAGUE = {"curriculum": [{"opponents": {"self": 1, "past": 1}}], "past": {"snapshot_every": 128}}


@pytest.mark.parametrize(
    "mistake",
    [
        lambda there: there + torch.ones(2),
        lambda there: torch.cat([torch.ones(2), there.exp()[:1]]),
        lambda there: torch.ones(2)[there.long()],
        lambda there: torch.nn.Linear(2, 2)(there),
        lambda there: torch.nn.Linear(2, 2).to(DEVICE)(there.cpu()),
        lambda there: there.numpy(),
        lambda there: there.double(),
        lambda there: torch.from_numpy(np.ones(2)).to(DEVICE),
        lambda there: np.asarray(there * 2),
    ],
)
def test_the_stand_in_refuses_what_a_gpu_refuses(mistake):
    with stand_in.stand_in():
        there = torch.ones(2, device=DEVICE)
        assert (there * torch.tensor(2)).cpu().numpy().tolist() == [2, 2]
        with pytest.raises((RuntimeError, TypeError), match=str(DEVICE)):
            mistake(there)


@pytest.mark.parametrize(("algorithm", "network"), learners.PAIRS)
def test_a_learner_trains_evaluates_and_resumes_on_another_device(algorithm, network, tmp_path):
    config = learners.config(algorithm, network)
    if algorithm == "selfplay":
        config["selfplay"] = config["selfplay"] | LEAGUE
    with stand_in.stand_in():
        first = omega_training.train(config | {"device": str(DEVICE)}, tmp_path / "run", workers=1)
        assert {parameter.device for parameter in first.model.network.parameters()} == {DEVICE}
        steps = first.steps
        run = omega_training.train(
            first.path, resume=True, overrides={"steps": 2 * steps}, workers=1
        )
    assert run.steps >= 2 * steps
    assert "wins/random" in run.history[-1]


@pytest.mark.parametrize("kind", ["muon", "muon-shampoo", "adamw"])
@pytest.mark.parametrize("name", learners.NETWORKS)
def test_an_update_and_its_restoring_stay_on_the_meta_device(name, kind):
    """Meta tensors follow torch's own rules for devices, but have no values to play a game with."""
    start = first_model(make_config(learners.config("selfplay", name)))
    model, saved = start.place(torch.device("meta"), torch.float32), {}
    for _ in range(2):
        optimiser = Optimiser(model.network, 0.01, kind)
        optimiser.restore({key: torch.ones(one.shape) for key, one in saved.items()})
        outputs = model(blank_planes(model, 3))
        sum(part.sum() for part in outputs[:3]).backward()
        optimiser.step()
        saved = optimiser.tensors()
    tensors = [*outputs[:3], *(one for key, one in saved.items() if not key.endswith("/step"))]
    assert {(one.device.type, one.dtype) for one in tensors} == {("meta", torch.float32)}
