import random

import pytest

from omega_env import Position, make_game
from omega_env.batching.planes import Observer
from tests.models.lockstep import (
    assert_same_planes,
    assert_same_scores,
    assert_same_state,
    lockstep,
)
from tests.models.omega import centres

RING = "...##\n....#\n..#..\n#....\n##..."
ISLANDS = "....#...\n....#...\n########\n#..##..#"
BOARDS = [
    *({"size": size} for size in range(2, 11)),
    *({"size": size, "shape": "rhombus"} for size in range(2, 17)),
    *({"size": size, "shape": "triangle"} for size in range(3, 23)),
    {"board_map": RING},
    {"board_map": ISLANDS},
]
SEATINGS = [{"players": 2}, {"players": 2, "pie_rule": True}, {"players": 3}, {"players": 4}]


def seatings_for(board):
    return [{**board, **one} for one in SEATINGS if len(centres(**board)) >= one["players"] ** 2]


@pytest.mark.parametrize("board", BOARDS, ids=str)
def test_every_board_and_player_count(board):
    for options in seatings_for(board):
        for step, (position, model) in enumerate(lockstep("omega", options, seed=1)):
            assert_same_state(position, model)
            if step % 97 == 3 or model.is_over:
                assert_same_scores(position, model)
        assert_same_planes(position, model, features=False)


@pytest.mark.parametrize("seating", SEATINGS, ids=str)
def test_many_small_games_where_ties_are_common(seating):
    ties = 0
    for seed in range(100):
        for position, model in lockstep("omega", {"size": 3, **seating}, seed):
            assert_same_state(position, model)
        assert_same_scores(position, model)
        ties += model.scores().count(max(model.scores())) > 1
    assert ties


@pytest.mark.parametrize("seed", range(12))
def test_random_maps(seed):
    rng = random.Random(seed)
    rows = ["".join(rng.choices(".#", (3, 1), k=5 + seed)) for _ in range(6)]
    options = {"board_map": "\n".join(rows), "players": 2 + seed % 3}
    for position, model in lockstep("omega", options, seed):
        assert_same_state(position, model)
        assert position.scores() == model.scores()


@pytest.mark.parametrize("board", [{"size": 3}, {"board_map": ISLANDS}], ids=str)
def test_planes_and_features_at_every_step(board):
    for options in seatings_for(board):
        for position, model in lockstep("omega", options, seed=1):
            assert_same_planes(position, model, features=False)
            assert_same_planes(position, model, features=True)
            assert_same_scores(position, model)


def test_features_stop_at_the_limit_of_a_byte():
    game = make_game("omega", size=10)
    observer = Observer(game, features=True)

    def highest(position):
        planes = observer.observe_one(position.row, 0).max(axis=(0, 1))
        return dict(zip((plane.name for plane in observer.planes), planes, strict=True))

    assert highest(Position(game))["room"] == highest(Position(game))["turns left"] == 127
    halves = [cell for white in range(130) for cell in (white, 270 - white)]
    assert highest(Position.from_moves(game, halves))["group size 0"] == 127


@pytest.mark.parametrize("seating", SEATINGS, ids=str)
def test_a_diagram_gives_back_its_position(seating):
    for board in ({"size": 3}, {"board_map": ISLANDS}):
        for position, model in lockstep("omega", {**board, **seating}, seed=1):
            swapped = model.swap in model.history
            assert Position.from_diagram(position.game, str(position), swapped=swapped) == position


@pytest.mark.parametrize(
    ("options", "count"),
    [
        ({"size": 4}, 12),
        ({"size": 4, "shape": "rhombus"}, 4),
        ({"size": 5, "shape": "triangle"}, 6),
        ({"board_map": RING}, 12),
        ({"board_map": ISLANDS}, 1),
    ],
)
def test_symmetries_are_all_there_and_keep_neighbours_together(options, count):
    _, model = next(lockstep("omega", options, seed=0))
    symmetries = make_game("omega", **options).symmetries.tolist()
    assert len(set(map(tuple, symmetries))) == len(symmetries) == count
    for image in symmetries:
        for cell, neighbours in enumerate(model.neighbours):
            assert sorted(image[other] for other in neighbours) == model.neighbours[image[cell]]
