"""Random openings, and random actions in place of illegal ones."""

import gymnasium
import numpy as np
import pytest

from omega_env import InputError, Position, make_game, omega_v0
from tests.envs.tables import KINDS, Aec, Single, Vector
from tests.models.chance import assert_uniform

OMEGA = "omega_env/Omega-v0"


@pytest.mark.parametrize("kind", KINDS)
def test_a_seed_decides_an_opening_of_so_many_steps(kind):
    table = kind("omega", opening=4, **({"seat": 0} if kind in (Single, Vector) else {}))

    def board(seed):
        table.reset(seed)
        return tuple(table.position().board)

    boards = [board(seed) for seed in range(20)]
    assert {np.count_nonzero(one) for one in boards} == {4}
    assert len(set(boards)) == 20
    assert board(3) == boards[3]


def test_every_kind_of_env_opens_alike_and_again_after_a_restart():
    aec, envs = omega_v0.env(opening=4), gymnasium.make_vec(OMEGA, 2, opening=4, seat=0)
    aec.reset(seed=5)
    envs.reset(seed=4)
    assert envs.position(1) == aec.position
    envs.step([-1, -1])
    envs.step([0, 0])
    aec.reset()
    assert envs.position(1) == aec.position


def test_an_opening_leaves_the_swap_to_the_player_and_gives_way_to_a_start():
    env = omega_v0.env(opening=6, pie_rule=True)
    env.reset(seed=0)
    assert env.game.action_number("swap") in env.position.legal_actions()
    env.reset(options={"moves": "e5"})
    assert env.position == Position(env.game).play("e5")


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"opening": 16}, "an opening of 16 steps ends the game"),
        ({"opening": 10**30}, "from 0 to 10,000"),
        ({"opening": -1}, "opening must be"),
        ({"illegal_penalty": 1}, "illegal_penalty"),
        ({"illegal": "random", "illegal_penalty": float("nan")}, "illegal"),
    ],
    ids=str,
)
def test_bad_options_are_refused_as_the_env_is_made(kind, options, message):
    with pytest.raises(InputError, match=message):
        kind("omega", size=3, **options)


@pytest.mark.parametrize("kind", [Aec, Single, Vector])
@pytest.mark.parametrize("game", [make_game("omega", size=3), make_game("oomw", size=5)], ids=repr)
def test_illegal_actions_alone_play_a_whole_game_and_each_costs_the_penalty(kind, game):
    table = kind(game, illegal="random", illegal_penalty=0.25)
    view = table.reset(seed=0)
    while not (after := table.step(-1)).is_over:
        assert after.rewards == dict.fromkeys(after.rewards, 0) | {view.player: -0.25}
        view = after
    winner = table.position().winner
    assert not table.position().scene().status.endswith("forfeits")
    result = 0 if winner is None else 1 if winner == view.player else -1
    assert after.rewards[view.player] == result - 0.25


def test_the_info_says_what_was_played_and_the_replacement_is_uniform():
    envs = gymnasium.make_vec(OMEGA, 1200, size=2, seat=0, illegal="random", illegal_penalty=0.5)
    assert not envs.reset(seed=0)[1]["illegal"].any()
    actions = np.zeros(1200, int)
    _, rewards, _, _, infos = envs.step(actions)
    assert not (infos["illegal"].any() or infos["played"].any() or rewards.any())
    infos = envs.step(actions)[-1]
    assert infos["illegal"].all()
    assert not actions.any()
    assert all(envs.position(game).board[infos["played"][game]] == 2 for game in range(20))
    assert_uniform(infos["played"].tolist(), range(1, 7))


def test_a_pettingzoo_agent_finds_its_own_last_step_and_penalty_at_its_next_turn():
    env = omega_v0.env(illegal="random", illegal_penalty=0.5)
    env.reset(seed=0)
    env.step(0)
    env.step(0)
    for _ in range(2):
        env.step(env.position.legal_actions()[0])
    _, reward, _, _, info = env.last()
    assert (reward, info["illegal"], env.position.board[info["played"]]) == (-0.5, True, 2)
    assert not env.infos["player_1"]["illegal"]
