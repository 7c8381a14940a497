"""Games written from the manual: Connect Four's columns, and Othello's start, flips and pass."""

import numpy as np
import pytest

import omega_env
from omega_env import Position, arena, gamekit, ladder, make_game
from omega_env.batching.planes import observer_for
from tests.testing.own_games import own_games  # noqa: F401

GAMES = ["connect_four", "othello"]


@pytest.mark.slow
@pytest.mark.parametrize("name", GAMES)
def test_it_keeps_the_contract(name):
    assert omega_env.testing.check_game(name, games=3) is None


def test_othello_has_the_known_numbers_of_positions():
    positions, counts = [Position(make_game("othello"))], []
    for _ in range(5):
        positions = [one.copy().play(move) for one in positions for move in one.legal_actions()]
        counts.append(len(positions))
    assert counts == [4, 12, 56, 244, 1396]


def test_python_can_call_what_the_compiled_rules_call():
    game = make_game("othello")
    row, action = game.start(), Position(game).legal_actions()[0]
    gamekit.interface.play(game.rules, row, action)
    assert Position(game, row) == Position(game).play(action)
    assert [gamekit.count_cells(game.rules, row, colour) for colour in range(3)] == [59, 4, 1]
    assert gamekit.scratch(np.int16, 3).shape == (3,)


def test_an_action_shows_its_replies():
    game = make_game("othello")
    position = Position.from_moves(game, "c4 c3 d3")
    observer = observer_for(game, "actions")
    by_cell = observer.observations(position.row[None])[0].reshape(game.cells, -1)
    inside = by_cell[:, [plane.name for plane in observer.planes].index("replies inside")]
    legal = position.legal_actions()
    assert np.flatnonzero(inside).tolist() == legal
    for action in legal:
        assert inside[action] == 4 * len(position.copy().play(action).legal_actions())


def test_a_game_of_extra_actions_gets_its_random_opening():
    batch = omega_env.make_batch("connect_four", 8, opening=4)
    batch.reset(seed=0)
    assert np.count_nonzero(batch.positions().boards, axis=1).tolist() == [4] * 8


@pytest.mark.slow
@pytest.mark.parametrize("name", GAMES)
def test_the_default_learner_beats_a_weak_search_and_is_rated(name, tmp_path):
    omega_training = pytest.importorskip("omega_training")
    evaluation = {"games": 2, "opponents": ["random"]}
    config = {"game": name, "steps": 400_000, "evaluation": evaluation}
    run, game = omega_training.train(config, tmp_path / "run", progress=False), make_game(name)
    agent = str(run.path / "latest.safetensors")
    assert arena.play_match(game, agent, "mcts:10", games=200, seed=1000).win_rate > 0.75
    own = ladder.build_ladder(game, ["mcts:10", "mcts:100"], name, games=40, fill=False)
    assert ladder.rate(agent, game, ladder=own, games=40, seed=1000).rating > own.rungs[1].rating
