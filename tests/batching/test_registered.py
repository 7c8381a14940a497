"""Rewards and planes that a user registers, in every kind of environment."""

import pickle

import gymnasium
import numpy as np
import pytest

from omega_env import (
    InputError,
    Plane,
    Position,
    Positions,
    make_batch,
    make_game,
    omega_v0,
    register_planes,
    register_reward,
)
from omega_env.games import game_class


def own_stones(positions, observers):
    colours = positions.colours[np.arange(len(positions)), observers]
    return (positions.boards == colours[:, None])[..., None]


def features_again(positions, observers):
    return positions.observations(features=True, players=observers)


def paint_sevens(positions, observers, out):
    out[...] = 7


register_reward("test-margin", lambda positions: positions.margins(), forfeit=64)
register_planes("test-own", own_stones, [Plane("own")])
register_planes("test-sevens", paint_sevens, [Plane("7", 0, 7)], extends="test-own", in_place=True)
register_planes(
    "test-features", features_again, lambda game: [Plane("any", -127, 127)] * 16, extends=None
)


def random_actions(masks, rng):
    return (masks * rng.random(masks.shape)).argmax(axis=1)


@pytest.mark.parametrize("shaped", [False, True])
@pytest.mark.parametrize("game", [make_game("omega", size=3), make_game("oomw", max_turns=9)])
def test_a_users_margin_pays_what_the_compiled_one_does(game, shaped):
    ours, theirs = (make_batch(game, 8, reward=r, shaped=shaped) for r in ("margin", "test-margin"))
    step, _, rng, ends = ours.reset(0), theirs.reset(0), np.random.default_rng(0), 0
    for _ in range(60):
        actions = random_actions(step.action_mask, rng)
        step = ours.step(actions)
        np.testing.assert_array_equal(theirs.step(actions).rewards, step.rewards)
        ends += (step.terminated | step.truncated).sum()
    assert ends > 8


@pytest.mark.parametrize("shaped", [False, True])
def test_the_gymnasium_env_takes_them_through_wins_and_forfeits(shaped):
    options = {"size": 3, "shaped": shaped}
    ours = gymnasium.make_vec("omega_env/Omega-v0", 8, reward="margin", features=True, **options)
    theirs = gymnasium.make_vec(
        "omega_env/Omega-v0", 8, reward="test-margin", planes="test-features", **options
    )
    theirs.reset(seed=0)
    infos, rng = ours.reset(seed=0)[1], np.random.default_rng(0)
    for _ in range(30):
        actions = random_actions(infos["action_mask"], rng)
        actions[0] = 0
        *expected, infos = ours.step(actions)
        np.testing.assert_equal(list(theirs.step(actions)[:4]), expected)


def test_planes_follow_those_that_they_extend_and_survive_a_pickle():
    env = omega_v0.env(size=3, planes="test-sevens", reward="test-margin")
    env.reset()
    env.step("c3")
    env = pickle.loads(pickle.dumps(env))
    for agent in env.agents:
        seen = env.observe(agent)
        assert env.observation_space(agent).contains(seen)
        planes = seen["observation"]
        np.testing.assert_array_equal(planes[..., -2], planes[..., 0])
        assert planes.shape == (5, 5, 10)
        assert (planes[..., -1] == 7).all()


def test_a_batch_shows_the_next_games_planes_after_an_end():
    plain, own = make_batch("omega", 3, size=2), make_batch("omega", 3, size=2, planes="test-own")
    step, _ = plain.reset(), own.reset()
    for _ in range(9):
        actions = step.action_mask.argmax(axis=1)
        step = plain.step(actions)
        expected = step.observation[..., [*range(8), 0]]
        np.testing.assert_array_equal(own.step(actions).observation, expected)


@pytest.mark.parametrize(
    ("name", "returned", "message"),
    [
        ("nan", np.full((1, 2), np.nan), "returned NaN"),
        ("huge", np.full((1, 2), 1e300), r"returned 1e\+300"),
        ("short", np.zeros(1), r"shape \(1,\).*here \(1, 2\)"),
        ("none", None, "returned None"),
    ],
)
def test_a_bad_reward_is_named(name, returned, message):
    register_reward(f"test-{name}", lambda positions: returned)
    batch = make_batch("omega", 1, reward=f"test-{name}", shaped=True)
    batch.reset()
    with pytest.raises(InputError, match=f"'test-{name}'.*{message}"):
        batch.step([0])


@pytest.mark.parametrize(
    ("name", "returned", "message"),
    [
        ("flat", np.zeros((1, 7)), r"shape \(1, 7\); return \(1, 7, 1\) by cell"),
        ("wide", np.full((1, 7, 1), 300), "hold 300 in 'x'"),
        ("half", np.full((1, 3, 3, 1), 0.5), "hold 0.5 in 'x'"),
        ("nan", np.full((1, 7, 1), np.nan), "hold nan in 'x'"),
    ],
)
def test_bad_planes_are_named(name, returned, message):
    register_planes(f"test-{name}", lambda positions, observers: returned, [Plane("x")])
    with pytest.raises(InputError, match=f"'test-{name}'.*{message}"):
        make_batch("omega", 1, size=2, planes=f"test-{name}").reset()


def test_bad_registrations_and_names_are_refused():
    with pytest.raises(InputError, match="already registered"):
        register_reward("win", np.zeros)
    with pytest.raises(InputError, match="from -128 to 127"):
        register_planes("test-bounds", own_stones, [Plane("x", 0, 255)])
    with pytest.raises(InputError, match="did you mean 'features'"):
        make_batch("omega", 1, planes="feature")
    with pytest.raises(InputError, match="features=True means"):
        make_batch("omega", 1, features=True, planes="test-own")


def test_the_arrays_of_positions_agree_with_each_position():
    game = make_game("omega", size=3, pie_rule=True)
    moves = [0, 1, game.cells, *range(2, 16)]
    each = [Position.from_moves(game, moves[:count]) for count in range(len(moves) + 1)]
    positions = Positions(each)
    assert list(positions) == each
    assert list(positions[[3, 1]]) == [each[3], positions[1]]
    assert positions.is_over.tolist() == [False] * len(moves) + [True]
    assert positions.winners[-1] == each[-1].winner
    assert positions.scores().tolist() == [one.scores() for one in each]
    assert positions.players.tolist() == [one.player for one in each]
    assert positions.colours.tolist() == [[one.colour_of(0), one.colour_of(1)] for one in each]
    np.testing.assert_array_equal(positions.boards, [one.board for one in each])
    np.testing.assert_array_equal(positions.action_masks(), [one.action_mask() for one in each])
    with pytest.raises(InputError, match="from 0 to 1"):
        positions.observations(players=2)


def test_scores_past_64_bits_stay_exact(monkeypatch):
    monkeypatch.setattr(game_class("omega"), "colour_scores", lambda game, row: [3**41, 1])
    assert Positions([Position(make_game("omega"))]).scores().tolist() == [[3**41, 1]]
