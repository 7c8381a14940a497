import numpy as np
import pytest

from omega_env import Dice, IllegalActionError, InputError, Position, make_batch
from omega_env.games import game_names


def random_actions(rng, masks):
    return (rng.random(masks.shape) * masks).argmax(axis=1)


@pytest.mark.parametrize("name", game_names())
def test_game_i_is_the_game_of_seed_plus_i_through_restarts(name):
    def begin(dice):
        position = Position(batch.game)
        while position.needs_roll:
            position.roll(dice=dice)
        return position

    batch, rng, endings = make_batch(name, 3), np.random.default_rng(0), 0
    step, dice = batch.reset(seed=10), Dice(12)
    position = begin(dice)
    while endings < 3:
        assert batch.position(2) == position
        assert step.player[2] == position.player
        actions = random_actions(rng, step.action_mask)
        step = batch.step(actions)
        assert position.play(actions[2], dice=dice).is_over == step.terminated[2]
        if position.is_over:
            position, endings = begin(dice), endings + 1


@pytest.mark.parametrize("name", game_names())
@pytest.mark.parametrize(("games", "features"), [(12_301, False), (1031, True)])
def test_one_seed_gives_the_same_games_on_any_number_of_threads(name, games, features):
    rng = np.random.default_rng(0)
    one, three = (make_batch(name, games, features=features, threads=count) for count in (1, 3))
    step, other = one.reset(seed=0), three.reset(seed=0)
    np.testing.assert_equal(step, other)
    ended = False
    while not ended:
        actions = random_actions(rng, step.action_mask)
        step, other = one.step(actions), three.step(actions)
        assert all(np.array_equal(*arrays) for arrays in zip(step, other, strict=True))
        ended = step.terminated.any()


def test_an_illegal_action_in_one_thread_stops_the_games_of_all():
    batch = make_batch("omega", 50_000, threads=2)
    batch.reset()
    batch.step(np.zeros(50_000, int))
    actions = np.ones(50_000, int)
    actions[[32_100, 43_210]] = 0
    with pytest.raises(IllegalActionError, match=r"game 32100: cannot play a1 .*white stone"):
        batch.step(actions)
    assert batch.position(0) == batch.position(32_100) == Position(batch.game).play(0)


def test_a_turn_limit_truncates_with_zero_rewards():
    batch = make_batch("oomw", 50, max_turns=1)
    step = batch.step(batch.reset(seed=0).action_mask.argmax(axis=1))
    assert step.truncated.any()
    assert not step.terminated.any()
    assert not step.rewards.any()
    assert step.action_mask.any(axis=1).all()


@pytest.mark.parametrize(
    ("games", "options", "message"),
    [
        (0, {}, "at least 1"),
        (2.0, {}, "whole number"),
        (10**12, {}, "limit of 4 GiB .* the most is"),
        (2, {"threads": 0}, "threads must be"),
        (2, {"opponent": "random"}, "has no option 'opponent'"),
    ],
)
def test_impossible_batches_are_refused(games, options, message):
    with pytest.raises(InputError, match=message):
        make_batch("omega", games, **options)
