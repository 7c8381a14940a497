"""What holds for every game."""

import pickle

import numpy as np
import pytest

import omega_env
from omega_env import InputError, make_game
from omega_env.games import game_names
from tests.envs.tables import VARIANTS


def test_the_public_names():
    assert all(hasattr(omega_env, name) for name in omega_env.__all__)
    assert omega_env.omega_v0.__all__ == omega_env.oomw_v0.__all__ == ["env", "raw_env"]
    assert {"omega", "oomw"} <= set(game_names())


@pytest.mark.parametrize("game", VARIANTS, ids=repr)
def test_a_game_is_made_again_from_its_options(game):
    for again in (make_game(game.name, **game.options), pickle.loads(pickle.dumps(game))):
        assert again == game
        assert hash(again) == hash(game)
    assert VARIANTS.count(game) == 1


@pytest.mark.parametrize("name", ["omega", "oomw"])
def test_each_sample_may_have_its_own_symmetry(name):
    game, rng = make_game(name), np.random.default_rng(0)
    picks = np.arange(8)[::-1]
    for transform, shape in [
        (game.transform_planes, (*game.grid.shape, 3)),
        (game.transform_actions, (game.actions,)),
    ]:
        for samples in ((8,), (8, 8)):
            values = rng.random((*samples, *shape))
            one_by_one = [transform(value, k) for value, k in zip(values, picks, strict=True)]
            assert np.array_equal(transform(values, picks), one_by_one)
        with pytest.raises(InputError, match=r"one for each sample, of shape \(8, 8\), not \(3,\)"):
            transform(values, picks[:3])
        with pytest.raises(InputError, match="a symmetry is a whole number from 0 to"):
            transform(values, 12)


def test_another_boards_arrays_are_not_transformed():
    game = make_game("omega", size=3)
    with pytest.raises(InputError, match=r"shape \(\.\.\., 19\), not \(8, 61\)"):
        game.transform_actions(np.zeros((8, 61)), 1)
    for shape in ((8, 9, 9, 8), (8, 25, 1, 8), (200,)):
        with pytest.raises(InputError, match=r"shape \(\.\.\., 5, 5, C\)"):
            game.transform_planes(np.zeros(shape), 1)


def test_a_class_that_is_redefined_with_other_planes_makes_another_game():
    game = make_game("oomw")
    assert type("Oomw", (type(game),), {})() == game
    assert type("Oomw", (type(game),), {"feature_planes": ()})() != game


def test_a_game_and_its_grid_cannot_be_changed():
    game = make_game("oomw")
    for owner, name in [(game, "actions"), (game, "feature_planes"), (game.grid, "squares")]:
        with pytest.raises(InputError, match=f"{name} cannot be changed"):
            setattr(owner, name, 1)
    with pytest.raises(ValueError, match="read-only"):
        game.grid.square_of[0] = 999


def test_a_game_refuses_to_run_uncompiled(monkeypatch):
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")
    with pytest.raises(InputError, match="cannot run with NUMBA_DISABLE_JIT set; unset it"):
        make_game("omega")


def test_the_margin_of_exact_scores_is_on_the_scale_of_the_reward():
    assert make_game("omega").margin(2**70, 2**68) == pytest.approx(np.log(4))
    assert make_game("oomw").margin(1, 4) == -3


def test_unknown_games_and_second_sets_of_options_are_refused():
    with pytest.raises(InputError, match="unknown game 'Omga'; did you mean 'omega'"):
        make_game("Omga")
    with pytest.raises(InputError, match="already made, so it cannot take size"):
        make_game(make_game("omega"), size=3)
