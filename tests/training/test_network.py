import numpy as np
import pytest
import torch

from omega_env import Position, make_game
from omega_env.agents.network import feature_observer
from omega_training.algorithms.alphazero.examples import Examples
from omega_training.algorithms.alphazero.losses import losses
from omega_training.models.board import (
    BoardNetwork,
    NetworkShape,
    action_columns,
    masked_log_softmax,
)


@pytest.fixture
def network():
    torch.manual_seed(0)
    return BoardNetwork(NetworkShape(planes=16, players=2, channels=8, blocks=2))


def planes_of(game, moves):
    row = Position.from_moves(game, moves).row
    return torch.from_numpy(feature_observer(game).observe(row[None])[0])


@pytest.mark.parametrize(
    "options", [{"size": 2}, {"size": 10, "pie_rule": True}, {"size": 6, "shape": "triangle"}]
)
def test_one_set_of_weights_gives_a_logit_for_each_action_of_any_board(network, options):
    game = make_game("omega", **options)
    prediction = network(planes_of(game, [0]), action_columns(game))
    assert prediction.logits.shape == (1, game.actions)
    assert network.win_logits(prediction).shape == (1, 2)


def test_squares_off_the_board_change_nothing(network):
    game = make_game("omega", size=3)
    planes, columns = planes_of(game, [0, 5, 9]), action_columns(game)
    padded = torch.nn.functional.pad(planes, (0, 0, 0, 0, 0, 3))  # three more rows of nothing
    plain, wide = network(planes, columns), network(padded, columns)
    torch.testing.assert_close(plain.logits, wide.logits)
    torch.testing.assert_close(plain.summary, wide.summary)


def test_very_peaked_logits_over_272_actions_can_be_sampled_and_learnt_from():
    torch.manual_seed(0)
    logits = (torch.randn(64, 272) * 1e4).requires_grad_()
    masks = torch.rand(64, 272) < 0.1
    log_policy = masked_log_softmax(logits, masks)
    assert masks.gather(1, torch.multinomial(log_policy.exp(), 1)).all()
    (log_policy.exp() * log_policy).sum().backward()
    assert logits.grad.isfinite().all()


def test_a_symmetry_moves_the_targets_with_the_board(network):
    game, moves = make_game("omega", size=3), np.array([0, 5, 9])

    def example(images):
        policy, colours = np.zeros((1, 19), np.float16), np.zeros((1, 19), np.int8)
        policy[0, images[1]], colours[0, images[[1, 2]]] = 1, [1, 2]
        row = Position.from_moves(game, images[moves]).row
        return Examples(row[None], policy, *np.full((2, 1, 2), 0.5, np.float16), colours)

    for symmetry, images in enumerate(game.symmetries):
        turned = losses(network, game, example(game.symmetries[0]), symmetry)
        torch.testing.assert_close(turned, losses(network, game, example(images), 0))
