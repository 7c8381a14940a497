"""What holds for every game."""

import pickle

import numpy as np
import pytest

import omega_env
from omega_env import InputError, Position, make_game
from omega_env.batching.planes import Observer
from omega_env.games import game_names
from tests.envs.tables import VARIANTS, random_game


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


@pytest.mark.parametrize("game", VARIANTS, ids=repr)
def test_every_action_has_a_name_of_its_own(game):
    assert [game.action_number(name) for name in game.action_names] == list(range(game.actions))


@pytest.mark.parametrize("game", VARIANTS, ids=repr)
def test_a_game_played_through_a_symmetry_looks_transformed(game):
    moves, rolls = random_game(game, seed=0)
    moves, observer = moves[: len(moves) // 2], Observer(game, features=True)
    position, _ = Position(game).follow(moves, rolls)
    assert game.symmetries[0].tolist() == list(range(game.actions))
    for symmetry, image in enumerate(game.symmetries):
        turned, _ = Position(game).follow(image[moves], rolls)
        planes, masks = observer.observe(position.row[None])
        turned_planes, turned_masks = observer.observe(turned.row[None])
        assert turned.scores() == position.scores()
        assert np.array_equal(turned_planes, game.transform_planes(planes, symmetry))
        assert np.array_equal(turned_masks, game.transform_actions(masks, symmetry))


def test_the_margin_of_exact_scores_is_on_the_scale_of_the_reward():
    assert make_game("omega").margin(2**70, 2**68) == pytest.approx(np.log(4))
    assert make_game("oomw").margin(1, 4) == -3


def test_unknown_games_and_second_sets_of_options_are_refused():
    with pytest.raises(InputError, match="unknown game 'Omga'; did you mean 'omega'"):
        make_game("Omga")
    with pytest.raises(InputError, match="already made, so it cannot take size"):
        make_game(make_game("omega"), size=3)
