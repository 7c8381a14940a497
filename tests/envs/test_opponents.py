"""The learner's seat and its opponents, in the Gymnasium envs."""

import gymnasium
import numpy as np
import pytest

from omega_env import IllegalActionError, InputError, make_agent, policy_agent
from tests.envs.tables import Aec, Batch, Single, Vector
from tests.models.chance import assert_uniform

OMEGA = "omega_env/Omega-v0"


def first_legal(position):
    return position.legal_actions()[0]


class LastLegal:
    def act(self, position):
        return position.game.action_names[position.legal_actions()[-1]]


def favouring(player):
    """Fills the first cells with the stones of `player`, and the last with all others."""

    def act(position):
        is_favoured = position.scene().due == position.colour_of(player)
        return position.legal_actions()[0 if is_favoured else -1]

    return act


@pytest.mark.parametrize("kind", [Aec, Single, Vector, Batch])
@pytest.mark.parametrize("players", [2, 3, 4])
def test_a_scripted_win_pays_from_every_seat(kind, players):
    line = "..#.#." if players == 2 else "." * players**2
    for seat in range(players):
        script = favouring(seat)
        options = {"opponent": script, "seat": seat} if kind in (Single, Vector) else {}
        table = kind("omega", players=players, board_map=line, **options)
        view = table.reset(seed=0)
        while not view.is_over:
            view = table.step(script(table.position()))
        assert view.rewards[seat] == 1


@pytest.mark.parametrize("players", [2, 3, 4])
def test_the_seat_is_drawn_evenly_unless_fixed(players):
    def seats(**options):
        envs = gymnasium.make_vec(OMEGA, 1200, size=3, players=players, **options)
        envs.reset(seed=0)
        return [envs.position(game).player for game in range(1200)]

    assert_uniform(seats(), range(players))
    assert set(seats(seat=players - 1)) == {players - 1}


@pytest.mark.parametrize(
    ("opponent", "cells"), [(first_legal, [0, 1]), (LastLegal(), [59, 60])], ids=["function", "act"]
)
def test_the_users_own_opponent_moves_inside_reset_and_step(opponent, cells):
    env = gymnasium.make(OMEGA, opponent=opponent, seat=1)
    env.reset()
    assert np.flatnonzero(env.unwrapped.position.board).tolist() == cells
    env.step("e4")
    env.step("e5")
    assert np.count_nonzero(env.unwrapped.position.board) == 6


def test_an_opponent_cannot_change_the_real_game():
    def meddler(position):
        action = first_legal(position)
        position.play(60)
        return action

    env = gymnasium.make(OMEGA, opponent=meddler, seat=1)
    env.reset()
    assert np.flatnonzero(env.unwrapped.position.board).tolist() == [0, 1]


def test_the_envs_seed_decides_a_built_in_opponents_moves():
    games = [Single("omega", opponent=one).play(0) for one in ("greedy", make_agent("greedy", 9))]
    assert games[0] == games[1]


def test_a_mix_draws_one_opponent_a_game_by_weight():
    def share_of_first_legal():
        envs.reset(seed=0)
        boards = np.array([envs.position(game).board for game in range(600)])
        assert (boards[:, :6].all(axis=1) ^ boards[:, -6:].all(axis=1)).all()
        return boards[:, 0].mean()

    mix = {"random": 0, first_legal: 3, LastLegal(): 1}
    envs = gymnasium.make_vec(OMEGA, 600, size=3, players=3, seat=2, opponent=mix)
    assert share_of_first_legal() == pytest.approx(0.75, abs=0.06)
    envs.set_opponent_weights([0, 0, 0.5])
    assert share_of_first_legal() == 0
    with pytest.raises(InputError, match="a list of 3 weights"):
        envs.set_opponent_weights([1])


def test_an_opponent_for_new_games_only_leaves_the_games_under_way():
    def boards():
        return [envs.position(game).board.tolist() for game in range(8)]

    def after_one_turn(change):
        envs.set_opponent({first_legal: 1, "random": 1})
        envs.reset(seed=0)
        change()
        for _ in range(2):
            envs.step(envs.action_masks().argmax(axis=1))
        return boards()

    def replace_twice():
        envs.set_opponent("greedy", new_games_only=True)
        envs.set_opponent({"random": 1, LastLegal(): 1}, new_games_only=True)

    envs = gymnasium.make_vec(OMEGA, 8, size=3, seat=1)
    assert after_one_turn(lambda: None) == after_one_turn(replace_twice)
    envs.set_opponent_weights([0, 1])
    envs.reset()
    assert all(all(board[-2:]) for board in boards())


def test_after_an_opponents_illegal_move_the_learner_does_not_get_its_seat():
    env = gymnasium.make(OMEGA, opponent=lambda position: 0, seat=0)
    env.reset()
    env.step(0)
    with pytest.raises(IllegalActionError, match="the opponent in game 0: cannot play a1"):
        env.step(1)
    with pytest.raises(InputError, match=r"call reset\(\) first"):
        env.step(2)
    assert env.reset()[1]["action_mask"].all()


@pytest.mark.parametrize(
    ("actions", "result"),
    [([0, 6], (1, False)), ([6, 0], (-1, False)), ([0, 0], (-1, True))],
    ids=["win", "loss", "forfeit"],
)
def test_the_last_info_holds_the_outcome(actions, result):
    def beside_a1(position):
        return 1 if position.scene().due == position.board[0] else 4

    env = gymnasium.make(OMEGA, board_map=".." + "#." * 5, seat=0, opponent=beside_a1)
    env.reset()
    *_, (_, reward, terminated, _, info) = map(env.step, actions)
    assert (info["outcome"], info["forfeit"]) == result
    assert (reward, terminated) == (result[0], True)
    with pytest.raises(InputError, match=r"call reset\(\) first"):
        env.step(5)


def test_a_start_after_the_learners_last_turn_is_refused():
    env = gymnasium.make(OMEGA, size=2, seat=0)
    with pytest.raises(InputError, match="before the learner's seat gets a turn"):
        env.reset(options={"moves": [0, 1]})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"opponent": "gredy"}, "did you mean 'greedy'"),
        ({"opponent": 3}, "is no agent"),
        ({"opponent": LastLegal}, "pass an instance"),
        ({"opponent": {}}, "one above 0"),
        ({"opponent": {"random": 0}}, "one above 0"),
        ({"opponent": {"random": 2, "greedy": -1}}, "0 or more"),
        ({"opponent": {"random": float("nan")}}, "0 or more"),
        ({"opponent": {"random": "1"}}, "0 or more"),
        ({"seat": 2}, "from 0 to 1"),
        ({"seat": "first"}, "seat must be"),
    ],
    ids=str,
)
def test_bad_seats_and_opponents_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        gymnasium.make(OMEGA, **options)


def test_a_frozen_policy_moves_in_all_games_at_once_and_can_be_replaced():
    def preferring(sign):
        def policy(planes, masks):
            sizes.append(len(planes))
            return np.tile(sign * np.arange(masks.shape[1], dtype=np.float32), (len(planes), 1))

        return policy_agent(policy)

    envs, sizes = gymnasium.make_vec(OMEGA, 8, seat=1, opponent=preferring(-1)), []
    envs.reset()
    assert sizes[-2:] == [8, 8]
    envs.opponent = preferring(1)
    envs.step([10] * 8)
    envs.step([11] * 8)
    assert np.flatnonzero(envs.position(7).board).tolist() == [0, 1, 10, 11, 59, 60]


def test_a_refused_opponent_leaves_the_old_one_playing():
    env = gymnasium.make(OMEGA, opponent=first_legal, seat=1)
    with pytest.raises(InputError, match="one above 0"):
        env.unwrapped.set_opponent({"random": 0, "greedy": 0})
    env.reset()
    assert np.flatnonzero(env.unwrapped.position.board).tolist() == [0, 1]


def test_a_zip_is_opened_only_with_the_option_that_its_error_names(tmp_path):
    path = tmp_path / "model.zip"
    path.touch()
    with pytest.raises(InputError, match="allow_pickle=True"):
        gymnasium.make(OMEGA, opponent=path)
    with pytest.raises(InputError, match="damaged"):
        gymnasium.make(OMEGA, opponent=path, allow_pickle=True)
