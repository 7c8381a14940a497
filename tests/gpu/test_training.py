"""That networks and learners do on a GPU what they do on the CPU."""

import pytest
import torch

import omega_training
from omega_training.config import make_config
from omega_training.models.optimiser import Optimiser
from omega_training.runs.checks import Probe
from omega_training.runs.trainer import first_model
from tests.training import learners

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA GPU")

GPU = "cuda"
CLOSE = {"rtol": 1e-3, "atol": 1e-4, "check_device": False}


def on_both(network):
    """One network on the CPU and on the GPU, with no layer left at zero, and planes for it."""
    torch.manual_seed(0)
    model = first_model(make_config(learners.config("selfplay", network)))
    with torch.no_grad():
        for parameter in model.network.parameters():
            parameter += 0.05 * torch.randn_like(parameter)
    return (model, model.copy().place(torch.device(GPU), torch.float32)), Probe(model).planes


@pytest.mark.parametrize("network", learners.NETWORKS)
def test_outputs_and_gradients_agree_with_the_cpu(network):
    models, planes = on_both(network)
    legal = Probe(models[0]).legal
    found = []
    for model in models:
        outputs = model(planes.to(model.device))
        parts = [outputs.logits[legal.to(model.device)], outputs.values, outputs.wins]
        sum(part.square().mean() for part in parts).backward()
        found.append([parts, [p.grad for p in model.network.parameters() if p.grad is not None]])
    torch.testing.assert_close(*found, **CLOSE)


@pytest.mark.parametrize("kind", ["muon", "muon-shampoo"])
@pytest.mark.parametrize("network", learners.NETWORKS)
def test_the_optimiser_agrees_with_the_cpu(network, kind):
    models, _ = on_both(network)
    gradients = [torch.randn_like(parameter) for parameter in models[0].network.parameters()]
    for model in models:
        optimiser = Optimiser(model.network, weight_decay=0.01, kind=kind)
        optimiser.set_learning_rate(0.01)
        for parameter, gradient in zip(model.network.parameters(), gradients, strict=True):
            parameter.grad = gradient.to(model.device, copy=True)
        optimiser.step()
    torch.testing.assert_close(*(model.network.state_dict() for model in models), **CLOSE)


@pytest.mark.parametrize("precision", ["float32", "auto"])
@pytest.mark.parametrize(("algorithm", "network"), learners.PAIRS)
def test_a_run_moves_between_the_gpu_and_the_cpu(algorithm, network, precision, tmp_path):
    config, before = learners.config(algorithm, network) | {"precision": precision}, None
    for leg, device in enumerate([GPU, "cpu", GPU]):
        overrides = {"device": device, "steps": 256 * (leg + 1)}
        run = omega_training.train(config, tmp_path, overrides=overrides, resume=leg > 0, workers=1)
        weights = torch.cat([part.detach().flatten() for part in run.model.network.parameters()])
        assert (run.steps, weights.device.type) == (overrides["steps"], device)
        assert before is None or not torch.equal(weights.cpu(), before)
        before = weights.cpu()
