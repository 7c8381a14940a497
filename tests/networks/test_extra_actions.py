"""The planes called `actions`, with which each extra action has a logit of its own."""

import numpy as np
import pytest
import torch

from omega_env import Position, make_agent, make_game
from omega_env.agents.network import evaluate
from omega_env.batching.planes import observer_for
from omega_env.networks.stored import Stored, write_stored
from omega_training.models.graph import GraphNetwork
from omega_training.models.model import ModelPredictor
from tests.networks.samples import model_of, some_rows
from tests.testing.own_games import own_games  # noqa: F401


@pytest.fixture
def game():
    return make_game("connect_four")


def test_each_game_names_its_best_planes(game):
    games = make_game("omega", pie_rule=True), make_game("oomw"), make_game("othello"), game
    assert [game.best_planes for game in games] == ["groups", "graph", "actions", "actions"]


def test_a_column_is_described_at_the_cell_where_its_stone_lands(game):
    position = Position.from_moves(game, [f"column{column}" for column in "172727"])
    observer = observer_for(game, "actions")
    by_cell = observer.observations(position.row[None])[0].reshape(game.cells, -1)
    planes = dict(zip((plane.name for plane in observer.planes), by_cell.T, strict=True))

    def marked(name):
        return [game.action_names[cell] for cell in np.flatnonzero(planes[name])]

    numbers = planes["number of the extra action"]
    assert marked("has an action") == ["c7", "d2", "e1", "f3", "f4", "f5", "f6"]
    assert numbers[numbers > 0].tolist() == [7, 2, 1, 3, 4, 5, 6]
    assert marked("action wins at once") == []
    losing = marked("action or a reply loses at once")
    assert losing == ["d2", "e1", "f3", "f4", "f5", "f6"]  # only the block saves the game


@pytest.mark.parametrize(
    ("columns", "name", "wanted"),
    [
        ("3747", "extra action forces a win", [2, 5]),  # an open three
        ("374", "extra action allows a forced loss", [1, 6, 7]),
    ],
)
def test_a_short_search_finds_double_threats(game, columns, name, wanted):
    position = Position.from_moves(game, [f"column{column}" for column in columns])
    observer = observer_for(game, "actions")
    by_cell = observer.observations(position.row[None])[0].reshape(game.cells, -1)
    planes = dict(zip((plane.name for plane in observer.planes), by_cell.T, strict=True))
    marked = planes["number of the extra action"][planes[name] > 0].tolist()
    assert sorted(set(marked) - {3, 4}) == wanted
    assert name.endswith("win") == set(marked).isdisjoint({3, 4})


def test_compiled_code_and_torch_agree_on_logits_and_gradients(game, monkeypatch):
    model, rows = model_of(game, planes="actions"), some_rows(game, 8)
    planes = torch.from_numpy(observer_for(game, "actions").observations(rows))

    def gradients():
        outputs = torch.cat([part.flatten() for part in model(planes)[:3]])
        loss = outputs @ torch.arange(len(outputs)).sin()
        return torch.autograd.grad(loss, list(model.network.parameters()))

    logits, compiled = evaluate(model.predictor(), game, rows)[0], gradients()
    monkeypatch.setattr(GraphNetwork, "_can_compile", lambda *_: False)
    assert len(set(logits[0, game.cells :])) == 7
    np.testing.assert_allclose(logits, evaluate(ModelPredictor(model), game, rows)[0], atol=1e-4)
    for found, expected in zip(compiled, gradients(), strict=True):
        assert (found - expected).abs().max() < 1e-3 * expected.abs().max()


def test_its_checkpoint_plays_a_board_with_more_columns(game, tmp_path):
    model, path = model_of(game, planes="actions"), tmp_path / "mine.safetensors"
    write_stored(path, Stored(game, model.blueprint, model.arrays()))
    policy, _ = make_agent(path).analyse(Position(make_game("connect_four", columns=9)))
    assert len(set(policy[-9:])) == 9


def test_planes_that_cannot_tell_the_columns_apart_are_warned_of(game):
    with pytest.warns(UserWarning, match="use or extend the planes 'actions'"):
        model_of(game, planes="graph")
