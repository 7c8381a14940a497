import numpy as np
import pytest
import torch

import omega_training
from omega_env import Position, make_game
from omega_env.batching.planes import observer_for
from omega_env.networks.stored import read_stored, write_stored
from omega_training.algorithms.alphazero import Examples, losses
from omega_training.models.model import NetworkSpec, masked_log_softmax, sample_actions
from tests.testing.own_games import own_games  # noqa: F401
from tests.training import runs


def planes_of(game, moves):
    row = Position.from_moves(game, moves).row
    return torch.from_numpy(observer_for(game, "features").observe(row[None])[0])


@pytest.mark.parametrize(
    "options", [{"size": 2}, {"size": 10, "pie_rule": True}, {"size": 6, "shape": "triangle"}]
)
def test_one_set_of_weights_gives_a_logit_for_each_action_of_any_board(options):
    game = make_game("omega", **options)
    outputs = runs.board_model(make_game("omega"), channels=8).for_game(game)(planes_of(game, [0]))
    assert (outputs.logits.shape, outputs.win_logits.shape) == ((1, game.actions), (1, 2))


def test_squares_off_the_board_change_nothing():
    game = make_game("omega", size=3)
    network, planes = runs.board_model(game, channels=8).network, planes_of(game, [0, 5, 9])
    plain, three_more_rows = network(planes), (0, 0, 0, 0, 0, 3)
    network.on_board = torch.nn.functional.pad(network.on_board, three_more_rows)
    wide = network(torch.nn.functional.pad(planes, three_more_rows))
    torch.testing.assert_close(plain.logits, wide.logits)
    torch.testing.assert_close(plain.summary, wide.summary)


def test_very_peaked_logits_over_272_actions_can_be_sampled_and_learnt_from():
    torch.manual_seed(0)
    logits = (torch.randn(64, 272) * 1e4).requires_grad_()
    masks = torch.rand(64, 272) < 0.1
    log_policy = masked_log_softmax(logits, masks)
    assert masks.gather(1, sample_actions(log_policy.detach())[:, None]).all()
    (log_policy.exp() * log_policy).sum().backward()
    assert logits.grad.isfinite().all()


@pytest.mark.parametrize("extreme", [0.0, 1.0])
def test_no_draw_of_the_noise_picks_an_illegal_action(extreme, monkeypatch):
    masks = torch.tensor([[0, 1, 0]])
    noise = torch.where(masks == 1, 1 - extreme, extreme)
    monkeypatch.setattr(torch, "rand", lambda *_, **__: noise)
    assert sample_actions(masked_log_softmax(torch.zeros(1, 3), masks)).tolist() == [1]


def test_actions_are_drawn_as_often_as_the_policy_says():
    torch.manual_seed(0)
    policy = torch.tensor([0.7, 0.2, 0.1])
    drawn = sample_actions(policy.log().expand(20_000, 3))
    torch.testing.assert_close(drawn.bincount() / len(drawn), policy, atol=0.01, rtol=0)


def test_a_symmetry_moves_the_targets_with_the_board():
    game, moves = make_game("omega", size=3), np.array([0, 5, 9])
    model = runs.board_model(game, channels=8)

    def example(images):
        policy, colours = np.zeros((1, 19), np.float16), np.zeros((1, 19), np.int8)
        policy[0, images[1]], colours[0, images[[1, 2]]] = 1, [1, 2]
        row = Position.from_moves(game, images[moves]).row
        return Examples(row[None], policy, *np.full((2, 1, 2), 0.5, np.float16), colours)

    for symmetry, images in enumerate(game.symmetries):
        turned = losses(model, example(game.symmetries[0]), symmetry)
        torch.testing.assert_close(turned, losses(model, example(images), 0))


def test_a_spec_takes_a_games_name():
    assert NetworkSpec("oomw", "plain") == NetworkSpec(make_game("oomw"), "plain")


def test_board_learns_which_column_to_play():
    torch.manual_seed(0)
    game = make_game("connect_four")
    model = runs.board_model(game, channels=8)
    planes = torch.cat([planes_of(game, [f"column{column}"]) for column in range(1, 8)])
    optimiser = torch.optim.Adam(model.network.parameters(), 0.01)
    for _ in range(150):
        optimiser.zero_grad()
        logits = model(planes).logits[:, game.cells :]
        torch.nn.functional.cross_entropy(logits, torch.arange(7)).backward()
        optimiser.step()
    assert logits.argmax(1).tolist() == list(range(7))


def test_a_run_whose_extra_actions_shared_a_logit_plays_as_it_did_and_resumes(tmp_path):
    run = runs.run(tmp_path, game="connect_four", steps=128)
    stored = read_stored(run.folder.latest, notes=True, state=True)
    for arrays in (stored.weights, stored.state):
        for name in [name for name in arrays if "extra_head" in name]:
            del arrays[name]
    write_stored(run.folder.latest, stored)
    for game in (run.game, make_game("connect_four", columns=5)):
        policy = run.agent("latest").analyse(Position.from_moves(game, ["column2"])).policy
        np.testing.assert_allclose(policy[game.cells :], 1 / (game.actions - game.cells), 1e-6)
    run = omega_training.train(run, resume=True, overrides={"steps": 256})
    assert run.model.network.extra_head.any()
