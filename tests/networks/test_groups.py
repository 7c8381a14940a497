"""The planes called `groups`, and the network that sees them."""

import numpy as np
import pytest
import torch

from omega_env import Position, make_agent, make_game
from omega_env.agents.network import evaluate
from omega_env.agents.onnx import OnnxPredictor
from omega_env.batching.planes import observer_for
from omega_env.core.grid import Grid
from omega_env.core.row import BOARD, MAX_ACTIONS
from omega_env.games.omega.rules import group_sizes
from omega_env.networks import trunk
from omega_env.networks.planes import number_groups
from omega_training.models.export import to_onnx
from tests.networks.samples import GAMES, model_of, some_positions, some_rows
from tests.training import runs


@pytest.mark.parametrize("game", GAMES[:4], ids=repr)
def test_the_planes_are_those_of_graph_and_then_number_each_colours_groups(game):
    for position in some_positions(game, 12):
        [planes] = observer_for(game, "groups").observations(position.row[None])
        [graph] = observer_for(game, "graph").observations(position.row[None])
        np.testing.assert_array_equal(planes[..., :-2], graph)
        colours, numbers = planes[..., -2], planes[..., -1]
        groups = group_sizes(game.rules, position.row, game.cells, game.players)
        for colour, sizes in enumerate(groups, 1):
            assert sorted(np.bincount(numbers[colours == colour])[1:], reverse=True) == sizes


def test_planes_that_no_position_has_give_finite_outputs():
    game, rng = GAMES[1], np.random.default_rng(0)
    planes = rng.integers(-128, 128, (20, *observer_for(game, "groups").shape), np.int8)
    planes[10:, ..., -2] = rng.integers(1, 3, planes[10:, ..., -2].shape)
    outputs = model_of(game, planes="groups")(torch.from_numpy(planes))
    assert all(part.isfinite().all() for part in outputs[:3])


def test_a_network_of_the_planes_graph_takes_up_groups_and_plays_as_before(tmp_path):
    changes = {"init": "expert-v2", "planes": "groups", "learning_rate": 0, "steps": 1}
    run = runs.run(tmp_path / "run", "selfplay", **changes)
    position = Position.from_moves(run.game, range(0, 16, 2))
    assert run.model.planes == "groups"
    policies = (agent.analyse(position).policy for agent in (run.agent(), make_agent("expert-v2")))
    np.testing.assert_allclose(*policies, atol=1e-6)


@pytest.mark.slow
def test_its_export_answers_as_compiled_code_does(tmp_path):
    game, path = make_game("omega", size=4), tmp_path / "groups.onnx"
    model, rows = model_of(game, planes="groups"), some_rows(game, 20)
    path.write_bytes(to_onnx(model, game))
    exported, compiled = (evaluate(p, game, rows) for p in (OnnxPredictor(path), model.predictor()))
    for found, expected in zip(exported, compiled, strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-4, rtol=1e-4)


def test_groups_stay_within_their_arrays_on_a_board_of_the_most_cells():
    """Run as Python, where an index out of range is an error."""
    grid = Grid((row, column) for row in range(16) for column in range(17))
    board = trunk.Board(grid.square_of, grid.neighbours([(0, 1), (0, -1)]))
    row, planes = np.zeros(BOARD + MAX_ACTIONS, np.int16), np.zeros((MAX_ACTIONS, 2), np.int8)
    row[-1] = 2
    number_groups(board, 2, row, planes)
    groups = trunk.make_trunk_buffers(board, 2, 16, 16, 1).groups
    trunk._list_touches(board, planes, np.arange(MAX_ACTIONS), groups)
    assert groups.touches[: groups.touch_count[0]].tolist() == [[MAX_ACTIONS - 2, 1]]
