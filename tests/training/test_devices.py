"""Every learner on a device that is not the CPU, as far as that can be tried without one."""

import numpy as np
import pytest
import torch

import omega_training
from tests.training import learners, stand_in
from tests.training.stand_in import DEVICE


@pytest.mark.parametrize(
    "mistake",
    [
        lambda there: there + torch.ones(2),
        lambda there: torch.cat([torch.ones(2), there.exp()[:1]]),
        lambda there: torch.ones(2)[there.long()],
        lambda there: torch.nn.Linear(2, 2)(there),
        lambda there: torch.nn.Linear(2, 2).to(DEVICE)(there.cpu()),
        lambda there: there.numpy(),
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
    with stand_in.stand_in():
        first = omega_training.train(config | {"device": str(DEVICE)}, tmp_path / "run", workers=1)
        assert {parameter.device for parameter in first.model.network.parameters()} == {DEVICE}
        steps = first.steps
        run = omega_training.train(
            first.path, resume=True, overrides={"steps": 2 * steps}, workers=1
        )
    assert run.steps >= 2 * steps
    assert "wins/random" in run.history[-1]
