import numpy as np
import pytest

from omega_env import Position, make_game
from tests.models.lockstep import (
    assert_same_planes,
    assert_same_scores,
    assert_same_state,
    lockstep,
)

CROSS = "#...#\n.....\n.....\n#####\n#...#"
BOARDS = [
    *({"size": size} for size in range(3, 10)),
    *({"size": size, "shape": "grid"} for size in range(3, 7)),
    {"size": 3, "columns": 26},
    {"size": 6, "columns": 8, "shape": "grid"},
    {"board_map": CROSS},
    {"max_turns": 7},
]


@pytest.mark.parametrize("options", BOARDS, ids=str)
def test_every_board(options):
    for seed in range(6):
        for position, model in lockstep("oomw", options, seed):
            assert_same_state(position, model)
        assert_same_scores(position, model)


def test_games_in_which_supplies_run_out():
    options, ran_out = {"size": 6, "columns": 8, "shape": "grid"}, 0
    for seed in range(20):
        for position, model in lockstep("oomw", options, seed, faces=(1, 4, 4, 5, 6)):
            assert_same_state(position, model)
            if not model.is_over and model.supply(model.player) < 2:
                assert_same_planes(position, model, features=False)
                ran_out += 1
    assert ran_out > 20


@pytest.mark.parametrize("options", [{"size": 5}, {"board_map": CROSS}, {"max_turns": 9}], ids=str)
def test_planes_and_features_at_every_step(options):
    for seed in range(2):
        for position, model in lockstep("oomw", options, seed):
            assert_same_planes(position, model, features=False)
            assert_same_planes(position, model, features=True)
            assert_same_scores(position, model)


def test_features_of_a_board_with_whole_fives():
    position, model = next(lockstep("oomw", {}, seed=0))
    model.board, model.face = [1] * 23 + [0] * 4 + [2] * 14, None
    position = Position(position.game, position.game.arrange(np.array(model.board)))
    assert model.scores() == [11, 4]
    assert_same_planes(position, model, features=True)


@pytest.mark.parametrize("options", [{}, {"size": 3, "columns": 26}, {"board_map": CROSS}], ids=str)
def test_a_diagram_gives_back_its_board(options):
    for position, model in lockstep("oomw", options, seed=0):
        assert Position.from_diagram(position.game, str(position)).board.tolist() == model.board


@pytest.mark.parametrize(
    ("options", "count"),
    [({}, 8), ({"size": 8}, 4), ({"size": 5, "columns": 7}, 4), ({"board_map": CROSS}, 2)],
)
def test_symmetries_are_all_there_and_keep_fives_whole(options, count):
    _, model = next(lockstep("oomw", options, seed=0))
    symmetries = make_game("oomw", **options).symmetries.tolist()
    assert len(set(map(tuple, symmetries))) == len(symmetries) == count
    fives = {frozenset(five) for five in model.fives}
    for image in symmetries:
        assert {frozenset(image[space] for space in five) for five in fives} == fives
