"""The self-play learner's compiled loss, sampling and runners, against plain torch."""

import numpy as np
import pytest
import torch
from torch.nn import functional

from omega_env.core.flow import masks_of
from omega_training.algorithms.selfplay.ppo import Objective, Samples, backward, batch_losses
from omega_training.algorithms.selfplay.rollouts import GraphRunner, Runner, sample_actions
from tests.networks.samples import GAMES, model_of, some_rows

OBJECTIVE = Objective(clip_range=0.2, entropy_weight=0.3, value_weight=2.0, win_weight=0.25)


def drawn(outputs, masks, draws):
    actions, figures = np.empty(len(masks), np.int64), np.empty((2, len(masks)), np.float32)
    sample_actions(outputs, masks, draws, actions, *figures)
    return actions, *figures


def steps_for(outputs, masks, planes, players):
    """Taken by a policy so unlike this one that some ratios are clipped on either side."""
    rng, count = np.random.default_rng(0), len(masks)
    actions, log_probabilities, _ = drawn(outputs, masks, rng.random(count))
    shifts, advantages = rng.normal(size=(2, count)).astype(np.float32)
    values = rng.normal(size=(count, players)).astype(np.float32)
    wins = rng.dirichlet(np.ones(players), count).astype(np.float32)
    return Samples(
        planes, masks, actions, log_probabilities + 0.3 * shifts, advantages, values, wins
    )


@pytest.mark.parametrize("players", [2, 4])
def test_the_losses_and_their_gradient_are_those_of_autograd(players):
    rng = np.random.default_rng(0)
    outputs = rng.normal(size=(200, 9 + 2 * players)).astype(np.float32)
    masks = (rng.random((200, 9)) < 0.6).astype(np.int8) | np.eye(1, 9, dtype=np.int8)
    steps = steps_for(outputs, masks, np.empty((200, 0, 0), np.int8), players)
    d_outputs, losses = np.empty_like(outputs), np.empty((200, 5))
    batch_losses(OBJECTIVE, steps, outputs, d_outputs, losses)

    given, steps = torch.tensor(outputs, requires_grad=True), Samples(*map(torch.tensor, steps))
    logits, values, win_logits = given.split([9, players, players], dim=1)
    policy = torch.distributions.Categorical(logits=logits.masked_fill(steps.masks == 0, -1e9))
    change = policy.log_prob(steps.actions) - steps.old_log_probs
    ratio = change.exp()
    assert ratio.min() < 0.8 < 1.2 < ratio.max()
    expected = [
        -torch.minimum(ratio * steps.advantages, ratio.clamp(0.8, 1.2) * steps.advantages),
        policy.entropy(),
        (values - steps.returns).square().mean(1),
        functional.cross_entropy(win_logits, steps.win_returns, reduction="none"),
        change.square() / 2,
    ]
    (torch.stack(expected, 1) @ torch.tensor([1, -0.3, 2, 0.25, 0])).sum().backward()
    np.testing.assert_allclose(losses, torch.stack(expected, 1).detach(), atol=1e-5)
    np.testing.assert_allclose(d_outputs, given.grad, atol=1e-5)


def test_actions_are_drawn_in_proportion_and_are_never_illegal():
    outputs = np.tile(np.log(np.array([9, 1, 9, 3, 9], np.float32)), (1002, 1))
    masks = np.tile(np.array([0, 1, 0, 1, 0], np.int8), (1002, 1))
    actions, log_probabilities, entropies = drawn(outputs, masks, np.linspace(0, 1, 1002))
    assert np.bincount(actions, minlength=5).tolist() == [0, 251, 0, 751, 0]
    np.testing.assert_allclose(np.exp(log_probabilities), actions / 4, atol=1e-6)
    np.testing.assert_allclose(entropies, np.log(4) - 0.75 * np.log(3), atol=1e-6)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_policy_that_is_not_finite_draws_no_action(bad):
    outputs, masks = np.array([[0, bad]], np.float32), np.ones((1, 2), np.int8)
    assert drawn(outputs, masks, np.array([0.5]))[0] == -1


@pytest.mark.parametrize("game", [GAMES[0], GAMES[2], GAMES[4]], ids=repr)
def test_the_graph_network_learns_the_same_with_and_without_torch(game, monkeypatch):
    model, rows = model_of(game, symmetric=True), some_rows(game, 300)
    masks, shape = masks_of(game.rules, rows, game.actions), model.network._shape

    def learnt(runner):
        planes = np.empty((len(rows), game.grid.squares, shape[-1]), np.int8)
        outputs = runner.predictor()(rows, planes)
        model.network.zero_grad()
        losses = backward(
            runner, steps_for(outputs.round(1), masks, planes, game.players), OBJECTIVE
        )
        return [outputs, losses, *(weights.grad.numpy() for weights in model.network.parameters())]

    compiled, threaded = learnt(GraphRunner(model, 1)), learnt(GraphRunner(model, 3))
    monkeypatch.setattr(model.network, "_can_compile", lambda _: False)
    for found, again, expected in zip(compiled, threaded, learnt(Runner(model, 1)), strict=True):
        np.testing.assert_array_equal(found, again)
        assert np.abs(found - expected).max() < 5e-3 * np.abs(expected).max()
