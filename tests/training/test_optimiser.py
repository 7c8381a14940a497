import pytest
import torch
from torch import nn

from omega_training.models.optimiser import Optimiser, Shampoo, hidden_matrices


class Named(nn.Module):
    def __init__(self, shapes):
        super().__init__()
        self.weights = nn.ParameterList(torch.randn(shape) for shape in shapes)

    def muon_parameters(self):
        return list(self.weights)


def stepped(network, gradients, steps=3):
    optimiser = Optimiser(network, weight_decay=0.1)
    optimiser.set_learning_rate(0.05)
    for step in range(steps):
        for parameter, gradient in zip(network.parameters(), gradients, strict=True):
            parameter.grad = None if gradient is None else gradient[step].clone()
        optimiser.step()


def test_muon_moves_each_matrix_of_any_stack_as_torchs_does():
    torch.manual_seed(0)
    shapes = [(8, 20), (30, 8), (2, 8, 12), (3, 16, 9)]
    network, gradients = Named(shapes), [torch.randn(3, *shape) for shape in shapes]
    first = [m.clone() for w in network.weights for m in w.detach().view(-1, *w.shape[-2:])]
    theirs = [nn.Parameter(matrix.clone()) for matrix in first]
    muon = torch.optim.Muon(theirs, 0.05, 0.1, adjust_lr_fn="match_rms_adamw")
    for step in range(3):
        each = (matrix for g in gradients for matrix in g[step].view(-1, *g.shape[-2:]))
        for parameter, gradient in zip(theirs, each, strict=True):
            parameter.grad = gradient.clone()
        muon.step()

    stepped(network, gradients)
    ours = [m for w in network.weights for m in w.detach().view(-1, *w.shape[-2:])]
    for start, mine, other in zip(first, ours, theirs, strict=True):
        assert (mine - other).norm() < 0.05 * (other - start).norm()  # torch's is in bfloat16


def test_shampoo_evens_out_the_directions_of_the_gradients_that_it_has_seen():
    torch.manual_seed(0)
    left, right = (torch.linalg.qr(torch.randn(side, 8))[0] for side in (8, 12))
    gradient = (left * torch.linspace(1, 8, 8) @ right.T)[None]
    shampoo = Shampoo(gradient)
    shampoo.observe(gradient)
    sizes = torch.linalg.svdvals(shampoo.whiten(gradient))
    assert sizes.max() < 1.05 * sizes.min()


def test_shampoo_restores_exactly_between_two_refreshes():
    gradients = torch.randn(20, 2, 12, 8)

    def trained(restarts):
        torch.manual_seed(0)
        network = Named([(2, 12, 8), (8, 30)])  # the second never has a gradient
        optimiser = Optimiser(network, 0.1, "muon-shampoo")
        for step, gradient in enumerate(gradients):
            if step in restarts:
                saved, optimiser = optimiser.tensors(), Optimiser(network, 0.1, "muon-shampoo")
                optimiser.restore(saved)
            network.weights[0].grad = gradient
            optimiser.step()
        return network.weights[0]

    assert torch.equal(trained([5, 17]), trained([]))


def test_shampoo_passes_on_a_gradient_that_is_not_finite_for_the_run_to_report():
    network = Named([(8, 8)])
    network.weights[0].grad = torch.full((8, 8), torch.nan)
    Optimiser(network, 0, "muon-shampoo").step()
    assert network.weights[0].isnan().all()


def test_a_matrix_with_no_gradient_stays_as_it_is():
    network = Named([(8, 8), (8, 8)])
    before = [weights.clone() for weights in network.weights]
    stepped(network, [None, torch.ones(3, 8, 8)])
    assert [a.equal(b) for a, b in zip(before, network.weights, strict=True)] == [True, False]


def test_muon_leaves_embeddings_and_heads_to_adamw():
    network = nn.Sequential(
        nn.Embedding(20, 16), nn.Conv2d(16, 8, 3), nn.Linear(8, 8), nn.Linear(8, 2)
    )
    assert list(hidden_matrices(network).values()) == [(1, 8, 144), (1, 8, 8)]


@pytest.mark.parametrize("kind", ["muon", "muon-shampoo", "adamw"])
def test_a_frozen_weight_stays_until_it_is_thawed(kind):
    layer = nn.Linear(8, 8).requires_grad_(False)
    layer.bias.requires_grad_()
    before, optimiser = layer.weight.clone(), Optimiser(layer, 0.1, kind)
    for is_thawed in (False, True):
        layer.weight.requires_grad_(is_thawed)
        layer(torch.ones(8)).sum().backward()
        optimiser.step()
        assert layer.weight.equal(before) != is_thawed


@pytest.mark.parametrize(
    "laid_out", [lambda w: w.T.contiguous().T, lambda w: w.repeat_interleave(2, dim=1)[:, ::2]]
)
def test_the_layout_of_a_weight_changes_neither_its_steps_nor_its_restoring(laid_out):
    start, inputs = torch.randn(4, 6), torch.randn(3, 4, 6)

    def trained(weight):
        network, saved = nn.ParameterList([weight]), {}
        for given in inputs:
            optimiser = Optimiser(network, 0)
            optimiser.restore({name: part.contiguous() for name, part in saved.items()})
            optimiser.zero_grad()
            (network[0] * given).sum().backward()
            optimiser.step()
            saved = optimiser.tensors()
        return network[0]

    torch.testing.assert_close(trained(laid_out(start)), trained(start.clone()))


@pytest.mark.parametrize("kind", ["muon", "muon-shampoo", "adamw"])
@pytest.mark.parametrize("sizes", [(8, 8), (2, 2)])
def test_a_network_needs_no_parameters_of_either_kind(kind, sizes):
    layer = nn.Linear(*sizes, bias=False)
    before, optimiser = layer.weight.clone(), Optimiser(layer, 0, kind)
    layer.weight.grad = torch.ones(sizes)
    optimiser.step()
    assert (layer.weight < before).all()


@pytest.mark.parametrize("scale", [1e-16, 1e-8, 1.0])
def test_shampoo_finds_the_roots_of_covariances_with_rows_of_zeros(scale):
    torch.manual_seed(0)
    gradients = torch.randn(6, 32, 117) * torch.logspace(0, -20, 117) * scale
    gradients[..., torch.randperm(117)[:21]] = 0
    shampoo = Shampoo(gradients)
    shampoo.observe(gradients)
    covariances, roots = (shampoo.state[name].double() for name in ("right", "right_root"))
    means = covariances.diagonal(dim1=1, dim2=2).mean(1).view(-1, 1, 1)
    identity = torch.eye(117).double().expand(6, -1, -1)
    found = roots.matrix_power(4) @ (covariances / means + 3e-3 * identity)
    torch.testing.assert_close(found, identity, atol=0.02, rtol=0)


def test_shampoo_leaves_a_large_matrix_to_muon_even_in_a_run_that_whitened_it():
    def trained(kind, stored):
        torch.manual_seed(0)
        network = Named([(8, 600), (16, 16)])
        optimiser = Optimiser(network, 0, kind)
        optimiser.restore(stored)
        for weights in network.weights:
            weights.grad = torch.randn_like(weights)
        optimiser.step()
        assert max(tensor.numel() for tensor in optimiser.tensors().values()) == 8 * 600
        return network.weights

    whitened = trained("muon-shampoo", {"weights.0/right": torch.ones(1, 600, 600)})
    assert [a.equal(b) for a, b in zip(whitened, trained("muon", {}), strict=True)] == [True, False]
