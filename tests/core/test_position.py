import copy
import pickle

import numpy as np
import pytest

from omega_env import Dice, IllegalActionError, InputError, Position, make_game
from omega_env.envs.aec import BoardGameEnv

OMEGA, OOMW = make_game("omega"), make_game("oomw")


@pytest.mark.parametrize(
    "duplicate", [Position.copy, copy.copy, copy.deepcopy, lambda p: pickle.loads(pickle.dumps(p))]
)
def test_a_copy_is_equal_and_independent(duplicate):
    position = Position.from_moves(OMEGA, [0, 1, 2])
    other = duplicate(position)
    assert other == position
    other.play(3)
    assert other != position
    assert position.board[3] == 0


def test_a_position_unpickled_from_read_only_memory_can_be_played():
    buffers = []
    data = pickle.dumps(Position(OMEGA), protocol=5, buffer_callback=buffers.append)
    position = pickle.loads(data, buffers=[bytes(buffer) for buffer in buffers])
    assert position.play(0).board[0] == 1


def test_positions_are_equal_however_they_were_reached():
    assert Position.from_moves(OMEGA, [0, 1, 2, 3]) == Position.from_moves(OMEGA, [2, 3, 0, 1])
    assert Position(OMEGA) != Position(make_game("omega", players=3))


def test_the_board_handed_out_is_a_copy():
    position = Position(OMEGA)
    position.board[0] = 2
    assert not position.board.any()


@pytest.mark.parametrize(
    "action", [30, np.int8(30), np.uint64(30), np.array(30), "e5", " E 5\n"], ids=repr
)
def test_an_action_is_any_kind_of_integer_or_a_name(action):
    assert np.flatnonzero(Position(OMEGA).play(action).board).tolist() == [30]


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (0, r"cannot play a1 \(action 0\): it holds a white stone"),
        (-1, "out of range; actions run from 0 to 60"),
        (61, "out of range"),
        (2**64 + 1, "out of range"),
        (-(2**70), "out of range"),
        (1.0, "whole number"),
        (True, "whole number"),
        (None, "whole number"),
        ([1], "whole number"),
        (np.array([1]), "whole number"),
        ("a6", "no cell is called 'a6'; they run from a1 to i9"),
        ("", "no cell is called"),
    ],
    ids=repr,
)
def test_a_bad_action_is_named_and_changes_nothing(action, message):
    position = Position(OMEGA).play(0)
    with pytest.raises(IllegalActionError, match=message):
        position.play(action)
    assert position == Position(OMEGA).play(0)


@pytest.mark.parametrize("moves", ["a1 e5 i9", "a1, e5,i9\n", ("a1", 30, np.int64(60))], ids=repr)
def test_moves_come_as_text_or_as_a_list(moves):
    assert Position.from_moves(OMEGA, moves) == Position.from_moves(OMEGA, [0, 30, 60])


@pytest.mark.parametrize(
    ("game", "moves", "rolls", "message"),
    [
        (OMEGA, [0, 1, 1], [], "move 3: cannot play a2"),
        (OMEGA, 5, [], "must be a list of cells"),
        (OMEGA, [], [3], "has no dice"),
        (OOMW, [0], [], "move 1: .*a roll is due first"),
        (OOMW, [0], [2, 1, 4, 6], "1 of the rolls are left over"),
        (OOMW, [], [7], "from 1 to 6"),
        (OOMW, [], "21", "must be a list of numbers"),
        ("omega", [], [], "needs a game"),
    ],
)
def test_bad_moves_and_rolls_are_refused(game, moves, rolls, message):
    with pytest.raises(InputError, match=message):
        Position.from_moves(game, moves, rolls)


def test_play_makes_the_rolls_that_fall_due_unless_told_not_to():
    position = Position.from_moves(OOMW, [], [2, 1, 1])
    assert position.copy().play(0).legal_actions()
    assert position.play(0, roll=False).needs_roll
    assert position.legal_actions() == []


def test_a_roll_that_is_not_due_is_refused():
    with pytest.raises(IllegalActionError, match="no roll is due"):
        Position(OMEGA).roll()


def test_bad_dice_are_refused_before_the_step():
    position = Position.from_moves(OOMW, [], [2, 1, 1])
    with pytest.raises(InputError, match="Dice"):
        position.play(0, dice=7)
    assert not position.board.any()
    assert position.play(0, dice=Dice(7)).board.any()


@pytest.mark.parametrize("moves", ["0 1 12", "a1,1, C2", "\ufeff0\r\na2\u00a0c2 \r\n"])
def test_one_string_of_moves_may_hold_numbers_and_names(moves):
    game = make_game("omega")
    assert Position.from_moves(game, moves) == Position.from_moves(game, [0, 1, 12])


def test_a_diagram_needs_a_game_not_its_name():
    with pytest.raises(InputError, match="needs a game"):
        Position.from_diagram("omega", "..")


def test_a_row_or_a_game_that_does_not_fit_is_refused_and_changes_nothing():
    position, small = Position.from_moves(OMEGA, [0, 1]), make_game("omega", size=3)
    for row in (position.board, small.start(), np.zeros_like(position.row), position.row / 2, "a1"):
        with pytest.raises(InputError, match="position"):
            Position(OMEGA, row)
        with pytest.raises(InputError, match="position"):
            position.row = row
    for game in (small, make_game("omega", players=3), "omega"):
        with pytest.raises(InputError, match="position"):
            position.game = game
    assert position == Position(OMEGA, position.row.tolist()) == Position(OMEGA).play(0).play(1)


def test_a_row_that_was_written_to_is_not_played_on():
    position = Position(OMEGA)
    position.row[:16] = 999
    for use in (lambda: position.play(0), position.scores, position.observation, position.scene):
        with pytest.raises(InputError, match="legal"):
            use()


@pytest.mark.parametrize("features", [False, True])
def test_the_observation_is_the_environments(features):
    env = BoardGameEnv("omega", players=3, features=features)
    env.reset(options={"moves": [0, 1, 2, 3]})
    position = env.position
    assert np.array_equal(position.observation(features), env.last()[0]["observation"])
    assert np.array_equal(position.observation(features, 2), env.observe("player_2")["observation"])
    with pytest.raises(InputError, match="player must be a whole number from 0 to 2"):
        position.observation(player=3)


def test_dice_take_only_a_stream_and_survive_read_only_buffers():
    dice, buffers = Dice(1), []
    with pytest.raises(InputError, match="an array of one uint64"):
        dice.stream = np.zeros(0, np.uint64)
    data = pickle.dumps(dice, protocol=5, buffer_callback=buffers.append)
    twin = pickle.loads(data, buffers=[bytes(buffer) for buffer in buffers])
    rolls = [[Position(OOMW).roll(dice=one) for _ in range(10)] for one in (dice, twin)]
    assert rolls[0] == rolls[1]


def test_keys_are_equal_just_when_positions_are():
    pie = make_game("omega", size=3, pie_rule=True)
    scripts = ["", "a1 c3", "a1 c3 swap", "a1 c3 a2 e5", "a2 e5 a1 c3", "c3 a1 a2 e5"]
    positions = [Position.from_moves(pie, script) for script in scripts]
    positions += [Position(make_game("omega", size=3, players=players)) for players in (2, 3)]
    positions += [Position(make_game("oomw", max_turns=turns)) for turns in (50, 60)]
    positions += [Position.from_moves(OOMW, [], [6, 1, face]) for face in (2, 3)]
    assert len({position.key() for position in positions}) == len(positions) - 1
    for one in positions:
        assert pickle.loads(pickle.dumps(one)).key() == one.key()
        assert [one.key() == other.key() for other in positions] == [one == o for o in positions]
