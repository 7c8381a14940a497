"""The graph network on a user's game, and with a user's features."""

import heapq
import json
import os
import subprocess
import sys

import numpy as np
import pytest
import torch
import yaml

import omega_env
import omega_training
from omega_env import Game, Position, gamekit, make_agent
from omega_env.agents.network import evaluate
from omega_env.batching.planes import observer_for
from omega_env.core.graph import neighbour_offsets
from omega_env.core.grid import Grid
from omega_env.networks.stored import Blueprint
from omega_training.models.graph import GraphNetwork
from omega_training.models.model import Model
from tests.networks.samples import some_rows
from tests.networks.test_graph_planes import planes_of
from tests.snippets import ROOT
from tests.testing.toys import TWO_IN_A_ROW, TwoInARow

HEXAGONAL = ((-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0))


class OnARectangle(Game):
    name = "on_a_rectangle"

    def __init__(self):
        super().__init__(TWO_IN_A_ROW, {}, Grid(np.ndindex(4, 5)))


def test_links_come_from_a_table_of_neighbours_or_else_are_the_eight_around():
    grid = Grid(np.ndindex(3, 3))
    assert neighbour_offsets(grid, grid.neighbours(HEXAGONAL[:3])) == HEXAGONAL
    for no_table in (None, 4, np.zeros((2, 2), int)):
        assert len(neighbour_offsets(grid, no_table)) == 8


def stones_to(edge, costs):
    """Dijkstra's, from a set of squares, with the king's moves."""
    found, pending = {}, sorted((costs[square], square) for square in edge if square in costs)
    while pending:
        stones, (y, x) = heapq.heappop(pending)
        if (y, x) not in found:
            found[y, x] = stones
            for near in {(y + a - 1, x + b - 1) for a, b in np.ndindex(3, 3)} & costs.keys():
                heapq.heappush(pending, (stones + costs[near], near))
    return found


@pytest.mark.parametrize("seed", range(8))
def test_the_default_graph_shows_moves_that_win_and_the_ways_across(seed):
    game, rng = OnARectangle(), np.random.default_rng(seed)
    position = Position(game, game.row_with(rng.choice(3, game.cells, p=[0.4, 0.3, 0.3])))
    board, planes, squares = position.board, planes_of(position), game.grid.cells
    legal = position.legal_actions()
    wins = [cell for cell in legal if position.copy().play(cell).winner == position.player]
    assert np.flatnonzero(planes["legal"]).tolist() == legal
    assert np.flatnonzero(planes["wins at once"]).tolist() == wins
    assert np.flatnonzero(planes["gain 1"]).tolist() == wins
    for colour in (1, 2):
        costs = {s: int(not c) for s, c in zip(squares, board, strict=True) if c in (0, colour)}
        for axis, way in enumerate(["down", "across"]):
            lines = 0, game.grid.shape[axis] - 1
            one, other = (stones_to([s for s in squares if s[axis] == n], costs) for n in lines)
            lengths = {s: one[s] + other[s] - costs[s] for s in one.keys() & other.keys()}
            shortness = [192 // (2 + lengths[s]) / 32 if s in lengths else 0 for s in squares]
            best = [s for s in squares if s in lengths and lengths[s] == min(lengths.values())]
            assert planes[f"shortness of the way {way} {colour}"].tolist() == shortness
            on_best = np.flatnonzero(planes[f"on a shortest way {way} {colour}"] == 1)
            assert [squares[cell] for cell in on_best] == best


def test_the_default_graph_counts_the_line_that_a_stone_would_join():
    game = OnARectangle()
    planes = planes_of(Position(game, game.row_with(np.eye(4, 5, dtype=int).ravel())))
    assert 2 * planes["longest line 1"][[0, 1, 4, 6]] == pytest.approx([3, 1, 0, 3])
    assert 2 * planes["neighbours 1"][[0, 1, 4, 6]] == pytest.approx([1, 2, 0, 2])
    assert not planes["longest line 2"].any()


FEW_FEATURES = TWO_IN_A_ROW.copy()


@FEW_FEATURES.implements(gamekit.describe_graph)
def describe_graph(rules, row, planes, facts):
    for cell in range(rules.cells):
        planes[cell, 0], planes[cell, 1] = 32, 32 * row[gamekit.BOARD + cell]
    facts[0] = 32


class WithFewFeatures(TwoInARow):
    layout = FEW_FEATURES
    graph = gamekit.Graph(("cell", "colour"), ("one",), ("a", "b"), ((0, -1), (0, 1)))


def legal_cells(positions, observers):
    return positions.action_masks()[:, : positions.game.cells, None]


omega_env.register_planes("graph-and-legal", legal_cells, [omega_env.Plane("x")], extends="graph")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "planes"),
    [
        (OnARectangle(), "graph"),
        (WithFewFeatures(), "graph"),
        (omega_env.make_game("oomw"), "graph-and-legal"),
    ],
    ids=repr,
)
def test_compiled_code_and_torch_agree(game, planes, monkeypatch):
    torch.manual_seed(0)
    model = Model.build(game, Blueprint("graph", {"symmetric": True}, planes))
    rows = some_rows(game, 4)
    compiled = evaluate(model.predictor(), game, rows)
    monkeypatch.setattr(GraphNetwork, "_can_compile", lambda *_: False)
    logits = model(torch.from_numpy(observer_for(game, planes).observations(rows))).logits
    is_legal = np.isfinite(compiled[0])
    assert np.ptp(compiled[0][is_legal]) > 1e-4
    np.testing.assert_allclose(compiled[0][is_legal], logits.detach().numpy()[is_legal], atol=1e-5)


def test_an_appended_plane_is_a_feature_of_each_node_at_full_scale():
    game = omega_env.make_game("oomw")
    network = Model.build(game, Blueprint("graph", {}, "graph-and-legal")).network
    rows, features = some_rows(game, 4), len(game.graph.cell_features)
    planes = observer_for(game, "graph-and-legal").observations(rows)
    seen = network._with_facts_last(torch.from_numpy(planes)).numpy()
    assert len(network.stem) == features + 1
    assert np.array_equal(seen[..., features], 32 * planes[..., -1])
    assert np.array_equal(np.delete(seen, features, axis=3), planes[..., :-1])


@pytest.mark.slow
def test_fast_learns_a_users_game_with_the_default_graph_and_no_other_board(tmp_path):
    (tmp_path / "mine.py").write_text(
        f"import omega_env, {__name__} as here\nomega_env.register_game(here.OnARectangle)"
    )
    train = "train", "fast", "--import", "mine", "--game", OnARectangle.name, "--out", "run"
    short = "--set", "steps=40000", "evaluation={games: 200, opponents: [random]}"
    command = [sys.executable, "-m", "omega_env", *train, *short]
    subprocess.run(command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(ROOT)}, check=True)
    config = yaml.safe_load((tmp_path / "run" / "config.yaml").read_text())
    assert [board["options"] for board in config["selfplay"]["boards"]] == [{}]
    assert json.loads((tmp_path / "run" / "run.json").read_text())["best"]["wins/random"] > 0.8


@pytest.mark.slow
def test_fast_trains_with_appended_features_and_its_checkpoint_plays(tmp_path):
    overrides = {
        "game": {"name": "omega", "size": 3},
        "planes": "graph-and-legal",
        "steps": 8192,
        "evaluation": {"games": 2, "opponents": ["random"]},
    }
    run = omega_training.train("fast", tmp_path / "run", overrides=overrides, progress=False)
    position, latest = Position(run.model.game).play(0), run.path / "latest.safetensors"
    for name in (f"{latest}", f"{latest}:8"):
        assert make_agent(name, 0).act(position) in position.legal_actions()
    assert make_agent(latest).act(position) == run.agent().act(position)
